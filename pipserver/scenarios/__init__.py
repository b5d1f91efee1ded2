"""What a supervisor does to a scenario. Each function checks permission and writes one entry in the trail."""

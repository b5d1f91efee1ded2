"""The few data that a decision maker should see, and whether they are enough."""

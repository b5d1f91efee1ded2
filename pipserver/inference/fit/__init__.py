"""Learning those parameters: each analyst's error, and the strength of a scenario's evidence."""

"""Where a scenario stands, and how each figure came about."""

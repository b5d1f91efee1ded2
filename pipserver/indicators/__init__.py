"""What could be observed, what was found, and what to collect next."""

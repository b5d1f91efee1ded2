"""The append-only record: what can happen to a scenario, and the hash chain that proves it did."""

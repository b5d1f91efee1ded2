"""Checking a stored or exported record against its own hashes and estimates."""

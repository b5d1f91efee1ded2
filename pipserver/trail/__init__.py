"""Reviewing the trail: finding entries, and explaining what moved between two of them."""

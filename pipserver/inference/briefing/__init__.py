"""Choosing and ordering data for a reader who stops early."""

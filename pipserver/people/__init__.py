"""Renaming a person, and merging two that are one."""

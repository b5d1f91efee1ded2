"""Playbooks: a question that comes up again and again, set up once, and its cases."""

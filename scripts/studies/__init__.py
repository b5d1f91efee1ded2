"""Judgments whose right posteriors are known, simulated and real, for measuring accuracy."""

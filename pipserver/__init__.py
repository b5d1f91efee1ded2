"""Probabilistic Information Processing: analysts judge the evidence, Bayes' theorem combines it."""

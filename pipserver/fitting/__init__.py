"""Gathers every scenario's estimates, fits the team's error to them, and has scenarios adopt the fit."""

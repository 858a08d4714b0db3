"""Shapley values, reason codes, curves and rating tables."""

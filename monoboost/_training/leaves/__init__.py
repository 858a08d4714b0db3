"""Changing leaf values after growth: the refit, and renewal for quantiles."""

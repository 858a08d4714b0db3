"""Training: from checked rows to trees."""

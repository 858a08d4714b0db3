"""Prediction, for one row and for batches."""

"""Proof that a model keeps its directions, or two rows that show it does not."""

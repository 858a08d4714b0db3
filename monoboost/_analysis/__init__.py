"""Proofs and explanations. They only read a Model."""

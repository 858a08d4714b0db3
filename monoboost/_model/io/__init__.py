"""The model file: writing it, and reading it back with every check."""

"""The containers that users pass, read as columns of numbers or of distinct values."""

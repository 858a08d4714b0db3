"""One tree as an array of nodes, and the bounds on its leaf values."""

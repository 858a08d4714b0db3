"""Growing one tree: the grower, and the three ways to find a split."""

"""The built-in losses' arithmetic, and each round's gradients as integers."""

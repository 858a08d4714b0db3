"""What a model makes of each column: its kind, its levels and its special codes."""

"""Drawing on a matplotlib Axes."""

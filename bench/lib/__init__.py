"""What the benchmarks share: tasks, tables, adapters and the timer."""

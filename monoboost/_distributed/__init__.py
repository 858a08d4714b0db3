"""Training on several workers, as passes over their partitions. See docs/dask.md."""

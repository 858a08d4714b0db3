"""What is particular to Dask: its collections, its scheduler and its connections."""

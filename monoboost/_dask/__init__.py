"""Training on a Dask cluster. docs/dask.md tells how it works."""

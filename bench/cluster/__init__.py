"""Benchmarks of training on Dask workers."""

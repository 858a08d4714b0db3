"""Benchmarks of time and memory on one machine."""

"""Benchmarks of test loss, and of agreement with XGBoost."""

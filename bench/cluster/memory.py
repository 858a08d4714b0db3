"""Training on Parquet files that two Dask workers could not hold as floats.

python bench/cluster_memory.py    # writes 6 GB to a temporary folder
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import monoboost as mb
import monoboost.dask

WORKERS = 2


def memory(rows: int, limit: float, features: int = 100, files: int = 100) -> None:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        for k in range(files):
            table = pd.DataFrame(rng.random((rows // files, features))).add_prefix("x")
            table.assign(y=table.x0 + table.x1 * table.x2).to_parquet(
                Path(folder, f"{k:04}.parquet"), use_dictionary=False
            )
        options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": limit}
        with (
            LocalCluster(n_workers=WORKERS, threads_per_worker=1, **options) as workers,
            Client(workers) as client,
        ):
            frame, before, started = dd.read_parquet(folder), client.nthreads(), time.perf_counter()
            model = mb.dask.train(
                client,
                frame.drop(columns="y"),
                frame.y,
                mb.Params(monotone={"x0": 1}, n_estimators=20),
            )
            seconds = time.perf_counter() - started
            peaks = client.run(lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
            assert client.nthreads() == before
            size = sum(own.stat().st_size for own in Path(folder).iterdir())
    figures = {
        "As float64": 8 * rows * features,
        "As Parquet": size,
        "The workers' limits": WORKERS * limit,
        "Their peaks": 1024 * sum(peaks.values()),
    }
    print(f"{rows:,} x {features}: {len(model.trees)} trees in {seconds:.0f} s")
    for name, figure in figures.items():
        print(f"{name}: {figure / 1e9:.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=7_500_000)
    parser.add_argument("--limit", type=float, default=1.5e9, help="bytes for each worker")
    args = parser.parse_args()
    memory(args.rows, args.limit)

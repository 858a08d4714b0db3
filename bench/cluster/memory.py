"""Train on Parquet files that the workers could not hold as floats. Writes 6 GB of them."""

import argparse
import resource
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.dataframe as dd
import numpy as np
import pandas as pd

import monoboost as mb
import monoboost.dask
from cluster.workers import WORKERS, local_client
from lib.timing import time_once

FEATURES = 100
FILES = 100
PARAMS = mb.Params(monotone={"x0": 1}, n_estimators=20)


def write_files(folder: Path, rows: int) -> int:
    """Write the table, and return its size on disk in bytes."""
    rng = np.random.default_rng(0)
    for k in range(FILES):
        table = pd.DataFrame(rng.random((rows // FILES, FEATURES))).add_prefix("x")
        table["y"] = table.x0 + table.x1 * table.x2
        table.to_parquet(folder / f"{k:04}.parquet", use_dictionary=False)
    return sum(file.stat().st_size for file in folder.iterdir())


def peak_bytes() -> int:
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def train_on_files(folder: Path, memory_limit: float) -> tuple[float, int]:
    """Return the fit's seconds, and the sum of the workers' peak bytes."""
    with local_client(memory_limit) as client:
        workers = client.nthreads()
        frame = dd.read_parquet(folder)
        fit = partial(mb.dask.train, client, frame.drop(columns="y"), frame.y, PARAMS)
        seconds = time_once(fit).seconds
        peaks = client.run(peak_bytes)
        # A worker that passed its limit would have been restarted, at a new address.
        assert client.nthreads() == workers
    return seconds, sum(peaks.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=7_500_000)
    parser.add_argument("--limit", type=float, default=1.5e9, help="bytes for each worker")
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        file_bytes = write_files(Path(folder), args.rows)
        seconds, peak = train_on_files(Path(folder), args.limit)

    print(f"{args.rows:,} x {FEATURES}: {PARAMS.n_estimators} trees in {seconds:.0f} s")
    sizes = {
        "As float64": 8 * args.rows * FEATURES,
        "As Parquet": file_bytes,
        "The workers' limits": WORKERS * args.limit,
        "Their peaks": peak,
    }
    for name, size in sizes.items():
        print(f"{name}: {size / 1e9:.2f} GB")


if __name__ == "__main__":
    main()

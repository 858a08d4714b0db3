"""Training on Dask workers of this machine, each with one thread.

python bench/cluster.py speed      # beside xgboost.dask, lightgbm.dask and one process
python bench/cluster.py memory     # on Parquet files that the workers could not hold
"""

import argparse
import resource
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import dask.array as da
import dask.dataframe as dd
import lightgbm
import numpy as np
import pandas as pd
import xgboost.dask
from distributed import Client, LocalCluster, futures_of, wait

import monoboost as mb
import monoboost.dask
from libraries import RATE, lightgbm_params, monoboost_model, xgboost_params
from monoboost._dask.exchange import Exchange
from tasks import synthetic
from timing import fastest, machine, print_table

WORKERS, PARTITIONS = 2, 16


def cluster(memory_limit: Any = 0) -> LocalCluster:
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": memory_limit}
    return LocalCluster(n_workers=WORKERS, threads_per_worker=1, **options)


def count_messages() -> None:
    """Have this worker note the bytes of each exchange."""
    combine = Exchange.combine
    Exchange.sent = []

    def noted(self: Exchange, value: Any, join: Any) -> Any:
        Exchange.sent.append(getattr(value, "nbytes", 0))
        return combine(self, value, join)

    Exchange.combine = noted


def traffic(client: Client, fit: partial, **changes: Any) -> list[str]:
    """Return the exchanges and megabytes that one worker sends for each further tree."""
    totals = []
    for rounds in (10, 30):
        client.run(lambda: Exchange.sent.clear())
        fit(n_estimators=rounds, **changes)
        totals.append(
            next(iter(client.run(lambda: (len(Exchange.sent), sum(Exchange.sent))).values()))
        )
    exchanges, size = np.diff(totals, axis=0)[0] / 20
    return [str(changes), f"{exchanges:.1f}", f"{size / 1e6:.2f}"]


def speed(rows: int) -> None:
    task = synthetic("", rows, 28, "logistic", 6)
    with cluster() as workers, Client(workers) as client:
        addresses, arrays = list(client.nthreads()), []
        for whole in (task.X, task.y):
            parts = np.array_split(whole, PARTITIONS)
            placed = [
                client.scatter(own, [addresses[k % WORKERS]], direct=True, hash=False)
                for k, own in enumerate(parts)
            ]
            arrays.append(
                da.concatenate(
                    [
                        da.from_delayed(f, own.shape, own.dtype)
                        for f, own in zip(placed, parts, strict=True)
                    ]
                ).persist()
            )
        X, y = arrays
        wait(futures_of(arrays))

        def ours(**changes: Any) -> mb.Model:
            options = {
                "loss": task.loss,
                "monotone": task.monotone,
                "learning_rate": RATE,
                "tree_method": "hist",
                "refit": 0,
            }
            return mb.dask.train(client, X, y, mb.Params(**options | changes), progress=False)

        def xgboost_fit() -> None:
            data = xgboost.dask.DaskQuantileDMatrix(client, X, y, max_bin=256)
            xgboost.dask.train(client, xgboost_params(task, 1), data, task.rounds)

        def lightgbm_fit(**changes: Any) -> None:
            params = (
                lightgbm_params(task, 1)
                | changes
                | {"n_estimators": task.rounds, "tree_learner": "data"}
            )
            lightgbm.DaskLGBMClassifier(client=client, **params).fit(X, y)

        fits = {
            "monoboost.dask": ours,
            "monoboost, one process of 2 threads": partial(monoboost_model, task, 2),
            "xgboost.dask": xgboost_fit,
            "lightgbm.dask": partial(lightgbm_fit, force_row_wise=True),
            "lightgbm.dask, quantised": partial(
                lightgbm_fit, force_row_wise=True, use_quantized_grad=True
            ),
        }
        results = fastest(list(fits.values()), budget=1)
        assert results[0][1].to_json() == results[1][1].to_json()
        lines = [
            [name, f"{own:.1f} s", f"{own / results[0][0]:.2f}"]
            for name, (own, _) in zip(fits, results, strict=True)
        ]
        print_table(f"{rows:,} x 28", ["Fit", "Time", "Over monoboost.dask"], lines)
        client.run(count_messages)
        lines = [
            traffic(client, partial(ours), **own) for own in ({}, {"refit": 3}, {"subsample": 0.8})
        ]
        print_table("For each tree", ["Options", "Exchanges", "MB"], lines)


def memory(rows: int, limit: float, features: int = 100, files: int = 200) -> None:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        for k in range(files):
            table = pd.DataFrame(rng.random((rows // files, features))).add_prefix("x")
            table.assign(y=table.x0 + table.x1 * table.x2).to_parquet(
                Path(folder, f"{k:04}.parquet"), use_dictionary=False
            )
        with cluster(limit) as workers, Client(workers) as client:
            frame, before, started = dd.read_parquet(folder), client.nthreads(), time.perf_counter()
            model = mb.dask.train(
                client,
                frame.drop(columns="y"),
                frame.y,
                mb.Params(monotone={"x0": 1}, n_estimators=20),
            )
            seconds, peaks = (
                time.perf_counter() - started,
                client.run(lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss),
            )
            assert client.nthreads() == before
            size = sum(own.stat().st_size for own in Path(folder).iterdir())
    figures = (8 * rows * features, size, WORKERS * limit, 1024 * sum(peaks.values()))
    header = [
        "As float64",
        "As Parquet",
        "The workers' limits",
        "Their peaks",
        f"{len(model.trees)} trees",
    ]
    print_table(
        f"{rows:,} x {features}",
        header,
        [[*(f"{own / 1e9:.2f} GB" for own in figures), f"{seconds:.0f} s"]],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["speed", "memory"])
    parser.add_argument("--rows", type=int)
    parser.add_argument("--limit", type=float, default=1.5e9, help="bytes for each worker")
    args = parser.parse_args()
    print(machine())
    if args.measure == "speed":
        speed(args.rows or 4_000_000)
    else:
        memory(args.rows or 7_500_000, args.limit)

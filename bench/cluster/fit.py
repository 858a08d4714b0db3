"""Training on Dask workers of this machine, each with one thread.

python bench/cluster.py    # beside xgboost.dask, lightgbm.dask and one process
"""

import argparse
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import dask.array as da
import lightgbm
import numpy as np
import xgboost.dask
from distributed import Client, LocalCluster, futures_of, wait

import monoboost as mb
import monoboost.dask
from libraries import RATE, lightgbm_params, monoboost_model, xgboost_params
from monoboost._distributed.dask.exchange import Exchange
from tasks import synthetic
from timing import fastest, machine, print_table

WORKERS, PARTITIONS = 2, 16


def cluster() -> LocalCluster:
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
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

        def xgboost_fit() -> Any:
            data = xgboost.dask.DaskQuantileDMatrix(client, X, y, max_bin=256)
            booster = xgboost.dask.train(client, xgboost_params(task, 1), data, task.rounds)[
                "booster"
            ]
            return SimpleNamespace(predict=booster.inplace_predict)

        def lightgbm_fit(**changes: Any) -> Any:
            params = (
                lightgbm_params(task, 1)
                | changes
                | {"n_estimators": task.rounds, "tree_learner": "data"}
            )
            return lightgbm.DaskLGBMClassifier(client=client, **params).fit(X, y).booster_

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
        some = replace(task, X=task.X[::20], y=task.y[::20])
        lines = [
            [
                name,
                f"{seconds:.1f} s",
                f"{seconds / results[0][0]:.2f}",
                f"{some.loss_of(model.predict(some.X)):.4f}",
            ]
            for name, (seconds, model) in zip(fits, results, strict=True)
        ]
        print_table(
            f"{rows:,} x 28", ["Fit", "Time", "Over monoboost.dask", "Training loss"], lines
        )
        client.run(count_messages)
        lines = [
            traffic(client, partial(ours), **own) for own in ({}, {"refit": 3}, {"subsample": 0.8})
        ]
        print_table("For each tree", ["Options", "Exchanges", "MB"], lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4_000_000)
    print(machine())
    speed(parser.parse_args().rows)

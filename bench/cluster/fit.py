"""Time `monoboost.dask` beside xgboost.dask, lightgbm.dask and one process, with its traffic."""

import argparse
import pickle
from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import lightgbm
import numpy as np
import xgboost.dask
from distributed import Client, futures_of, wait

import monoboost as mb
import monoboost.dask
from cluster.workers import WORKERS, local_client
from lib import cli, metrics, synthetic
from lib.adapters import lightgbm_adapter, monoboost_adapter, xgboost_adapter
from lib.task import Task
from lib.timing import best_timings
from monoboost._distributed.dask.exchange import Exchange

FEATURES = 28
PARTITIONS = 16
TEST_ROWS = 200_000
TRAFFIC_OPTIONS = ({}, {"working_rows": "all"}, {"refit": 0})


class ScatteredTask(NamedTuple):
    """A task whose rows the workers hold."""

    client: Client
    task: Task
    X: da.Array
    y: da.Array


def scatter(client: Client, array: np.ndarray) -> da.Array:
    """Deal an array's partitions to the workers in turn, so that those of X and y lie together."""
    addresses = list(client.nthreads())
    blocks = []
    for k, part in enumerate(np.array_split(array, PARTITIONS)):
        future = client.scatter(part, [addresses[k % WORKERS]], direct=True, hash=False)
        blocks.append(da.from_delayed(future, part.shape, part.dtype))
    scattered = da.concatenate(blocks).persist()
    wait(futures_of(scattered))
    return scattered


def train_monoboost(scattered: ScatteredTask, **changes: Any) -> mb.Model:
    client, task, X, y = scattered
    params = monoboost_adapter.params(task, threads=None, **changes)
    return mb.dask.train(client, X, y, params, progress=False)


def train_xgboost(scattered: ScatteredTask) -> xgboost.Booster:
    client, task, X, y = scattered
    data = xgboost.dask.DaskQuantileDMatrix(client, X, y, max_bin=task.bins)
    params = xgboost_adapter.params(task, threads=1)
    return xgboost.dask.train(client, params, data, task.rounds)["booster"]


def train_lightgbm(scattered: ScatteredTask, **changes: Any) -> lightgbm.Booster:
    client, task, X, y = scattered
    params = lightgbm_adapter.params(task, threads=1, force_row_wise=True, **changes)
    classifier = lightgbm.DaskLGBMClassifier(
        client=client, n_estimators=task.rounds, tree_learner="data", **params
    )
    return classifier.fit(X, y).booster_


def print_times(scattered: ScatteredTask) -> None:
    task = scattered.task
    fits = {
        "monoboost.dask": partial(train_monoboost, scattered),
        "monoboost, one process of 2 threads": partial(monoboost_adapter.train, task, 2),
        "xgboost.dask": partial(train_xgboost, scattered),
        "lightgbm.dask": partial(train_lightgbm, scattered),
        "lightgbm.dask, quantised": partial(train_lightgbm, scattered, use_quantized_grad=True),
    }
    timings = best_timings(list(fits.values()), budget=1)
    on_workers, in_one_process = timings[:2]
    assert on_workers.result.to_json() == in_one_process.result.to_json()

    test = synthetic.classification(TEST_ROWS, FEATURES, seed=1)
    rows = []
    for name, (seconds, model) in zip(fits, timings, strict=True):
        predict = model.inplace_predict if isinstance(model, xgboost.Booster) else model.predict
        loss = metrics.error(test, predict(test.X))
        ratio = seconds / on_workers.seconds
        rows.append([name, f"{seconds:.1f} s", f"{ratio:.2f}", f"{loss:.4f}"])
    header = ["Fit", "Time", "Over monoboost.dask", "Test loss"]
    cli.print_table(f"{len(task.y):,} x {FEATURES}", header, rows)


def record_exchanges() -> None:
    """Have this worker note the bytes of each exchange, in `Exchange.sent`."""
    combine = Exchange.combine
    Exchange.sent = []

    def recording_combine(self: Exchange, value: Any, join: Any) -> Any:
        Exchange.sent.append(len(pickle.dumps(value)))
        return combine(self, value, join)

    Exchange.combine = recording_combine


def exchange_sizes(scattered: ScatteredTask, **changes: Any) -> list[int]:
    """Return the bytes that one worker sends in each exchange of a fit."""
    scattered.client.run(lambda: Exchange.sent.clear())
    train_monoboost(scattered, **changes)
    by_worker = scattered.client.run(lambda: Exchange.sent)
    return next(iter(by_worker.values()))


def print_traffic(scattered: ScatteredTask) -> None:
    scattered.client.run(record_exchanges)
    rows = []
    for changes in TRAFFIC_OPTIONS:
        # The difference between two fits leaves out what comes before the first tree.
        short = exchange_sizes(scattered, n_estimators=10, **changes)
        long = exchange_sizes(scattered, n_estimators=30, **changes)
        exchanges = (len(long) - len(short)) / 20
        megabytes = (sum(long) - sum(short)) / 20 / 1e6
        rows.append([str(changes), f"{exchanges:.1f}", f"{megabytes:.2f}"])
    cli.print_table("For each tree", ["Options", "Exchanges", "MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4_000_000)
    args = parser.parse_args()
    cli.print_machine()
    task = synthetic.classification(args.rows, FEATURES)
    with local_client() as client:
        scattered = ScatteredTask(client, task, scatter(client, task.X), scatter(client, task.y))
        print_times(scattered)
        print_traffic(scattered)


if __name__ == "__main__":
    main()

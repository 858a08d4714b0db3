"""Time predictions as a service makes them: one batch, after its threads have fallen asleep."""

from functools import partial

import numpy as np

from lib import cli, synthetic
from lib.adapters import load_peers
from lib.adapters.base import Predict
from lib.adapters.monoboost_adapter import OURS, fit_plain
from lib.timing import time_once

BATCH_ROWS = (100, 3_000, 30_000)
CALLS = 200
THREADS = 2


def latency(predict: Predict, X: np.ndarray) -> str:
    # The timer rests before each call, and that is the pause.
    milliseconds = [1e3 * time_once(partial(predict, X)).seconds for _ in range(CALLS)]
    median, slow = np.quantile(milliseconds, [0.5, 0.9])
    return f"{median:.2f}, {slow:.2f}"


def main() -> None:
    cli.print_machine()
    task = synthetic.regression(60_000, 25)
    predictors = {OURS: fit_plain(task, THREADS)}
    for peer in load_peers(skip=["sklearn"]):
        fit = peer.fast[peer.name][0]
        predictors[peer.name] = fit(task, THREADS)

    rows = []
    for n_rows in BATCH_ROWS:
        cells = [latency(predict, task.X[:n_rows]) for predict in predictors.values()]
        rows.append([f"{n_rows:,}", *cells])
    title = "Milliseconds: the median, and the 90th percentile"
    cli.print_table(title, ["Rows", *predictors], rows)


if __name__ == "__main__":
    main()

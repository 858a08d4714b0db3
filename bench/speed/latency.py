"""Time predictions as a service makes them: one batch, after a pause in which threads fall asleep.

python bench/latency.py
"""

import time

import numpy as np

import tasks
from libraries import FITS, OURS, Predict
from timing import machine, print_table

LIBRARIES = [OURS, "XGBoost", "LightGBM", "CatBoost"]
CALLS = 200
PAUSE = 0.02
THREADS = 2


def latency(predict: Predict, X: np.ndarray) -> str:
    times = []
    for _ in range(CALLS):
        time.sleep(PAUSE)
        started = time.perf_counter()
        predict(X)
        times.append(1e3 * (time.perf_counter() - started))
    return "{:.2f}, {:.2f}".format(*np.quantile(times, [0.5, 0.9]))


if __name__ == "__main__":
    print(machine())
    task = tasks.synthetic("", 60_000, 25)
    models = [FITS[library][0](task, THREADS) for library in LIBRARIES]
    rows = (
        [f"{count:,}", *(latency(predict, task.X[:count]) for predict in models)]
        for count in (100, 3_000, 30_000)
    )
    print_table("Milliseconds: the median, and the 90th percentile", ["Rows", *LIBRARIES], rows)

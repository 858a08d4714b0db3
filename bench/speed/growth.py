"""Measure how time and memory grow with the input, and how two fits share the cores."""

import multiprocessing
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from functools import cache, partial
from typing import NamedTuple

import monoboost as mb
from lib import cli, synthetic
from lib.adapters.monoboost_adapter import fit_plain, train_plain
from lib.memory import peak_megabytes
from lib.task import Task
from lib.timing import Call, best_seconds

THREADS = 2
BUDGET = 2


class Size(NamedTuple):
    rows: int
    features: int
    rounds: int


TENFOLD_STEPS = {
    "Rows, from 20,000": (Size(20_000, 20, 100), Size(200_000, 20, 100)),
    "Rows, from 200,000": (Size(200_000, 20, 100), Size(2_000_000, 20, 100)),
    "Columns, from 20": (Size(40_000, 20, 100), Size(40_000, 200, 100)),
    "Columns, from 200": (Size(10_000, 200, 30), Size(10_000, 2000, 30)),
    "Trees, from 500": (Size(20_000, 20, 500), Size(20_000, 20, 5000)),
}
OPERATIONS = ["Fit", "With the refit", "Predict", "Explain", "Verify", "Save and load"]
SHARING_SIZES = (Size(2000, 10, 500), Size(30_000, 20, 200), Size(300_000, 20, 100))


@cache  # so that a worker draws its table once, and its best time leaves that out
def task_of(size: Size) -> Task:
    return synthetic.regression(size.rows, size.features, rounds=size.rounds)


def operation_calls(task: Task) -> list[Call]:
    """Return a call for each of OPERATIONS."""
    model = train_plain(task, THREADS)
    return [
        partial(train_plain, task, THREADS),
        partial(train_plain, task, THREADS, refit=None),
        partial(model.predict, task.X),
        partial(mb.explain, model, task.X[: len(task.X) // 100]),
        partial(mb.verify, model),
        lambda: mb.Model.from_json(model.to_json()),
    ]


def growth_row(name: str) -> list[str]:
    small, large = map(task_of, TENFOLD_STEPS[name])
    row = [name]
    for calls in zip(operation_calls(small), operation_calls(large), strict=True):
        small_seconds, large_seconds = best_seconds(calls, BUDGET)
        row.append(f"{large_seconds / small_seconds:.1f}x")
    small_peak = peak_megabytes(fit_plain, small, THREADS)
    large_peak = peak_megabytes(fit_plain, large, THREADS)
    return [*row, f"{small_peak:.0f} to {large_peak:.0f} MB"]


def fit_size(size: Size) -> None:
    train_plain(task_of(size), THREADS)


def sharing_cost(pool: Executor, size: Size) -> str:
    """Return the time of two fits at once, over that of one after the other."""

    def together() -> None:
        list(pool.map(fit_size, [size, size]))

    def in_turn() -> None:
        pool.submit(fit_size, size).result()
        pool.submit(fit_size, size).result()

    together_seconds, in_turn_seconds = best_seconds([together, in_turn], 2 * BUDGET)
    return f"{together_seconds / in_turn_seconds:.2f}x"


def main() -> None:
    cli.print_machine()
    header = ["Ten times the", *OPERATIONS, "Memory"]
    cli.print_table("Ten times the input", header, map(growth_row, TENFOLD_STEPS))

    rows = []
    spawn = multiprocessing.get_context("spawn")
    with ThreadPoolExecutor(2) as threads, ProcessPoolExecutor(2, spawn) as processes:
        for size in SHARING_SIZES:
            costs = [sharing_cost(threads, size), sharing_cost(processes, size)]
            rows.append([f"{size.rows} x {size.features}", *costs])
    cli.print_table("Two fits at once", ["Table", "In one process", "In two"], rows)


if __name__ == "__main__":
    main()

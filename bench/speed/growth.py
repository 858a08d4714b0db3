"""Measure how time and memory grow with the input, and how two fits share the cores.

python bench/growth.py
"""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from typing import Any

import memory
import monoboost as mb
import tasks
from libraries import fit_monoboost, monoboost_model
from timing import fastest, machine, print_table

THREADS = 2
BUDGET = 2

# rows, features and trees, and then ten times one of them
STEPS = {
    "Rows, from 20,000": ((20_000, 20, 100), (200_000, 20, 100)),
    "Rows, from 200,000": ((200_000, 20, 100), (2_000_000, 20, 100)),
    "Columns, from 20": ((40_000, 20, 100), (40_000, 200, 100)),
    "Columns, from 200": ((10_000, 200, 30), (10_000, 2000, 30)),
    "Trees, from 500": ((20_000, 20, 500), (20_000, 20, 5000)),
}


@cache
def task_of(rows: int, features: int, rounds: int) -> tasks.Task:
    return replace(tasks.synthetic("", rows, features), rounds=rounds)


def uses(task: tasks.Task) -> list[Callable[[], Any]]:
    model = monoboost_model(task, THREADS)
    return [
        partial(monoboost_model, task, THREADS),
        partial(monoboost_model, task, THREADS, refit=None),
        partial(model.predict, task.X),
        partial(mb.explain, model, task.X[: len(task.X) // 100]),
        partial(mb.verify, model),
        lambda: mb.Model.from_json(model.to_json()),
    ]


def growth(name: str) -> list[str]:
    small, large = (task_of(*shape) for shape in STEPS[name])
    pairs = (fastest(calls, BUDGET) for calls in zip(uses(small), uses(large), strict=True))
    ratios = [more / less for (less, _), (more, _) in pairs]
    less, more = (memory.peak(task, fit_monoboost, THREADS) for task in (small, large))
    return [name, *(f"{ratio:.1f}x" for ratio in ratios), f"{less:.0f} to {more:.0f} MB"]


def fit(shape: tuple[int, int, int]) -> None:
    monoboost_model(task_of(*shape), THREADS)


def sharing(pool: Executor, shape: tuple[int, int, int]) -> str:
    """Return the time of two fits at once, over that of one after the other."""
    (together, _), (in_turn, _) = fastest(
        [
            lambda: list(pool.map(fit, [shape] * 2)),
            lambda: [pool.submit(fit, shape).result() for _ in range(2)],
        ],
        2 * BUDGET,
    )
    return f"{together / in_turn:.2f}x"


if __name__ == "__main__":
    print(machine())
    header = ["Fit", "With the refit", "Predict", "Explain", "Verify", "Save and load", "Memory"]
    print_table("Ten times the input", ["Ten times the", *header], map(growth, STEPS))
    spawn = multiprocessing.get_context("spawn")
    with ThreadPoolExecutor(2) as threads, ProcessPoolExecutor(2, spawn) as processes:
        rows = (
            [f"{shape[0]} x {shape[1]}", sharing(threads, shape), sharing(processes, shape)]
            for shape in ((2000, 10, 500), (30_000, 20, 200), (300_000, 20, 100))
        )
        print_table("Two fits at once", ["Table", "In one process", "In two"], rows)

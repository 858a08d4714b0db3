"""Seeded ways to set test rows aside. Each returns a task to fit, and a task to test on."""

from dataclasses import replace

import numpy as np

from lib.task import Task

MAX_EXTRA_TEST_ROWS = 50_000

Split = tuple[Task, Task]


def hold_out_quarter(task: Task, seed: int) -> Split:
    """Test on a random quarter of the rows, or of the queries."""
    n_units, unit_of_row = _units(task)
    is_test = (np.random.default_rng(seed).random(n_units) < 0.25)[unit_of_row]
    return task.take(~is_test), task.take(is_test)


def stratified(task: Task, seed: int) -> Split:
    """Cut 60/20/20, with whole queries or equal shares of each class. The fit stops early."""
    n_units, unit_of_row = _units(task)
    order = np.random.default_rng(seed).permutation(n_units)
    if task.loss.name in ("softmax", "ordinal"):
        order = order[np.argsort(task.y[order], kind="stable")]
    # The units are dealt to five piles in that order.
    pile = (np.argsort(order) % 5)[unit_of_row]
    train = task.take(pile < 3).stopping_on(task.take(pile == 3))
    return train, task.take(pile == 4)


def standardised(task: Task, seed: int, max_rows: int) -> Split:
    """Cut at most `max_rows` rows 60/20/20, and test on further rows too. The fit stops early.

    A regression target is standardised by the training rows, so that tables can be compared.
    """
    n_rows = min(len(task.y), max_rows)
    order = np.random.default_rng(seed).permutation(len(task.y))
    used = order[: n_rows + MAX_EXTRA_TEST_ROWS]
    train, validation, test = np.split(used, [int(0.6 * n_rows), int(0.8 * n_rows)])
    if task.loss.name == "squared_error":
        task = replace(task, y=(task.y - task.y[train].mean()) / task.y[train].std())
    return task.take(train).stopping_on(task.take(validation)), task.take(test)


def _units(task: Task) -> tuple[int, np.ndarray]:
    """Return how many queries there are, and each row's. Without queries, a row is a unit."""
    if task.query is None:
        return len(task.y), np.arange(len(task.y))
    queries, query_of_row = np.unique(task.query, return_inverse=True)
    return len(queries), query_of_row

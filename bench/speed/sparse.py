"""Fit time and memory on sparse matrices, beside LightGBM."""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix

import monoboost as mb
from lib import cli, tables
from lib.adapters import lightgbm_adapter
from lib.adapters.monoboost_adapter import OURS, fit_plain
from lib.memory import peak_megabytes
from lib.race import race
from lib.task import Task

ROWS = 200_000
FEATURES = 20_000
NON_ZEROS = 4_000_000  # 0.1% of the matrix
CONSTRAINABLE = 200  # of these first features, those with an effect get its direction

ENTRANTS = {OURS: [fit_plain], "LightGBM": lightgbm_adapter.ADAPTER.fast["LightGBM"]}


def wide_task(name: str, draw_values: Callable[[np.random.Generator], np.ndarray]) -> Task:
    """Draw a matrix in which one feature in ten has an effect."""
    rng = np.random.default_rng(0)
    rows = rng.integers(ROWS, size=NON_ZEROS)
    columns = rng.integers(FEATURES, size=NON_ZEROS)
    X = csr_matrix((draw_values(rng), (rows, columns)))
    effects = rng.normal(size=FEATURES) * (rng.random(FEATURES) < 0.1)
    y = X @ effects + rng.normal(size=ROWS)
    monotone = np.sign(effects).astype(int)
    monotone[CONSTRAINABLE:] = 0
    return Task(name, X, y, monotone.tolist(), mb.SquaredError())


def sparse_tasks(folder: Path) -> Iterator[Task]:
    grants = tables.load("grants", folder)
    yield replace(grants, X=csr_matrix(grants.X))
    yield wide_task("200k x 20k, counts", lambda rng: rng.geometric(0.6, NON_ZEROS).astype(float))
    yield wide_task("200k x 20k, real values", lambda rng: rng.random(NON_ZEROS))


def table_row(task: Task, threads: int) -> list[str]:
    finishes = race(ENTRANTS, task, threads, budget=3)
    ours = finishes[OURS]
    theirs = finishes["LightGBM"]
    return [
        task.name,
        f"{ours.seconds:.2f} s",
        f"{theirs.seconds / ours.seconds:.2f}x",
        f"{peak_megabytes(ours.fit, task, threads):.0f} MB",
        f"{peak_megabytes(theirs.fit, task, threads):.0f} MB",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    cli.add_data_option(parser, required=True)
    cli.add_threads_option(parser)
    args = parser.parse_args()
    cli.print_machine()
    rows = (table_row(task, args.threads) for task in sparse_tasks(args.data))
    cli.print_table("Sparse", ["Table", "Fit", "LightGBM", "Our memory", "LightGBM's"], rows)


if __name__ == "__main__":
    main()

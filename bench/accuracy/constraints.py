"""Test loss and fit time under monotone constraints, with early stopping, beside the peers."""

import argparse
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

import numpy as np

import splits
from libraries import Predict
from stopped import FITS
from tasks import Task
from timing import machine, print_table


@dataclass(frozen=True)
class Result:
    """One library's means over a table's splits."""

    loss: float
    seconds: float


def loss_on(task: Task, predict: Predict) -> float:
    """Return the mean squared error or the log loss."""
    return task.loss_of(predict(task.X)) ** (2 if task.loss == "squared_error" else 1)


def measure(own: Iterable[splits.Split], names: Sequence[str], threads: int) -> dict[str, Result]:
    runs: dict[str, list[tuple[float, float]]] = {name: [] for name in names}
    for split in own:
        for name in names:
            time.sleep(0.02)  # lets the last library's threads stop spinning
            started = time.perf_counter()
            predict = FITS[name](split, threads)
            seconds = time.perf_counter() - started
            runs[name].append((loss_on(split.test, predict), seconds))
    return {name: Result(*np.mean(runs[name], axis=0)) for name in names}


def report(title: str, groups: dict[str, dict[str, dict[str, Result]]], names: list[str]) -> None:
    """Print each library's loss and time against the first library's, and each group's mean."""
    base, *others = names
    losses, times = [], []

    def add(label: str, tables: Sequence[dict[str, Result]]) -> None:
        loss = {name: geometric_mean(own[name].loss for own in tables) for name in names}
        seconds = {name: geometric_mean(own[name].seconds for own in tables) for name in names}
        against = (f"{loss[name] / loss[base] - 1:+.1%}" for name in others)
        losses.append([label, f"{loss[base]:.4g}", *against])
        times.append([label, *(f"{seconds[name]:.2f}" for name in names)])

    for group, tables in groups.items():
        for name, own in tables.items():
            add(name, [own])
        add(f"**{group}**", list(tables.values()))
    if len(groups) > 1:
        add("**All**", [own for tables in groups.values() for own in tables.values()])
    print_table(f"{title}: test loss, and the others' against it", ["Table", *names], losses)
    print_table(f"{title}: seconds to fit", ["Table", *names], times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder of real tables, with manifest.json")
    parser.add_argument("--only", nargs="+", help="names of tables or of synthetic functions")
    parser.add_argument("--fits", nargs="+", choices=FITS, default=list(FITS))
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--rows", type=int, default=20_000, help="the most rows to split")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    print(machine())

    def chosen(names: Iterable[str]) -> list[str]:
        return [name for name in names if args.only is None or name in args.only]

    def table(name: str) -> dict[str, Result]:
        own = splits.table_splits(name, args.data, args.splits, args.rows)
        return measure(own, args.fits, args.threads)

    truths = {
        name: measure(splits.truth_splits(name, args.splits, 5000), args.fits, args.threads)
        for name in chosen(splits.TRUTHS)
    }
    if truths:
        report("Known functions", {"Mean": truths}, args.fits)
    groups = {"Tuning tables": chosen(splits.TUNING), "Held-out tables": chosen(splits.HELD_OUT)}
    if args.data and any(groups.values()):
        results = {group: {n: table(n) for n in names} for group, names in groups.items() if names}
        report("Real tables", results, args.fits)


if __name__ == "__main__":
    main()

"""Test loss and fit time under monotone constraints, with early stopping, beside the peers."""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np

import monoboost as mb
from accuracy import known_functions
from lib import cli, metrics, splits, tables
from lib.adapters import load_peers, monoboost_adapter
from lib.adapters.base import Fit, Predict
from lib.task import Task
from lib.timing import time_once

# The defaults were chosen on the first group alone. The published splits are all in the second.
TABLE_GROUPS = {
    "Tuning tables": [
        "ames",
        "california",
        "diamonds",
        "flights",
        "german_credit",
        "lending_club",
        "heloc",
        "adult",
    ],
    "Held-out tables": [
        "auto_mpg",
        "king_county",
        "blog_feedback",
        "heart",
        "compas",
        "grants",
        "taiwan_default",
        "give_me_some_credit",
    ],
}
LOG_TARGETS = ("ames", "diamonds", "king_county")  # prices, modelled as logarithms
SMALL_ROWS = 1000  # a table this small takes four times the splits
FOLDS = 5


class Result(NamedTuple):
    """One fit's means over a table's splits."""

    loss: float
    seconds: float


Results = dict[str, Result]  # by the name of the fit


def with_validation_rows(task: Task) -> Task:
    """Return the training and validation rows together."""
    X = np.vstack([task.X, task.validation.X])
    y = np.append(task.y, task.validation.y)
    return Task(task.name, X, y, task.monotone, task.loss)


def autofit(task: Task, threads: int) -> Predict:
    known = with_validation_rows(task)
    params = mb.Params(loss=task.loss, monotone=task.monotone, n_jobs=threads)
    return mb.autofit(known.X, known.y, params, progress=False).predict


def cross_validated(fit: Fit, task: Task, threads: int) -> Predict:
    """Average one fit for each fold of the rows that `autofit` gets."""
    known = with_validation_rows(task)
    fold = np.arange(len(known.y)) % FOLDS
    predictors = []
    for k in range(FOLDS):
        fold_task = known.take(fold != k).stopping_on(known.take(fold == k))
        predictors.append(fit(fold_task, threads))
    return lambda X: np.mean([predict(X) for predict in predictors], axis=0)


PEER_FITS = {peer.name: peer.accurate[0] for peer in load_peers() if peer.accurate}
FITS: dict[str, Fit] = PEER_FITS | {
    "XGBoost, free": lambda task, threads: PEER_FITS["XGBoost"](task.free(), threads),
    "CatBoost, 5 folds": partial(cross_validated, PEER_FITS["CatBoost"]),
    "refit=0": partial(monoboost_adapter.fit, refit=0),
    "free": partial(monoboost_adapter.fit, monotone=None),
    "defaults": monoboost_adapter.fit,
    "autofit": autofit,
}


def table_splits(name: str, args: argparse.Namespace) -> Iterator[splits.Split]:
    task = tables.load(name, args.data)
    if name in LOG_TARGETS:
        task = replace(task, y=np.log(task.y))
    n_splits = 4 * args.splits if len(task.y) <= SMALL_ROWS else args.splits
    for seed in range(n_splits):
        yield splits.standardised(task, seed, args.rows)


def measure(all_splits: Iterable[splits.Split], args: argparse.Namespace) -> Results:
    """Return each fit's mean squared error or log loss, and its time."""
    runs = defaultdict(list)
    for train, test in all_splits:
        for name in args.fits:
            seconds, predict = time_once(partial(FITS[name], train, args.threads))
            loss = metrics.error(test, predict(test.X))
            if test.loss.name == "squared_error":
                loss = loss**2  # from the RMSE
            runs[name].append(Result(loss, seconds))
    return {name: Result(*np.mean(runs[name], axis=0)) for name in args.fits}


def mean_results(results: Sequence[Results]) -> Results:
    """Return the geometric means over several tables."""
    means = {}
    for name in results[0]:
        loss = geometric_mean(table[name].loss for table in results)
        seconds = geometric_mean(table[name].seconds for table in results)
        means[name] = Result(loss, seconds)
    return means


def report(title: str, groups: dict[str, dict[str, Results]], fits: list[str]) -> None:
    """Print the losses against the first fit's, and the times, with each group's mean."""
    lines = {}
    all_tables = []
    for group, by_table in groups.items():
        lines |= by_table
        lines[f"**{group}**"] = mean_results(list(by_table.values()))
        all_tables += by_table.values()
    if len(groups) > 1:
        lines["**All**"] = mean_results(all_tables)

    loss_rows = []
    time_rows = []
    for label, results in lines.items():
        baseline, *others = (results[name].loss for name in fits)
        against = [f"{loss / baseline - 1:+.1%}" for loss in others]
        loss_rows.append([label, f"{baseline:.4g}", *against])
        time_rows.append([label, *(f"{results[name].seconds:.2f}" for name in fits)])
    header = ["Table", *fits]
    cli.print_table(f"{title}: test loss, and the others' against it", header, loss_rows)
    cli.print_table(f"{title}: seconds to fit", header, time_rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    cli.add_data_option(parser)
    cli.add_threads_option(parser)
    parser.add_argument("--only", nargs="+", help="names of tables or of known functions")
    parser.add_argument("--fits", nargs="+", choices=FITS, default=list(FITS))
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--rows", type=int, default=20_000, help="the most rows to split")
    args = parser.parse_args()
    cli.print_machine()

    def chosen(names: Iterable[str]) -> list[str]:
        return [name for name in names if args.only is None or name in args.only]

    by_function = {}
    for name in chosen(known_functions.FUNCTIONS):
        draws = (known_functions.draw_split(name, seed) for seed in range(args.splits))
        by_function[name] = measure(draws, args)
    if by_function:
        report("Known functions", {"Mean": by_function}, args.fits)

    if args.data is None:
        return
    groups = defaultdict(dict)
    for group, names in TABLE_GROUPS.items():
        for name in chosen(names):
            groups[group][name] = measure(table_splits(name, args), args)
    if groups:
        report("Real tables", groups, args.fits)


if __name__ == "__main__":
    main()

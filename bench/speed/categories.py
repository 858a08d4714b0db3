"""Fit time, test loss and prediction on pandas tables with unordered categories."""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

import monoboost as mb
from lib import cli, metrics, splits, tables
from lib.adapters import hessboost_adapter, lightgbm_adapter, xgboost_adapter
from lib.adapters.monoboost_adapter import OURS, fit, train
from lib.race import race
from lib.task import Task
from lib.timing import best_seconds, call_on_each

PEERS = {
    "XGBoost": xgboost_adapter.ADAPTER.fast["XGBoost"],
    "hessboost": list(chain(*hessboost_adapter.ADAPTER.fast.values())),
    "LightGBM": lightgbm_adapter.ADAPTER.fast["LightGBM"],
}
ENTRANTS = {OURS: [fit]} | PEERS
SPLITS = 3
SINGLE_ROWS = 200


def category_tasks(folder: Path) -> Iterator[Task]:
    yield tables.real_table("adult", folder)
    yield tables.real_table("flights", folder)
    # Here the label is whether there was a claim. speed.losses fits the counts.
    yield tables.real_table("bemtpl97", folder, mb.Logistic())
    task = tables.real_table("bemtpl97", folder, mb.Logistic(), more_categories=["postcode"])
    yield replace(task, name="bemtpl97 + postcode")


def table_row(task: Task, threads: int) -> list[str]:
    finishes = race(ENTRANTS, task, threads, budget=3)
    our_seconds = finishes[OURS].seconds

    losses = defaultdict(list)
    for seed in range(SPLITS):
        training, test = splits.hold_out_quarter(task, seed)
        predictors = {name: fits[0](training, threads) for name, fits in ENTRANTS.items()}
        for name, predict in predictors.items():
            losses[name].append(metrics.error(test, predict(test.X)))
    our_loss = np.mean(losses[OURS])

    calls = [partial(predictors[OURS], task.X), partial(predictors["XGBoost"], task.X)]
    our_prediction, xgboost_prediction = best_seconds(calls, budget=1)
    return [
        task.name,
        f"{our_seconds:.3f} s",
        *(f"{finishes[peer].seconds / our_seconds:.2f}x" for peer in PEERS),
        *(f"{our_loss / np.mean(losses[peer]) - 1:+.2%}" for peer in PEERS),
        cli.times_ours(xgboost_prediction, our_prediction),
    ]


def mixed_task() -> Task:
    """Draw 14 numbers, and 6 categories of 2 to 200 levels."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(20_000, 14))).add_prefix("x")
    y = table.sum(axis=1).to_numpy() + rng.normal(size=len(table))
    for j, n_levels in enumerate((2, 4, 8, 16, 50, 200)):
        codes = rng.integers(n_levels, size=len(table))
        levels = [f"level {k}" for k in range(n_levels)]
        table[f"c{j}"] = pd.Categorical.from_codes(codes, levels)
        y += rng.normal(size=n_levels)[codes]
    return Task("mixed", table, y, [1] * 4 + [0] * 16, mb.SquaredError())


def single_row(threads: int) -> list[str]:
    """Time `predict_one` on a dict, beside XGBoost on a table of one row."""
    task = mixed_task()
    model = train(task, threads)
    xgboost_predict = xgboost_adapter.fit(task, threads=1)
    dicts = task.X[:SINGLE_ROWS].to_dict("records")
    one_row_tables = [task.X[k : k + 1] for k in range(SINGLE_ROWS)]
    calls = [call_on_each(model.predict_one, dicts), call_on_each(xgboost_predict, one_row_tables)]
    ours, theirs = best_seconds(calls, budget=1)
    return [f"{ours / SINGLE_ROWS * 1e6:.1f} µs", f"{theirs / ours:.0f}x"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    cli.add_data_option(parser, required=True)
    cli.add_threads_option(parser)
    args = parser.parse_args()
    cli.print_machine()

    loss_columns = [f"Loss against {peer}" for peer in PEERS]
    header = ["Table", "Fit", *PEERS, *loss_columns, "XGBoost's prediction"]
    rows = (table_row(task, args.threads) for task in category_tasks(args.data))
    cli.print_table("Categories", header, rows)
    cli.print_table("One row", ["predict_one", "XGBoost"], [single_row(args.threads)])


if __name__ == "__main__":
    main()

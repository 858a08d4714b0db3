"""Rare levels: what an identifier costs, and what a category of many real levels gains."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import monoboost as mb
from lib import cli, splits, tables
from lib.adapters import monoboost_adapter
from lib.task import Task

SPLITS = 5
ROWS = 8000
# Each way to give the place, and the columns that it leaves out.
PLACES = {
    "No place": ["postcode", "long", "lat"],
    "Postcode, as a category": ["long", "lat"],
    "Coordinates": ["postcode"],
}


def held_out_loss(task: Task) -> float:
    """Return the mean validation metric after the last round, over random splits of 3 to 1."""
    losses = []
    for seed in range(SPLITS):
        train, held_out = splits.hold_out_quarter(task, seed)
        model = monoboost_adapter.train(replace(train, validation=held_out), threads=None)
        losses.append(model.history[-1])
    return float(np.mean(losses))


def postcode_rows(folder: Path) -> Iterator[list[str]]:
    task = tables.real_table("bemtpl97", folder, more_categories=["postcode"])
    directions = dict(zip(task.X.columns, task.monotone, strict=True))
    # With one constant feature, every policy gets the same rate.
    flat_loss = held_out_loss(replace(task, X=np.zeros((len(task.y), 1)), monotone=[0]))
    for name, left_out in PLACES.items():
        X = task.X.drop(columns=left_out)
        monotone = [directions[column] for column in X.columns]
        loss = held_out_loss(replace(task, X=X, monotone=monotone))
        yield [name, f"{1 - loss / flat_loss:.2%}"]


def identifier_rows() -> Iterator[list[str]]:
    """Yield the change in loss when a random identifier joins one real feature."""
    rng = np.random.default_rng(5)
    x = rng.random(ROWS)
    X = pd.DataFrame({"x": x})
    noise_size = 0.2 + 2 * x
    tasks = [
        Task("half events", X, rng.random(ROWS) < x, [1], mb.Logistic()),
        Task("5% events", X, rng.random(ROWS) < x / 10, [1], mb.Logistic()),
        Task("unequal noise", X, x + rng.normal(size=ROWS) * noise_size, [1], mb.SquaredError()),
    ]
    for rows_each in (1, 2, 3, 20):
        identifier = pd.Categorical(rng.permutation(ROWS) // rows_each)
        row = [str(rows_each)]
        for task in tasks:
            identified = replace(task, X=X.assign(id=identifier), monotone=[1, 0])
            row.append(f"{held_out_loss(identified) / held_out_loss(task) - 1:+.2%}")
        yield row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    cli.add_data_option(parser, required=True)
    args = parser.parse_args()
    cli.print_machine()
    header = ["Rows for each identifier", "Log loss, half events", "Log loss, 5% events", "RMSE"]
    cli.print_table("An identifier's cost", header, identifier_rows())
    header = ["bemtpl97 with", "Deviance under a flat price"]
    cli.print_table("583 postcodes", header, postcode_rows(args.data))


if __name__ == "__main__":
    main()

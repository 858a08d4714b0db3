"""Rare levels: what an identifier costs, and what a category of many real levels gains."""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import monoboost as mb
from timing import machine, print_table

SPLITS = 5
PLACES = {
    "No place": ["postcode", "long", "lat"],
    "Postcode, as a category": ["long", "lat"],
    "Coordinates": ["postcode"],
}


def held_out_loss(X: pd.DataFrame, y: Any, params: mb.Params, **terms: str) -> float:
    """Return the mean metric after the last round, over random splits of 3 to 1."""
    losses = []
    for seed in range(SPLITS):
        held = np.random.default_rng(seed).random(len(y)) < 0.25
        validation = mb.Validation(X[held], y[held])
        model = mb.train(X[~held], y[~held], params, validation=validation, **terms)
        losses.append(model.history[-1])
    return float(np.mean(losses))


def postcode_rows(folder: Path) -> list[list[str]]:
    about = json.loads((folder / "manifest.json").read_text())["bemtpl97"]
    table = pd.read_parquet(folder / about["file"]).drop(columns=about["exclude"])
    y = table.pop(about["target"])
    table = table.astype(dict.fromkeys([*about["categorical"], "postcode"], "category"))
    exposure = about["exposure"]
    flat = held_out_loss(
        table[[exposure]].assign(x=0), y, mb.Params(loss="poisson"), exposure=exposure
    )
    params = mb.Params(loss="poisson", monotone=about["monotone"])
    rows = []
    for name, dropped in PLACES.items():
        loss = held_out_loss(table.drop(columns=dropped), y, params, exposure=exposure)
        rows.append([name, f"{1 - loss / flat:.2%}"])
    return rows


def identifier_rows() -> list[list[str]]:
    """One real feature, beside an identifier that says nothing."""
    rng = np.random.default_rng(SPLITS)
    X = pd.DataFrame({"x": rng.random(8000)})
    labels = {
        "logistic": [rng.random(8000) < X.x, rng.random(8000) < X.x / 10],
        "squared_error": [X.x + rng.normal(size=8000) * (0.2 + 2 * X.x)],
    }
    rows = []
    for rows_each in (1, 2, 3, 20):
        identifier = pd.Categorical(rng.permutation(8000) // rows_each)
        row = [str(rows_each)]
        for loss, each in labels.items():
            params = mb.Params(loss=loss, monotone={"x": 1})
            for y in each:
                ratio = held_out_loss(X.assign(id=identifier), y, params) / held_out_loss(
                    X, y, params
                )
                row.append(f"{ratio - 1:+.2%}")
        rows.append(row)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    args = parser.parse_args()
    print(machine())
    header = ["Rows for each identifier", "Log loss, half events", "Log loss, 5% events", "RMSE"]
    print_table("An identifier's cost", header, identifier_rows())
    header = ["bemtpl97 with", "Deviance under a flat price"]
    print_table("583 postcodes", header, postcode_rows(args.data))


if __name__ == "__main__":
    main()

"""Loading a task by name. Real tables come from a folder that README.md describes."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import monoboost as mb
from lib import splits, synthetic
from lib.task import Task

# The loss for each "task" of the manifest.
DEFAULT_LOSSES = {
    "regression": mb.SquaredError(),
    "binary": mb.Logistic(),
    "poisson": mb.Poisson(),
    "gamma": mb.Gamma(),
    "multiclass": mb.Softmax(),
    "ranking": mb.Ranking(),
}
LOSSES_WITH_EXPOSURE = ("poisson", "gamma", "tweedie")


def load(name: str, folder: Path | None = None, seed: int = 0) -> Task:
    """Return a named shape, a shape written ROWSxFEATURESxDEPTH, or a real table, as an array."""
    shapes = synthetic.SHAPES | synthetic.UNUSUAL_SHAPES
    if name in shapes:
        return replace(shapes[name](seed=seed), name=name)
    if name[0].isdigit():
        rows, features, depth = map(int, name.split("x"))
        return replace(synthetic.regression(rows, features, seed, depth=depth), name=name)
    if folder is None:
        raise SystemExit(f"{name} is not a synthetic shape, so it needs --data DIR")
    return _as_array(real_table(name, folder))


def load_with_test_rows(name: str, folder: Path | None = None) -> splits.Split:
    """As `load`, with rows to test on: a second draw of a shape, or a quarter of a real table."""
    if name[0].isdigit():
        return load(name), load(name, seed=1)
    return splits.hold_out_quarter(load(name, folder), seed=0)


def real_table(
    name: str,
    folder: Path,
    loss: mb.Loss | None = None,
    target: str | None = None,
    more_categories: Sequence[str] = (),
) -> Task:
    """Return a real table as pandas, with its categories. The manifest gives the defaults."""
    about, table = _read(name, folder)
    if loss is None:
        loss = DEFAULT_LOSSES[about["task"]]
    y = _labels(table[target or about["target"]], loss)
    not_features = [about["target"], about.get("split"), about.get("group"), *about["exclude"]]

    # Under any other loss, an exposure stays in the table as a feature.
    exposure = None
    exposure_column = about.get("exposure") or about.get("weight")
    if exposure_column and loss.name in LOSSES_WITH_EXPOSURE:
        exposure = table[exposure_column].to_numpy(np.float64)
        not_features.append(exposure_column)
        if "weight" in about:  # the target is a mean over that many claims, and y is their total
            y = y * exposure

    query = table[about["group"]].to_numpy() if "group" in about else None
    X = table.drop(columns=not_features, errors="ignore")
    text_columns = X.select_dtypes(exclude=["number", "bool"]).columns
    for column in {*text_columns, *about["categorical"], *more_categories}:
        if column in about["ordered_categorical"]:
            X[column] = _codes(X[column])
        else:
            X[column] = X[column].astype("category").cat.as_unordered()

    # Unordered classes take no directions.
    directions = {} if loss.name == "softmax" else about["monotone"]
    monotone = [directions.get(column, 0) for column in X.columns]
    return Task(name, X, y, monotone, loss, exposure=exposure, query=query)


def published_test_rows(name: str, folder: Path) -> np.ndarray:
    """Return a mask of the rows that the table's paper tested on."""
    about, table = _read(name, folder)
    return (table[about["split"]] == "test").to_numpy()


def other_losses(folder: Path) -> Iterator[Task]:
    """Yield real tasks for the losses beyond squared error and logistic."""

    def with_loss(name: str, loss: mb.Loss, target: str | None = None) -> Task:
        return replace(real_table(name, folder, loss, target), name=f"{name}, {loss.name}")

    yield with_loss("bemtpl97", mb.Poisson())
    yield with_loss("bemtpl97", mb.Tweedie(1.5), "amount")
    yield with_loss("datacar", mb.Poisson())
    yield with_loss("datacar", mb.Tweedie(1.5), "claimcst0")
    yield with_loss("bemtpl97_severity", mb.Gamma())
    for loss in (mb.Quantile(synthetic.QUANTILES), mb.AbsoluteError()):
        diamonds = with_loss("diamonds", loss)
        yield diamonds
        yield diamonds.free()
    for name in ("wine_quality", "hpc_jobs"):
        yield with_loss(name, mb.Softmax())
        yield with_loss(name, mb.Ordinal())
    yield with_loss("mq2008", mb.Ranking())


def _read(name: str, folder: Path) -> tuple[dict[str, Any], pd.DataFrame]:
    about = json.loads((folder / "manifest.json").read_text())[name]
    return about, pd.read_parquet(folder / about["file"])


def _labels(column: pd.Series, loss: mb.Loss) -> np.ndarray:
    if loss.name in ("softmax", "ordinal"):
        return _codes(column).to_numpy(np.float64)
    if loss.name == "logistic":  # a count of claims becomes whether there was one
        return (column > 0).to_numpy(np.float64)
    return column.to_numpy(np.float64)


def _codes(column: pd.Series) -> pd.Series:
    """Return each value's position among the column's levels, and NaN where it is missing."""
    codes = column.astype("category").cat.codes
    return codes.where(codes >= 0)


def _as_array(task: Task) -> Task:
    """Return the task on a float64 array in C order, with categories as their codes."""
    codes = {column: _codes(task.X[column]) for column in task.X.select_dtypes("category")}
    X = task.X.assign(**codes).to_numpy(np.float64, na_value=np.nan)
    return replace(task, X=np.ascontiguousarray(X))

"""Categories and sparse matrices: fit, loss, memory and prediction beside the peers."""

import argparse
import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from scipy import sparse

import memory
from libraries import FITS, OURS, lightgbm_params, monoboost_model, xgboost_params
from tasks import Task, real
from timing import fastest, machine, print_table

# Here bemtpl97's label is whether there was a claim. losses.py fits its counts.
TABLES = ("adult", "flights", "bemtpl97", "bemtpl97 + postcode")
SPLITS = 3


def table_task(name: str, folder: Path) -> Task:
    """Return a table as pandas holds it, with unordered categories: any after a + too."""
    source, *more = name.split(" + ")
    about = json.loads((folder / "manifest.json").read_text())[source]
    table = pd.read_parquet(folder / about["file"])
    y = table.pop(about["target"]).to_numpy(np.float64)
    table = table.drop(columns=[*about["exclude"], about.get("split")], errors="ignore")
    labelled = [*about["categorical"], *more, *table.select_dtypes(exclude=["number", "bool"])]
    table = table.astype(dict.fromkeys(labelled, "category"))
    monotone = [about["monotone"].get(column, 0) for column in table.columns]
    if about["task"] == "regression":
        return Task(name, table, y, monotone, "squared_error")
    return Task(name, table, (y > 0) * 1.0, monotone, "logistic")


def category_fits(threads: int) -> dict[str, list[Callable[[Task], Any]]]:
    def ours(task: Task) -> Any:
        return partial(monoboost_model(task, threads).predict, n_jobs=threads)

    def with_xgboost(task: Task) -> Any:
        data = xgboost.QuantileDMatrix(task.X, task.y, enable_categorical=True, nthread=threads)
        return xgboost.train(xgboost_params(task, threads), data, task.rounds).inplace_predict

    def with_lightgbm(task: Task, layout: str) -> Any:
        params = lightgbm_params(task, threads) | {f"force_{layout}_wise": True}
        booster = lightgbm.train(params, lightgbm.Dataset(task.X, task.y), task.rounds)
        return partial(booster.predict, num_threads=threads)

    layouts = [partial(with_lightgbm, layout=layout) for layout in ("row", "col")]
    return {OURS: [ours], "XGBoost": [with_xgboost], "LightGBM": layouts}


def best_times(calls: dict[str, list[Callable[[], Any]]], budget: float) -> dict[str, float]:
    flat = [(name, call) for name, own in calls.items() for call in own]
    timed = list(zip(flat, fastest([call for _, call in flat], budget), strict=True))
    return {name: min(s for (own, _), (s, _) in timed if own == name) for name in calls}


def category_row(task: Task, threads: int) -> list[str]:
    fits = category_fits(threads)
    seconds = best_times({n: [partial(f, task) for f in own] for n, own in fits.items()}, 3)
    losses: dict[str, list[float]] = {name: [] for name in fits}
    for seed in range(SPLITS):
        held = np.random.default_rng(seed).random(len(task.y)) < 0.25
        train, test = (replace(task, X=task.X[own], y=task.y[own]) for own in (~held, held))
        predictors = {name: own[0](train) for name, own in fits.items()}
        for name, predict in predictors.items():
            losses[name].append(test.loss_of(predict(test.X)))
    ours, theirs = fastest([partial(predictors[n], task.X) for n in (OURS, "XGBoost")], 1)
    peers = ("XGBoost", "LightGBM")
    return [
        task.name,
        f"{seconds[OURS]:.3f} s",
        *(f"{seconds[name] / seconds[OURS]:.2f}x" for name in peers),
        *(f"{np.mean(losses[OURS]) / np.mean(losses[name]) - 1:+.2%}" for name in peers),
        f"{theirs[0] / ours[0]:.1f}x",
    ]


def one_row(threads: int) -> list[str]:
    """Time one row of 14 numbers and 6 labels."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(20_000, 14))).add_prefix("x")
    y = table.sum(axis=1).to_numpy() + rng.normal(size=len(table))
    for j, levels in enumerate((2, 4, 8, 16, 50, 200)):
        codes = rng.integers(levels, size=len(table))
        table[f"c{j}"] = pd.Categorical.from_codes(codes, [f"level {k}" for k in range(levels)])
        y += rng.normal(size=levels)[codes]
    task = Task("mixed", table, y, [1] * 4 + [0] * 16, "squared_error")
    model, theirs = monoboost_model(task, threads), category_fits(1)["XGBoost"][0](task)
    rows, tables = table[:200].to_dict("records"), [table[k : k + 1] for k in range(200)]
    (ours, _), (other, _) = fastest(
        [lambda: list(map(model.predict_one, rows)), lambda: list(map(theirs, tables))], 1
    )
    return [f"{ours / 200 * 1e6:.1f} µs", f"{other / ours:.0f}x"]


def sparse_task(name: str, draw: Callable[[np.random.Generator, int], np.ndarray]) -> Task:
    """Draw 200,000 x 20,000 at 0.1%, in which one feature in ten carries signal."""
    rng = np.random.default_rng(0)
    places = rng.integers(200_000, size=4_000_000), rng.integers(20_000, size=4_000_000)
    X = sparse.csr_matrix((draw(rng, 4_000_000), places))
    effects = rng.normal(size=20_000) * (rng.random(20_000) < 0.1)
    monotone = [*np.sign(effects[:200]).astype(int).tolist(), *[0] * 19_800]
    return Task(name, X, X @ effects + rng.normal(size=200_000), monotone, "squared_error")


def sparse_row(task: Task, threads: int) -> list[str]:
    peers = FITS["LightGBM"]
    fits = [*FITS[OURS], *peers]
    ours, *theirs = (s for s, _ in fastest([partial(fit, task, threads) for fit in fits], 3))
    quickest = peers[theirs.index(min(theirs))]
    peaks = (f"{memory.peak(task, fit, threads):.0f} MB" for fit in (fits[0], quickest))
    return [task.name, f"{ours:.2f} s", f"{min(theirs) / ours:.2f}x", *peaks]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", choices=["categories", "sparse"])
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    print(machine())
    if args.only != "sparse":
        rows = [category_row(table_task(name, args.data), args.threads) for name in TABLES]
        header = ["Table", "Fit", "XGBoost", "LightGBM", "Loss against XGBoost", "against LightGBM"]
        print_table("Categories", [*header, "XGBoost's prediction"], rows)
        print_table("One row", ["predict_one", "XGBoost"], [one_row(args.threads)])
    if args.only != "categories":
        grants = real("grants", args.data)
        tasks = [
            replace(grants, X=sparse.csr_matrix(grants.X)),
            sparse_task("200k x 20k, counts", lambda rng, n: rng.geometric(0.6, n) * 1.0),
            sparse_task("200k x 20k, real values", lambda rng, n: rng.random(n)),
        ]
        header = ["Table", "Fit", "LightGBM", "Our memory", "LightGBM's"]
        print_table("Sparse", header, [sparse_row(task, args.threads) for task in tasks])


if __name__ == "__main__":
    main()

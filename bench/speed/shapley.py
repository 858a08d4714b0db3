"""The time that `explain` takes, beside XGBoost and shap on the very same trees.

python bench/shapley.py [--data DIR]
"""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import shap
import xgboost

import monoboost as mb
from libraries import xgboost_params
from tasks import load
from timing import fastest, machine, print_table

ROWS, REFERENCE, THREADS = 5000, 1000, 2
SHAP_ROWS = 250  # shap's time is the product of rows and references, so it gets fewer rows


def rows(name: str, folder: Path | None) -> Iterator[list[str]]:
    task = load(name, folder)
    booster = xgboost.train(xgboost_params(task, THREADS), xgboost.DMatrix(task.X, task.y), 100)
    ours = partial(mb.explain, mb.import_model(booster), n_jobs=THREADS)
    X, reference = task.X[:ROWS], task.X[-REFERENCE:]

    def by_cover(own: np.ndarray) -> np.ndarray:
        return booster.predict(xgboost.DMatrix(own), pred_contribs=True)[:, :-1]

    background = shap.maskers.Independent(reference, max_samples=REFERENCE)
    against = partial(shap.TreeExplainer(booster, background).shap_values, check_additivity=False)
    cases = {
        f"by cover, {ROWS:,} rows": (partial(ours, X), partial(by_cover, X)),
        "by cover, one row": (partial(ours, X[:1]), partial(by_cover, X[:1])),
        f"{REFERENCE:,} references, {SHAP_ROWS} rows": (
            partial(ours, X[:SHAP_ROWS], reference),
            partial(against, X[:SHAP_ROWS]),
        ),
    }
    for case, calls in cases.items():
        (seconds, told), (theirs, values) = fastest(calls, budget=1)
        gap = np.abs(told.values - values).mean() / np.abs(values).mean()
        yield [name, case, f"{1e3 * seconds:.3g} ms", f"{theirs / seconds:.1f}x", f"{gap:.0e}"]


def growth() -> Iterator[list[str]]:
    task = load("100k x 20", None)
    model = mb.train(task.X, task.y, mb.Params(monotone=task.monotone))
    for count in (1000, 10_000, 100_000):
        call = partial(mb.explain, model, task.X[:count], task.X[-count:], n_jobs=THREADS)
        yield [f"{count:,}", f"{fastest([call], budget=1)[0][0]:.3f} s"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    folder = parser.parse_args().data
    names = ["20k x 20", "20000x20x10", *(["adult"] if folder else [])]
    print(machine())
    header = ["Table", "Case", "monoboost", "The peer", "Mean relative gap"]
    print_table("Shapley values", header, (row for name in names for row in rows(name, folder)))
    print_table("Growth", ["Rows, and as many references", "Time"], growth())

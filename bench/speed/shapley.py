"""The time that `explain` takes, beside XGBoost and shap on the very same trees."""

import argparse
from collections.abc import Iterator
from functools import partial

import numpy as np
import shap
import xgboost

import monoboost as mb
from lib import cli, tables
from lib.adapters import monoboost_adapter, xgboost_adapter
from lib.task import Task
from lib.timing import best_seconds, best_timings

THREADS = 2
ROWS = 5000
REFERENCES = 1000
SHAP_ROWS = 250  # shap's time is the product of rows and references, so it gets fewer rows


def comparison_rows(task: Task) -> Iterator[list[str]]:
    params = xgboost_adapter.params(task, THREADS)
    booster = xgboost.train(params, xgboost.DMatrix(task.X, task.y), task.rounds)
    explain = partial(mb.explain, mb.import_model(booster), n_jobs=THREADS)
    X = task.X[:ROWS]
    reference = task.X[-REFERENCES:]

    def xgboost_values(rows: np.ndarray) -> np.ndarray:
        contributions = booster.predict(xgboost.DMatrix(rows), pred_contribs=True)
        return contributions[:, :-1]  # the last column is the expected value

    background = shap.maskers.Independent(reference, max_samples=REFERENCES)
    explainer = shap.TreeExplainer(booster, background)
    cases = {
        f"by cover, {ROWS:,} rows": [partial(explain, X), partial(xgboost_values, X)],
        "by cover, one row": [partial(explain, X[:1]), partial(xgboost_values, X[:1])],
        f"{REFERENCES:,} references, {SHAP_ROWS} rows": [
            partial(explain, X[:SHAP_ROWS], reference),
            partial(explainer.shap_values, X[:SHAP_ROWS], check_additivity=False),
        ],
    }
    for case, calls in cases.items():
        ours, theirs = best_timings(calls, budget=1)
        gap = np.abs(ours.result.values - theirs.result).mean() / np.abs(theirs.result).mean()
        ratio = cli.times_ours(theirs.seconds, ours.seconds)
        yield [task.name, case, f"{1e3 * ours.seconds:.3g} ms", ratio, f"{gap:.0e}"]


def growth_rows() -> Iterator[list[str]]:
    task = tables.load("100k x 20")
    model = monoboost_adapter.train(task, threads=None)
    for count in (1000, 10_000, 100_000):
        call = partial(mb.explain, model, task.X[:count], task.X[-count:], n_jobs=THREADS)
        [seconds] = best_seconds([call], budget=1)
        yield [f"{count:,}", f"{seconds:.3f} s"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    cli.add_data_option(parser)
    args = parser.parse_args()
    cli.print_machine()

    names = ["20k x 20", "20000x20x10"]
    if args.data:
        names.append("adult")
    rows = []
    for name in names:
        rows += comparison_rows(tables.load(name, args.data))
    header = ["Table", "Case", "monoboost", "The peer", "Mean relative gap"]
    cli.print_table("Shapley values", header, rows)
    cli.print_table("Growth", ["Rows, and as many references", "Time"], growth_rows())


if __name__ == "__main__":
    main()

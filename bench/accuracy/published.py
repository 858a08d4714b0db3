"""The four tables of the papers on certified monotone models, on the papers' own splits."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

import monoboost as mb
from lib import cli, metrics, tables
from lib.task import MAX_ROUNDS, PATIENCE, Task

SEEDS = 3
METRICS = {"compas": "accuracy", "blog_feedback": "RMSE", "auto_mpg": "MSE", "heart": "accuracy"}


def score(metric: str, test: Task, model: mb.Model) -> float:
    predictions = model.predict(test.X)
    if metric == "accuracy":
        return 100 * float(np.mean((predictions > 0.5) == test.y))
    rmse = metrics.error(test, predictions)
    return rmse**2 if metric == "MSE" else rmse


def mean_and_deviation(scores: list[float]) -> str:
    return f"{np.mean(scores):.4g} ± {np.std(scores, ddof=1):.2g}"


def table_row(name: str, metric: str, folder: Path) -> list[str]:
    task = tables.load(name, folder)
    is_test = tables.published_test_rows(name, folder)
    train = task.take(~is_test)
    test = task.take(is_test)

    default_scores = []
    autofit_scores = []
    for seed in range(SEEDS):
        params = mb.Params(loss=task.loss, monotone=task.monotone, random_state=seed)
        stopping = replace(
            params, n_estimators=MAX_ROUNDS, early_stopping_rounds=PATIENCE, validation_fraction=0.2
        )
        default_scores.append(score(metric, test, mb.train(train.X, train.y, stopping)))
        autofit_scores.append(score(metric, test, mb.autofit(train.X, train.y, params)))
    cells = [mean_and_deviation(default_scores), mean_and_deviation(autofit_scores)]
    return [name, str(len(test.y)), metric, *cells]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    cli.add_data_option(parser, required=True)
    args = parser.parse_args()
    cli.print_machine()
    rows = [table_row(name, metric, args.data) for name, metric in METRICS.items()]
    header = ["Table", "Test rows", "Metric", "defaults", "autofit"]
    cli.print_table("Published splits", header, rows)


if __name__ == "__main__":
    main()

"""The four tables of the papers on certified monotone models, on the papers' own splits."""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import monoboost as mb
from splits import part
from tasks import Task, real
from timing import machine, print_table

SEEDS = 3
METRICS = {"compas": "accuracy", "blog_feedback": "RMSE", "auto_mpg": "MSE", "heart": "accuracy"}


def score(metric: str, test: Task, model: mb.Model) -> float:
    predictions = model.predict(test.X)
    if metric == "accuracy":
        return 100 * float(np.mean((predictions > 0.5) == test.y))
    return test.loss_of(predictions) ** (2 if metric == "MSE" else 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    folder = parser.parse_args().data
    manifest, rows = json.loads((folder / "manifest.json").read_text()), []
    print(machine())
    for name, metric in METRICS.items():
        task, about = real(name, folder), manifest[name]
        tested = (pd.read_parquet(folder / about["file"])[about["split"]] == "test").to_numpy()
        train, test = part(task, ~tested), part(task, tested)
        stopped, automatic = [], []
        for seed in range(SEEDS):
            params = mb.Params(loss=task.loss, monotone=task.monotone, random_state=seed)
            automatic.append(score(metric, test, mb.autofit(train.X, train.y, params)))
            params = replace(
                params, n_estimators=3000, early_stopping_rounds=50, validation_fraction=0.2
            )
            stopped.append(score(metric, test, mb.train(train.X, train.y, params)))
        cells = (f"{np.mean(own):.4g} ± {np.std(own, ddof=1):.2g}" for own in (stopped, automatic))
        rows.append([name, str(len(test.y)), metric, *cells])
    print_table("Published splits", ["Table", "Test rows", "Metric", "defaults", "autofit"], rows)


if __name__ == "__main__":
    main()

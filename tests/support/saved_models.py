"""The permanent model files of tests/models, and the rows whose predictions are kept beside them.

`python tests/support/saved_models.py` writes any that is missing. Never write one again: each
stands for the files that users of its format version have.
"""

import datetime
import json
from pathlib import Path

import numpy as np
import pandas as pd

import monoboost as mb
from cases import Exponential, fit, labels_for, w_table

FOLDER = Path(__file__).parent.parent / "models"
FILES = sorted(FOLDER.glob("v*/*.model.json"))

mb.register_loss("saved_exponential", lambda saved: SavedExponential(**saved))


class SavedExponential(Exponential):
    name = "saved_exponential"


def predictions(model, row):
    """Return a row's prediction and raw score as lists. Times are given as ISO text."""
    if isinstance(row, dict):
        row = row | {key: pd.Timestamp(row[key]) for key in ("opened", "seen")}
        row["waited"] = datetime.timedelta(hours=row["waited"])
    return [np.ravel(model.predict_one(row, raw=raw)).tolist() for raw in (False, True)]


def every_column(rows):
    rng, (X, y) = np.random.default_rng(0), w_table(rows=rows)
    days = pd.to_timedelta(np.round(X[:, 1] * 300), "D")
    table = pd.DataFrame(
        {
            "größe": np.where(X[:, 3] < 0.1, np.nan, X[:, 0]),
            "months": np.where(X[:, 2] < 0.2, -7, np.round(X[:, 2] * 40)),
            "region": rng.choice(["north", "south", "o'hare", "東"], rows),
            "grade": pd.Categorical(rng.choice(["C", "B", "A"], rows), ["C", "B", "A"], True),
            "opened": pd.Timestamp("2020-01-01") + days,
            "seen": pd.Timestamp("2024-01-01", tz="UTC") + days[::-1],
            "waited": pd.to_timedelta(rng.integers(99, size=rows), "h"),
            "years": rng.uniform(0.2, 1, rows),
            "base": rng.normal(0, 0.1, rows),
        }
    )
    y = y + table.region.isin(["north", "東"]) + table.grade.cat.codes + 2 * (table.months == -7)
    y += (table.waited > "50h") + (table.seen > table.seen.median()) + 2 * table["größe"].isna()
    some = table[:12].astype({"opened": str, "seen": str})
    some["waited"] = some.waited // pd.Timedelta("1h")
    return table, y.to_numpy(), json.loads(some.to_json(orient="records"))


def models():
    """Yield a name, a function that makes the model, and rows for it."""
    X, y = w_table(rows=300)
    X[::7, 2] = np.nan
    rows, small = json.loads(pd.DataFrame(X[:12]).to_json(orient="values")), {"max_depth": 2}
    losses = ["squared_error", "absolute_error", "logistic", "poisson", "gamma", "ordinal"]
    losses += ["softmax", mb.Huber(0.5), mb.Quantile(0.9), mb.Tweedie(1.5), mb.Ranking(5)]
    named = {getattr(loss, "name", loss): loss for loss in losses}
    named |= {"quantiles": mb.Quantile([0.1, 0.5, 0.9]), "custom": SavedExponential(0.2)}
    for name, loss in named.items():
        options = small | {"loss": loss, "n_estimators": 3}
        options["monotone"] = None if name == "softmax" else [1, -1, 0, 0]
        options["group"] = np.arange(300) // 10 if name == "ranking" else None
        labels = labels_for("poisson" if name == "custom" else loss, y)
        yield name, lambda labels=labels, options=options: fit(X, labels, **options), rows
    options = {"n_estimators": 5, "early_stopping_rounds": 2, "validation_fraction": 0.2}
    options |= {"bounds": (0.4, None), "interactions": [[0, 1]], "edges": {0: [0.3, 0.6]}}
    yield "controls", lambda: fit(X, y, monotone={0: 1}, **small, **options), rows
    params = mb.Params(early_stopping_rounds=1, interactions=1, max_bins=2, tree_method="hist")
    yield "autofit", lambda: mb.autofit(X[:24], y[:24], params, folds=2), rows
    yield "imported", lambda: imported(X, y), rows
    table, label, records = every_column(600)
    terms = {"offset": "base", "exposure": "years", "special": {"months": [-7]}, "max_depth": 4}
    terms |= {"loss": "poisson", "n_estimators": 4, "learning_rate": 0.7}
    counts = np.round(np.exp(label / 2) * table.years)
    yield "table", lambda: fit(table, counts, monotone={"größe": 1, "grade": 1}, **terms), records


def imported(X, y):
    import lightgbm

    params = {"objective": "fair", "max_depth": 2, "verbose": -1}
    return mb.import_model(lightgbm.train(params, lightgbm.Dataset(X, y), 3))


if __name__ == "__main__":
    folder = FOLDER / f"v{json.loads(fit([[0]], [0]).to_json())['version']}"
    folder.mkdir(parents=True, exist_ok=True)
    for name, make, rows in models():
        if not (path := folder / f"{name}.model.json").exists():
            (model := make()).save(path)
            lines = (json.dumps([row, *predictions(model, row)]) + "\n" for row in rows)
            (folder / f"{name}.predictions.jsonl").write_text("".join(lines))

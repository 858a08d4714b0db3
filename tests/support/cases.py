"""Data, losses and checks that several test files use."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import monoboost as mb

W_DIRECTIONS = [1, -1, 0, 0]
METHODS = ["exact", "hist"]


def w_table(seed=0, rows=2000):
    """Four uniform features; a good fit has a test R2 near 0.75."""
    rng = np.random.default_rng(seed)
    X = rng.random((rows, 4))
    a, b, c, _ = X.T
    y = 2 * a + 0.5 * np.sin(14 * a) - b + (0.5 + a) * np.sin(6 * c) + rng.normal(0, 0.5, rows)
    return X, y


def fit(X, y, weight=None, validation=None, **options):
    keywords = ("offset", "exposure", "group", "init_model", "callback")
    given = {name: options.pop(name) for name in keywords if name in options}
    return mb.train(X, y, mb.Params(**options), weight=weight, validation=validation, **given)


def labels_for(loss, y):
    """Turn real labels into ones that suit a loss, and that rise with them."""
    name = getattr(loss, "name", loss)
    grades = np.digitize(y, np.quantile(y, [0.3, 0.6, 0.85])) * 1.0
    sizes = np.exp(np.round((y - y.mean()) / y.std(), 3))
    if name in ("logistic", "test_exponential"):
        return (y > np.median(y)) * 1.0
    if name in ("poisson", "ordinal", "softmax", "ranking"):
        return grades
    return sizes if name == "gamma" else sizes * (grades > 0) if name == "tweedie" else y


def r2(y, predictions):
    return 1 - np.mean((y - predictions) ** 2) / np.var(y)


class Exponential(mb.Loss):
    """A custom loss with a link, a parameter and uneven hessians: Poisson deviance."""

    name = "test_exponential"

    def __init__(self, floor=0.1):
        self.floor = floor

    def init_score(self, y, weight):
        return 0.0

    def grad_hess(self, y, raw):
        return self.transform(raw) - y, self.transform(raw) + self.floor

    def metric(self, y, raw, weight):
        return np.average(self.transform(raw) - y * raw, weights=weight)

    def transform(self, raw):
        return np.exp(np.round(np.clip(raw, -30, 30), 9))

    def loss_params(self):
        return {"floor": self.floor}


class Midrange(mb.Loss):
    """A custom loss whose renewed leaves have nothing to do with their Newton values."""

    name = "test_midrange"

    def init_score(self, y, weight):
        return 0.0

    def grad_hess(self, y, raw):
        return raw - y, np.ones_like(y)

    def metric(self, y, raw, weight):
        return np.abs(y - raw).max()

    def renew_leaf(self, residual, weight):
        return (residual.min() + residual.max()) / 2


def random_column(rng, rows):
    kind = rng.integers(6)
    column = [
        rng.normal(size=rows),
        rng.integers(0, rng.integers(1, 12), rows) * 1.0,
        rng.lognormal(0, 3, rows),
        rng.normal(size=rows) * (rng.random(rows) < 0.1),
        1 + rng.integers(0, 40, rows) * np.finfo(float).eps,
        np.round(rng.normal(size=rows), 1),
    ][kind]
    for odd in (np.nan, np.inf, -np.inf):
        if rng.random() < (0.5 if np.isnan(odd) else 0.15):
            column[rng.random(rows) < rng.choice([0.02, 0.3])] = odd
    return column


def random_declarations(rng, X):
    """Make some columns of X categories, and give others special codes or fixed edges."""
    declared = {"categories": {}, "special": {}, "edges": {}}
    for j, column in enumerate(X.T):
        draw = rng.random(3)
        if j > 0 and draw[0] < 0.25:
            levels = rng.integers(rng.choice([2, 9, 120, 400]), size=len(X))
            column[:] = np.where(np.isnan(column), np.nan, levels)
            declared["categories"][j] = "unordered"
            continue
        if draw[1] < 0.25:
            declared["special"][j] = rng.choice([-8, -7, 0, 0.5, 3, 98], 3).tolist()
            coded = rng.random(len(X)) < 0.3
            column[coded] = rng.choice(declared["special"][j], coded.sum())
        if draw[2] < 0.15:
            declared["edges"][j] = rng.choice([-7, -1, 0, 0.25, 1, 4], rng.integers(5)).tolist()
    return declared


def random_controls(rng, width, loss):
    groups = [rng.choice(width, rng.integers(1, width + 1), replace=False) for _ in range(2)]
    drawn = {
        "interactions": [1, 2, groups][rng.integers(3)],
        "bounds": None if loss in ("ordinal", "softmax") else (0.3, [None, 0.8][rng.integers(2)]),
        "max_delta_step": rng.choice([0.01, 0.7]),
        "reg_alpha": rng.choice([0.01, 2]),
        "colsample_bylevel": 0.7,
        "colsample_bynode": 0.6,
        "balance": False,
        "positive": 0 if loss == "logistic" else None,
    }
    return {name: value for name, value in drawn.items() if rng.random() < 0.25}


N_LOSSES = 14


def is_built_in(seed):
    """Tell whether random_fit draws a built-in loss."""
    return seed % N_LOSSES not in (4, 5)


def random_fit(seed, rows=None, **fixed):
    """Draw data and a value for every option. Labels pull against the directions."""
    rng = np.random.default_rng(seed)
    rows, width = rows or int(rng.choice([30, 300, 2500])), int(rng.integers(1, 7))
    X = np.column_stack([random_column(rng, rows) for _ in range(width)])
    declared = random_declarations(np.random.default_rng([seed, 1]), X)
    tame = np.tanh(np.nan_to_num(X, nan=0.7, posinf=9, neginf=-9))
    y = np.sin(4 * tame).sum(axis=1) + 2 * tame[:, 0] * tame[:, -1] + rng.normal(size=rows)
    huber = mb.Huber(0.5) if seed % 4 else "huber"
    losses = ["squared_error", "logistic", huber, mb.Quantile(rng.uniform(0.05, 0.95))]
    losses += [Exponential(), Midrange(), "poisson", "gamma", mb.Tweedie(1.3), "absolute_error"]
    losses += [mb.Quantile([0.1, 0.5, 0.55]), "ordinal", "softmax", mb.Ranking(5)]
    assert len(losses) == N_LOSSES
    loss, real = losses[seed % N_LOSSES], y
    y = labels_for(loss, y)
    if y is real or loss in ("gamma", mb.Tweedie(1.3)):
        y *= 10.0 ** rng.integers(-6, 7)
    weight = [None, rng.integers(0, 4, rows), rng.uniform(0.5, 3, rows)][rng.integers(3)]
    directions = rng.integers(-1, 2, width)
    directions[list(declared["categories"])] = 0
    directions[0] = rng.choice([-1, 1])
    directions *= loss != "softmax"
    stops = rng.random() < 0.3
    options = {
        "loss": loss,
        "monotone": directions,
        "n_estimators": int(rng.integers(3, 16)),
        "learning_rate": rng.choice([0.05, 0.3, 1.0]),
        "max_depth": rng.choice([1, 3, 6, 11]),
        "reg_lambda": rng.choice([0, 1, 20]),
        "min_child_weight": rng.choice([0, 0.5, 1]),
        "min_split_gain": rng.choice([0, 0, 1e-3]),
        "subsample": rng.choice([1, 0.7]),
        "colsample_bytree": rng.choice([1, 0.6]),
        "random_state": seed,
        "tree_method": rng.choice(["auto", "hist", "exact"]),
        "max_bins": rng.choice([2, 16, 256, 65_535]),
        "base_score": None if rng.random() < 0.7 else 0.25,
        "early_stopping_rounds": 3 if stops else None,
        "validation_fraction": 0.2 if stops else 0,
        "refit": [None, None, 0, 1, 5][rng.integers(5)],
        "refit_lambda": [None, None, 0, 30][rng.integers(4)],
    }
    if isinstance(loss, mb.Ranking):
        options["group"] = rng.integers(rows // 6, size=rows)
    options |= random_controls(np.random.default_rng([seed, 2]), width, loss)
    return X, y, weight, options | declared | fixed


def violations(model, X, monotone, thresholds=(), rows=25, **terms):
    """Count the wrong steps when each constrained feature sweeps from -inf to +inf."""
    rng = np.random.default_rng(0)
    others = X[rng.integers(len(X), size=rows)].astype(float)
    others[rng.random(others.shape) < 0.25] = np.nan
    splits = [node for tree in getattr(model, "trees", ()) for node in getattr(tree, "nodes", ())]
    wrong = 0
    for j in np.flatnonzero(monotone):
        cuts = np.array([*thresholds, *(node.threshold for node in splits if node.feature == j)])
        with np.errstate(over="ignore"):
            grid = np.unique([-np.inf, np.inf, *cuts, *np.nextafter(cuts, np.inf)])
        special = getattr(getattr(model, "params", None), "special", None) or {}
        codes = np.array(special.get(j, ()))
        grid = np.setdiff1d(
            [*grid, *np.nextafter(codes, np.inf), *np.nextafter(codes, -np.inf)], codes
        )
        swept = np.repeat(others, len(grid), axis=0)
        swept[:, j] = np.tile(grid, rows)
        predict = model.predict_cumulative if getattr(model, "classes", None) else model.predict
        for found in (model.predict(swept, raw=True, **terms), predict(swept, **terms)):
            curves = monotone[j] * found.reshape(rows, len(grid), -1)
            wrong += np.count_nonzero(~(curves[:, 1:] >= curves[:, :-1]))
    return wrong


def goes_left(node, x, model):
    """Where a split sends an encoded value, from the public nodes alone."""
    if np.isnan(x):
        return node.default_left
    if node.members is not None:
        return x in node.members
    if x in model._state.schema.features[node.feature].special:
        return x in (node.special_left or ())
    return x <= node.threshold


def leaf_of(tree, row, model):
    at = 0
    while not (node := tree.nodes[at]).leaf:
        at = node.left if goes_left(node, row[node.feature], model) else node.right
    return at


def near_the_splits(model, X, rows=700):
    """Return rows of X, many with one value on a threshold, next to one, or missing."""
    rng, X = np.random.default_rng(0), np.resize(X, (rows, X.shape[1]))
    splits = [node for tree in model.trees for node in tree.nodes if not node.leaf]
    for row in X[: rows * 3 // 5] if splits else ():
        node = splits[rng.integers(len(splits))]
        with np.errstate(over="ignore"):
            cut = rng.choice(node.members or [node.threshold, *(node.special_left or ())])
            near = np.nextafter(cut, [-np.inf, cut, np.inf])
        row[node.feature] = rng.choice([*near, np.nan])
    return X


def comb(depth):
    """Return the file of a rising tree with one leaf at each depth."""
    split = [k % 2 == 0 and k < 2 * depth for k in range(2 * depth + 1)]
    tree = {
        "feature": [0 if own else -1 for own in split],
        "threshold": [k * own for k, own in enumerate(split)],
        "left": [k + 1 if own else -1 for k, own in enumerate(split)],
        "right": [k + 2 if own else -1 for k, own in enumerate(split)],
        "value": [0 if own else k for k, own in enumerate(split)],
    }
    tree |= {
        "default_left": [False] * len(split),
        "gain": [0] * len(split),
        "cover": [1] * len(split),
    }
    return json.dumps(
        json.loads(fit([[0], [1]], [0, 1], monotone=[1]).to_json()) | {"trees": [tree]}
    )


def xgboost_before(*release):
    import xgboost

    return tuple(map(int, xgboost.__version__.split(".")[:2])) < release


def run_python(code, **environment):
    """Run code in a new interpreter that can import this folder; return what it printed."""
    done = subprocess.run(
        [sys.executable, "-X", "faulthandler", "-c", code],
        cwd=Path(__file__).parent,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, f"exit status {done.returncode}\n{done.stderr}"
    return done.stdout.strip()

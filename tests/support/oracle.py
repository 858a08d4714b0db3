"""The algorithm, written slowly and literally in NumPy. It shares no code with the package."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np


@dataclass
class Settings:
    monotone: list
    loss: str = "squared_error"
    n_estimators: int = 5
    learning_rate: float = 0.3
    max_depth: int = 3
    reg_lambda: float = 1.0
    min_child_weight: float = 1.0
    min_split_gain: float = 0.0
    reg_alpha: float = 0.0
    max_delta_step: float = 0.0
    envelope: bool = True  # False leaves only the check of each split's own direction


def derivatives(loss, y, raw):
    if loss == "logistic":
        p = 1 / (1 + np.exp(-raw))
        return p - y, p * (1 - p)
    return (np.clip(raw - y, -1, 1) if loss == "huber" else raw - y), np.ones(len(y))


def starting_score(loss, y, weight):
    if loss == "huber":
        order = np.argsort(y)
        return y[order][np.searchsorted(np.cumsum(weight[order]), weight.sum() / 2)]
    mean = np.average(y, weights=weight)
    return np.log(mean / (1 - mean)) if loss == "logistic" else mean


def candidates(x):
    """Yield each threshold with the side of the missing rows, None if there are none."""
    missing = np.isnan(x).any()
    for low, high in pairwise(np.unique(x[~np.isnan(x)])):
        for default_left in (True, False) if missing else (None,):
            yield (low + high) / 2, default_left
    if missing:
        yield np.inf, False


def goes_left(x, threshold, default_left):
    return np.where(np.isnan(x), bool(default_left), x <= threshold)


def grow(X, g, h, s, depth=0, low=-np.inf, high=np.inf):
    """Return a leaf value, or (feature, threshold, default_left, gain, left, right)."""

    def value(rows):
        pull = -np.sign(g[rows].sum()) * max(abs(g[rows].sum()) - s.reg_alpha, 0)
        limit = s.max_delta_step or np.inf
        return np.clip(pull / (h[rows].sum() + s.reg_lambda), max(low, -limit), min(high, limit))

    def score(rows):
        v = value(rows)
        return -(
            2 * g[rows].sum() * v
            + (h[rows].sum() + s.reg_lambda) * v * v
            + 2 * s.reg_alpha * abs(v)
        )

    everyone = np.ones(len(X), bool)
    best, best_gain = None, s.min_split_gain
    for j in range(X.shape[1] if depth < s.max_depth else 0):
        for threshold, default_left in candidates(X[:, j]):
            left = goes_left(X[:, j], threshold, default_left)
            if left.all() or not left.any():
                continue
            if min(h[left].sum(), h[~left].sum()) < s.min_child_weight:
                continue
            direction = s.monotone[j] if threshold < np.inf else 0
            if direction * value(left) > direction * value(~left):
                continue
            gain = (score(left) + score(~left) - score(everyone)) / 2
            if gain > best_gain + 1e-10:
                best, best_gain = (j, threshold, default_left, direction, left), gain
    if best is None:
        return s.learning_rate * value(everyone)
    j, threshold, default_left, direction, left = best
    if default_left is None:
        default_left = h[left].sum() >= h[~left].sum()
    middle = (value(left) + value(~left)) / 2
    bounds = [(low, high), (low, high)]
    if direction and s.envelope:
        bounds = [(low, middle), (middle, high)][::direction]
    children = [
        grow(X[rows], g[rows], h[rows], s, depth + 1, *own)
        for rows, own in zip((left, ~left), bounds, strict=True)
    ]
    return (j, threshold, default_left, best_gain, *children)


def apply(tree, X):
    if not isinstance(tree, tuple):
        return np.full(len(X), tree)
    j, threshold, default_left, _, left, right = tree
    return np.where(goes_left(X[:, j], threshold, default_left), apply(left, X), apply(right, X))


def total_gain(tree):
    return tree[3] + total_gain(tree[4]) + total_gain(tree[5]) if isinstance(tree, tuple) else 0


class Oracle:
    def __init__(self, X, y, settings, weight=None):
        weight = np.ones(len(y)) if weight is None else weight
        self.base_score, self.trees = starting_score(settings.loss, y, weight), []
        for _ in range(settings.n_estimators):
            g, h = derivatives(settings.loss, y, self.predict(X))
            self.trees.append(grow(X, g * weight, h * weight, settings))

    def predict(self, X, raw=True):
        return sum((apply(tree, X) for tree in self.trees), np.full(len(X), self.base_score))

"""A model for people who do not want to tune: the average of cross-validated fits."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from monoboost._checks import whole_number
from monoboost._core.tree import PackedTree
from monoboost._data.arrays import Array
from monoboost._model.contents import Contents
from monoboost._model.model import Model
from monoboost._model.trees import StoredTrees
from monoboost._params import Params
from monoboost._training.booster import Booster
from monoboost._training.coder import Coder
from monoboost._training.holdout import Monitor, draw_folds
from monoboost._training.objective import Objective, metric_of
from monoboost._training.portfolio import portfolio
from monoboost._training.progress import Progress
from monoboost._training.rows import Rows
from monoboost._training.train import boost, checked_input, checked_objective

MOST_FOLDS = 100
SHARES = 4  # the average is made of this many equal parts, and a setting may fill several
DECISIVE_ROWS = 5000  # once this many rows have been held out, the settings behind are dropped


class Trial(NamedTuple):
    """One setting's fits so far, and each row's raw score from the fit that held it out."""

    params: Params
    fits: list[list[PackedTree]]
    raw: Array


def autofit(
    X: Any,
    y: Any,
    params: Params | None = None,
    *,
    weight: Any = None,
    folds: int = 5,
    progress: bool | None = None,
) -> Model:
    """Cross-validate a few settings with early stopping, and average the best into one Model.

    Its `best_score` is the loss's metric out of fold. Its `params` are the leading setting's.

    Args:
        X: The features, as for `train`.
        y: One finite label for each row.
        params: The loss, the directions and the like. The rounds, the rate, the depth, the
            regularisation, the sampling and the refit are chosen here, whatever it says.
        weight: One non-negative weight for each row. Rows of weight 0 are dropped.
        folds: Into how many parts the rows are dealt, at random and stratified by class.
        progress: Whether to show a bar, as for `train`.
    """
    started, folds = time.monotonic(), whole_number("folds", folds, 2, MOST_FOLDS)
    params, schema, loss, monotone, rows = checked_input(X, y, params, weight)
    fold_of = draw_folds(rows, loss, folds, params.random_state)
    trials = [Trial(own, [], np.empty(len(rows))) for own in portfolio(params, rows, loss)]
    objective = checked_objective(rows, schema, loss, monotone, trials[0].params)
    coder = Coder(rows, schema, params)
    with closing(Progress(folds * len(trials), "fit", progress, started)) as bar:
        for fold in range(folds):
            for _ in run_fold(trials, rows, fold_of == fold, coder, objective):
                bar.advance()
            seen = np.flatnonzero(fold_of <= fold)
            if len(seen) >= DECISIVE_ROWS or fold == folds - 1:
                shares, score = best_blend(trials, rows, seen, objective)
                blend = [(trials[t], share / SHARES) for t, share in shares.most_common()]
                bar.skip((len(trials) - len(blend)) * (folds - 1 - fold))
                trials = [trial for trial, _ in blend]
    rounds = round(sum(map(len, trials[0].fits)) / folds)
    leading = replace(trials[0].params, n_estimators=rounds, early_stopping_rounds=None)
    trees = average(blend)
    return Model(
        Contents(schema, monotone, loss, leading, objective.base_score, None, trees, score)
    )


def run_fold(
    trials: list[Trial], rows: Rows, held: Array, coder: Coder, objective: Objective
) -> Iterator[None]:
    """Give each trial a fit that stops early on the held rows. Yield after each."""
    training, validation = rows.take(np.flatnonzero(~held)), rows.take(np.flatnonzero(held))
    coded, held_coded = coder.code(training), coder.code(validation)
    for trial in trials:
        seed = (trial.params.random_state + len(trial.fits)) % 2**64
        params = replace(trial.params, random_state=seed)
        booster = Booster(training, coded, coder, objective, params)
        monitor = Monitor(validation, held_coded, objective)
        trial.fits.append(boost(booster, monitor, params))
        trial.raw[held] = monitor.scores(trial.fits[-1])
        yield


def best_blend(
    trials: list[Trial], rows: Rows, seen: Array, objective: Objective
) -> tuple[Counter[int], float]:
    """Give each share in turn to the trial that then makes the best average on these rows."""
    y, weight = rows.take(seen).y, rows.take(seen).weight_array()
    raws, total, shares = [trial.raw[seen] for trial in trials], np.zeros(len(seen)), Counter[int]()
    for count in range(1, SHARES + 1):
        scores = [metric_of(objective.loss, y, (total + raw) / count, weight) for raw in raws]
        best = scores.index(min(scores))
        shares[best] += 1
        total += raws[best]
    return shares, min(scores)


def average(blend: list[tuple[Trial, float]]) -> StoredTrees:
    """Return all the fits' trees, scaled so that they add up to the weighted average."""
    trees = []
    for trial, share in blend:
        for tree in (tree for fit in trial.fits for tree in fit):
            for field in ("value", "gain"):
                tree.nodes[field] = tree.nodes[field] * (share / len(trial.fits)) + 0.0
            trees.append(tree)
    return StoredTrees.join(trees)

"""A model for people who do not want to tune: the average of cross-validated fits."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from monoboost._checks import whole_number
from monoboost._core.runtime.thread_pool import ThreadPool
from monoboost._data.dataset import Dataset
from monoboost._data.raw_data import RawData
from monoboost._data.targets.targets import Targets
from monoboost._losses.protocol import Loss
from monoboost._model.model import Model
from monoboost._model.state import BlendPart
from monoboost._params import Params
from monoboost._training.booster import Booster
from monoboost._training.early_stopping import EarlyStopping
from monoboost._training.portfolio import CHOSEN, portfolio
from monoboost._training.progress import Progress
from monoboost._training.review import Review
from monoboost._training.score_tracker import ScoreTracker
from monoboost._training.setup.binner import Binner
from monoboost._training.setup.fit_spec import checked_spec
from monoboost._training.setup.fit_start import FitResult, FitStart, checked_start
from monoboost._training.setup.holdout import draw_folds
from monoboost._training.total_calibration import TotalCalibration, is_balanced
from monoboost._training.train import boost
from monoboost._typing import Array, MatrixLike, RowValues, VectorLike
from monoboost._warnings import warn

MAX_FOLDS = 100
SHARES = 4  # the average is made of this many equal parts, and a setting may fill several
DECISIVE_ROWS = 5000  # once this many rows have been held out, the settings behind are dropped


class Trial(NamedTuple):
    """One setting's fits so far, and each row's raw scores from the fit that held it out."""

    params: Params
    fits: list[FitResult]
    raw: Array


def autofit(
    X: MatrixLike,
    y: VectorLike,
    params: Params | None = None,
    *,
    weight: VectorLike | None = None,
    folds: int = 5,
    progress: bool | None = None,
    offset: RowValues | None = None,
    exposure: RowValues | None = None,
    group: RowValues | None = None,
) -> Model:
    """Cross-validate a few settings with early stopping, and average the best into one Model.

    Its `best_score` is the loss's metric out of fold. Its `params` are the leading setting's.

    Parameters
    ----------
    X
        The features, as for `train`.
    y
        One finite label for each row.
    params
        The loss, the directions and the like. The rounds, the rate, the depth, the regularisation,
        the sampling and the refit are chosen here, where they are left at their defaults. Any other
        `n_estimators` is the most rounds of each fit.
    weight
        One non-negative weight for each row. Rows of weight 0 are dropped.
    folds
        Into how many parts the rows are dealt, at random and stratified by class. A query stays
        whole.
    progress
        Whether to show a bar, as for `train`.
    offset
        As for `train`.
    exposure
        As for `train`.
    group
        As for `train`.

    Returns
    -------
    Model
        The average of the best settings' fits, as one model.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
    >>> model = mb.autofit(X, [1, 2, 3, 4] * 10, mb.Params(monotone={"income": +1}))
    >>> model.best_score < 0.1
    True
    """
    started = time.monotonic()
    folds = whole_number("folds", folds, 2, MAX_FOLDS)
    spec, dataset = checked_spec(RawData(X, y, weight, offset, exposure, group), params)
    targets = dataset.targets
    fold_of = draw_folds(targets, spec, folds)
    binner = Binner(dataset, spec)
    data = binner.transform(dataset)
    first_setting = portfolio(spec.params, targets, spec.loss)[0]
    fit_start = checked_start(spec, data, first_setting)
    settings = portfolio(fit_start.spec.params, targets, fit_start.loss)
    trials = [Trial(setting, [], fit_start.start(data)) for setting in settings]

    with closing(Progress(folds * len(trials), "fit", progress, started)) as bar:
        for fold in range(folds):
            for _ in run_fold(trials, dataset, fold_of == fold, binner, fit_start):
                bar.advance()
            seen = np.flatnonzero(fold_of <= fold)
            if len(seen) >= DECISIVE_ROWS or fold == folds - 1:
                shares, score = best_blend(trials, targets, seen)
                blend = [(trials[t], share / SHARES) for t, share in shares.most_common()]
                bar.skip((len(trials) - len(blend)) * (folds - 1 - fold))
                trials = [trial for trial, _ in blend]

    parts = tuple(blend_part(trial, share) for trial, share in blend)
    rounds = int(parts[0].settings["n_estimators"])
    leading = replace(trials[0].params, n_estimators=rounds, early_stopping_rounds=None)
    fit = average(blend, fit_start)
    scores = ScoreTracker(data, fit_start)
    warn(reviewed(fit, Review(data, fit_start), scores, leading))
    if is_balanced(fit_start):
        fit = TotalCalibration(fit_start, [scores]).settle(fit)
    return Model(replace(fit.state(), params=leading, out_of_fold=score, blend=parts))


def reviewed(fit: FitResult, review: Review, scores: ScoreTracker, leading: Params) -> list[str]:
    """Return the warnings about the average, or raise ValueError if it has diverged."""
    spec = fit.fit_start.spec
    raw = scores.of(fit)
    review.refuse_divergence(fit, raw)
    warnings = [
        *spec.warnings,
        *review.opposed_directions(fit, raw),
        *spec.loss._warnings(scores.targets, leading.n_estimators * leading.learning_rate),
    ]
    if spec.params.validation_fraction:
        warnings.append("validation_fraction has no effect in autofit, which validates on `folds`.")
    return warnings


def blend_part(trial: Trial, share: float) -> BlendPart:
    """Describe one setting of the average. Its rounds are the mean of its fits'."""
    n_trees = sum(len(fit.trees) for fit in trial.fits)
    settings = {name: float(getattr(trial.params, name)) for name in CHOSEN}
    settings["n_estimators"] = float(round(n_trees / len(trial.fits) / len(trial.raw)))
    return BlendPart(share, len(trial.fits), dict(sorted(settings.items())))


def run_fold(
    trials: list[Trial], dataset: Dataset, held: Array, binner: Binner, fit_start: FitStart
) -> Iterator[None]:
    """Give each trial a fit that stops early on the held rows. Yield after each."""
    training = binner.transform(dataset.take(np.flatnonzero(~held)))
    validation = binner.transform(dataset.take(np.flatnonzero(held)))
    for trial in trials:
        seed = (trial.params.random_state + len(trial.fits)) % 2**64
        params = replace(trial.params, random_state=seed)
        booster = Booster(training, binner.method, fit_start, params)
        balanced = [ScoreTracker(training, fit_start)]
        calibration = TotalCalibration(fit_start, balanced, booster.stand_in())
        scores = ScoreTracker(validation, fit_start)
        early_stopping = EarlyStopping(fit_start.loss, scores, calibration)
        fit = calibration.settle(boost(booster, early_stopping, params))
        trial.fits.append(fit)
        trial.raw[:, held] = scores.of(fit)
        yield


def best_blend(trials: list[Trial], targets: Targets, seen: Array) -> tuple[Counter[int], float]:
    """Give each share in turn to the trial that then makes the best average on these rows."""
    metric = trials[0].fits[0].fit_start.loss._scorer(targets.take(seen), ThreadPool(1))
    raws = [trial.raw[:, seen] for trial in trials]
    total = np.zeros(raws[0].shape)  # of the chosen trials' raw scores
    chosen = list[int]()
    for count in range(1, SHARES + 1):
        scores = []
        for candidate, raw in enumerate(raws):
            loss = mean_loss([(trials[t], 1 / count) for t in (*chosen, candidate)])
            scores.append(metric(loss, (total + raw) / count))
        best = scores.index(min(scores))
        chosen.append(best)
        total += raws[best]
    return Counter(chosen), min(scores)


def mean_loss(blend: list[tuple[Trial, float]]) -> Loss:
    """Return the loss, with the mean of any parameters that the fits have learned."""
    losses = [(fit.fit_start.loss, share / len(t.fits)) for t, share in blend for fit in t.fits]
    first, _ = losses[0]
    return first._averaged(losses)


def average(blend: list[tuple[Trial, float]], fit_start: FitStart) -> FitResult:
    """Return all the fits' trees, scaled so that they add up to the weighted average."""
    trees = []
    for trial, share in blend:
        factor = share / len(trial.fits)
        for tree in chain.from_iterable(fit.trees for fit in trial.fits):
            for field in ("value", "gain"):
                tree.nodes[field] = tree.nodes[field] * factor + 0.0  # which turns -0.0 into 0.0
            trees.append(tree)
    return FitResult(fit_start._replace(loss=mean_loss(blend)), trees)

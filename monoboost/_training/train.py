"""The entry point of training, and the boosting loop."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from monoboost._data.raw_data import RawData
from monoboost._model.model import Model, ModelLike, as_model
from monoboost._model.state import ModelState
from monoboost._params import Params
from monoboost._training.booster import Booster
from monoboost._training.early_stopping import EarlyStopping
from monoboost._training.progress import Progress
from monoboost._training.review import Review
from monoboost._training.sampling.size import why_all_rows
from monoboost._training.score_tracker import ScoreTracker
from monoboost._training.setup.binner import BinnedDataset, Binner
from monoboost._training.setup.fit_spec import FitSpec, checked_spec
from monoboost._training.setup.fit_start import FitResult, checked_start
from monoboost._training.setup.holdout import Validation, hold_out
from monoboost._training.setup.split_method import SplitMethod
from monoboost._training.setup.warm_start import same_params
from monoboost._training.total_calibration import TotalCalibration
from monoboost._typing import MatrixLike, RowValues, VectorLike
from monoboost._warnings import warn

Callback = Callable[[int, float | None], object]


def train(
    X: MatrixLike,
    y: VectorLike,
    params: Params | None = None,
    *,
    weight: VectorLike | None = None,
    validation: Validation | None = None,
    progress: bool | None = None,
    callback: Callback | None = None,
    offset: RowValues | None = None,
    exposure: RowValues | None = None,
    group: RowValues | None = None,
    init_model: ModelLike | None = None,
) -> Model:
    """Fit boosted trees that keep the directions in `params.monotone`.

    Parameters
    ----------
    X
        A pandas, polars or Arrow table, a 2-D array, a list of rows, or a SciPy sparse matrix. NaN
        is missing; infinities are ordinary values.
    y
        One finite label for each row; under a loss for classes, its class.
    params
        The parameters; None takes the defaults, or those of `init_model`.
    weight
        One non-negative weight for each row. Rows of weight 0 are dropped.
    validation
        Held-out rows for the history and for early stopping.
    progress
        Whether to show a bar. None shows one in a terminal or a notebook, once the fit has run for
        a second.
    callback
        Called after each round with its number, from 0, and the validation metric or None. If it
        returns True, the fit stops and keeps the trees so far.
    offset
        What is added to each row's raw score. It may be the name of a column, which is then no
        feature; so may the next two.
    exposure
        Under a log-link loss, the time or the units that each row's y is the total of.
    group
        Under the ranking loss, each row's query id, in any order.
    init_model
        A Model or a fitted estimator to add trees to. Its loss, directions and reading of the
        columns are inherited. Its categories learn new levels.

    Returns
    -------
    Model
        The trained model.

    Examples
    --------
    >>> import monoboost as mb
    >>> X = {"income": [20, 40, 60, 80] * 10, "debt": [5, 9, 2, 4] * 10}
    >>> model = mb.train(X, [1, 2, 3, 4] * 10, mb.Params(monotone={"income": +1}))
    >>> model.predict({"income": [30, 90], "debt": [5, 5]}).argmax().item()
    1
    """
    if callback is not None and not callable(callback):
        raise TypeError(
            f"callback must be a function of the round and the metric, not {callback!r}"
        )
    raw_data = RawData(X, y, weight, offset, exposure, group)
    prior = None if init_model is None else as_model(init_model)._state
    state, warnings = fit_raw_data(raw_data, params, validation, progress, callback, prior)
    warn(warnings)
    return Model(state)


def fit_raw_data(
    raw_data: RawData,
    params: Params | None,
    validation: Validation | None,
    progress: bool | None = False,
    callback: Callback | None = None,
    prior: ModelState | None = None,
) -> tuple[ModelState, list[str]]:
    """Return the model of `train`, and its warnings."""
    started = time.monotonic()
    if params is None and prior is not None:
        params = same_params(prior, validation is not None)
    spec, dataset = checked_spec(raw_data, params, prior, validation)
    dataset, held = hold_out(dataset, validation, spec, raw_data.group)
    binner = Binner(dataset, spec)
    training = binner.transform(dataset)
    held_out = None
    if held is not None:
        held_out = HeldOut(binner.transform(held, unseen=True), is_drawn=validation is None)

    with closing(Progress(spec.params.n_estimators, "round", progress, started)) as bar:

        def after_round(round_: int, metric: float | None) -> bool:
            bar.advance()
            answer = callback is not None and callback(round_, metric)
            # A callback that ends in a call such as log.write returns a count by accident.
            return isinstance(answer, bool | np.bool_) and bool(answer)

        return fit_binned(spec, binner.method, training, held_out, after_round)


class HeldOut(NamedTuple):
    """The validation rows. `is_drawn` says that they came from among the training rows."""

    data: BinnedDataset
    is_drawn: bool


def fit_binned(
    spec: FitSpec,
    method: SplitMethod,
    training: BinnedDataset,
    held_out: HeldOut | None,
    after_round: Callback,
) -> tuple[ModelState, list[str]]:
    """Return the model of binned rows, and any warnings. A cluster's workers enter here too."""
    params = spec.params
    fit_start = checked_start(spec, training, params)
    booster = Booster(training, method, fit_start, params)

    # A log-link model matches the total of every row that was passed as X.
    balanced = [ScoreTracker(training, fit_start)]
    held_scores = None
    if held_out is not None:
        held_scores = ScoreTracker(held_out.data, fit_start)
        if held_out.is_drawn:
            balanced.append(held_scores)
    calibration = TotalCalibration(fit_start, balanced, booster.stand_in())
    early_stopping = None
    if held_scores is not None:
        early_stopping = EarlyStopping(fit_start.loss, held_scores, calibration)

    fit = boost(booster, early_stopping, params, after_round)
    latest = booster.scores()
    idle = idle_parameters(spec, booster.n_refits)
    del booster  # its buffers make room for those of the review

    review = Review(training, fit_start)
    review.refuse_divergence(fit, latest)
    warnings = [
        *spec.warnings,
        *review.opposed_directions(fit, latest),
        *spec.loss._warnings(training.targets, params.n_estimators * params.learning_rate),
        *idle,
    ]
    fit = calibration.settle(fit)
    history = None if early_stopping is None else early_stopping.final_history(fit)
    return replace(fit.state(), history=history), warnings


def idle_parameters(spec: FitSpec, n_refits: int) -> list[str]:
    """Return a warning for each parameter that was set, but has no effect in this fit."""
    params = spec.params
    warnings = []
    if params.refit_lambda is not None and params.refit is None and not n_refits:
        warnings.append(
            "refit_lambda has no effect, since this fit refits no trees. Set refit=3 to have it."
        )
    if isinstance(params.working_rows, int) and (reason := why_all_rows(params, spec.loss)):
        warnings.append(f"working_rows has no effect, since {reason}. Every row is used.")
    return warnings


def boost(
    booster: Booster,
    early_stopping: EarlyStopping | None,
    params: Params,
    should_stop: Callback = lambda round_, metric: False,
) -> FitResult:
    """Return the trees of every round that ran; with early stopping, those as of the best round."""
    best = None
    patience = params.early_stopping_rounds
    for round_ in range(params.n_estimators):
        changes = booster.next_round()
        metric = None
        has_stalled = False
        if early_stopping is not None:
            metric = early_stopping.add(changes)
            has_stalled = early_stopping.has_stalled(patience)
            if patience and early_stopping.best_round == round_:
                best = booster.checkpoint()
        if should_stop(round_, metric) or has_stalled:
            break
    return booster.fit(best or booster.checkpoint())

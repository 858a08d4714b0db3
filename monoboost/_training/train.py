"""The entry point of training, and the boosting loop."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from monoboost._model.model import Model, as_model
from monoboost._model.rows import Given, Rows
from monoboost._model.state import Contents
from monoboost._params import Params
from monoboost._training.booster import Booster
from monoboost._training.early_stopping import Monitor
from monoboost._training.leaves.refit import refit_count
from monoboost._training.progress import Progress
from monoboost._training.review import Review
from monoboost._training.score_tracker import Scores
from monoboost._training.setup.binner import Coder
from monoboost._training.setup.fit_spec import Problem, checked_problem
from monoboost._training.setup.fit_start import Fit, checked_objective
from monoboost._training.setup.holdout import Validation, hold_out
from monoboost._training.setup.label_checks import small_delta
from monoboost._training.setup.warm_start import same_params
from monoboost._training.total_calibration import Balance
from monoboost._warnings import warn

Callback = Callable[[int, float | None], object]


def train(
    X: Any,
    y: Any,
    params: Params | None = None,
    *,
    weight: Any = None,
    validation: Validation | None = None,
    progress: bool | None = None,
    callback: Callback | None = None,
    offset: Any = None,
    exposure: Any = None,
    group: Any = None,
    init_model: Any = None,
) -> Model:
    """Fit boosted trees that keep the directions in `params.monotone`.

    Args:
        X: A pandas, polars or Arrow table, a 2-D array, a list of rows, or a SciPy sparse matrix.
            NaN is missing; infinities are ordinary values.
        y: One finite label for each row; under a loss for classes, its class.
        params: The parameters; None takes the defaults, or those of `init_model`.
        weight: One non-negative weight for each row. Rows of weight 0 are dropped.
        validation: Held-out rows for the history and for early stopping.
        progress: Whether to show a bar. None shows one in a terminal or a notebook, once the
            fit has run for a second.
        callback: Called after each round with its number, from 0, and the validation metric or
            None. If it returns True, the fit stops and keeps the trees so far.
        offset: What is added to each row's raw score. It may be the name of a column, which is
            then no feature; so may the next two.
        exposure: Under a log-link loss, the time or the units that each row's y is the total of.
        group: Under the ranking loss, each row's query id, in any order.
        init_model: A Model or a fitted estimator to add trees to. Its loss, directions and
            reading of the columns are inherited. Its categories learn new levels.
    """
    if callback is not None and not callable(callback):
        raise TypeError(
            f"callback must be a function of the round and the metric, not {callback!r}"
        )
    given = Given(X, y, weight, offset, exposure, group)
    prior = None if init_model is None else as_model(init_model)._contents
    contents, warnings = fit_given(given, params, validation, progress, callback, prior)
    warn(warnings)
    return Model(contents)


def fit_given(
    given: Given,
    params: Params | None,
    validation: Validation | None,
    progress: bool | None = False,
    callback: Callback | None = None,
    prior: Contents | None = None,
) -> tuple[Contents, list[str]]:
    """Return the model of `train`, and its warnings."""
    started = time.monotonic()
    if params is None and prior is not None:
        params = same_params(prior, validation is not None)
    problem, rows = checked_problem(given, params, prior, validation)
    rows, held = hold_out(rows, validation, problem, given)
    coder = Coder(rows, problem)
    with closing(Progress(problem.params.n_estimators, "round", progress, started)) as bar:

        def after_round(round_: int, metric: float | None) -> bool:
            bar.advance()
            answer = callback is not None and callback(round_, metric)
            # A callback that ends in a call such as log.write returns a count by accident.
            return isinstance(answer, bool | np.bool_) and bool(answer)

        return fit_rows(problem, rows, held, validation is None, coder, after_round)


def fit_rows(
    problem: Problem,
    rows: Rows,
    held: Rows | None,
    held_own: bool,
    coder: Coder,
    after_round: Callback,
) -> tuple[Contents, list[str]]:
    """Return the model of checked rows, and any warnings.

    `held_own` says that the held rows were among the given.
    """
    params, coded = problem.params, coder.code(rows)
    objective = checked_objective(problem, rows, params)
    booster = Booster(rows, coded, coder, objective, params)
    scores = [Scores(rows, coded, objective)]
    if held is not None:
        scores.append(Scores(held, coder.code(held, unseen=True), objective))
    balance = Balance(objective, scores if held_own else scores[:1])
    monitor = None if held is None else Monitor(scores[1], balance)
    fit = boost(booster, monitor, params, after_round)
    latest = booster.scores()
    del booster  # its buffers make room for those of the review
    review = Review(rows, coded, objective)
    review.refuse_divergence(fit, latest)
    warnings = [*problem.warnings, *review.opposed_directions(fit, latest)]
    warnings += small_delta(problem.loss, rows.labels, params) + idle_refit_lambda(problem)
    fit = balance.settle(fit)
    history = None if monitor is None else monitor.final_history(fit)
    return replace(fit.contents(), history=history), warnings


def idle_refit_lambda(problem: Problem) -> list[str]:
    """Return a warning if the refit has a ridge, but is off without having been turned off."""
    params = problem.params
    if params.refit_lambda is None or params.refit is not None:
        return []
    if refit_count(params, problem.loss, problem.monotone):
        return []
    return ["refit_lambda has no effect, since this fit refits no trees. Set refit=3 to have it."]


def boost(
    booster: Booster,
    monitor: Monitor | None,
    params: Params,
    should_stop: Callback = lambda round_, metric: False,
) -> Fit:
    """Return the trees of every round that ran; with early stopping, those as of the best round."""
    best, patience = None, params.early_stopping_rounds
    for round_ in range(params.n_estimators):
        news, metric = booster.next_round(), None
        if monitor is not None:
            metric = monitor.add(news)
            if patience and monitor.best_round == round_:
                best = booster.state()
        if should_stop(round_, metric) or (monitor is not None and monitor.has_stalled(patience)):
            break
    return booster.fit(best or booster.state())

"""Validation sets, history and early stopping."""

import numpy as np
import pytest

import monoboost as mb
from cases import METHODS, fit, random_fit, w_table


@pytest.mark.parametrize("seed", range(28))
def test_history_ends_with_the_metric_of_the_predictions(seed):
    X, y, _, options = random_fit(seed, 600, early_stopping_rounds=None, validation_fraction=0)
    X_val, weight = X[300:].copy(), np.linspace(0.5, 2, 300)
    X_val[::9] = np.nan  # also in features that had none in training
    groups = np.split(options.pop("group"), 2) if "group" in options else (None, None)
    validation = mb.Validation(X_val, y[300:], weight, group=groups[1])
    model = fit(X[:300], y[:300], validation=validation, group=groups[0], **options)
    rounds, raw = len(model.trees) / np.size(model.base_score), model.predict(X_val, raw=True)
    assert len(model.history) == rounds == options["n_estimators"]
    more = () if groups[1] is None else groups[1:]
    assert model.history[-1] == model.loss.metric(y[300:], raw, weight, *more)


@pytest.mark.parametrize("method", METHODS)
def test_early_stopping_keeps_the_trees_up_to_the_best_round(method):
    X, y = w_table()
    validation = mb.Validation(*w_table(1))
    options = {"tree_method": method, "learning_rate": 0.3}
    model = fit(X, y, validation=validation, n_estimators=500, early_stopping_rounds=7, **options)
    assert model.best_iteration == np.argmin(model.history) == len(model.history) - 8
    assert model.best_score == min(model.history)
    assert model.trees == fit(X, y, n_estimators=model.best_iteration + 1, **options).trees


def test_the_best_round_is_kept_when_the_rounds_run_out_first():
    validation = mb.Validation(*w_table(1))
    model = fit(*w_table(), validation=validation, learning_rate=0.5, early_stopping_rounds=200)
    assert len(model.trees) == model.best_iteration + 1 < len(model.history) == 100


def test_no_validation_means_no_history():
    model = fit(*w_table(), n_estimators=2)
    assert (model.history, model.best_iteration, model.best_score) == (None, None, None)


def test_validation_fraction_holds_out_that_share():
    model = fit(*w_table(), validation_fraction=0.25, n_estimators=3)
    assert model.trees[0].nodes[0].cover == 1500
    assert len(model.history) == 3


@pytest.mark.parametrize("seed", range(5))
def test_validation_fraction_is_stratified_for_classes(seed):
    X, _ = w_table(rows=200)
    y = np.arange(200) < 10
    model = fit(X, y, loss="logistic", validation_fraction=0.2, random_state=seed, n_estimators=1)
    assert model.base_score == pytest.approx(np.log(8 / 152))


def test_a_given_validation_set_replaces_the_fraction():
    X, y = w_table()
    model = fit(X, y, validation=mb.Validation(X, y), validation_fraction=0.5, n_estimators=1)
    assert model.trees[0].nodes[0].cover == len(y)

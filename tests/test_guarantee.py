"""A constrained feature never moves a prediction the wrong way, at zero tolerance."""

from decimal import Decimal

import numpy as np
import pytest

import monoboost as mb
from cases import METHODS, W_DIRECTIONS, fit, random_fit, violations, w_table
from oracle import Oracle, Settings


@pytest.mark.parametrize("seed", range(336))
def test_holds_for_random_data_and_options(seed):
    X, y, weight, options = random_fit(seed)
    model = fit(X, y, weight, **options)
    assert violations(model, X, options["monotone"]) == 0
    if any(model.monotone):
        assert mb.verify(model, time_limit=0).holds


def interaction_table():
    """y rises with x0 on average, but falls with it where x1 is 1."""
    X = np.repeat([[0.0, 0], [0, 1], [1, 0], [1, 1]], [30, 10, 30, 10], axis=0)
    return X, np.repeat([0.0, 8, 10, 4], [30, 10, 30, 10])


@pytest.mark.parametrize("method", METHODS)
def test_later_split_cannot_cross_the_midpoint(method):
    X, y = interaction_table()
    options = {"n_estimators": 1, "learning_rate": 1, "reg_lambda": 0, "max_depth": 2, "refit": 0}
    model = fit(X, y, monotone=[1, 0], tree_method=method, **options)
    # The sides' means are 2 and 8.5, so both leaves at x1 = 1 stop at 5.25.
    predictions = model.predict([[0, 0], [0, 1], [1, 0], [1, 1]])
    np.testing.assert_allclose(predictions, [0, 5.25, 10, 5.25], atol=1e-12)
    assert violations(model, X, [1, 0]) == 0


@pytest.mark.parametrize("envelope", [True, False])
def test_the_sweep_fails_without_the_envelope(envelope):
    X, y = interaction_table()
    oracle = Oracle(X, y, Settings([1, 0], n_estimators=1, max_depth=2, envelope=envelope))
    assert (violations(oracle, X, [1, 0], thresholds=[0.5]) == 0) == envelope


def test_the_sweep_fails_without_constraints():
    X, y = w_table()
    assert violations(fit(X, y), X, W_DIRECTIONS) > 0


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("scale", [1e-5, 1, 1000])
def test_holds_for_renewed_leaves_at_any_label_scale(scale, method):
    X, y = w_table()
    model = fit(X, y * scale, loss=mb.Quantile(0.9), monotone=W_DIRECTIONS, tree_method=method)
    assert violations(model, X, W_DIRECTIONS) == 0


@pytest.mark.parametrize("method", METHODS)
def test_holds_where_missing_values_predict_the_label(method):
    X, y = w_table()
    for j, shift in enumerate([3, -3, 2, 1]):
        missing = np.random.default_rng(j + 1).random(len(X)) < 0.2
        X[missing, j] = np.nan
        y[missing] += shift
    model = fit(X, y, monotone=W_DIRECTIONS, tree_method=method)
    assert violations(model, X, W_DIRECTIONS) == 0


def test_the_logistic_link_never_falls_between_adjacent_doubles():
    rng = np.random.default_rng(0)
    seams = (np.arange(-60, 60) + 0.5) * np.log(2)  # where exp changes its power of two
    starts = np.concatenate([rng.normal(0, 4, 2000), seams, [0, 16, -16, 32, -32, 708, -708]])
    steps = np.arange(-300, 300)
    for width in (np.spacing(starts), np.full(len(starts), 2.0**-50)):
        raw = np.sort(starts[:, None] + np.abs(width)[:, None] * steps, axis=1)
        assert (np.diff(mb.Logistic().transform(raw), axis=1) >= 0).all()


def test_exp_is_as_accurate_as_the_proof_needs():
    raw = np.random.default_rng(0).uniform(-700, -50, 5000)
    # Here the gradient at a label of 0 is 1 / exp(-raw), with one more rounding.
    computed, _ = mb.Logistic().grad_hess(np.zeros_like(raw), raw)
    errors = [abs(Decimal(p) / Decimal(z).exp() - 1) for p, z in zip(computed, raw, strict=True)]
    assert max(errors) < 2.0**-50 - 2.0**-53


def test_a_falling_transform_is_refused_before_training():
    class Falling(mb.SquaredError):
        name = "falling"

        def transform(self, raw):
            return np.abs(raw)

    with pytest.raises(ValueError, match="non-decreasing"):
        fit(*w_table(), loss=Falling(), monotone=W_DIRECTIONS)

"""What the refit does for a fit. The guarantee and identical bytes are tested with every option."""

import numpy as np
import pytest

import monoboost as mb
from cases import METHODS, W_DIRECTIONS, Exponential, fit, r2, violations, w_table

RISING = [1, 1, 1, 1, 0]


def interactions(seed, rows, noise=0.1):
    rng = np.random.default_rng(seed)
    a, b, c, d, e = (X := rng.random((rows, 5))).T
    return X, 3 * a * b + 2 * np.maximum(c, d) + 2 * a * (e > 0.5) + rng.normal(0, noise, rows)


def error(model):
    X, truth = interactions(9, 20_000, noise=0)
    return np.mean((model.predict(X) - truth) ** 2)


@pytest.mark.parametrize("stops", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_true_constraints_lower_the_error(seed, stops):
    options = {}
    if stops:
        validation = mb.Validation(*interactions(seed + 10, 2000))
        options = {"validation": validation, "n_estimators": 2000, "early_stopping_rounds": 50}
    free, plain, refitted = (
        error(fit(*interactions(seed, 5000), **options, **own))
        for own in ({}, {"monotone": RISING, "refit": 0}, {"monotone": RISING})
    )
    assert refitted < free < plain


def test_the_ends_of_a_constrained_feature_have_little_bias():
    def bias(refit):
        ends = []
        for rng in map(np.random.default_rng, range(60)):
            x = rng.random((500, 1))
            model = fit(x, x[:, 0] + rng.normal(0, 0.3, 500), monotone=[1], refit=refit)
            ends.append(model.predict([[0], [1]]) - [0, 1])
        return np.abs(np.mean(ends, axis=0))

    assert bias(None).max() < 0.07
    assert bias(0).min() > 0.12


@pytest.mark.parametrize("copies", [1, 5, 300])
def test_exact_data_are_fitted_exactly(copies):
    x = np.arange(4.0)[:, None]
    model = fit(np.repeat(x, copies, axis=0), np.repeat([0, 1, 5, 6], copies), monotone=[1])
    np.testing.assert_allclose(model.predict(x), [0, 1, 5, 6], atol=1e-4)


@pytest.mark.parametrize("loss", ["squared_error", "logistic", mb.Huber(1), Exponential()], ids=str)
def test_it_is_on_where_there_is_a_constraint(loss):
    X, y = w_table()
    for monotone, count in ((W_DIRECTIONS, 3), ([0] * 4, 0), (None, 0)):
        options = {"loss": loss, "monotone": monotone, "n_estimators": 8}
        assert fit(X, y > 1, **options).trees == fit(X, y > 1, refit=count, **options).trees
    assert fit(X, y > 1, refit=3, **options).trees != fit(X, y > 1, **options).trees


def test_renewed_leaves_are_refitted():
    options = {"loss": mb.Quantile(0.5), "monotone": RISING}
    automatic, plain, asked = (
        fit(*interactions(0, 5000), refit=refit, **options) for refit in (None, 0, 3)
    )
    assert error(automatic) < 0.85 * error(plain)
    assert error(asked) < 0.7 * error(plain)


def test_small_quantiles_of_skewed_labels_stay_calibrated():
    (X, y), (X_test, y_test) = w_table(0, 5000), w_table(1, 20_000)
    found = fit(X, np.exp(2 * y), loss=mb.Quantile([0.1, 0.5, 0.9]), monotone=W_DIRECTIONS).predict(
        X_test
    )
    covered, small = (
        np.exp(2 * y_test)[:, None] <= found,
        found[:, 1] < np.quantile(found[:, 1], 0.25),
    )
    np.testing.assert_allclose(covered[small].mean(axis=0), [0.1, 0.5, 0.9], atol=0.08)


@pytest.mark.parametrize("loss", ["squared_error", mb.Quantile(0.7)], ids=str)
@pytest.mark.parametrize("power", [-600, -20, 400])
def test_the_scale_of_the_labels_makes_no_difference(power, loss):
    X, y = w_table()
    options = {"loss": loss, "monotone": W_DIRECTIONS, "n_estimators": 20, "refit": 3}
    scaled = fit(X, np.ldexp(y, power), **options).predict(X)
    np.testing.assert_array_equal(np.ldexp(scaled, -power), fit(X, y, **options).predict(X))


@pytest.mark.parametrize("scale", [0.01, 30, 1000, 1e9])
def test_it_does_no_harm_at_any_scale_of_the_weights(scale):
    X, y = interactions(0, 5000, noise=0.5)
    options = {"monotone": RISING, "reg_lambda": scale, "min_child_weight": scale}
    plain, refitted = (fit(X, y, np.full(5000, scale), refit=k, **options) for k in (0, None))
    assert error(refitted) < error(plain)


@pytest.mark.parametrize("refit", [1, 3, 40])
@pytest.mark.parametrize("rate", [0.1, 1])
def test_steps_on_shared_gradients_do_not_swing(rate, refit):
    options = {"refit": refit, "refit_lambda": 0, "learning_rate": rate, "max_depth": 2}
    model = fit(*w_table(rows=5000), monotone=W_DIRECTIONS, **options)
    X, y = w_table(1)
    assert r2(y, model.predict(X)) > 0.68


def test_without_a_ridge_it_reaches_the_isotonic_regression():
    x, y = np.repeat(np.arange(6.0), 50)[:, None], np.repeat([0, 2, 1, 3, 7, 4], 50)
    model = fit(x, y, monotone=[1], refit_lambda=0, learning_rate=0.01)
    np.testing.assert_allclose(model.predict(x[::50]), [0, 1.5, 1.5, 3, 5.5, 5.5], atol=1e-6)


def test_the_ridge_holds_leaves_to_their_first_values():
    def moved(ridge):
        first, later = (
            fit(*w_table(), monotone=W_DIRECTIONS, refit_lambda=ridge, n_estimators=rounds).trees[0]
            for rounds in (1, 3)
        )
        assert [n.threshold for n in first.nodes] == [n.threshold for n in later.nodes]
        return max(abs(a.value - b.value) for a, b in zip(first.nodes, later.nodes, strict=True))

    assert moved(1e12) < 1e-8 < moved(1e5) < moved(100) / 10


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("refit", [None, 7])
def test_early_stopping_restores_the_leaves_of_the_best_round(refit, method):
    (X, y), (X_val, y_val) = w_table(), w_table(1)
    options = {"monotone": W_DIRECTIONS, "tree_method": method, "refit": refit}
    stopping = {"n_estimators": 500, "early_stopping_rounds": 20}
    model = fit(X, y, validation=mb.Validation(X_val, y_val), **stopping, **options)
    assert len(model.history) == len(model.trees) + 20
    assert model.trees == fit(X, y, n_estimators=model.best_iteration + 1, **options).trees
    assert model.best_score == model.loss.metric(y_val, model.predict(X_val))
    shorter = fit(X, y, n_estimators=10, **options)
    assert model.history[9] == pytest.approx(model.loss.metric(y_val, shorter.predict(X_val)))


@pytest.mark.parametrize("seed", range(3))
def test_a_short_patience_does_not_stop_on_a_wobble(seed):
    validation = mb.Validation(*interactions(seed + 10, 2000))
    options = {"monotone": RISING, "validation": validation, "n_estimators": 2000}
    short, long = (
        error(fit(*interactions(seed, 5000), early_stopping_rounds=n, **options)) for n in (5, 50)
    )
    assert short < 1.25 * long


@pytest.mark.usefixtures("many_cores")
def test_deep_trees_keep_the_order_on_any_number_of_threads():
    X, y = interactions(0, 60_000, noise=1)
    X[np.random.default_rng(1).random(X.shape) < 0.05] = np.nan
    options = {"monotone": RISING, "max_depth": 16, "n_estimators": 5, "reg_lambda": 0, "refit": 3}
    one, many = (fit(X, y, n_jobs=n_jobs, **options) for n_jobs in (1, 5))
    assert len(one.trees[0].nodes) > 1000
    assert one.to_json() == many.to_json()
    assert violations(one, X, RISING) == 0

"""The engine against two independent implementations."""

from dataclasses import asdict

import numpy as np
import pytest
import xgboost

import monoboost as mb
from cases import METHODS, fit, random_fit
from oracle import Oracle, Settings, total_gain


def coarse_table(seed, rows, levels):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, levels, (rows, 4)) / levels
    y = np.sin(7 * X[:, 0]) + X[:, 0] - X[:, 1] * (1 + 2 * np.cos(5 * X[:, 2]))
    return rng, X, y + rng.normal(0, 0.4, rows)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(30))
def test_matches_the_literal_algorithm(seed, method):
    rng, X, y = coarse_table(seed, 151, 12)
    X[rng.random(X.shape) < 0.15 * (seed % 2)] = np.nan
    settings = Settings(
        monotone=list(rng.integers(-1, 2, 4)),
        loss=["squared_error", "logistic", "huber"][seed % 3],
        max_depth=int(rng.integers(1, 5)),
        reg_lambda=rng.choice([0.0, 1.0, 5.0]),
        min_child_weight=rng.choice([0.3, 4.0]),
        min_split_gain=rng.choice([0.0, 0.2]),
        reg_alpha=1.37 * (18 <= seed < 27),
        max_delta_step=0.6 * (seed >= 24),
    )
    y = (y > 0) * 1.0 if settings.loss == "logistic" else y
    weight = rng.uniform(0.5, 2, len(y)) if seed % 4 < 2 else None
    oracle = Oracle(X, y, settings, weight)
    params = asdict(settings) | {"loss": mb.Huber(1) if seed % 3 == 2 else settings.loss}
    del params["envelope"]
    model = fit(X, y, weight, tree_method=method, refit=0, **params)

    np.testing.assert_allclose(model.predict(X, raw=True), oracle.predict(X), atol=1e-9)
    assert model.feature_importance().sum() == pytest.approx(sum(map(total_gain, oracle.trees)))
    if method == "exact":  # the oracle's thresholds are the exact method's
        unseen = np.where(rng.random((500, 4)) < 0.1, np.nan, rng.random((500, 4)))
        np.testing.assert_allclose(
            model.predict(unseen, raw=True), oracle.predict(unseen), atol=1e-9
        )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("loss", ["squared_error", "logistic"])
@pytest.mark.parametrize("monotone", [(0, 0, 0, 0), (1, -1, 0, 1)])
def test_matches_xgboost(monotone, loss, method):
    rng, X, y = coarse_table(1, 6000, 20)
    X[rng.random(len(X)) < 0.2, 2] = np.nan
    y = (y > 0) * 1.0 if loss == "logistic" else y
    shared = {"max_depth": 4, "learning_rate": 0.3, "reg_lambda": 2.0, "min_child_weight": 5.0}
    theirs = xgboost.train(
        shared
        | {
            "objective": "binary:logistic" if loss == "logistic" else "reg:squarederror",
            "monotone_constraints": monotone,
            "gamma": 0.2,  # its gain lacks the factor 1/2
            "base_score": 0.5,
        },
        xgboost.DMatrix(X, y),
        num_boost_round=10,
    )
    start = 0.0 if loss == "logistic" else 0.5
    ours = fit(
        X,
        y,
        **shared,
        loss=loss,
        monotone=monotone,
        min_split_gain=0.1,
        base_score=start,
        n_estimators=10,
        refit=0,
        tree_method=method,
    )
    np.testing.assert_allclose(ours.predict(X), theirs.inplace_predict(X), atol=1e-5)


@pytest.mark.parametrize("seed", range(36))
def test_hist_and_exact_agree_where_every_value_has_a_bin(seed):
    rows = 9000 if seed % 5 == 0 else None
    # Their thresholds differ between a node's values, and so may the order that a refit keeps.
    fixed = {"max_bins": 65_535, "subsample": 1, "validation_fraction": 0, "refit": 0}
    X, y, weight, options = random_fit(seed, rows, early_stopping_rounds=None, **fixed)
    trained = X if weight is None else X[weight > 0]
    hist, exact = (fit(X, y, weight, **options | {"tree_method": m}) for m in ("hist", "exact"))
    np.testing.assert_array_equal(hist.predict(trained), exact.predict(trained))


@pytest.mark.parametrize("colsample", [1, 0.5])
@pytest.mark.parametrize("loss", ["squared_error", "logistic"])
def test_wide_and_mostly_constant_columns_agree_with_exact(loss, colsample):
    """Several dense blocks, a sparse block and packed sums, against a method with none of them."""
    rng = np.random.default_rng(0)
    X = rng.integers(1, 200, (9000, 150)) * 1.0
    X[:, ::2][rng.random((9000, 75)) < 0.9] = 0
    X[:, ::10][rng.random((9000, 15)) < 0.95] = np.nan
    X[:, 7] = 3
    y = (np.nan_to_num(X) @ rng.normal(size=150) > 0) * 1.0
    options = {"loss": loss, "n_estimators": 4, "colsample_bytree": colsample, "max_depth": 7}
    hist, exact = (fit(X, y, tree_method=method, **options) for method in ("hist", "exact"))
    np.testing.assert_array_equal(hist.predict(X), exact.predict(X))


def test_a_mostly_constant_column_with_the_most_bins_agrees_with_exact():
    """Its cells alone would fill the 16 bits in which a sparse block lists them."""
    rng = np.random.default_rng(0)
    X = (rng.random((230_000, 41)) < 0.01).astype(np.float32)
    X[:, 0] = 0
    X[:65_534, 0] = np.arange(1, 65_535)
    options = {"n_estimators": 1, "max_depth": 2, "max_bins": 65_535}
    hist, exact = (fit(X, X[:, 0], tree_method=method, **options) for method in ("hist", "exact"))
    np.testing.assert_array_equal(hist.predict(X), exact.predict(X))

"""Models with several outputs or classes: sets of quantiles, Ordinal and Softmax."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss

import monoboost as mb
from cases import W_DIRECTIONS, fit, labels_for, violations, w_table

DECILES = np.arange(1, 10) / 10
LEVELS = ["low", "medium", "high", "extreme"]


@pytest.mark.parametrize("scale", [1e-5, 1, 1000])
def test_nine_deciles_never_cross_and_are_calibrated(scale):
    (X, y), (X_test, y_test) = w_table(0, 10_000), w_table(1, 20_000)
    model = fit(X, y * scale, loss=mb.Quantile(DECILES), monotone=W_DIRECTIONS)
    found = model.predict(X_test) / scale
    assert (np.diff(found) >= 0).all()
    assert (np.diff(model.predict(X_test, raw=True)) < 0).any()
    np.testing.assert_allclose((y_test[:, None] <= found).mean(axis=0), DECILES, atol=0.025)
    assert violations(model, X, W_DIRECTIONS, rows=5) == 0


def test_each_quantile_is_fitted_as_it_would_be_alone():
    X, y = w_table()
    together = fit(X, y, loss=mb.Quantile([0.1, 0.8]), monotone=W_DIRECTIONS)
    assert together.trees[1::2] == fit(X, y, loss=mb.Quantile(0.8), monotone=W_DIRECTIONS).trees
    assert fit(X, y, loss=mb.Quantile([0.8]), n_estimators=1).predict(X).shape == (len(y), 1)


@pytest.mark.parametrize("alphas", [[], [0.9, 0.1], [0.5, 0.5], [0.5, 1], [10, 90]])
def test_bad_alphas(alphas):
    with pytest.raises(ValueError, match="alpha"):
        mb.Quantile(alphas)


def test_ordinal_learns_the_true_cut_points():
    rng, cuts = np.random.default_rng(0), np.array([-2, 0, 0.5, 4])
    X = rng.integers(0, 8, (40_000, 1))
    y = np.digitize(X[:, 0] - 3 + rng.logistic(size=len(X)), cuts)
    model = fit(X, y, loss="ordinal", monotone=[1], n_estimators=300)
    np.testing.assert_allclose(np.diff(model.loss.cut_points), np.diff(cuts), atol=0.06)
    cumulative, shares = model.predict_cumulative(X), model.predict(X)
    np.testing.assert_allclose(cumulative, expit(X - 3 - np.append(-np.inf, cuts)), atol=0.02)
    np.testing.assert_allclose(shares[:, ::-1].cumsum(axis=1)[:, ::-1], cumulative, atol=1e-13)
    assert (np.diff(cumulative) <= 0).all()


@pytest.mark.parametrize("loss", ["ordinal", "softmax"])
def test_classes_that_can_be_told_apart_exactly(loss):
    y = np.repeat([3, 4, 7, 9], [500, 3, 500, 500])
    model = fit(y[:, None], y, loss=loss, n_estimators=400, learning_rate=1, min_child_weight=0)
    assert model.classes == (3, 4, 7, 9)
    assert model.predict([[3], [4], [7], [9]]).diagonal().min() > 0.95


@pytest.mark.parametrize("loss", ["ordinal", "softmax"])
def test_two_classes_are_like_the_logistic_loss(loss):
    X, y = w_table()
    options = {"n_estimators": 30, "max_depth": 2, "reg_lambda": 0, "min_child_weight": 0}
    expected = fit(X, y > 0.5, loss="logistic", **options).predict(X)
    found = fit(X, y > 0.5, loss=loss, **options).predict(X)[:, 1]
    assert np.abs(found - expected).mean() < (0.01 if loss == "ordinal" else 1e-12)


ORDERED = {
    "pandas": lambda y: pd.Series(pd.Categorical(y, LEVELS, ordered=True)),
    "categorical": lambda y: pd.Categorical(y, ["none", *LEVELS], ordered=True),
    "polars": lambda y: pl.Series(y, dtype=pl.Enum(LEVELS)),
    "arrow": lambda y: pa.array(pd.Categorical(y, LEVELS, ordered=True)),
}


@pytest.mark.parametrize("kind", ORDERED)
def test_an_ordered_type_gives_the_order_of_the_classes(kind):
    X, y = w_table()
    codes = labels_for("ordinal", y).astype(int)
    names, options = np.array(LEVELS)[codes].tolist(), {"loss": "ordinal", "monotone": W_DIRECTIONS}
    model = fit(X, ORDERED[kind](names), None, mb.Validation(X, names), **options)
    assert model.classes == tuple(LEVELS)
    assert model.trees == fit(X, codes, **options).trees
    classifier = mb.MonoBoostClassifier(**options).fit(X, ORDERED[kind](names))
    assert classifier.classes_.tolist() == sorted(LEVELS)
    assert log_loss(names, classifier.predict_proba(X)) == pytest.approx(model.history[-1])
    assert classifier.predict(X).tolist() == [LEVELS[k] for k in model.predict(X).argmax(axis=1)]
    np.testing.assert_array_equal(classifier.predict_cumulative(X), model.predict_cumulative(X))


def test_every_class_is_in_both_parts_of_a_holdout():
    X, y = w_table(rows=500)
    y = np.append([7, 7], labels_for("softmax", y)[2:])
    for seed in range(5):
        model = fit(
            X, y, loss="softmax", validation_fraction=0.5, n_estimators=1, random_state=seed
        )
        assert np.exp(model.base_score[-1]) == pytest.approx(1 / 250, rel=0.02)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"monotone": [1]}, "use Ordinal"),
        ({"bounds": (0.1, 0.9)}, "add up to 1"),
        ({"y": [0, 1, 2.5]}, "continuous"),
        ({"y": [0, np.nan, 2]}, "missing .* row 1"),
        ({"y": ["a", "b", " "]}, "missing .* row 2"),
        ({"y": ["a", "b", "A "]}, "differ only in case"),
        ({"y": ["a", "b", 1]}, "mixes text and numbers"),
        ({"y": [1, 1, 1]}, "two classes"),
        ({"y": LEVELS[:3], "loss": "ordinal"}, "which class is the higher"),
        ({"validation": mb.Validation([[0]], [3])}, "validation: y has the label 3"),
        ({"offset": [1, 2, 3]}, "for each class"),
        ({"X": np.ones((1001, 1)), "y": np.arange(1001)}, "limit is 1000"),
    ],
)
def test_bad_classes_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        fit(**{"X": [[0], [1], [2]], "y": [0, 1, 2], "loss": "softmax"} | change)


def test_the_classifier_points_directions_on_many_classes_to_ordinal():
    X, y = [[0], [1], [2]], [0, 1, 2]
    for options in ({"monotone": [1]}, {"loss": "logistic"}):
        with pytest.raises(ValueError, match="ordinal"):
            mb.MonoBoostClassifier(**options).fit(X, y)
    with pytest.raises(ValueError, match="needs the ordinal loss"):
        mb.MonoBoostClassifier().fit(X, y).predict_cumulative(X)


@pytest.mark.parametrize(
    ("loss", "change"),
    [
        ("softmax", {"classes": [0, 1]}),
        ("softmax", {"classes": None}),
        ("softmax", {"classes": [0, 1, 1]}),
        ("softmax", {"base_score": 0}),
        ("softmax", {"exposure": True}),
        ("softmax", {"offset": 1}),
        ("ordinal", {"classes": [0, 1]}),
        ("ordinal", {"base_score": [0]}),
        ("ordinal", {"loss": {"name": "ordinal", "params": {"cut_points": [1, 0]}}}),
        ("poisson", {"classes": [0, 1]}),
    ],
)
def test_a_file_whose_parts_disagree_is_refused(loss, change):
    document = json.loads(fit([[0], [1], [2]], [0, 1, 2], loss=loss, n_estimators=2).to_json())
    with pytest.raises(ValueError, match="cannot load"):
        mb.Model.from_json(json.dumps(document | change))

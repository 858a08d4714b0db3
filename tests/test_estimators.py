"""The scikit-learn estimators."""

import dataclasses
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.inspection import partial_dependence
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import monoboost as mb
from cases import W_DIRECTIONS, fit, random_fit, run_python, violations, w_table

ESTIMATORS = [mb.MonoBoostRegressor(), mb.MonoBoostClassifier(), mb.XGBoostRegressor()]


@parametrize_with_checks(ESTIMATORS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_column_names_are_checked(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize(
    "kind", [mb.MonoBoostRegressor, mb.MonoBoostClassifier, mb.MonoBoostRanker]
)
def test_params_gives_the_defaults_and_the_checks(kind):
    assert kind().get_params() == dataclasses.asdict(mb.Params())
    with pytest.raises(ValueError, match="subsample must be in"):
        kind(subsample=2).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("seed", range(28))
def test_an_estimator_fits_the_same_model_as_train(seed):
    X, y, weight, options = random_fit(seed)
    classes = options["loss"] in ("logistic", "ordinal", "softmax")
    kind, params = mb.MonoBoostClassifier if classes else mb.MonoBoostRegressor, options.copy()
    if (group := params.pop("group", None)) is None:
        model = kind(**params).fit(X, y, weight).model_
    else:
        model = mb.MonoBoostRanker(**params).fit(X, y, weight, group=group).model_
    assert model.to_json() == fit(X, y, weight, **options).to_json()
    assert violations(model, X, options["monotone"]) == 0


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_tables_take_directions_by_name_and_keep_their_order(make):
    X, y = w_table()
    columns = dict(zip("abcd", X.T, strict=True))
    regressor = mb.MonoBoostRegressor(monotone={"b": -1}).fit(make(columns), y)
    assert regressor.model_.monotone == (0, -1, 0, 0)
    assert regressor.feature_importances_.sum() == pytest.approx(1)
    for other in (dict(reversed(columns.items())), columns | {"e": y}):
        with pytest.raises(ValueError, match="feature names should match"):
            regressor.predict(make(other))


@pytest.mark.parametrize(
    "labels", [["no", "yes"], [-1, 1], [False, True], [0.25, 0.75], [3, 10**12]], ids=str
)
@pytest.mark.parametrize("wrap", [np.array, pd.Series, pd.Categorical, pl.Series, list])
def test_any_two_labels(labels, wrap):
    X, y = w_table(rows=300)
    named = wrap([labels[int(high)] for high in y > 0.5])
    classifier = mb.MonoBoostClassifier(n_estimators=20).fit(X, named, X_val=X, y_val=named)
    model = fit(X, y > 0.5, loss="logistic", n_estimators=20, validation=mb.Validation(X, y > 0.5))
    assert classifier.classes_.tolist() == labels
    assert classifier.model_.positive == labels[1]
    assert (classifier.model_.trees, classifier.model_.history) == (model.trees, model.history)
    assert classifier.predict(X).tolist() == [labels[int(p > 0.5)] for p in model.predict(X)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [0, 1, 2.5, 0]}, "continuous"),
        ({"y": [1, 1, 1, 1]}, "two classes"),
        ({"y": [0, 0, np.nan, 0]}, "missing .* row 2"),
        ({"y": ["a", "b", None, "a"]}, "missing .* row 2"),
        ({"y": pd.Series(["a", "b", None, "a"], dtype="string")}, "missing .* row 2"),
        ({"y": np.ma.array([0, 1, 0, 1], mask=[0, 0, 1, 0])}, "missing .* row 2"),
        ({"X_val": [[1]], "y_val": [2]}, "y_val has the label 2"),
        ({"X_val": [[1]]}, "both X_val and y_val"),
        ({"sample_weight_val": [1]}, "both X_val and y_val"),
    ],
)
def test_bad_labels_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        mb.MonoBoostClassifier().fit(**{"X": [[0], [1], [2], [3]], "y": [0, 1, 0, 1]} | change)


def test_labels_of_weight_zero_are_no_class():
    classifier = mb.MonoBoostClassifier().fit([[0]] * 4, ["a", "b", "c", None], [1, 1, 0, 0])
    assert classifier.classes_.tolist() == ["a", "b"]


def test_a_classifier_needs_a_loss_that_gives_probabilities():
    with pytest.raises(ValueError, match="probability"):
        mb.MonoBoostClassifier(loss="squared_error").fit([[0], [1]], [0, 1])


def test_masked_features_are_missing():
    X, y = w_table()
    regressor = mb.MonoBoostRegressor(n_estimators=5).fit(np.ma.masked_less(X, 0.3), y)
    assert regressor.model_.trees == fit(np.where(X < 0.3, np.nan, X), y, n_estimators=5).trees


def test_random_state_takes_scikit_learns_forms():
    X, y = w_table()
    first, again, other = (
        mb.MonoBoostRegressor(subsample=0.5, random_state=seed).fit(X, y).predict(X)
        for seed in (np.random.RandomState(1), np.random.RandomState(1), None)
    )
    assert (first == again).all()
    assert (first != other).any()


def test_a_grid_search_over_a_pipeline_in_other_processes():
    X, y = w_table()
    pipeline = make_pipeline(StandardScaler(), mb.MonoBoostRegressor(monotone=W_DIRECTIONS))
    grid = {"monoboostregressor__n_estimators": [1, 60]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise").fit(X, y)
    assert search.best_params_ == {"monoboostregressor__n_estimators": 60}
    assert search.best_score_ > 0.7


def test_calibration_and_partial_dependence_keep_the_direction():
    X, y = w_table()
    classifier = mb.MonoBoostClassifier(monotone=W_DIRECTIONS)
    for fitted in (CalibratedClassifierCV(classifier, cv=2), classifier):
        curves = partial_dependence(fitted.fit(X, y > 0.5), X[:50], [1], kind="individual")
        steps = np.diff(curves["individual"][0])
        assert steps.max() <= 0
        assert steps.min() < 0


def test_early_stopping_inside_cross_validation():
    X, y = w_table()
    regressor = mb.MonoBoostRegressor(
        n_estimators=5000, early_stopping_rounds=10, validation_fraction=0.2
    )
    assert cross_val_score(regressor, X, y, cv=3, error_score="raise").min() > 0.65
    for fitted in cross_validate(regressor, X, y, cv=3, return_estimator=True)["estimator"]:
        assert len(fitted.model_.trees) < 200


def test_metadata_is_routed():
    (X, y), (X_val, y_val) = w_table(0), w_table(1)
    extra = {"X_val": X_val, "y_val": y_val, "sample_weight_val": X_val[:, 0]}
    extra["sample_weight"] = 1 + X[:, 0]
    with config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        regressor = mb.MonoBoostRegressor(early_stopping_rounds=5)
        regressor.set_fit_request(**dict.fromkeys(extra, True))
        steps = [("scale", scaler), ("boost", regressor)]
        Pipeline(steps, transform_input=["X_val"]).fit(X, y, **extra)
    validation = mb.Validation(scaler.transform(X_val), y_val, X_val[:, 0])
    expected = fit(scaler.transform(X), y, 1 + X[:, 0], validation, early_stopping_rounds=5)
    assert regressor.model_.to_json() == expected.to_json()


@pytest.mark.parametrize("make", [np.asarray, np.asfortranarray, np.float32, pd.DataFrame])
def test_the_data_are_not_copied(make):
    X = make(np.random.default_rng(0).random((20_000, 100)))
    y, peaks = np.arange(20_000) % 2, []
    for run in (mb.MonoBoostClassifier(n_estimators=1).fit, lambda *a: fit(*a, n_estimators=1)) * 2:
        tracemalloc.start()
        run(X, y)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[3] < 2e6  # X is at least 8 MB


def test_without_scikit_learn_only_the_estimators_are_missing():
    code = """
import sys
sys.modules["sklearn"] = None
from monoboost import *
import monoboost
train([[0], [1]], [0, 1])
try:
    monoboost.MonoBoostRegressor
except ImportError as error:
    print(error)
"""
    assert "need scikit-learn" in run_python(code)

"""Searching only the features with recent gain keeps every promise, and misses no signal."""

import numpy as np
import pytest
from scipy import sparse

from cases import fit, labels_for, violations
from monoboost._training import booster


def wide_table(rows=5000, width=60, seed=0):
    """Five features carry the signal: the first three, a category and one with special codes."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, width))
    X[:, 20] = rng.integers(300, size=rows)
    X[::9, 30] = -7
    X[:, 40:] *= rng.random((rows, width - 40)) < 0.1
    X[:, 45] = 0
    y = X[:, 0] + np.sin(2 * X[:, 1]) * X[:, 2] + (X[:, 20] % 3 == 0) + (X[:, 30] == -7)
    options = {"monotone": {0: 1, 5: -1}, "categories": {20: "unordered"}, "special": {30: [-7]}}
    return X, y + 0.5 * rng.standard_normal(rows), options | {"n_estimators": 40}


def features_of(trees):
    return {node.feature for tree in trees for node in tree.nodes if not node.leaf}


def error_against_a_full_search(monkeypatch, X, y, n_train, **options):
    """Return the test loss with a shortlist, over that without."""

    def error():
        model = fit(X[:n_train], y[:n_train], **options)
        return model.loss.metric(y[n_train:], model.predict(X[n_train:], raw=True), None)

    with_list = error()
    monkeypatch.setattr(booster, "suits_shortlist", lambda *_: False)
    return with_list / error()


def test_every_tenth_tree_searches_all_the_features_and_the_others_few():
    X, y, options = wide_table()
    trees = fit(X, y, **options).trees
    listed = features_of(trees[31:40])
    assert listed >= {0, 1, 2, 20}
    assert len(listed) <= 20
    assert features_of(trees[30:31]) - listed
    assert len(features_of(fit(X, y, refit=0, **options).trees[31:40])) > 30


@pytest.mark.usefixtures("many_cores")
@pytest.mark.parametrize(
    "more",
    [
        {},
        {"working_rows": 1500},
        {"loss": "absolute_error", "colsample_bytree": 0.8},
        {"loss": "logistic", "interactions": [[0, 1, 2, 7], [20, 30, 50]]},
        {"loss": "softmax", "monotone": None},
    ],
    ids=str,
)
def test_any_row_order_threads_and_sparsity_give_one_monotone_model(more):
    X, y, options = wide_table()
    options |= more
    y = labels_for(options.get("loss"), y)
    order = np.random.default_rng(0).permutation(len(y))
    model = fit(X, y, n_jobs=1, **options)
    assert violations(model, X, model.monotone) == 0
    assert fit(X[order], y[order], n_jobs=3, **options).to_json() == model.to_json()
    assert fit(sparse.csr_array(X), y, n_jobs=2, **options).to_json() == model.to_json()


def test_whole_weights_equal_repeated_rows():
    X, y, options = wide_table(rows=2500)
    weight = np.random.default_rng(0).integers(1, 4, len(y))
    repeated = fit(X.repeat(weight, axis=0), y.repeat(weight), **options)
    assert fit(X, y, weight, **options).trees == repeated.trees


def test_500_weak_features_lose_nothing(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((12_000, 500))
    y = (X.sum(axis=1) / 15 + rng.logistic(size=len(X)) > 0) * 1.0
    options = {"loss": "logistic", "monotone": {0: 1}, "max_depth": 4, "n_estimators": 50}
    assert error_against_a_full_search(monkeypatch, X, y, 6000, **options) < 1.005


def test_a_feature_that_matters_only_in_an_interaction_is_found(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((20_000, 50))
    y = 5 * X[:, 0] + np.sign(X[:, 0]) * X[:, 33] + rng.standard_normal(len(X))
    assert error_against_a_full_search(monkeypatch, X, y, 10_000, monotone={1: 1}) < 1.005

"""Interactions, bounds, leaf limits, the L1 penalty, column sampling and callbacks."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import xgboost

import monoboost as mb
from cases import METHODS, W_DIRECTIONS, fit, violations, w_table, xgboost_before


def branches(model):
    """Return the set of features on the way to each leaf."""
    found = set()
    for tree in model.trees:
        above = {0: frozenset()}
        for position, node in enumerate(tree.nodes):
            if node.leaf:
                found.add(above[position])
            else:
                above[node.left] = above[node.right] = above[position] | {node.feature}
    return found


def entangled(rows=3000):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 5, (rows, 6)) * 1.0
    return X, (X - 1).prod(axis=1) / 5 + X.sum(axis=1) + rng.normal(size=rows)


@pytest.mark.parametrize("method", METHODS)
def test_interactions_by_name_with_a_category_that_is_not_first(method):
    X, y = entangled()
    table = pd.DataFrame(X, columns=list("abcdef")).astype({"c": "category"})
    groups = [["a", "c"], {"c", "d", 4}]
    found = branches(fit(table, y, interactions=groups, monotone={"a": 1}, tree_method=method))
    assert all(own <= {0, 2} or own <= {2, 3, 4} or len(own) == 1 for own in found)
    assert {frozenset(own) for own in ([0, 2], [2, 3, 4], [1], [5])} <= found


@pytest.mark.parametrize("make", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("allowed", "most"), [(1, 1), (2, 2), (3, 3), ([], 1)])
def test_the_most_features_in_a_branch(allowed, most, method, make):
    X, y = entangled()
    model = fit(make(X), y, interactions=allowed, tree_method=method, n_estimators=20)
    assert max(map(len, branches(model))) == most
    assert max(len(tree.nodes) for tree in model.trees) > 7


@pytest.mark.parametrize(
    "options",
    [{"reg_alpha": 15}, {"max_delta_step": 0.4}, {"reg_alpha": 4, "max_delta_step": 0.7}],
    ids=str,
)
@pytest.mark.parametrize("monotone", [(0, 0, 0, 0), tuple(W_DIRECTIONS)])
@pytest.mark.parametrize("method", METHODS)
def test_the_same_trees_as_xgboost(options, monotone, method):
    if "reg_alpha" in options and xgboost_before(3, 4):
        pytest.skip("older releases of XGBoost choose other splits under reg_alpha")
    X, y = w_table()
    X, shared = (
        np.round(X * 20),
        {"n_estimators": 4, "max_depth": 3, "learning_rate": 0.5, "base_score": 0.5},
    )
    theirs = xgboost.XGBRegressor(monotone_constraints=monotone, **shared, **options).fit(X, y)
    ours = fit(X, y, monotone=monotone, tree_method=method, refit=0, **shared, **options)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-5)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "gamma"])
@pytest.mark.parametrize("refit", [0, 3])
def test_no_leaf_exceeds_max_delta_step(loss, refit):
    X, y = w_table()
    model = fit(X, np.exp(y), loss=loss, monotone=W_DIRECTIONS, max_delta_step=0.25, refit=refit)
    largest = max(abs(node.value) for tree in model.trees for node in tree.nodes)
    assert 0.0249 < largest <= 0.025 * (1 + 1e-15)


def test_a_large_reg_alpha_leaves_a_constant():
    X, y = w_table()
    model = fit(X, y, monotone=W_DIRECTIONS, reg_alpha=1e4)
    assert set(model.predict(X)) == {model.base_score}


@pytest.mark.parametrize(
    "loss", ["squared_error", "logistic", "poisson", mb.Quantile([0.1, 0.9])], ids=str
)
@pytest.mark.parametrize("bounds", [(0.3, 0.6), (None, 0.6), (0.3, np.inf)])
def test_bounds_clip_predictions_but_not_raw_scores(loss, bounds):
    X, y = w_table()
    y, terms = np.clip(y, 0, 1), {"exposure": 2} if loss == "poisson" else {}
    options = {"loss": loss, "monotone": W_DIRECTIONS, "n_estimators": 30} | terms
    free, model = (
        fit(X, y, **options),
        mb.Model.from_json(fit(X, y, bounds=bounds, **options).to_json()),
    )
    expected = free.predict(X, **terms).clip(*bounds)
    assert (expected != free.predict(X, **terms)).any()
    np.testing.assert_array_equal(model.predict(X, **terms), expected)
    np.testing.assert_array_equal([model.predict_one(x, **terms) for x in X[:50]], expected[:50])
    np.testing.assert_array_equal(*(own.predict(X, raw=True, **terms) for own in (model, free)))
    assert violations(model, X, W_DIRECTIONS, **terms) == 0


@pytest.mark.parametrize("method", METHODS)
def test_column_sampling_by_level_and_by_node(method):
    X = np.random.default_rng(0).random((3000, 8))
    options = {"n_estimators": 200, "learning_rate": 1e-3, "max_depth": 4, "tree_method": method}

    def widest_level(**shares):
        model = fit(X, X[:, 0] + 0.1 * X.sum(axis=1), **options, **shares)
        roots = Counter(tree.nodes[0].feature for tree in model.trees)
        return max(len({n.feature for n in t.nodes[7:15]} - {-1}) for t in model.trees), roots

    assert widest_level(colsample_bylevel=0.25)[0] == 2
    assert widest_level(colsample_bytree=0.5, colsample_bylevel=0.25)[0] == 1
    widest, roots = widest_level(colsample_bynode=0.125)
    assert widest > 5
    assert len(roots) == 8
    assert max(roots.values()) < 45


@pytest.mark.parametrize("loss", ["squared_error", mb.Quantile([0.2, 0.8])], ids=str)
def test_a_callback_stops_the_fit_and_keeps_its_trees(loss):
    (X, y), seen = w_table(), []
    options = {"loss": loss, "monotone": W_DIRECTIONS, "validation_fraction": 0.2}
    model = fit(X, y, callback=lambda *news: seen.append(news) or len(seen) == 7, **options)
    assert model.trees == fit(X, y, n_estimators=7, **options).trees
    np.testing.assert_allclose(seen, list(enumerate(model.history)))
    assert len(fit(X, y, callback=lambda round_, metric: metric is None).trees) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"interactions": ["a", "b"]}, "list of groups"),
        ({"interactions": [["a", "B"]]}, "Did you mean 'b'"),
        ({"interactions": [[0, 2]]}, "no feature at position 2"),
        ({"interactions": 0}, "interactions must be from 1"),
        ({"interactions": True}, "interactions must be an integer"),
        ({"bounds": (1, 0)}, "low under high"),
        ({"bounds": (0, np.nan)}, "bound must be finite"),
        ({"bounds": 1}, r"\(low, high\)"),
        ({"reg_alpha": -1}, "reg_alpha"),
        ({"callback": [print]}, "callback must be a function"),
    ],
)
def test_bad_controls_are_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit(pd.DataFrame({"a": [0, 1], "b": [1, 0]}), [0, 1], **options)

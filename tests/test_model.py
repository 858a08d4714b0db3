"""Prediction, and what a model tells about itself."""

import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import monoboost as mb
from cases import fit, leaf_of, near_the_splits, random_fit, w_table


def walk(model, row):
    """The raw score, from the public nodes alone."""
    scores = np.ravel(model.base_score).tolist()
    for position, tree in enumerate(model.trees):
        scores[position % len(scores)] += tree.nodes[leaf_of(tree, row, model)].value
    return scores if np.ndim(model.base_score) else scores[0]


def check_every_way_of_predicting(model, X):
    X = near_the_splits(model, X)
    assert model.predict(X, raw=True).tolist() == [walk(model, row) for row in model.encode(X)]
    for raw in (True, False):
        batch = model.predict(X, raw=raw).tolist()
        for rows in (X, X.tolist()):
            assert np.array([model.predict_one(row, raw=raw) for row in rows]).tolist() == batch
        assert model.predict(X[:5], raw=raw).tolist() == batch[:5]


@pytest.mark.parametrize("seed", range(48))
def test_every_way_of_predicting_gives_the_same_bits(seed):
    X, y, weight, options = random_fit(seed)
    check_every_way_of_predicting(fit(X, y, weight, **options), X)


@pytest.mark.parametrize("depth", [7, 8, 9, 30])
def test_deep_trees_with_many_thresholds(depth):
    X, y = w_table(rows=6000)
    X[::11, 1] = np.nan
    model = fit(X, y, max_depth=depth, n_estimators=11, tree_method="exact", reg_lambda=0)
    assert len({n.threshold for t in model.trees for n in t.nodes if n.feature == 0}) > 256
    check_every_way_of_predicting(model, X)


@pytest.fixture(scope="module")
def model():
    X, y = w_table()
    return fit(pd.DataFrame(X, columns=list("abcd")), y, monotone={"a": 1, "b": "decreasing"})


def test_predict_one_takes_rows_as_people_hold_them(model):
    expected = model.predict([[1, 0, 0.5, np.nan]])[0]
    by_name = {"d": None, "c": 0.5, "b": False, "a": np.int64(1), "extra": "text"}
    rows = [
        [1, 0, 0.5, np.nan],
        (1.0, 0, 0.5, None),
        [np.float32(1), np.int8(0), 0.5, pd.NA],
        np.array([1, 0, 0.5, np.nan], np.float32),
        np.array([1, 9, 0, 9, 0.5, 9, np.nan])[::2],
        np.array([1, 0, 0.5, np.nan], ">f8"),
        np.ma.array([1, 0, 0.5, 7], mask=[0, 0, 0, 1]),
        by_name,
        pd.Series(by_name),
        next(pd.DataFrame([by_name]).itertuples()),
    ]
    results = [model.predict_one(row) for row in rows]
    assert results == [expected] * len(rows)
    assert {type(result) for result in results} == {float}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([1, 2, 3, 4, 5], "5 values"),
        (np.ones(5), "5 values"),
        ([1, 2, 3], "3 values, but the model has 4"),
        (np.ones(3), "3 values"),
        ([], "0 values"),
        (np.ones((1, 4)), "one row"),
        (3.0, "one row"),
        ({"a": 1, "b": 2, "c": 3}, "no key 'd'"),
        ([1, "2", 3, 4], "real numbers"),
        ([10**400], "real numbers"),
    ],
)
def test_predict_one_refuses_a_bad_row(model, row, message):
    with pytest.raises((ValueError, TypeError), match=message):
        model.predict_one(row)


def test_no_rows_give_no_predictions(model):
    assert model.predict(np.empty((0, 4))).shape == (0,)


def test_importances_add_up_the_splits(model):
    splits = [node for tree in model.trees for node in tree.nodes if not node.leaf]
    own = [[node.gain for node in splits if node.feature == j] for j in range(4)]
    np.testing.assert_allclose(model.feature_importance(), list(map(sum, own)))
    assert model.feature_importance("splits").tolist() == list(map(len, own))
    with pytest.raises(ValueError, match="'gain' or 'splits'"):
        model.feature_importance("cover")


def test_a_tree_prints_as_conditions():
    X = pd.DataFrame({"age": [1, 1, 1, 3, np.nan]})
    model = fit(X, [0, 0, 0, 4, 16], n_estimators=1, learning_rate=1, reg_lambda=0, base_score=0)
    assert str(model.trees[0]).splitlines() == [
        "all rows  (cover 5)",
        "  age present  (cover 4)",
        "    age <= 2.0 or missing: +0  (cover 3)",
        "    age > 2.0: +4  (cover 1)",
        "  age missing: +16  (cover 1)",
    ]


def test_a_model_describes_itself_and_cannot_be_changed(model):
    assert (model.n_features, model.feature_names) == (4, ("a", "b", "c", "d"))
    assert (model.monotone, model.loss) == ((1, -1, 0, 0), mb.SquaredError())
    for target, name in [(model, "base_score"), (model, "new"), (model.trees[0].nodes[0], "value")]:
        with pytest.raises(AttributeError):
            setattr(target, name, 1)
    with pytest.raises(TypeError):
        model.params.monotone["a"] = -1


def test_threads_share_a_model(model):
    X, _ = w_table(1, rows=20_000)
    fresh = copy.deepcopy(model)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(fresh.predict, [X] * 8))
    assert all((result == model.predict(X)).all() for result in results)


def test_without_names_a_short_row_is_missing_in_its_last_places():
    model = fit(*w_table(rows=200), n_estimators=5)
    assert model.predict_one([0.5, 0.2]) == model.predict([[0.5, 0.2, np.nan, np.nan]])[0]
    assert model.predict_one([]) == model.predict(np.full((1, 4), np.nan))[0]

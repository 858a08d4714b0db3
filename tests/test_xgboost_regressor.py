"""The preset with XGBoost's exact method and defaults."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.base import clone

from cases import W_DIRECTIONS, violations, w_table
from monoboost import XGBoostRegressor

X5, Y5 = [[0], [1], [2], [3], [4]], [1.0, 1.8, 3.1, 3.9, 5.2]


def theirs(**params):
    return xgboost.XGBRegressor(tree_method="exact", base_score=0.5, **params)


def test_plain_lists_and_the_defaults():
    ours = XGBoostRegressor().fit(X5, Y5)
    # XGBoost stops splitting at an absolute gain of 1e-6, a little short of the labels.
    np.testing.assert_allclose(ours.predict(X5), theirs().fit(X5, Y5).predict(X5), atol=2e-3)
    np.testing.assert_allclose(ours.predict([[1.5], [3.5]]), [3.1, 5.2], atol=1e-6)


def test_matches_xgboost_on_diamonds():
    example = runpy.run_path(str(Path(__file__).parent.parent / "docs/examples/diamonds.py"))
    X, price = example["read_diamonds"]()
    X = X.astype(np.float32)  # or the two would round a midpoint differently
    ours, expected = (e.fit(X[::2], price[::2]).predict(X) for e in (XGBoostRegressor(), theirs()))
    np.testing.assert_allclose(ours, expected, atol=2e-6 * price.max())


@pytest.mark.parametrize(
    "pair", [(20240131, 20240132), (1e-50, 2e-50), (1e39, 2e39), (1, 1 + 1e-15)]
)
def test_values_that_float32_would_merge_stay_apart(pair):
    X = np.repeat(pair, 20)[:, None]
    predictions = XGBoostRegressor().fit(X, np.repeat([0, 1], 20)).predict(X[::20])
    np.testing.assert_allclose(predictions, [0, 1], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "value", "spellings"),
    [
        ("n_estimators", 7, ["nEstimators", "num_boost_round"]),
        ("learning_rate", 0.5, ["learningRate", "eta"]),
        ("max_depth", 2, ["maxDepth"]),
        ("reg_lambda", 30, ["lambda", "regLambda"]),
        ("gamma", 2, ["min_split_loss"]),
        ("min_child_weight", 40, ["minChildWeight"]),
        ("colsample_bytree", 0.5, ["colsampleByTree", "colsample_by_tree"]),
        ("base_score", 9, ["baseScore"]),
        ("random_state", 5, ["randomState", "seed"]),
    ],
)
def test_every_spelling_is_one_parameter(name, value, spellings):
    X, y = w_table(rows=200)

    def predictions(regressor):
        return clone(regressor).set_params(subsample=0.8).fit(X, y).predict(X).tolist()

    expected, default = predictions(XGBoostRegressor(**{name: value})), XGBoostRegressor()
    assert expected != predictions(default)
    for spelling in spellings:
        assigned = XGBoostRegressor()
        setattr(assigned, spelling, value)
        assert getattr(assigned, spelling) == assigned.get_params()[name] == value
        assert predictions(XGBoostRegressor(**{spelling: value})) == expected
        assert predictions(XGBoostRegressor(**{spelling: value, name: value})) == expected
        assert predictions(XGBoostRegressor().set_params(**{spelling: value})) == expected
        for call in (XGBoostRegressor, default.set_params):
            with pytest.raises(ValueError, match=f"{name}=.*{spelling}=.*disagree"):
                call(**{name: getattr(default, name), spelling: value})


def test_an_unknown_parameter_is_refused():
    with pytest.raises(TypeError, match="Did you mean 'maxDepth'"):
        XGBoostRegressor(maxDept=3)


@pytest.mark.parametrize("rate", [0, -0.1, 1.01])
def test_the_rate_stays_within_zero_and_one(rate):
    with pytest.raises(ValueError, match=r"learning_rate must be in \(0, 1\]"):
        XGBoostRegressor(eta=rate).fit(X5, Y5)


def test_gamma_is_compared_with_half_the_score():
    for gamma, expected in [(1.99, [-1, 1]), (2, [0, 0])]:
        stump = XGBoostRegressor(gamma=gamma, eta=1, reg_lambda=0, n_estimators=1, base_score=0)
        assert stump.fit([[0], [0], [1], [1]], [-1, -1, 1, 1]).predict(X5[:2]).tolist() == expected


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "inf"), (-np.inf, "-inf")])
def test_nan_and_infinities_are_refused_by_name(value, word):
    good, bad = [[0, 1], [2, 3]], [[0, 1], [2, value]]
    for wrap, column in [(list, 1), (lambda rows: pd.DataFrame(rows, columns=["a", "b"]), "'b'")]:
        message = f"column {column} of X is {word} at row 1"
        with pytest.raises(ValueError, match=message):
            XGBoostRegressor().fit(wrap(bad), [0, 1])
        with pytest.raises(ValueError, match=message):
            XGBoostRegressor().fit(wrap(good), [0, 1]).predict(wrap(bad))
    with pytest.raises(ValueError, match=f"y is {word} at row 1"):
        XGBoostRegressor().fit(good, [0, value])


def test_it_keeps_directions_too():
    X, y = w_table()
    model = XGBoostRegressor(monotone_constraints=W_DIRECTIONS).fit(X, y).model_
    assert violations(model, X, W_DIRECTIONS) == 0

"""Parameters are checked when they are made."""

import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest

import monoboost as mb

BAD = {
    "loss": ["logisitc", "quantile", mb.Logistic, 3],
    "monotone": [[0.5], [2], [True], [np.nan], [None], ["up"], "increasing", 1, {1.5: 1}, {1, -1}],
    "n_estimators": [0, 1.5, "3", None, True],
    "learning_rate": [0, -1, np.nan, np.inf, "0.1", 10**400],
    "max_depth": [0, -1, None, 10**6],
    "reg_lambda": [-1, np.inf],
    "min_child_weight": [-1, np.nan],
    "min_split_gain": [-1],
    "subsample": [0, 1.1],
    "colsample_bytree": [0, 2],
    "random_state": [-1, None, 0.5],
    "tree_method": ["approx", None],
    "max_bins": [1, 65_536],
    "base_score": [np.nan, np.inf],
    "early_stopping_rounds": [0, -1],
    "validation_fraction": [1, -0.1],
    "n_jobs": [0, -2, 1.5],
}


@pytest.mark.parametrize(
    ("name", "value"), [(name, v) for name in BAD for v in BAD[name]], ids=lambda v: str(v)[:20]
)
def test_a_bad_value_is_named(name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        mb.Params(**{name: value})


@pytest.mark.parametrize(
    "make", [lambda: mb.Huber(0), lambda: mb.Quantile(1), lambda: mb.Quantile(90)]
)
def test_a_bad_loss_parameter_is_named(make):
    with pytest.raises(ValueError, match=r"delta|alpha"):
        make()


def test_equivalent_spellings_are_equal():
    assert mb.Params(monotone=np.array([1.0, 0])) == mb.Params(monotone=["increasing", 0])
    assert mb.Params(monotone=pd.Series({"b": -1, "a": 1})) == mb.Params(monotone={"a": 1, "b": -1})
    assert mb.Params(loss="logistic", max_depth=np.int64(6)) == mb.Params(loss=mb.Logistic())


def test_params_are_a_frozen_value():
    directions = {"a": 1}
    params = mb.Params(monotone=directions)
    directions["a"] = -1
    assert params.monotone == {"a": 1}
    assert hash(pickle.loads(pickle.dumps(params))) == hash(params)
    assert dataclasses.replace(params, max_depth=2).monotone == {"a": 1}
    with pytest.raises(dataclasses.FrozenInstanceError):
        params.max_depth = 3
    with pytest.raises(TypeError):
        mb.Params("logistic")

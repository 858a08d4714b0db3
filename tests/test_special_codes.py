"""Special codes are outside the order: how they are spelt makes no difference."""

import json

import numpy as np
import pandas as pd
import pytest

import monoboost as mb
from cases import METHODS, fit, labels_for, near_the_splits, w_table
from engines import DIALECTS, predict_sql, run_onnx

CODES = [-7, -8, -9]


def with_codes(codes, rows=2500):
    (X, y), rng = w_table(rows=rows), np.random.default_rng(5)
    X = np.round(X * 100) * 2
    for j in range(3):
        kind = rng.choice(5, rows, p=[0.08, 0.05, 0.002, 0.03, 0.838])
        y = y + np.array([1, -1, 0, 0.5, 0])[kind] * (1 + X[:, 3] / 200)
        X[kind < 4, j] = np.array([*codes, np.nan])[kind[kind < 4]]
    return X, y


@pytest.mark.parametrize("spelling", [[997, 998, 999], [51, -3, 101]])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("loss", ["squared_error", "logistic", "absolute_error"])
def test_respelt_codes_give_the_same_predictions(spelling, method, loss):
    found = []
    for codes in (CODES, spelling):
        X, y = with_codes(codes)
        options = {"loss": loss, "tree_method": method, "n_estimators": 30, "max_bins": 64}
        model = fit(X, labels_for(loss, y), monotone=[1, -1, 0, 0], special=codes, **options)
        found.append(model.predict(X).tolist())
    assert found[0] == found[1]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("has_missing", [True, False])
def test_a_code_that_training_lacks_scores_as_missing(method, has_missing):
    X, y = with_codes(CODES)
    X = X if has_missing else np.nan_to_num(X)
    model = fit(X, y, monotone=[1, -1, 0, 0], special=[*CODES, -1, 55, 999], tree_method=method)
    for j in range(4):
        found = [model.predict(np.where(np.arange(4) == j, x, X)) for x in (np.nan, -1, 55, 999)]
        assert (np.array(found) == found[0]).all()


def test_one_list_serves_every_column_of_numbers():
    X, y = with_codes(CODES, 300)
    table = pd.DataFrame(X[:, :2], columns=["a", "b"])
    table = table.assign(town=np.tile([*"xyz"], 100), day=pd.date_range("2020", periods=300))
    model = fit(table, y, special=CODES, n_estimators=5)
    assert model.trees == fit(table, y, special=dict.fromkeys("ab", CODES), n_estimators=5).trees
    assert mb.Model.from_json(model.to_json()).params.special == (-9, -8, -7)


def test_a_tree_prints_where_its_codes_go():
    x = np.repeat([-7, 1, 2, 99], 50)
    model = fit(x[:, None], np.repeat([5, 0, 5, 0], 50), special=[-7, 99], max_depth=1)
    assert "x[0] <= 1.5 or in [99] but not in [-7]" in str(model.trees[0])
    assert "x[0] > 1.5 or in [-7] but not in [99]" in str(model.trees[0])


def test_rating_tables_agree_with_the_trees():
    X, y = with_codes(CODES)
    model = fit(X, y, special=CODES, interactions=2, n_estimators=20)
    np.testing.assert_allclose(mb.tables(model, X).predict(X), model.predict(X), atol=1e-12)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_exports_of_an_infinite_threshold_that_sends_a_code_right(dialect):
    X, y = with_codes(CODES, 300)
    document = json.loads(fit(X, y, special=CODES, n_estimators=3).to_json())
    stump = {"feature": [0, -1, -1], "threshold": ["inf", 0, 0], "left": [1, -1, -1]}
    stump |= {"right": [2, -1, -1], "default_left": [True, False, False], "value": [0, 1, 2]}
    stump |= {"gain": [0] * 3, "cover": [1] * 3, "special_left": [[-8], None, None]}
    model = mb.Model.from_json(json.dumps(document | {"trees": [*document["trees"], stump]}))
    X = near_the_splits(model, X, 300)
    X[:5, 0] = [np.inf, np.nan, *CODES]
    np.testing.assert_array_equal(run_onnx(model, X), model.predict(X))
    found = predict_sql(model, dialect, pd.DataFrame(X).add_prefix("x"))
    np.testing.assert_allclose(found, model.predict(X), atol=1e-12)


@pytest.mark.parametrize(
    ("special_left", "message"),
    [([5], "no level or special code"), ([-7, -8], "ascend"), (-7, "must be an array")],
)
def test_a_damaged_list_of_codes_is_refused(special_left, message):
    X, y = w_table(rows=100)
    document = json.loads(fit(X, y, special=CODES, n_estimators=1, max_depth=1).to_json())
    document["trees"][0]["special_left"] = [special_left, None, None]
    with pytest.raises(ValueError, match=message):
        mb.Model.from_json(json.dumps(document))

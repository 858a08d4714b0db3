"""The ranking loss, against every order that tied scores could take."""

from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import ndcg_score
from sklearn.model_selection import GroupKFold, cross_val_score

import monoboost as mb
from cases import W_DIRECTIONS, fit, labels_for, w_table


def lambdas(y, raw, k):
    """Return LambdaMART's derivatives, with each pair's swap averaged over the orders of ties."""
    gains, discounts = 2**y - 1, (np.arange(len(y)) < k) / np.log2(np.arange(len(y)) + 2)
    orders = [
        order for order in permutations(range(len(y))) if (np.diff(raw[list(order)]) <= 0).all()
    ]
    places = discounts[np.argsort(orders)]
    grad, hess, total = np.zeros(len(y)), np.zeros(len(y)), 0
    for pair in combinations(range(len(y)), 2):
        low, high = sorted(pair, key=y.__getitem__)
        swap = (gains[high] - gains[low]) * np.abs(places[:, high] - places[:, low]).mean()
        swap /= np.sort(gains)[::-1] @ discounts
        upset = expit(raw[low] - raw[high])
        grad[[low, high]] += swap * upset, -swap * upset
        hess[[low, high]] += swap * upset * (1 - upset)
        total += 2 * swap * upset
    return np.array([grad, hess]) * np.log2(1 + total) / total


@pytest.mark.parametrize("seed", range(30))
def test_derivatives_and_ndcg_share_the_discounts_of_ties(seed):
    rng = np.random.default_rng(seed)
    y, k = rng.permutation([0.0, 2, *rng.integers(0, 3, 4)]), int(rng.integers(1, 8))
    raw = rng.integers(0, [1, 3, 50][seed % 3], 6) / 4
    np.testing.assert_allclose(mb.Ranking(k).grad_hess(y, raw), lambdas(y, raw, k), atol=1e-13)
    assert 1 - mb.Ranking(k).metric(y, raw) == pytest.approx(ndcg_score([2**y - 1], [raw], k=k))


def queries(rows=3000):
    X, y = w_table(rows=rows)
    table = pd.DataFrame(X, columns=list("abcd")).assign(query=np.arange(rows) % 100)
    return table, labels_for("ranking", y)


def test_query_ids_of_any_kind_or_by_name():
    table, y = queries()
    options = {"loss": "ranking", "monotone": W_DIRECTIONS, "n_estimators": 10}
    ids, expected = table["query"], fit(table, y, group="query", **options).to_json()
    for group in (
        ids.map("q{}".format),
        ids.to_numpy() + 2**62,
        ids.astype("category"),
        list(-ids / 3),
    ):
        assert fit(table[list("abcd")], y, group=group, **options).to_json() == expected


def test_a_holdout_takes_whole_queries():
    # A model that had seen some of a query's rows would know which way x points in it.
    rng = np.random.default_rng(0)
    group, x = np.repeat(np.arange(60), 100), rng.random(6000)
    y = (x > 0.5) == rng.integers(0, 2, 60)[group]
    options = {"loss": "ranking", "categories": {1: "unordered"}, "validation_fraction": 0.4}
    model = fit(np.column_stack([x, group]), y, group=group, **options)
    assert model.best_score > 0.2
    assert model.loss.metric(y, model.predict(np.column_stack([x, group])), group=group) < 0.3


def test_one_long_query_takes_no_quadratic_time():
    X, y = w_table(rows=200_000)
    model = fit(X, labels_for("ranking", y), loss="ranking", group=np.zeros(len(y)), n_estimators=3)
    assert np.isfinite(model.predict(X)).all()


def test_the_ranker_in_cross_validation():
    table, y = queries()
    ranker = mb.MonoBoostRanker(monotone={"a": 1}, n_estimators=30)
    options = {"cv": GroupKFold(3), "groups": table["query"], "params": {"group": "query"}}
    assert cross_val_score(ranker, table, y, error_score="raise", **options).min() > 0.85
    ranker.fit(table, y, group="query", X_val=table, y_val=y)
    assert ranker.score(table, y) == pytest.approx(1 - ranker.model_.history[-1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"group": None}, "The ranking loss needs it"),
        ({"loss": None}, "no other takes it"),
        ({"group": [2, 1]}, "not the queries' sizes"),
        ({"group": ["a", None, "a"]}, "group is missing .* row 1"),
        ({"y": [0, -1, 1]}, "row 1: .* from 0 to 31"),
        ({"validation": mb.Validation([[0]], [1])}, "validation: group"),
        ({"validation_fraction": 0.5}, "1 queries are too few"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        fit(
            **{"X": [[0], [1], [2]], "y": [0, 1, 2], "loss": "ranking", "group": [7, 7, 7]} | change
        )

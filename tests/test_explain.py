"""Shapley values, against their definition and the shap package; and reason codes."""

import json
from itertools import product
from math import comb

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import shap
from matplotlib import pyplot

import monoboost as mb
from cases import W_DIRECTIONS, fit, goes_left, near_the_splits, random_fit, w_table


def shapley(worth, width):
    """Return each player's value, from the worth of every coalition."""
    games = {known: worth(np.array(known)) for known in product([False, True], repeat=width)}
    return [
        sum(
            (games[(*known[:j], True, *known[j + 1 :])] - value)
            / (width * comb(width - 1, sum(known)))
            for known, value in games.items()
            if not known[j]
        )
        for j in range(width)
    ]


def mean_by_cover(model, nodes, row, known, at=0):
    node = nodes[at]
    if node.leaf:
        return node.value
    if known[node.feature]:
        left = goes_left(node, row[node.feature], model)
        return mean_by_cover(model, nodes, row, known, node.left if left else node.right)
    sides = [mean_by_cover(model, nodes, row, known, child) for child in (node.left, node.right)]
    return np.average(sides, weights=[nodes[node.left].cover, nodes[node.right].cover])


@pytest.mark.parametrize("seed", range(42))
def test_values_match_the_definition_and_add_up(seed):
    X, y, weight, options = random_fit(seed, rows=300, n_estimators=3)
    model, width = fit(X, y, weight, **options), X.shape[1]
    X, outputs = near_the_splits(model, X, 150), np.size(model.base_score)
    reference, raw = X[::4], model.predict(X, raw=True)
    by_cover, against = mb.explain(model, X), mb.explain(model, X, reference)
    close = {"rtol": 0, "atol": 1e-12 * np.abs(raw).max()}
    for told in (by_cover, against):
        np.testing.assert_allclose(told.base_values + told.values.sum(axis=1), raw, **close)
    for i in (0, 149):

        def cover_worth(known, row=model.encode(X)[i]):  # noqa: B008
            each = [mean_by_cover(model, tree.nodes, row, known) for tree in model.trees]
            return np.reshape(each, (-1, outputs)).sum(axis=0).reshape(raw.shape[1:])

        def reference_worth(known, row=X[i]):
            return model.predict(np.where(known, row, reference), raw=True).mean(axis=0)

        np.testing.assert_allclose(by_cover.values[i], shapley(cover_worth, width), **close)
        np.testing.assert_allclose(against.values[i], shapley(reference_worth, width), **close)


@pytest.mark.parametrize("depth", [1, 6, 22])
def test_values_match_the_shap_package(depth):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((3000, 24)) < 0.05, np.nan, rng.integers(0, 8, (3000, 24)))
    model = fit(
        X,
        rng.normal(size=3000) + np.nansum(X, axis=1),
        max_depth=depth,
        n_estimators=3,
        reg_lambda=0,
    )
    trees = [
        {
            "children_left": own["left"],
            "children_right": own["right"],
            "children_default": np.where(own["default_left"], own["left"], own["right"]),
            "features": own["feature"],
            "thresholds": np.array(own["threshold"], float),
            "values": np.array(own["value"])[:, None],
            "node_sample_weight": own["cover"],
        }
        for own in json.loads(model.to_json())["trees"]
    ]
    described = {
        "trees": [{k: np.array(v) for k, v in own.items()} for own in trees],
        "base_offset": model.base_score,
    }
    for reference in (None, X[-60:]):
        theirs, ours = (
            shap.TreeExplainer(described, reference),
            mb.explain(model, X[:40], reference),
        )
        np.testing.assert_allclose(
            ours.values, theirs.shap_values(X[:40], check_additivity=False), atol=1e-6
        )


@pytest.mark.usefixtures("many_cores")
@pytest.mark.parametrize("against", [False, True])
def test_a_row_has_the_same_values_in_any_batch(against):
    X, y = w_table(rows=5000)
    model, reference = fit(X, y, n_estimators=10), X[:300] if against else None
    whole = mb.explain(model, X, reference, n_jobs=1)
    for rows, n_jobs in ((np.s_[7:8], None), (np.s_[::-1], 5), (np.s_[3:70], 2), (np.s_[:0], 2)):
        part = mb.explain(model, scipy.sparse.csr_array(X[rows]), reference, n_jobs=n_jobs)
        np.testing.assert_array_equal(part.values, whole.values[rows])
        np.testing.assert_array_equal(part.base_values, whole.base_values[rows])


def test_every_reference_row_counts():
    X, y = w_table(rows=30_000)
    model = fit(X, y, n_estimators=3)
    halves = [mb.explain(model, X[:3], own).values for own in (X[:10_000], X[10_000:])]
    np.testing.assert_allclose(mb.explain(model, X[:3], X).values, (halves[0] + 2 * halves[1]) / 3)
    with pytest.raises(ValueError, match="reference has no rows"):
        mb.explain(model, X, X[:0])


def test_branches_without_cover():
    X, y = w_table()
    document = json.loads(fit(X, y, n_estimators=4).to_json())
    for tree in document["trees"]:
        tree["cover"] = [cover * (k % 3 > 0) * (k % 5 > 1) for k, cover in enumerate(tree["cover"])]
    model = mb.Model.from_json(json.dumps(document))
    told = mb.explain(model, X)
    np.testing.assert_allclose(
        told.base_values + told.values.sum(axis=1), model.predict(X), atol=1e-13
    )


def loans(rows=600):
    X, y = w_table(rows=rows)
    town = np.array(["Oslo", "Bergen", "Tromsø"])[(3 * X[:, 2]).astype(int)]
    return {"income": X[:, 0], "debt": X[:, 1], "town": town.tolist(), "years": 0.5 + X[:, 3]}, y


def test_offsets_and_exposures_are_in_the_base_values():
    columns, y = loans()
    table = pd.DataFrame(columns)
    model = fit(table, np.exp(y), loss="gamma", exposure="years", offset=y / 9, n_estimators=9)
    for X, given, meant in (
        (table, {"offset": y}, {}),
        (table.drop(columns="years"), {}, {"offset": 0, "exposure": 1}),
    ):
        told = mb.explain(model, X, **given)
        expected = model.predict(X, raw=True, **given, **meant)
        np.testing.assert_allclose(told.base_values + told.values.sum(axis=1), expected, atol=1e-13)


@pytest.mark.filterwarnings("ignore")
def test_shaps_own_plots_take_it():
    columns, y = loans(200)
    table = pd.DataFrame(columns)
    told = mb.explain(mb.MonoBoostRegressor(n_estimators=9).fit(table, y), table).to_shap()
    assert told.display_data[:, 2].tolist() == columns["town"]
    shap.plots.waterfall(told[0], show=False)
    assert any(
        columns["town"][0] in own.get_text() for own in pyplot.gcf().axes[0].get_yticklabels()
    )
    for draw in (
        shap.plots.beeswarm,
        shap.plots.bar,
        lambda own, show: shap.plots.scatter(own[:, "town"], show=show),
    ):
        pyplot.close("all")
        draw(told, show=False)
    pyplot.close("all")


@pytest.mark.parametrize("adverse", ["high", "low"])
@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_reasons_are_the_largest_adverse_values_in_the_same_kind_of_table(make, adverse):
    columns, y = loans()
    table, sign = make(columns), 1 if adverse == "high" else -1
    model = fit(table, y, monotone={"income": 1}, n_estimators=20)
    found = mb.reasons(
        model, table, reference=table[:100], adverse=adverse, groups={"money": ["debt", 0]}
    )
    assert type(found) is type(table)
    values = mb.explain(model, table, table[:100]).values
    for row, (income, debt, town, years) in zip(pa.table(found).to_pylist(), values, strict=True):
        parts = {"money": income + debt, "town": town, "years": years}
        ranked = sorted(
            ((k, v) for k, v in parts.items() if sign * v > 0), key=lambda own: -sign * own[1]
        )
        assert list(row.values()) == [
            cell for pair in [*ranked, *[(None, None)] * 4][:4] for cell in pair
        ]


def test_reasons_keep_the_index_and_take_arrays():
    X, y = w_table()
    table = pd.DataFrame(X, index=np.arange(2000) * 7).add_prefix("x")
    model = fit(X, y, monotone=W_DIRECTIONS, n_estimators=9)
    named, plain = mb.reasons(model, table[5:9], X, top=1), mb.reasons(model, X[5:9], X, top=1)
    assert named.index.tolist() == [35, 42, 49, 56]
    assert named.reason_1.dropna().tolist() == list(filter(None, plain["reason_1"])) != []
    assert mb.reasons(model, X[:1], X[:1])["reason_1"].tolist() == [None]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"reference": None}, "needs a reference"),
        ({"reference": pd.DataFrame({"income": [1]})}, "reference: X has no column"),
        ({"adverse": "up"}, "'high' or 'low'"),
        ({"output": None}, "choose one with output="),
        ({"groups": {"a": ["incom"]}}, "Did you mean 'income'"),
        ({"groups": {"a": "income"}}, "list of columns"),
        ({"groups": {"a": ["debt"], "b": ["debt"]}}, "in both"),
        ({"groups": {"town": ["debt"]}}, "also the name of a column"),
    ],
)
def test_bad_requests_for_reasons_are_named(change, message):
    columns, y = loans(50)
    table = pd.DataFrame(columns)
    model = fit(table, y, loss=mb.Quantile([0.1, 0.9]), n_estimators=1)
    with pytest.raises((ValueError, TypeError), match=message):
        mb.reasons(model, table, **{"reference": table, "output": 1} | change)

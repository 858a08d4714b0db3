"""A level that few rows hold is no evidence, and its label is not stored."""

import numpy as np
import pandas as pd
import pytest

import monoboost as mb
from cases import fit, labels_for, r2

LOSSES = ["squared_error", "absolute_error", "huber", mb.Quantile([0.1, 0.9]), "poisson", "gamma"]
LOSSES += [mb.Tweedie(1.5), "logistic", "ordinal", "softmax", "ranking"]


def addresses(numbers):
    return [f"user{k}@example.com" for k in numbers]


def with_identifier(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.random(rows), "id": addresses(range(rows))})
    return X, 2 * X.x.to_numpy() + rng.normal(size=rows)


@pytest.mark.parametrize("loss", LOSSES, ids=str)
@pytest.mark.parametrize("rows", [300, 4000])
@pytest.mark.parametrize("weights", [None, "whole", "fractional"])
def test_an_identifier_costs_nothing_and_is_not_stored(loss, rows, weights):
    X, y = with_identifier(rows)
    rng = np.random.default_rng(1)
    weight = {"whole": rng.integers(1, 5, rows), "fractional": rng.uniform(0.3, 3, rows)}.get(
        weights
    )
    options = {
        "loss": loss,
        "n_estimators": 10,
        "monotone": None if loss == "softmax" else {"x": 1},
    }
    options["group"] = np.arange(rows) // 10 if loss == "ranking" else None
    model, without = (fit(own, labels_for(loss, y), weight, **options) for own in (X, X[["x"]]))
    assert (model.predict(X) == without.predict(X)).all()
    assert "example.com" not in model.to_json()


@pytest.mark.parametrize("loss", ["logistic", "ordinal", "poisson"])
@pytest.mark.parametrize("decimals", [0, 2])
def test_a_loan_that_is_weighted_by_its_balance_is_still_one_row(loss, decimals):
    X, y = with_identifier(1000)
    balance = np.random.default_rng(0).uniform(1000, 9000, 1000).round(decimals)
    y = labels_for(loss, y) * (y > 1.5 if loss == "poisson" else 1)
    assert fit(X, y, balance, loss=loss, n_estimators=1).levels == {"id": ()}


@pytest.mark.parametrize("exposure", [(0.1, 1), (30, 365)])
def test_a_policy_with_its_exposure_is_still_one_row(exposure):
    X, _ = with_identifier(3000)
    rng = np.random.default_rng(0)
    X["time"] = rng.uniform(*exposure, 3000)
    claims = rng.poisson(0.3 * X.x * X.time / exposure[1])
    for loss in ("poisson", mb.Tweedie(1.5)):
        assert fit(X, claims, loss=loss, exposure="time", n_estimators=1).levels == {"id": ()}


def test_no_label_of_a_single_row_reaches_a_file_or_an_export():
    X, y = with_identifier(500)
    X.loc[:199, "id"], y[:100] = np.repeat(["team a", "team b"], 100), 9
    for typed in (X, X.astype({"id": "category"})):
        for model in (fit(typed, y), fit(typed, y, categories={"id": "unordered"})):
            assert model.levels == {"id": ("team a", "team b")}
            texts = model.to_json(), mb.to_sql(model, "sqlite"), str(mb.to_onnx(model))
            assert all("team a" in text and "example.com" not in text for text in texts)
            assert model.predict_one([0.5, "user300@example.com"]) == model.predict_one([0.5, None])


@pytest.mark.parametrize("rows_each", [2, 3, 20])
@pytest.mark.parametrize("share", [0.5, 0.05])
def test_an_identifier_that_a_few_rows_share_costs_under_one_percent(rows_each, share):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.random(24_000)})
    X["id"] = addresses(rng.integers(6000 // rows_each, size=24_000))
    y = rng.random(24_000) < 2 * share * X.x
    scores = [
        fit(
            own[:6000],
            y[:6000],
            None,
            mb.Validation(own[6000:], y[6000:]),
            loss="logistic",
            monotone={"x": 1},
        ).history[-1]
        for own in (X, X[["x"]])
    ]
    assert scores[0] < 1.01 * scores[1]


def test_an_effect_that_other_features_hide_at_first_is_learned():
    rng = np.random.default_rng(0)
    shop, x = rng.integers(100, size=8000), rng.random(8000)
    truth = 20 * x + rng.normal(0, 0.3, 100)[shop]
    X = pd.DataFrame({"x": x, "shop": pd.Categorical(shop)})
    model = fit(X[:4000], truth[:4000] + rng.normal(0, 0.3, 4000), monotone={"x": 1})
    assert np.sqrt(np.mean((model.predict(X[4000:]) - truth[4000:]) ** 2)) < 0.13


@pytest.mark.parametrize(("levels", "rows_each"), [(5, 1), (50, 1), (150, 1), (60, 2), (300, 2)])
def test_a_row_or_two_for_each_level_still_fits(levels, rows_each):
    rng = np.random.default_rng(0)
    shop = np.repeat(np.arange(levels), rows_each)
    y = rng.normal(size=levels)[shop] + rng.normal(0, 0.02, len(shop))
    X = pd.DataFrame({"shop": [f"shop {k}" for k in shop]})
    assert r2(y, fit(X, y).predict(X)) > 0.95


@pytest.mark.parametrize(
    "loss", ["squared_error", "logistic", "poisson", "gamma", mb.Tweedie(1.5)], ids=str
)
@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize("levels", [40, 400])
def test_one_heavy_row_may_stand_for_a_level(loss, whole, levels):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"area": [f"area {k}" for k in range(levels)], "x": rng.random(levels)})
    rate, size = rng.uniform(0.1, 0.9, levels), rng.uniform(100, 900, levels)
    size = size.round() if whole else size
    if loss in ("squared_error", "logistic"):
        found = fit(X, rate, size, loss=loss, monotone={"x": 1}).predict(X)
    else:
        found = fit(X, rate * size, exposure=size, loss=loss).predict(X, exposure=1)
    assert r2(rate, found) > 0.9


@pytest.mark.parametrize("columns", [["shop"], ["shop", "x"]])
def test_whole_weights_are_repeated_rows_among_rare_levels(columns):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": addresses(rng.integers(400, size=600)), "x": rng.random(600)})[
        columns
    ]
    y, weight = rng.normal(size=600), rng.choice([0, 1, 1, 2, 3, 30], 600)
    rows, options = np.repeat(np.arange(600), weight), {"tree_method": "hist", "n_estimators": 10}
    model = fit(X, y, weight, **options)
    assert 50 < len(model.levels["shop"]) < X.shop[weight > 0].nunique()
    assert model.to_json() == fit(X.iloc[rows], y[rows], **options).to_json()


def test_a_rare_spelling_of_a_common_level_is_not_pooled_away():
    X, y = with_identifier(300)
    X.loc[:99, "id"], X.loc[100, "id"] = "Oslo", "oslo"
    with pytest.raises(ValueError, match="has both 'Oslo' and 'oslo'"):
        fit(X, y)
    model = fit(X, y, categories={"id": "unordered"}, n_estimators=2)
    assert model.levels == {"id": ("Oslo", "oslo")}
    assert np.isfinite(model.predict(X)).all()


def test_identifiers_that_differ_only_in_case_are_no_error():
    X, y = with_identifier(300)
    X.loc[0, "id"] = X.id[1].upper()
    assert fit(X, y, n_estimators=1).levels == {"id": ()}

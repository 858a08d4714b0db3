"""Counts and amounts: the log link, exposures and offsets."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.model_selection import cross_val_predict, cross_val_score

import monoboost as mb
from cases import METHODS, W_DIRECTIONS, fit, leaf_of, w_table

each_loss = pytest.mark.parametrize("loss", [mb.Poisson(), mb.Tweedie(1.5), mb.Gamma()], ids=str)


def policies(loss, rows=3000):
    """Return X, heavy-tailed totals, and exposures."""
    rng = np.random.default_rng(0)
    X, exposure = rng.random((rows, 4)), rng.uniform(0.05, 2, rows)
    counts = rng.poisson(exposure * np.exp(X[:, 0] - X[:, 1])) + (loss.name == "gamma")
    return X, counts * (1.0 if loss.name == "poisson" else rng.lognormal(7, 1.5, rows)), exposure


@each_loss
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"refit": 0, "subsample": 0.5},
        {"validation_fraction": 0.3, "early_stopping_rounds": 5},
        {"max_delta_step": 0.05},
        {"base_score": 0, "n_estimators": 3},
    ],
    ids=str,
)
def test_predictions_add_up_to_the_weighted_total(loss, options):
    X, y, exposure = policies(loss)
    weight = 0.5 + X[:, 3]
    for terms in ({}, {"exposure": exposure}, {"exposure": exposure, "offset": X[:, 2]}):
        model = fit(X, y, weight, loss=loss, monotone=W_DIRECTIONS, **options, **terms)
        assert weight @ model.predict(X, **terms) == pytest.approx(weight @ y, rel=1e-12)


@each_loss
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("monotone", [[0], [1]])
def test_rates_of_one_in_a_million(loss, method, monotone):
    X, exposure = np.repeat([0.0, 1, 2, 3], 500)[:, None], np.tile([1e6, 3e6], 1000)
    rates, options = (
        1e-6 * (1 + X[:, 0]),
        {"loss": loss, "tree_method": method, "monotone": monotone},
    )
    totals = fit(X, rates * exposure, exposure=exposure, **options).predict(X, exposure=1)
    for found in (totals, *(fit(X, rates, w, **options).predict(X) for w in (exposure, None))):
        np.testing.assert_allclose(found, rates, rtol=0.005)


@each_loss
@pytest.mark.parametrize("rate", [0.3, 1])
def test_means_that_span_six_decades(loss, rate):
    X = np.repeat(np.arange(4.0), [3000, 300, 30, 10])[:, None]
    y = 100.0 ** X[:, 0]
    model = fit(X, y, loss=loss, monotone=[1], learning_rate=rate, n_estimators=300)
    np.testing.assert_allclose(model.predict(X), y, rtol=0.05)


@pytest.mark.parametrize("loss", [mb.Tweedie(1.5), mb.Gamma()], ids=str)
def test_the_units_of_money_and_of_time_do_not_matter(loss):
    X, y, exposure = policies(loss)
    options = {"loss": loss, "monotone": W_DIRECTIONS, "n_estimators": 10, "max_depth": 3}
    expected = fit(X, y, exposure=exposure, **options).predict(X, exposure=exposure)
    model = fit(X, y * 1e-9, exposure=exposure * 365, **options)
    np.testing.assert_allclose(model.predict(X, exposure=exposure * 365), expected * 1e-9, 1e-9)


@each_loss
def test_a_total_is_a_rate_weighted_by_exposure(loss):
    X, y, exposure = policies(loss)
    exposure /= exposure.mean()
    options = {"loss": loss, "n_estimators": 10, "max_depth": 3, "tree_method": "exact"}
    model, rates = (
        fit(X, y, exposure=exposure, **options),
        fit(X, y / exposure, exposure, **options),
    )
    assert model.base_score == pytest.approx(np.log(y.sum() / exposure.sum()), rel=1e-13)
    np.testing.assert_allclose(model.predict(X, exposure=1), rates.predict(X), rtol=1e-9)
    totals = model.predict(X, exposure=exposure)
    np.testing.assert_array_equal(totals, exposure * model.predict(X, exposure=1))
    np.testing.assert_allclose(np.exp(model.predict(X, raw=True, exposure=exposure)), totals)


@pytest.mark.parametrize("loss", [mb.Poisson(), mb.Tweedie(1.5)], ids=str)
def test_one_huge_claim_does_not_set_the_unit_of_the_hessians(loss):
    X, y = w_table()
    y = np.where(np.arange(len(y)) == 5, 1e9, np.exp(y))
    found = fit(X, y, loss=loss, monotone=W_DIRECTIONS, n_estimators=200).predict(X)
    assert np.median(found / y) < 2


def test_labels_that_are_all_zero():
    X, _ = w_table(rows=100)
    assert fit(X, np.zeros(100), loss="poisson").predict(X).max() < 1e-12


def test_the_log_link_never_falls_between_adjacent_doubles():
    starts = np.append(
        np.random.default_rng(0).normal(0, 9, 2000), np.arange(-60.5, 60) * np.log(2)
    )
    raw = np.sort(starts[:, None] + np.spacing(starts)[:, None] * np.arange(-300, 300), axis=1)
    assert (np.diff(mb.Poisson().transform(raw), axis=1) >= 0).all()


@pytest.mark.parametrize("loss", ["squared_error", mb.Huber(1), mb.Quantile([0.2, 0.7])], ids=str)
def test_an_offset_is_the_same_as_moving_the_label(loss):
    X, y = w_table()
    y, offset = np.round(y * 64) / 64, np.arange(len(y)) % 7 * 100.0
    options = {"loss": loss, "monotone": W_DIRECTIONS, "n_estimators": 1, "max_depth": 3}
    found = fit(X, y + offset, offset=offset, **options).predict(X, offset=offset)
    np.testing.assert_allclose((found.T - offset).T, fit(X, y, **options).predict(X), atol=1e-9)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
def test_a_named_column_is_no_feature_and_travels_with_the_rows(make):
    X, y, exposure = policies(mb.Poisson())
    columns = {"years": exposure, "a": X[:, 0], "base": X[:, 2], "b": X[:, 1]}
    table, options = make(columns), {"loss": "poisson", "monotone": {"b": -1}, "n_estimators": 9}
    names, terms = (
        {"exposure": "years", "offset": "base"},
        {"exposure": exposure, "offset": X[:, 2]},
    )
    model = mb.Model.from_json(
        fit(table, y, None, mb.Validation(table, y), **options, **names).to_json()
    )
    plain = fit(table[["a", "b"]], y, None, mb.Validation(X[:, :2], y, **terms), **options, **terms)
    assert (model.feature_names, model.history) == (("a", "b"), plain.history)
    for raw in (False, True):
        expected = plain.predict(table, raw=raw, **terms)
        np.testing.assert_array_equal(model.predict(table, raw=raw), expected)
        np.testing.assert_array_equal(plain.predict(table, raw=raw, **names), expected)
        assert model.predict_one({k: own[5] for k, own in columns.items()}, raw=raw) == expected[5]
        assert (
            plain.predict_one(X[5, :2], raw=raw, exposure=exposure[5].item(), offset=X[5, 2].item())
            == expected[5]
        )
    regressor = mb.MonoBoostRegressor(**options)
    assert cross_val_predict(regressor, table, y, params=names).sum() == pytest.approx(
        y.sum(), rel=0.02
    )
    assert (regressor.fit(table, y, **names).feature_importances_ > 0).tolist() == [0, 1, 0, 1]
    for call in (
        lambda: model.predict(table[["a", "b", "base"]]),
        lambda: model.predict_one({"a": 1, "b": 1, "base": 0}),
    ):
        with pytest.raises(ValueError, match="years"):
            call()


@pytest.mark.parametrize("term", ["exposure", "offset"])
def test_a_term_cannot_be_left_out_or_brought_in(term):
    X, y, exposure = policies(mb.Poisson(), rows=200)
    model, plain = fit(X, y, loss="poisson", **{term: exposure}), fit(X, y, loss="poisson")
    calls = [
        lambda: model.predict(X),
        lambda: model.predict(X, raw=True),
        lambda: model.predict_one(X[0]),
        lambda: mb.Model.from_json(model.to_json()).predict(X),
        lambda: model.predict(X, **{term: exposure[:5]}),
        lambda: model.predict(X, **{term: np.nan}),
        lambda: model.predict_one(X[0], **{term: np.inf}),
        lambda: plain.predict(X, **{term: 1}),
        lambda: plain.predict_one(X[0], **{term: 1}),
        lambda: fit(X, y, None, mb.Validation(X, y), loss="poisson", **{term: exposure}),
        lambda: fit(X, y, None, mb.Validation(X, y, **{term: exposure}), loss="poisson"),
        lambda: fit(X, y, init_model=model),
        lambda: fit(X, y, init_model=plain, **{term: exposure}),
    ]
    for call in calls:
        with pytest.raises(ValueError, match=term):
            call()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"exposure": [1, 1, 0]}, "exposure is 0.0 at row 2"),
        ({"exposure": [1, 1, -2], "weight": [0, 1, 1]}, "exposure is -2.0 at row 2"),
        ({"offset": [1, np.nan, 1]}, "offset is NaN at row 1"),
        ({"y": [1, -1, 0]}, "y is -1.0 at row 1"),
        ({"y": [1, 2, 0], "loss": "gamma"}, "row 2: the gamma loss needs labels above 0"),
        ({"exposure": 1, "loss": "logistic"}, "exposure needs the poisson"),
        ({"exposure": "year"}, "Did you mean 'years'"),
        ({"exposure": "years", "monotone": {"years": 1}}, "so no feature"),
        ({"exposure": "years", "monotone": {1: 1}}, "give those features by name"),
        ({"exposure": "years", "X": np.eye(3)}, "no column names"),
    ],
)
def test_bad_input_is_named(change, message):
    X = pd.DataFrame({"years": [1, 2, 3], "a": [0, 1, 2], "b": [3, 1, 2]})
    with pytest.raises(ValueError, match=message):
        fit(**{"X": X, "y": [1, 0, 1], "loss": "poisson"} | change)


@each_loss
@pytest.mark.parametrize("nothing", [0, np.nan])
def test_rows_with_no_exposure_and_no_total_are_dropped(loss, nothing):
    X, y, exposure = policies(loss)
    idle = np.arange(len(y)) % 4 == 0
    options = {"loss": loss, "monotone": W_DIRECTIONS, "n_estimators": 5}
    rows = X, np.where(idle, nothing, y)
    held = mb.Validation(*rows, exposure=exposure * ~idle)
    model = fit(*rows, None, held, exposure=exposure * ~idle, **options)
    rows, exposure = (X[~idle], y[~idle]), exposure[~idle]
    expected = fit(
        *rows, None, mb.Validation(*rows, exposure=exposure), exposure=exposure, **options
    )
    assert model.to_json() == expected.to_json()


@each_loss
@pytest.mark.parametrize("method", ["hist", "exact"])
@pytest.mark.parametrize("offset", [False, True])
def test_whole_weights_are_repeated_rows_beside_an_exposure(loss, method, offset):
    X, y, exposure = policies(loss)
    weight = np.random.default_rng(0).integers(1, 6, len(y))
    options = {"loss": loss, "monotone": W_DIRECTIONS, "n_estimators": 30, "tree_method": method}
    terms = {"exposure": exposure} | ({"offset": X[:, 3] / 2} if offset else {})
    rows = np.repeat(np.arange(len(y)), weight)
    repeated = fit(X[rows], y[rows], **{name: own[rows] for name, own in terms.items()}, **options)
    assert fit(X, y, weight, **terms, **options).to_json() == repeated.to_json()


def claims(rows, largest):
    rng = np.random.default_rng(0)
    X, y = rng.random((rows, 3)), rng.gamma(2, 850, rows)
    y[123] = largest
    return X, y


@pytest.mark.filterwarnings("ignore::monoboost.FitWarning")
@pytest.mark.parametrize("monotone", [None, [1, 0, 0]])
def test_one_claim_cannot_pass_for_many(monotone):
    X, y = claims(2000, 1e6)
    model = fit(X, y, loss="gamma", min_child_weight=50, monotone=monotone)
    for tree in model.trees[::9]:
        rows = np.bincount([leaf_of(tree, row, model) for row in X])
        assert rows[rows > 0].min() >= 50


@pytest.mark.filterwarnings("ignore::monoboost.FitWarning")
def test_one_claim_cannot_fill_a_leaf_of_a_set_or_of_missing():
    X, y = claims(2000, 1e6)
    X[:, 1] = np.arange(2000) // 5
    X[120:125, 2] = np.nan
    model = fit(X, y, loss="gamma", min_child_weight=50, categories={1: "unordered"})
    for tree in model.trees[::9]:
        rows = np.bincount([leaf_of(tree, row, model) for row in model.encode(X)])
        assert rows[rows > 0].min() >= 50


def test_one_huge_claim_is_named_and_the_shift_can_be_turned_off():
    X, y = claims(50_000, 1e8)
    with pytest.warns(mb.FitWarning, match="row 123 alone holds 54% .* balance=False"):
        balanced = fit(X, y, np.arange(len(y)) > 9, loss="gamma", min_child_weight=200)
    assert balanced.predict(X[10:]).sum() == pytest.approx(y[10:].sum())
    with warnings.catch_warnings(action="error"):
        plain = fit(X, y, loss="gamma", balance=False)
        fit(*claims(50_000, 1e6), loss="gamma", n_estimators=1)
    assert np.median(plain.predict(X)) == pytest.approx(1700, rel=0.05)


def test_rating_tables_need_the_exposure_that_the_model_took():
    X, y, exposure = policies(mb.Poisson())
    model = fit(X, y, loss="poisson", exposure=exposure, interactions=1, n_estimators=5)
    with pytest.raises(ValueError, match="needs exposure="):
        mb.tables(model, X)
    assert mb.tables(model, X, exposure=exposure)[0].exposure.sum() == pytest.approx(exposure.sum())


def test_a_vector_of_exposure_is_routed_to_the_score():
    X, y, exposure = policies(mb.Poisson())
    regressor = mb.MonoBoostRegressor(loss="poisson", n_estimators=10)
    table = pd.DataFrame(X).add_prefix("x").assign(years=exposure)
    expected = cross_val_score(regressor, table, y, params={"exposure": "years"}, cv=2)
    with config_context(enable_metadata_routing=True):
        regressor.set_fit_request(exposure=True)
        scores = cross_val_score(regressor, X, y, params={"exposure": exposure}, cv=2)
    np.testing.assert_array_equal(scores, expected)
    assert np.isfinite(scores).all()

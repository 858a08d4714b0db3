"""Fits that would be wrecked without a word: they are put right, refused, or warned of."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import monoboost as mb
from cases import W_DIRECTIONS, Midrange, fit, labels_for, r2, w_table


def test_uneven_weights_that_add_up_to_1_are_as_those_with_a_mean_of_1():
    X, y = w_table()
    weight = np.random.default_rng(0).exponential(size=len(y))
    small, usual = (
        fit(X, y, weight / own, n_estimators=20) for own in (weight.sum(), weight.mean())
    )
    np.testing.assert_allclose(small.predict(X), usual.predict(X), atol=1e-9)


@pytest.fixture(scope="module")
def book():
    X, y = w_table(rows=300)
    table = pd.DataFrame(X, columns=[*"abcd"], index=np.arange(300) * 2)
    vectors = {"y": np.exp(y), "weight": 1 + X[:, 3], "offset": X[:, 2], "exposure": 1 + X[:, 1]}
    return table, {name: pd.Series(own, table.index) for name, own in vectors.items()}


@pytest.mark.parametrize("name", ["y", "weight", "offset", "exposure"])
def test_a_vector_in_another_order_of_the_same_index_is_refused(book, name):
    X, vectors = book
    X, options = X.sort_values("a"), {"loss": "poisson", "n_estimators": 2}
    ordered = {key: own.loc[X.index] for key, own in vectors.items()}
    stale = ordered | {name: vectors[name]}
    model, message = fit(X, **ordered, **options), rf"{name}\.loc.*{name}\.to_numpy\(\)"
    calls = [
        lambda: fit(X, **stale, **options),
        lambda: fit(X, **ordered, validation=mb.Validation(X, **stale), **options),
        lambda: mb.autofit(X, params=mb.Params(**options), **stale),
        lambda: mb.report(model, X, path=io.StringIO(), **stale),
    ]
    terms = {key: stale[key] for key in ("offset", "exposure")}
    estimator = mb.MonoBoostRegressor(**options)
    calls.append(lambda: estimator.fit(X, stale["y"], stale["weight"], **terms))
    if name in terms:
        calls += [lambda: model.predict(X, **terms), lambda: mb.explain(model, X, **terms)]
    for call in calls:
        with pytest.raises(ValueError, match=message):
            call()
    other_labels = ordered | {name: ordered[name].reset_index(drop=True)}
    assert fit(X, **other_labels, **options).to_json() == model.to_json()


@pytest.mark.parametrize(
    "kind", [mb.MonoBoostRegressor, mb.MonoBoostClassifier, mb.XGBoostRegressor]
)
def test_estimators_check_the_order_in_fit_and_in_score(book, kind):
    X, y = book[0], book[1]["y"] > 1
    fitted = kind(n_estimators=2).fit(X, y)
    for call in (kind().fit, fitted.score):
        with pytest.raises(ValueError, match="y has the same index as X, but in another order"):
            call(X[::-1], y)


def test_a_dict_of_series_in_different_orders_is_refused():
    x = pd.Series(np.arange(50.0))
    assert fit({"a": x, "b": -x}, x).feature_names == ("a", "b")
    with pytest.raises(ValueError, match=r"X\['b'\] has the same index as X\['a'\]"):
        fit({"a": x, "b": x[::-1]}, x)
    with pytest.raises(ValueError, match=r"y has the same index as X\['a'\]"):
        fit({"a": x[::-1]}, x)


@pytest.mark.parametrize("seed", range(40))
def test_the_refit_of_a_logistic_fit_without_a_ridge_stays_bounded(seed):
    rng = np.random.default_rng(seed)
    X, weight = rng.random((150, 3)), rng.exponential(size=150)
    options = {"reg_lambda": 0, "learning_rate": 1, "subsample": 0.5, "max_bins": 2}
    y = rng.random(150) < X[:, 0]
    model = fit(X, y, weight, loss="logistic", monotone={0: 1}, **options)
    assert np.abs(model.predict(X, raw=True)).max() < 100


@pytest.mark.parametrize(
    "loss",
    ["squared_error", "logistic", "absolute_error", Midrange()],
    ids=lambda own: getattr(own, "name", own),
)
@pytest.mark.parametrize("monotone", [None, W_DIRECTIONS])
def test_a_fit_that_diverges_raises(loss, monotone):
    X, y = w_table()
    with pytest.raises(ValueError, match=r"[Ll]ower learning_rate"):
        fit(X, labels_for(loss, y), loss=loss, learning_rate=5, monotone=monotone)


def test_only_true_stops_a_fit():
    (X, y), log = w_table(rows=100), io.StringIO()
    assert len(fit(X, y, n_estimators=5, callback=lambda i, m: log.write(f"{i}\n")).trees) == 5
    for answer in (True, np.True_):
        assert len(fit(X, y, callback=lambda i, m, answer=answer: answer).trees) == 1


@pytest.mark.parametrize("unit", [1e-6, 1, 1000])
def test_huber_takes_its_delta_from_the_labels(unit):
    X, y = w_table()
    with warnings.catch_warnings(action="error"):
        model = fit(X, y * unit, loss="huber")
    assert r2(y * unit, model.predict(X)) > 0.8
    assert model.loss.delta == pytest.approx(1.345 * y.std() * unit, rel=0.15)
    assert mb.Model.from_json(model.to_json()).params == model.params
    assert fit(X, 2 * y, loss="huber", init_model=model, n_estimators=1).loss == model.loss
    assert mb.autofit(X, y * unit, mb.Params(loss="huber", n_estimators=2)).loss == model.loss


def test_a_delta_that_keeps_the_fit_from_moving_warns():
    X, y = w_table()
    with pytest.warns(mb.FitWarning, match="delta=1 .*loss='huber'") as caught:
        mb.train(X, 1000 * y, mb.Params(loss=mb.Huber(1)))
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        fit(X, y, loss=mb.Huber(1), n_estimators=2)


@pytest.mark.parametrize(
    "loss", ["squared_error", "logistic", "poisson", "ordinal", mb.Quantile([0.2, 0.8])], ids=str
)
@pytest.mark.parametrize("make", [np.asarray, sparse.csc_array])
def test_a_direction_that_the_data_oppose_warns(loss, make):
    X, y = w_table()
    with pytest.warns(mb.FitWarning, match="slope against the direction of column 1\\."):
        fit(make(X), labels_for(loss, y), loss=loss, monotone=[1, 1, 0, 1], n_estimators=30)


def test_a_direction_that_holds_only_with_the_other_features_fixed_does_not_warn():
    rng = np.random.default_rng(0)
    size = rng.random(5000)
    rooms = size + rng.normal(0, 0.2, 5000)
    y = 5 * size - rooms + rng.normal(0, 0.3, 5000)
    with warnings.catch_warnings(action="error"):
        fit(np.c_[size, rooms, rng.random(5000)], y, monotone=[1, -1, 1])


def test_parameters_that_a_fit_would_pass_over_take_effect_or_warn():
    X, y = w_table(rows=300)
    few_bins = fit(X, y, max_bins=3)
    assert len({n.threshold for tree in few_bins.trees for n in tree.nodes if n.feature == 0}) == 2
    with pytest.warns(mb.FitWarning, match="refit_lambda has no effect"):
        fit(X, y, refit_lambda=5, n_estimators=1)

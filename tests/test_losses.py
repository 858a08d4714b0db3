"""What is particular to the losses for a number or a probability, and custom losses."""

import pickle
from fractions import Fraction

import numpy as np
import pytest

import monoboost as mb
from cases import METHODS, W_DIRECTIONS, Exponential, Midrange, fit, r2, w_table


@pytest.mark.parametrize("alpha", [0.001, 0.25, 0.5, 0.9, 0.999])
def test_quantiles_match_numpy(alpha):
    rng = np.random.default_rng(0)
    for count in (1, 2, 3, 10, 20, 1000):
        y, repeats = np.round(rng.normal(size=count), 1), rng.integers(1, 4, count)
        expected = np.quantile(np.repeat(y, repeats), alpha, method="averaged_inverted_cdf")
        assert mb.Quantile(alpha).init_score(y, repeats) == pytest.approx(expected, abs=1e-15)


def test_the_mean_survives_cancellation():
    y = np.array([1e12, 0.1, -1e12, 0.2])
    expected = float(sum(map(Fraction, y)) / 4)
    assert mb.SquaredError().init_score(y, np.ones(4)) == pytest.approx(expected, rel=1e-15)


def test_the_sigmoid_is_accurate():
    raw = np.linspace(-30, 30, 20_001)
    np.testing.assert_allclose(mb.Logistic().transform(raw), 1 / (1 + np.exp(-raw)), rtol=5e-15)
    assert mb.Logistic().transform(np.array([-np.inf, np.inf])) == pytest.approx([0, 1])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("scale", "shift"), [(1, 0), (1e-5, 0), (1e20, 0), (1, 1e9), (1e-200, 0), (1e200, 0)]
)
def test_squared_error_at_any_label_scale(scale, shift, method):
    (X, y), (X_test, y_test) = w_table(0), w_table(1)
    model = fit(X, y * scale + shift, monotone=W_DIRECTIONS, tree_method=method)
    model = mb.Model.from_json(model.to_json())
    assert r2(y_test, (model.predict(X_test) - shift) / scale) > 0.72


@pytest.mark.parametrize("method", METHODS)
def test_quantile_at_any_label_scale(method):
    (X, y), (X_test, y_test) = w_table(0), w_table(1)
    loss = mb.Quantile(0.9)
    constant = loss.metric(y_test, np.full(len(y_test), np.quantile(y, 0.9)))
    fits = {
        scale: fit(X, y * scale, loss=loss, monotone=W_DIRECTIONS, tree_method=method)
        for scale in (1, 2.0**-40, 1000, 1e-5)
    }
    for scale, model in fits.items():
        assert loss.metric(y_test, model.predict(X_test) / scale) < 0.55 * constant
    np.testing.assert_array_equal(fits[2.0**-40].predict(X_test) * 2.0**40, fits[1].predict(X_test))


@pytest.mark.parametrize("monotone", [None, W_DIRECTIONS])
# Huber caps a label's pull but keeps it, so a row that splits can isolate still moves its leaf.
@pytest.mark.parametrize(("loss", "cost"), [(mb.Quantile(0.5), 0.01), (mb.Huber(1), 0.05)], ids=str)
def test_one_wild_label_does_not_spoil_a_robust_fit(loss, cost, monotone):
    (X, y), (X_test, y_test) = w_table(0), w_table(1)
    clean = r2(y_test, fit(X, y, loss=loss, monotone=monotone).predict(X_test))
    for k, row in enumerate([*X.argmax(axis=0), *X.argmin(axis=0), 0, 777]):
        wild = np.where(np.arange(len(y)) == row, 1e9 if k % 3 else -1e9, y)
        model = fit(X, wild, loss=loss, monotone=monotone)
        assert r2(y_test, model.predict(X_test)) > clean - cost
        assert model.trees == fit(X, np.clip(wild, -1e4, 1e4), loss=loss, monotone=monotone).trees


@pytest.mark.parametrize("direction", [0, 1])
def test_a_rare_group_with_extreme_labels_is_still_learned(direction):
    x = np.repeat([0.0, 1.0], [1990, 10])
    for refit, leak in ((0, 0), (None, 1e-6)):  # the model follows a refit with a lag
        model = fit(x[:, None], 1e6 * x, loss=mb.Quantile(0.5), monotone=[direction], refit=refit)
        np.testing.assert_allclose(model.predict([[0], [1]]), [0, 1e6], rtol=1e-3, atol=leak)


@pytest.mark.parametrize("alpha", [0.1, 0.5, 0.9])
def test_quantile_of_two_distinct_labels(alpha):
    x = np.repeat([0.0, 1.0], 100)
    model = fit(x[:, None], x, loss=mb.Quantile(alpha))
    np.testing.assert_allclose(model.predict([[0], [1]]), [0, 1], atol=1e-3)


@pytest.mark.parametrize("label", [0, 1])
def test_logistic_with_one_class(label):
    X, _ = w_table(rows=50)
    np.testing.assert_allclose(fit(X, [label] * 50, loss="logistic").predict(X), label, atol=1e-9)


class Plain(mb.Loss):
    name = "plain"

    def init_score(self, y, weight):
        return mb.SquaredError().init_score(y, weight)

    def grad_hess(self, y, raw):
        return raw - y, np.ones(len(y))

    def metric(self, y, raw, weight):
        return np.average((raw - y) ** 2, weights=weight)


@pytest.mark.parametrize("rows", [500, 20_000])
def test_a_custom_loss_grows_the_same_trees_as_the_built_in_one(rows):
    X, y = w_table(rows=rows)
    assert fit(X, y, loss=Plain(), n_estimators=10).trees == fit(X, y, n_estimators=10).trees


def test_a_subclass_of_a_built_in_loss_is_called():
    class Doubled(mb.SquaredError):
        def grad_hess(self, y, raw):
            return raw - 2 * y, np.ones(len(y))

    X, y = w_table()
    assert fit(X, y, loss=Doubled()).predict(X).mean() == pytest.approx(2 * y.mean(), rel=0.01)


def test_renewal_sees_the_residuals_of_each_leaf():
    X, y = [[0], [0], [0], [1], [1], [1]], [0, 1, 8, 20, 21, 40]
    model = fit(X, y, loss=Midrange(), n_estimators=1, learning_rate=0.5, reg_lambda=0)
    assert model.predict([[0], [1]]).tolist() == [2, 15]


def test_zero_hessians_give_a_zero_leaf():
    class Flat(Plain):
        def grad_hess(self, y, raw):
            return raw - y, np.zeros(len(y))

    X, y = w_table(rows=50)
    model = fit(X, y, loss=Flat(), reg_lambda=0, min_child_weight=0, base_score=3)
    assert (model.predict(X) == 3).all()


def test_a_custom_loss_loads_once_it_is_registered():
    class Registered(Exponential):
        name = "registered_in_a_test"

    X, y = w_table()
    model = fit(X, np.abs(y), loss=Registered(floor=0.25), n_estimators=5)
    with pytest.raises(ValueError, match=r"registered_in_a_test.*register_loss"):
        mb.Model.from_json(model.to_json())
    mb.register_loss(Registered.name, lambda params: Registered(**params))
    loaded = mb.Model.from_json(model.to_json())
    assert loaded.loss.floor == 0.25
    assert (loaded.predict(X) == model.predict(X)).all()
    assert loaded.predict_one(X[0]) == model.predict(X)[0] != model.predict(X, raw=True)[0]
    for name in (Registered.name, "logistic", "", " "):
        with pytest.raises(ValueError, match=r"already|empty"):
            mb.register_loss(name, lambda params: Registered())


def test_a_pickle_needs_no_registry():
    X, y = w_table()
    model = fit(X, np.abs(y), loss=Exponential(), n_estimators=5)
    assert (pickle.loads(pickle.dumps(model)).predict(X) == model.predict(X)).all()


def refuse(self, y):
    raise ValueError("these labels will not do")


def overwrite(self, y, raw):
    y[:] = 0


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"grad_hess": lambda s, y, raw: (y * np.nan, y * 0)}, "gradient .* NaN at row 0"),
        ({"grad_hess": lambda s, y, raw: (y, y * 0 - 1)}, "hessian .* -1.0 at row 0"),
        ({"grad_hess": lambda s, y, raw: (y, y * 0 + np.inf)}, "hessian .* inf"),
        ({"grad_hess": lambda s, y, raw: (y[:3], y[:3])}, "gradient .* has 3 rows"),
        ({"grad_hess": lambda s, y, raw: y}, r"must return \(grad, hess\)"),
        ({"grad_hess": overwrite}, "read-only"),
        ({"init_score": lambda s, y, weight: np.nan}, "init_score"),
        ({"metric": lambda s, y, raw, weight: np.nan}, "metric"),
        ({"renew_leaf": lambda s, residual, weight: None}, "renew_leaf"),
        ({"validate": refuse}, "will not do"),
        ({"loss_params": lambda s: {"a": np.nan}}, "loss_params"),
        ({"name": ""}, "needs a name"),
        ({"name": "logistic"}, "name of its own"),
    ],
)
def test_a_faulty_custom_loss_is_named(members, message):
    X, y = w_table(rows=50)
    with pytest.raises((ValueError, TypeError), match=message):
        fit(X, y, loss=type("Faulty", (Plain,), members)(), validation_fraction=0.2)

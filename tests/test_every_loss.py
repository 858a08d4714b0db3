"""What every built-in loss must do."""

import pickle

import numpy as np
import pytest
from scipy.special import expit, log_softmax, xlogy

import monoboost as mb
from cases import METHODS, W_DIRECTIONS, fit, labels_for, violations, w_table

ALPHAS = np.array([0.2, 0.5, 0.9])
CUTS = np.array([-np.inf, -1, 0.5, 0.7, np.inf])


def pinball(alpha, error):
    return np.where(error > 0, alpha, alpha - 1) * error


def tweedie(y, mean, p=1.4):
    return (
        y ** (2 - p) / ((1 - p) * (2 - p))
        - y * mean ** (1 - p) / (1 - p)
        + mean ** (2 - p) / (2 - p)
    )


def ordinal(y, raw):
    low, high = CUTS[y.astype(int)], CUTS[y.astype(int) + 1]
    return -np.log(expit(raw - low) - expit(raw - high))


FORMULAS = {
    mb.SquaredError(): lambda y, raw: (raw - y) ** 2 / 2,
    mb.AbsoluteError(): lambda y, raw: abs(raw - y),
    mb.Huber(0.7): lambda y, raw: np.where(
        abs(raw - y) < 0.7, (raw - y) ** 2 / 2, 0.7 * (abs(raw - y) - 0.35)
    ),
    mb.Quantile(0.8): lambda y, raw: pinball(0.8, y - raw),
    mb.Quantile(ALPHAS): lambda y, raw: pinball(ALPHAS, y[:, None] - raw).sum(axis=1),
    mb.Poisson(): lambda y, raw: xlogy(y, y / np.exp(raw)) - y + np.exp(raw),
    mb.Gamma(): lambda y, raw: raw - np.log(y) + y / np.exp(raw) - 1,
    mb.Tweedie(1.4): lambda y, raw: tweedie(y, np.exp(raw)),
    mb.Logistic(): lambda y, raw: np.logaddexp(0, raw) - y * raw,
    mb.Ordinal(cut_points=CUTS[1:-1]): ordinal,
    mb.Softmax(): lambda y, raw: -log_softmax(raw, axis=1)[np.arange(len(y)), y.astype(int)],
}
FLAT = ("absolute_error", "huber", "quantile")  # their hessians are taken as 1
LOG_LINKS = ("poisson", "gamma", "tweedie")
row_by_row = pytest.mark.parametrize("loss", FORMULAS, ids=str)
every_loss = pytest.mark.parametrize("loss", [*FORMULAS, mb.Ranking()], ids=str)


def sample(loss):
    rng = np.random.default_rng(0)
    y = labels_for(loss, rng.normal(size=501))
    raw = rng.normal(0, 2, (501, *np.shape(loss.init_score(y, None))))
    return y, np.sort(raw) if raw.ndim == 2 else raw, rng.uniform(0.1, 2, 501)


def table(loss, seed=0, rows=2000):
    """Return X, y, and the options that the loss needs."""
    X, y = w_table(seed, rows)
    options = {"loss": loss, "n_estimators": 20}
    options["monotone"] = None if loss.name == "softmax" else W_DIRECTIONS
    if loss.name == "ranking":
        options["group"] = np.arange(rows) % (rows // 20)
    return X, labels_for(loss, y), options


def metric_of(model, X, y, group=None, **terms):
    raw, more = model.predict(X, raw=True, **terms), {} if group is None else {"group": group}
    return model.loss.metric(y, raw, np.ones(len(y)), **more)


@row_by_row
def test_derivatives_match_the_formula(loss):
    y, raw, _ = sample(loss)
    grad, hess = loss.grad_hess(y, raw)
    for step in 1e-6 * np.eye(raw.shape[1]) if raw.ndim == 2 else [1e-6]:
        own = np.s_[:, step.argmax()] if raw.ndim == 2 else np.s_[:]
        slope = (FORMULAS[loss](y, raw + step) - FORMULAS[loss](y, raw - step)) / 2e-6
        np.testing.assert_allclose(grad[own], slope, atol=1e-6, rtol=1e-7)
        bend = (loss.grad_hess(y, raw + step)[0] - loss.grad_hess(y, raw - step)[0])[own] / 2e-6
        np.testing.assert_allclose(hess[own], 1 if loss.name in FLAT else bend, atol=1e-8)


@row_by_row
def test_metric_matches_the_formula(loss):
    y, raw, weight = sample(loss)
    expected = np.average(FORMULAS[loss](y, raw), weights=weight)
    if loss.name == "squared_error":
        expected = np.sqrt(2 * expected)
    expected *= 2 if loss.name in LOG_LINKS else 1 / 3 if loss == mb.Quantile(ALPHAS) else 1
    assert loss.metric(y, raw, weight) == pytest.approx(expected, rel=1e-13)


@row_by_row
@pytest.mark.parametrize("spread", [0, 3])
def test_starting_score_is_the_best_constant(loss, spread):
    y, offset, weight = sample(loss)
    offset = spread * (offset + 5) / 4
    options = {"n_estimators": 1, "learning_rate": 1e-12, "offset": offset if spread else None}
    model = fit(np.zeros((len(y), 1)), y, weight, loss=loss, **options)
    judge = mb.Quantile(0.5) if loss.name == "huber" else model.loss
    start = offset + model.base_score

    def error(raw):
        if loss == mb.Quantile(ALPHAS):  # the metric would sort the outputs
            return np.average(FORMULAS[loss](y, raw), weights=weight)
        return judge.metric(y, raw, weight)

    for step in 1e-4 * np.eye(np.size(model.base_score)).squeeze().reshape(-1, *offset.shape[1:]):
        assert error(start) < min(error(start - step), error(start + step))


@every_loss
@pytest.mark.parametrize("method", METHODS)
def test_it_learns_and_keeps_the_guarantee(loss, method):
    (X, y, options), (X_test, y_test, _) = table(loss), table(loss, 1)
    model = fit(X, y, **options | {"n_estimators": 60}, tree_method=method)
    flat = fit(0 * X, y, **options)
    errors = [metric_of(own, X_test, y_test, options.get("group")) for own in (model, flat)]
    assert errors[0] < 0.7 * errors[1]
    assert violations(model, X, model.monotone) == 0


@every_loss
@pytest.mark.parametrize("refit", [0, 4])
def test_the_best_score_is_that_of_the_model(loss, refit):
    (X, y, options), (X_val, y_val, _) = table(loss, rows=600), table(loss, 1, rows=600)
    options |= {"n_estimators": 500, "early_stopping_rounds": 5, "refit": refit}
    model = fit(X, y, None, mb.Validation(X_val, y_val, group=options.get("group")), **options)
    assert len(model.trees) == (model.best_iteration + 1) * np.size(model.base_score)
    assert model.best_iteration < 490
    assert model.best_score == metric_of(model, X_val, y_val, options.get("group"))
    shorter = fit(X, y, **options | {"n_estimators": 3, "early_stopping_rounds": None})
    assert model.history[2] == pytest.approx(metric_of(shorter, X_val, y_val, options.get("group")))


@every_loss
def test_every_way_of_saving_and_predicting_gives_the_same_bits(loss):
    X, y, options = table(loss)
    model = fit(X, y, **options)
    for other in (mb.Model.from_json(model.to_json()), pickle.loads(pickle.dumps(model))):
        assert other.to_json() == model.to_json()
        assert (other.loss, other.classes) == (loss, model.classes)
        for raw in (False, True):
            expected = model.predict(X, raw=raw)
            np.testing.assert_array_equal(other.predict(X[:9], raw=raw), expected[:9])
            np.testing.assert_array_equal(
                [other.predict_one(x, raw=raw) for x in X[:9]], expected[:9]
            )
            assert other.predict(X[:0], raw=raw).shape == expected[:0].shape
    assert fit(X, y, **options | vars(model.params)).to_json() == model.to_json()


@every_loss
@pytest.mark.parametrize("method", METHODS)
def test_rows_of_weight_zero_change_nothing(loss, method):
    X, y, options = table(loss)
    rng = np.random.default_rng(1)
    places = rng.integers(0, len(y), 1000)
    junk = rng.choice([np.nan, np.inf, -1e30, 0.123], (1000, 5))
    padded = np.insert(X, places, junk[:, :4], axis=0), np.insert(y, places, junk[:, 4])
    options |= {"tree_method": method, "subsample": 0.8}
    expected = fit(X, y, **options).to_json()
    if "group" in options:
        options["group"] = np.insert(options["group"] * 1.0, places, junk[:, 0])
    assert fit(*padded, np.insert(np.ones(len(y)), places, 0), **options).to_json() == expected


@every_loss
@pytest.mark.parametrize("method", METHODS)
def test_whole_weights_are_repeated_rows(loss, method):
    X, y, options = table(loss)
    options |= {"tree_method": method, "n_estimators": 40}
    weight = np.random.default_rng(1).integers(1, 5, len(y))
    copies = {}
    if "group" in options:  # then it is a query that repeats
        weight = weight[options["group"]]
        copies["group"] = np.concatenate(
            [q + 1000 * np.arange(w) for q, w in zip(options["group"], weight, strict=True)]
        )
    repeated = fit(np.repeat(X, weight, axis=0), np.repeat(y, weight), **options | copies)
    assert fit(X, y, weight, **options).to_json() == repeated.to_json()


@every_loss
def test_small_weights_are_as_weights_of_1_except_in_plain_boosting(loss):
    X, y, options = table(loss)
    expected = fit(X, y, **options).to_json()
    for weight in (0.01, 0.001, 1 / len(y)):
        assert fit(X, y, np.full(len(y), weight), **options).to_json() == expected
    with pytest.raises(ValueError, match="Scale the weights"):
        fit(X, y, np.full(len(y), 1 / len(y)), **options | {"refit": 0})


@every_loss
@pytest.mark.usefixtures("many_cores")
def test_the_same_bytes_with_an_offset_for_any_threads_and_row_order(loss):
    X, y, options = table(loss, rows=9000)
    rng = np.random.default_rng(1)
    given = {"offset": rng.normal(size=(9000, 4) if loss.name == "softmax" else 9000)}
    given |= {"exposure": rng.uniform(0.1, 3, 9000)} if loss.name in LOG_LINKS else {}
    given |= {"group": options["group"]} if "group" in options else {}
    files = set()
    for n_jobs, order in (
        (1, np.arange(9000)),
        (2, rng.permutation(9000)),
        (5, rng.permutation(9000)),
    ):
        own = {name: values[order] for name, values in given.items()}
        model = fit(X[order], y[order], (1 + X[order, 3]), **options | own, n_jobs=n_jobs)
        files.add(model.to_json())
    assert len(files) == 1
    terms = {"offset": 0.3} | ({"exposure": 0.7} if "exposure" in given else {})
    assert violations(model, X, model.monotone, **terms) == 0


@every_loss
def test_continuing_is_one_longer_fit(loss):
    X, y, options = table(loss)
    options |= {"refit": 0, "subsample": 0.8, "colsample_bynode": 0.7}
    first = mb.Model.from_json(fit(X, y, **options).to_json())
    model = fit(X, y, **options | {"loss": None, "monotone": None}, init_model=first)
    assert model.trees[: len(first.trees)] == first.trees
    assert (model.loss, model.monotone) == (loss, first.monotone)
    assert mb.Model.from_json(model.to_json()).trees == model.trees
    longer = fit(X, y, **options | {"n_estimators": 40})
    if loss.name in LOG_LINKS:  # the first model was shifted to match the total
        assert metric_of(model, X, y) == pytest.approx(metric_of(longer, X, y), rel=0.03)
    else:
        assert model.predict(X).tobytes() == longer.predict(X).tobytes()


@every_loss
def test_autofit_takes_it(loss):
    (X, y, options), (X_test, y_test, _) = table(loss, rows=400), table(loss, 1, rows=400)
    group, params = options.get("group"), mb.Params(loss=loss, monotone=options["monotone"])
    model = mb.Model.from_json(mb.autofit(X, y, params, folds=2, group=group).to_json())
    errors = [metric_of(own, X_test, y_test, group) for own in (model, fit(0 * X, y, **options))]
    assert errors[0] < 0.8 * errors[1]
    assert violations(model, X, model.monotone, rows=3) == 0
    if loss.name in LOG_LINKS:
        assert model.predict(X).sum() == pytest.approx(y.sum(), rel=1e-12)

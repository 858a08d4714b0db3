"""Curves and rating tables, against predictions."""

import numpy as np
import pandas as pd
import pytest

import monoboost as mb
from cases import fit, near_the_splits, random_fit, w_table


@pytest.mark.parametrize("seed", range(42))
def test_a_curve_is_the_predictions_on_the_exact_steps(seed):
    X, y, weight, options = random_fit(seed, rows=300)
    model, X = fit(X, y, weight, **options), X[:20]
    predict = model.predict_cumulative if options["loss"] == "ordinal" else model.predict
    for j, direction in enumerate(model.monotone):

        def at(value, j=j):
            return predict(np.where(np.arange(X.shape[1]) == j, value, X))

        found, special = mb.curve(model, j, X), options["special"].get(j, ())
        for step, value in [*enumerate(found.grid), *enumerate(found.edges)]:
            if value not in special:
                np.testing.assert_array_equal(found.individual[:, step], at(value))
        assert len(found.grid) == len(model.levels.get(j, [*found.edges, "above"]))
        assert set(found.special) == set(special)
        for value, mean in [
            *zip(found.grid, found.mean, strict=True),
            *found.special.items(),
            (np.nan, found.missing),
        ]:
            np.testing.assert_allclose(mean, at(value).mean(axis=0), rtol=1e-12)
        assert (direction * np.diff(found.mean, axis=0) >= 0).all()


def book(rows=4000):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "age": rng.choice([-1, 20, 30, 50, 70], rows, p=[0.1, 0.1, 0.2, 0.5, 0.1]),
            "area": rng.choice(["city", "town", "farm"], rows, p=[0.3, 0.6, 0.1]),
            "since": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(0, 3, rows) * 2, "D"),
            "years": rng.uniform(0.5, 1, rows),
        }
    )
    rate = (
        5
        * X.age.map({-1: 3, 20: 2, 30: 1.5, 50: 1, 70: 1.2})
        * X.area.map({"city": 1.4, "town": 1, "farm": 0.7})
    )
    return X, rate * X.years * np.where(X.since > "2020-01-04", 1.1, 1)


@pytest.fixture(scope="module")
def tariff():
    options = {"special": {"age": [-1]}, "edges": {"age": [25, 40, 60]}, "n_estimators": 300}
    return fit(*book(), loss="poisson", exposure="years", interactions=1, **options)


def test_tables_find_the_true_relativities(tariff):
    X, _ = book()
    found = mb.tables(tariff, X)
    age = pd.DataFrame(found["age"].records()).set_index("age")
    assert age.index.tolist() == ["<= 25", "(25, 40]", "(40, 60]", "> 60", "-1", "missing"]
    np.testing.assert_allclose(age.relativity[:5], [2, 1.5, 1, 1.2, 3], rtol=1e-3)
    np.testing.assert_allclose(
        age.exposure, [X.years[X.age == a].sum() for a in (20, 30, 50, 70, -1, 0)]
    )
    assert found["area"].bands[0][found["area"].base[0]] == "town"
    assert found["since"].bands[0][-2] == "> 2020-01-04"
    assert found.base_rate == pytest.approx(5, rel=1e-3)
    np.testing.assert_allclose(found.predict(X), tariff.predict(X), rtol=1e-12)
    assert "(25, 40]" in repr(found)


def test_a_curve_is_per_unit_of_exposure_and_takes_weights(tariff):
    X, _ = book()
    found = mb.curve(tariff, "area", X, weight=X.years)
    assert found.grid == ["city", "farm", "town"]
    total = tariff.predict(X.assign(area="farm")).sum()
    assert found.mean[1] == pytest.approx(total / X.years.sum())
    assert mb.curve(tariff, "since", X[:1]).grid[-1] > pd.Timestamp("2020-01-04")


@pytest.mark.parametrize("seed", [seed for seed in range(56) if seed % 14 not in (10, 12)])
def test_tables_reproduce_the_raw_score(seed):
    X, y, weight, options = random_fit(seed, interactions=1 + (seed % 5 > 0))
    model = fit(X, y, weight, **options)
    found, rows = mb.tables(model, X, weight=weight), near_the_splits(model, X)
    expected = model.predict(rows, raw=True)
    np.testing.assert_allclose(
        found.predict(rows, raw=True), expected, 0, 1e-12 * np.abs(expected).max()
    )
    for table in found.values():
        assert table.exposure.sum() == pytest.approx(len(X) if weight is None else weight.sum())
        for axis, base in enumerate(table.base):
            assert not table.effects.take(base, axis).any()


def test_tables_refuse_what_they_cannot_hold():
    X, y = w_table()
    with pytest.raises(ValueError, match="interactions=2"):
        mb.tables(fit(X, y), X)
    with pytest.raises(ValueError, match="one raw score"):
        mb.tables(fit(X, y, loss=mb.Quantile([0.1, 0.9]), max_depth=1), X)

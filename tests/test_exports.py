"""Exports, in onnxruntime, treelite, DuckDB, SQLite and PostgreSQL."""

import sqlite3

import numpy as np
import pandas as pd
import pytest
import treelite

import monoboost as mb
from cases import (
    N_LOSSES,
    W_DIRECTIONS,
    Exponential,
    comb,
    fit,
    labels_for,
    near_the_splits,
    random_fit,
    w_table,
)
from engines import DIALECTS, predict_sql, run_onnx, run_sql

each_dialect = pytest.mark.parametrize("dialect", DIALECTS)
ODD = ["it's", 'a"b', "x`y", "-- z", "/* q", "a;b", "back\\slash\\", "50%?", "größe\n"]


def random_model(seed, rows=700):
    """Return a model, hard rows for it, and the values of `raw` that an export can have."""
    X, y, weight, options = random_fit(seed)
    model = fit(X, y, weight, **options)
    return model, near_the_splits(model, X, rows), [True] if seed % N_LOSSES == 4 else [True, False]


def close(found, expected, raw):
    """Raw scores agree to 1e-12 of their size. A link's error follows that of the score."""
    size = np.abs(expected).max()
    np.testing.assert_allclose(found, expected, rtol=0 if raw else 1e-11, atol=1e-12 * size)
    assert found.shape == expected.shape


def run_treelite(model, X, raw=False):
    found = treelite.gtil.predict(mb.to_treelite(model, raw=raw), model.encode(X), nthread=1)
    return found.reshape(len(X), *np.shape(model.base_score))


@pytest.mark.parametrize("seed", range(140))
def test_onnx_and_treelite_on_random_models(seed):
    model, X, raws = random_model(seed)
    for run in (run_onnx, run_treelite):
        np.testing.assert_array_equal(run(model, X, True), model.predict(X, raw=True))
    if False in raws:
        close(run_onnx(model, X), model.predict(X), False)
        if model.params.bounds or seed % N_LOSSES in (10, 11):
            with pytest.raises(ValueError, match=r"cannot express .*(bounds|sorted|ordinal)"):
                mb.to_treelite(model)
        else:
            np.testing.assert_allclose(run_treelite(model, X), model.predict(X), 1e-6, 1e-30)


@each_dialect
@pytest.mark.parametrize("seed", range(42))
def test_sql_on_random_models(seed, dialect):
    model, X, raws = random_model(seed, rows=200)
    for raw in raws:
        close(
            predict_sql(model, dialect, pd.DataFrame(X).add_prefix("x"), raw),
            model.predict(X, raw=raw),
            raw,
        )


def awkward(seed, rows=400):
    rng = np.random.default_rng(seed)
    days = pd.Series(pd.to_timedelta(rng.integers(-30, 30, rows), "D")).where(
        rng.random(rows) < 0.9
    )
    columns = [
        rng.choice([*ODD, None, *(["unseen"] if seed else [])], rows),
        pd.Categorical(rng.choice([*ODD[:4], None], rows), ODD[:4], ordered=True),
        rng.choice([10, 20, 30, *([40] if seed else [])], rows),
        rng.choice([-8, -7, 0, 1, 2, 5, np.nan], rows),
        pd.Timestamp("1970-01-05") + days,
        pd.Timestamp("2024-03-01 01:02:03.5", tz="Europe/Oslo") + days[::-1].reset_index(drop=True),
        days.sample(frac=1, random_state=seed, ignore_index=True),
        rng.integers(0, 9, rows),
        rng.normal(size=rows),
    ]
    terms = {"offset": rng.normal(0, 0.2, rows), "exposure": rng.uniform(0.1, 2, rows)}
    return pd.DataFrame(dict(zip(ODD, columns, strict=True))), terms


@pytest.fixture(scope="module")
def priced():
    X, terms = awkward(0, rows=1500)
    y = sum(X[name].map(repr).map(lambda text: sum(text.encode()) % 3).astype(float) for name in X)
    options = {
        "categories": {ODD[2]: "unordered"},
        "special": {ODD[3]: [-8, -7]},
        "bounds": (3, 15),
    }
    model = fit(
        X, y, loss="poisson", monotone={ODD[1]: 1, ODD[3]: -1}, n_estimators=30, **options, **terms
    )
    assert model.feature_importance("splits").all()
    return model


@pytest.mark.parametrize("raw", [True, False])
def test_onnx_on_awkward_names_labels_times_and_terms(priced, raw):
    X, terms = awkward(1)
    close(run_onnx(priced, X, raw, **terms), priced.predict(X, raw=raw, **terms), raw)


@each_dialect
@pytest.mark.parametrize("raw", [True, False])
def test_sql_on_awkward_names_labels_times_and_terms(priced, dialect, raw):
    X, terms = awkward(1)
    table = X.assign(**terms)
    table.loc[[0, 1], "offset"], table.loc[[2, 3, 4], "exposure"] = np.nan, [np.nan, np.nan, -1]
    found = run_sql(dialect, table, [mb.to_sql(priced, dialect, table='my "t', raw=raw)], 'my "t')[
        :, 0
    ]
    assert np.isnan(found[:5]).all()
    close(found[5:], priced.predict(X, raw=raw, **terms)[5:], raw)


def test_treelite_names_what_it_lacks(priced):
    with pytest.raises(ValueError, match="offset or exposure or bounds"):
        mb.to_treelite(priced)
    X, _ = awkward(1)
    expected = priced.predict(X, raw=True, offset=0, exposure=1)
    np.testing.assert_array_equal(run_treelite(priced, X, raw=True), expected)


@pytest.fixture(scope="module")
def many_trees():
    X, y = w_table()
    return fit(X, y, monotone=W_DIRECTIONS, n_estimators=1500, max_depth=3), X[:100]


def test_1500_trees_in_onnx_and_treelite(many_trees):
    model, X = many_trees
    for run in (run_onnx, run_treelite):
        np.testing.assert_array_equal(run(model, X), model.predict(X))


@each_dialect
def test_1500_trees_and_a_very_deep_one_in_sql(many_trees, dialect):
    deep = mb.Model.from_json(comb(1000)), np.arange(-10.0, 2100, 7)[:, None]
    for model, rows in (many_trees, deep):
        close(
            predict_sql(model, dialect, pd.DataFrame(rows).add_prefix("x")),
            model.predict(rows),
            True,
        )


def test_sqlite_does_not_take_a_missing_column_for_a_string():
    model = fit(pd.DataFrame({"income": [0, 1, None] * 9}), [0, 1, 5] * 9)
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        run_sql("sqlite", pd.DataFrame({"incom": [1.0]}), [mb.to_sql(model, "sqlite")])
    text = run_sql("sqlite", pd.DataFrame({"income": ["0", "1", ""]}), [mb.to_sql(model, "sqlite")])
    close(text[:, 0], model.predict([[0], [1], [None]]), True)


def test_what_a_target_cannot_express_is_refused_by_name():
    X, y = w_table(rows=100)
    custom, few = fit(X, abs(y), loss=Exponential(), n_estimators=1), {"n_estimators": 1}
    mixed = fit(pd.DataFrame({"a": ["x", 1] * 50}), y, categories={"a": "unordered"}, **few)
    for export in (mb.to_onnx, mb.to_treelite, lambda model: mb.to_sql(model, "duckdb")):
        with pytest.raises(ValueError, match="test_exponential"):
            export(custom)
    calls = {
        "mixes text and numbers": lambda: mb.to_onnx(mixed),
        "no arrays": lambda: mb.to_sql(
            fit(X, labels_for("ordinal", y), loss="ordinal", **few), "sqlite"
        ),
        "but for case": lambda: mb.to_sql(
            fit(pd.DataFrame(X, columns=[*"abAc"]), y, **few), "duckdb"
        ),
        "Did you mean 'postgresql'": lambda: mb.to_sql(mixed, "postgres"),
        "NUL": lambda: mb.to_sql(fit(pd.DataFrame({"a\0": y}), y, **few), "sqlite"),
        "a feature has that name": lambda: mb.to_onnx(
            fit(pd.DataFrame({"offset": y}), y, offset=1, **few)
        ),
    }
    for message, call in calls.items():
        with pytest.raises(ValueError, match=message):
            call()


def three_levels(values, **options):
    """Return a model of one column k whose three values score 0, 10 and 20."""
    table = pd.DataFrame({"k": pd.Series(values).repeat(100)})
    return fit(table, np.repeat([0, 10, 20], 100), **options)


def scores_in(dialect, model, values, column_type):
    table = pd.DataFrame({"k": pd.Series(values, dtype=object)})
    found = run_sql(dialect, table, [mb.to_sql(model, dialect)], types=[column_type])
    return found[:, 0].round(1)


@each_dialect
@pytest.mark.parametrize("column_type", ["TIMESTAMP", "DATE", "TEXT", "TIMESTAMPTZ"])
def test_dates_as_levels_in_sql(dialect, column_type):
    days = pd.date_range("2024-01-01", periods=3, tz="UTC" if "TZ" in column_type else None)
    model = three_levels(days, categories={"k": "unordered"})
    found = scores_in(dialect, model, [*map(str, days), "2030-01-01", None], column_type)
    np.testing.assert_array_equal(found, [0, 10, 20, *[round(model.predict_one([None]), 1)] * 2])


@each_dialect
@pytest.mark.parametrize("levels", [["C", "B", "A"], [3, 2, 1]])
def test_an_unknown_level_of_an_ordered_category_gives_no_score(dialect, levels):
    model = three_levels(levels, categories={"k": levels})
    values = [*levels, None, "E" if "A" in levels else 7]
    expected = [0, 10, 20, round(model.predict_one([None]), 1), np.nan]
    found = scores_in(dialect, model, values, "TEXT" if "A" in levels else "INTEGER")
    np.testing.assert_array_equal(found, expected)
    np.testing.assert_array_equal(run_onnx(model, pd.DataFrame({"k": values})).round(1), expected)


@each_dialect
@pytest.mark.parametrize(
    ("values", "options"),
    [
        ([-99.9, 1, 2], {"special": [-99.9], "monotone": [1]}),
        ([0.6, 0.8, 0.9], {"edges": {"k": [0.6, 0.8]}}),
        ([0.1, 0.2, 0.3], {"categories": {"k": "unordered"}}),
        ([0.1, 0.2, 0.3], {"categories": {"k": [0.1, 0.2, 0.3]}}),
    ],
)
def test_real_columns_in_sql(dialect, values, options):
    model = three_levels(values, **options)
    np.testing.assert_array_equal(scores_in(dialect, model, values, "REAL"), [0, 10, 20])
    widened = np.float32(values).tolist()
    expected = (
        [np.nan, np.nan, 20] if "edges" in options else [0, 10, 20]
    )  # `predict` refuses those
    np.testing.assert_array_equal(scores_in(dialect, model, widened, "DOUBLE PRECISION"), expected)
    np.testing.assert_array_equal(run_onnx(model, pd.DataFrame({"k": widened})).round(1), expected)


@each_dialect
@pytest.mark.parametrize("labels", [["a", "bb", "ccc"], ["a  ", "bb ", "ccc"]])
def test_padded_labels_in_sql(dialect, labels):
    found = scores_in(dialect, three_levels(labels), labels, "CHAR(3)")
    np.testing.assert_array_equal(found, [0, 10, 20])


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite"])
def test_a_columns_collation_does_not_join_labels(dialect):
    model = three_levels(["a", "A", "b"], categories={"k": "unordered"})
    found = scores_in(dialect, model, ["a", "A", "b", "B", " b"], "TEXT COLLATE NOCASE")
    np.testing.assert_array_equal(found, [0, 10, 20, np.nan, np.nan])


@pytest.mark.parametrize("column_type", ["TEXT", "REAL"])
def test_text_among_numbers_in_sqlite(column_type):
    values = ["0", "1.0", "NaN", "nan", "", None, "1,5", "n/a"]
    found = scores_in("sqlite", three_levels([0, 1, None]), values, column_type)
    np.testing.assert_array_equal(found, [0, 10, 20, 20, 20, 20, np.nan, np.nan])


def test_onnx_takes_the_text_of_a_column_that_no_tree_could_use():
    X, y = w_table(rows=300)
    table = pd.DataFrame({"x": X[:, 0], "id": [f"user {k}" for k in range(300)]})
    model = fit(table, y, n_estimators=3)
    np.testing.assert_array_equal(run_onnx(model, table), model.predict(table))

"""Column types in pandas, polars and Arrow, and text that must not be misread."""

import datetime as dt
import io
import tracemalloc
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import monoboost as mb
from cases import fit

ROWS = 400
GRADES = ["low", "mid", "high"]
START = dt.datetime(2020, 1, 1)
PARIS = dt.timezone(dt.timedelta(hours=1))


@pytest.fixture(scope="module")
def values():
    draws = np.random.default_rng(0).integers(0, 60, (10, ROWS)).tolist()
    makers = {
        "city": lambda k: ["Oslo", "Łódź", "São Paulo", "Ayr"][k % 4],
        "kind": lambda k: "zyx"[k % 3],
        "grade": lambda k: GRADES[k % 3],
        "owner": lambda k: k % 2 == 0,
        "count": int,
        "price": lambda k: Decimal(k) / 10 + Decimal("1234567.1"),
        "day": lambda k: START.date() + dt.timedelta(days=k),
        "time": lambda k: START + dt.timedelta(milliseconds=1001 * k),
        "instant": lambda k: (START + dt.timedelta(hours=k)).replace(tzinfo=PARIS),
        "wait": lambda k: dt.timedelta(milliseconds=-333 * k),
    }
    pairs = zip(makers.items(), draws, strict=True)
    columns = {name: [make(k) if k else None for k in own] for (name, make), own in pairs}
    return columns, np.sum(np.array(draws) % 12, axis=0)


def arrow(columns):
    ranks = [None if label is None else GRADES.index(label) for label in columns["grade"]]
    grade = pa.DictionaryArray.from_arrays(pa.array(ranks, pa.uint8()), GRADES, ordered=True)
    halves = (columns["kind"][:7], columns["kind"][7:])
    kind = pa.chunked_array([pa.array(half).dictionary_encode() for half in halves])
    return pa.table(columns | {"grade": grade, "kind": kind})


def pandas(columns, dtype=None):
    grade = pd.Categorical(columns["grade"], GRADES, ordered=True)
    kind = pd.Categorical(columns["kind"], ["unused", "z", "x", "y"])
    return pd.DataFrame(columns, dtype=dtype).assign(grade=grade, kind=kind)


def polars(columns):
    return pl.DataFrame(columns).cast({"grade": pl.Enum(GRADES), "kind": pl.Categorical})


FORMS = {
    "pandas objects": lambda columns: pandas(columns, object),
    "pandas nullable": lambda columns: pandas(columns).convert_dtypes(),
    "pandas in other units": lambda columns: pandas(columns).astype(
        {"day": "M8[s]", "time": "M8[ns]", "instant": "datetime64[ms, UTC]", "wait": "m8[ms]"}
    ),
    "pandas on Arrow": lambda columns: arrow(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": polars,
    "polars in other units": lambda columns: polars(columns).cast(
        {"day": pl.Datetime("ns"), "time": pl.Datetime("ms"), "wait": pl.Duration("ns")}
    ),
    "Arrow": arrow,
    "Arrow from polars": lambda columns: polars(columns).to_arrow(),
}


@pytest.fixture(scope="module")
def model(values):
    model = fit(pandas(values[0]), values[1], monotone={"grade": 1, "day": 1}, n_estimators=20)
    assert model.feature_importance().all()
    return model


@pytest.mark.parametrize("form", FORMS)
def test_the_same_values_give_the_same_file(values, model, form):
    table = FORMS[form](values[0])
    assert mb.train(table, values[1], model.params).to_json() == model.to_json()
    loaded = mb.Model.from_json(model.to_json())
    assert (loaded.predict(table) == model.predict(pandas(values[0]))).all()


def test_rows_of_plain_values_predict_as_the_table_does(values, model):
    table = pandas(values[0])
    expected, rows = model.predict(table).tolist(), list(zip(*values[0].values(), strict=True))
    assert model.predict(rows).tolist() == expected
    assert [model.predict_one(row) for row in rows] == expected
    assert [model.predict_one(row) for row in table.to_dict("records")] == expected
    assert [model.predict_one(row) for row in table.itertuples()] == expected
    assert model.predict_one(table.iloc[3]) == expected[3]


@pytest.mark.usefixtures("many_cores")
def test_grades_and_dates_keep_the_guarantee_and_the_bytes(values, model):
    table, y = pandas(values[0]), values[1]
    days = [START + dt.timedelta(hours=12 * k) for k in range(-2, 122)]
    for name, rising in (("grade", GRADES), ("day", days)):
        swept = np.array([model.predict(table.assign(**{name: value})) for value in rising])
        assert (np.diff(swept, axis=0) >= 0).all()
        assert (swept[-1] > swept[0]).any()
    many = np.tile(np.arange(ROWS), 8)
    files = {
        mb.train(table.iloc[rows], y[rows], replace(model.params, n_jobs=n_jobs)).to_json()
        for rows, n_jobs in ((many, 1), (np.random.default_rng(0).permutation(many), 4))
    }
    assert len(files) == 1


def test_levels_and_codes(model):
    assert model.levels == {
        "city": ("Ayr", "Oslo", "São Paulo", "Łódź"),
        "kind": ("x", "y", "z"),
        "grade": tuple(GRADES),
    }
    epoch = dt.datetime(1970, 1, 1, 1, tzinfo=PARIS)
    row = ["Oslo", "new", "high", True, None, 2, dt.date(1970, 1, 2), None, epoch, dt.timedelta(-1)]
    expected = [1, np.nan, 2, 1, np.nan, 2, 86_400, np.nan, 0, -86_400]
    np.testing.assert_array_equal(model.encode([row]), [expected])


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("city", "oslo", r"'city' has 'oslo', where the model knows 'Oslo'"),
        ("city", "Oslo ", r"'city' has 'Oslo ', where the model knows 'Oslo'"),
        ("grade", "HIGH", r"'grade' has 'HIGH', where the model knows 'high'"),
        ("city", 1, r"'city' holds numbers.*labels such as 'Ayr'"),
        ("count", "3", r"'count' holds text, such as '3'"),
        ("count", START, r"'count' holds dates"),
        ("day", "01/02/2020", r"'day' holds text.*ISO 8601"),
        ("instant", "2020-01-01", r"'instant' holds dates without a time zone"),
        ("day", 20200101, r"'day' holds real numbers"),
        ("instant", START, r"'instant' holds dates without a time zone"),
        ("wait", 5, r"'wait' holds real numbers.*durations"),
    ],
)
def test_another_spelling_or_kind_is_named(values, model, name, value, message):
    row = {key: next(filter(None, column)) for key, column in values[0].items()} | {name: value}
    for make in (pd.DataFrame, pl.DataFrame, pa.Table.from_pylist):
        with pytest.raises((ValueError, TypeError), match=message):
            model.predict(make([row]))
    with pytest.raises((ValueError, TypeError), match=message):
        model.predict_one(row)


def test_a_list_is_not_an_unseen_label(model):
    with pytest.raises(TypeError, match="column 'kind' must hold one value in each row"):
        model.predict_one(["Oslo", ["x"]])


def test_a_column_that_is_all_null_is_missing_whatever_its_type(values, model):
    for dtype in (pl.Float64, pl.String, pl.Date, pl.Null, pl.Categorical):
        table = pl.DataFrame({name: pl.Series([None], dtype=dtype) for name in values[0]})
        assert model.predict(table)[0] == model.predict_one([None] * len(values[0]))


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["1,5", "2,25", "3"], "mostly holds numbers: it has '1,5'"),
        (["12%", "7.5 %", "3%"], "mostly holds numbers: it has '12%'"),
        (["1", "2", "n/a"], "mostly holds numbers: it has '1', 'n/a'"),
        (["-"] * 9 + ["1", "2"], "mostly holds numbers.*'-'"),
        (["$1,200.50", "(300)", "1 234,5 €"], "mostly holds numbers"),
        ([" 1", " 2.5", " 1e-3"], "mostly holds numbers"),
        ([1, 2.5, "?"], r"mostly holds numbers.*'\?'"),
        (["2024-01-31", "2024-02-01T10:00:00"], "mostly holds dates"),
        (["31/01/2024", "1.2.24", "02-03-2024 9:15 PM"], "mostly holds dates"),
        (["Jan 5, 2024", "5 March 2024", "05-Jan-24", "Dec-2011"], "mostly holds dates"),
        (["own", "Own", "rent"], "has both 'Own' and 'own'"),
        (["Z\xfcrich", "Zu\u0308rich"], "has both"),
        (["New York", "New\xa0 York\u200b"], "has both"),
        (["own", "own ", "rent"], "has both 'own' and 'own '"),
    ],
)
def test_text_that_would_be_misread_is_refused_unless_declared(texts, message):
    table, y = pd.DataFrame({"x": texts}), np.arange(len(texts))
    with pytest.raises(ValueError, match=f"column 'x' .*{message}"):
        fit(table, y)
    assert set(fit(table, y, categories={"x": "unordered"}).levels["x"]) == set(texts)


@pytest.mark.parametrize(
    "texts",
    [["18-25", "26-35", "65+"], ["36 months", "60 months"], ["A1", "B2", "9E"], ["May", "June"]],
)
def test_labels_with_digits_are_labels(texts):
    assert fit(pd.DataFrame({"x": texts}), range(len(texts))).levels["x"] == tuple(sorted(texts))


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
def test_a_file_read_with_the_wrong_separator_is_named(read):
    with pytest.raises(ValueError, match="Read the file with the separator ';'"):
        fit(read(io.StringIO("city;rooms\nOslo;3\nAyr;4\n")), [1, 2])


def test_rows_of_weight_zero_bring_no_level_and_no_error():
    clean = pd.DataFrame({"c": [*"abab"], "g": [*"llhh"], "x": [1, 2, 3, 4]})
    junk = pd.DataFrame({"c": ["A "], "g": ["?"], "x": ["n/a"]})
    padded, weight, options = (
        pd.concat([junk, clean]),
        [0, 1, 1, 1, 1],
        {"categories": {"g": [*"lh"]}},
    )
    model = fit(padded, range(5), weight, mb.Validation(padded, range(5), weight), **options)
    expected = fit(clean, range(1, 5), None, mb.Validation(clean, range(1, 5)), **options)
    assert model.to_json() == expected.to_json()


def test_bands_and_dates_as_declarations():
    days = pd.date_range("2020-01-01", periods=300)
    table = pd.DataFrame({"band": pd.cut(np.arange(300) % 30, [-1, 9, 19, 29]), "day": days})
    options = {"monotone": {"band": 1}, "edges": {"day": [dt.date(2020, 1, 31)]}}
    model = fit(table, table.band.cat.codes + 5 * (days.month > 1), **options)
    assert model.levels["band"] == ("(-1, 9]", "(9, 19]", "(19, 29]")
    assert "day <= '2020-01-31'" in str(model.trees[0])
    assert model.predict_one([pd.Interval(19, 29), dt.date(2020, 2, 1)]) == pytest.approx(7, 0.01)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([[1], [2]], "one value in each row"),
        ([dt.time(1), dt.time(2)], "no number, text, date or duration"),
        ([dt.date(2020, 1, 1), 5], "mixes dates"),
    ],
)
def test_other_values_are_refused(column, message):
    with pytest.raises(TypeError, match=f"column 'x' .*{message}"):
        fit(pd.DataFrame({"x": column}), [0, 1])


def test_an_identifier_is_refused():
    with pytest.raises(ValueError, match="column 'id' has 70000 levels, and the limit is 65535"):
        fit(pl.DataFrame({"id": [f"user{k}" for k in range(70_000)]}), np.arange(70_000))


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
def test_small_integers_are_not_copied_as_floats(make):
    X = np.random.default_rng(0).integers(0, 100, (50_000, 100), np.int8)
    table = make(X)
    fit(table[:10], X[:10, 0])
    tracemalloc.start()
    fit(table, X[:, 0], n_estimators=2, n_jobs=1, max_depth=2).predict(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * X.nbytes  # a float64 copy alone would be 8 times


@pytest.mark.parametrize("make", [pandas, polars, lambda c: list(zip(*c.values(), strict=True))])
def test_estimators_take_them(values, make):
    options = {"categories": {0: "unordered", 1: "unordered", 2: GRADES}, "n_estimators": 5}
    columns = values[0] if make in (pandas, polars) else dict(list(values[0].items())[:6])
    X, y = make(columns), values[1] > 50
    estimator = mb.MonoBoostClassifier(**options).fit(X, y, X_val=X, y_val=y)
    assert (
        estimator.predict_proba(X)[:, 1] == fit(X, y, loss="logistic", **options).predict(X)
    ).all()

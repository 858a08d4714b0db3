"""Draw a table and express it otherwise: every way of predicting agrees, or refuses."""

import datetime as dt
import math
import random

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import monoboost as mb
from cases import fit
from engines import run_onnx, run_sql

ROWS = 400
BANDS = pd.interval_range(0, 40, 4).tolist()
DAYS = [dt.date(2021, 3, day) for day in range(1, 7)]


def as_float32(value):
    return np.float32(value)


def widened(value):
    return float(np.float32(value))


def as_midnight(day):
    return dt.datetime.combine(day, dt.time())


def with_float_edges(band):
    return pd.Interval(float(band.left), float(band.right))


# For each column: its values, the forms of a value that must give the same predictions, and those
# that may be refused.
COLUMNS = {
    "count": (range(-3, 9), [float, np.int8, as_float32], [str]),
    "ratio": ([0.2, 0.6, 0.7, 0.8, 0.9], [np.float64], [as_float32, widened, str]),
    "months": ([-7, -99.9, 0, 3, 12], [float], [as_float32, widened]),
    "town": (["Oslo", "Łódź", "St. Ives", "Ayr"], [str.encode, np.str_], [str.upper, "{}.".format]),
    "account": ([2**60 + k for k in range(5)], [np.uint64], [float, str]),
    "rate": ([0.1, 0.2, 0.35], [as_float32, widened], [str]),
    "code": (["01", "02", "10"], [str.encode], [int, lambda code: str(float(code))]),
    "band": (BANDS, [with_float_edges, str], []),
    "opened": (DAYS, [as_midnight, str, pd.Timestamp], [lambda day: day.strftime("%d/%m/%Y")]),
    "batch": (DAYS, [as_midnight, str], []),
}
OPTIONS = {
    "categories": dict.fromkeys(["account", "rate", "code", "batch"], "unordered")
    | {"band": BANDS},
    "special": {"months": [-7, -99.9]},
    "edges": {"ratio": [0.6, 0.8]},
    "n_estimators": 20,
}


def draw(rng, rows):
    """Return a dict of lists, with some nulls in some columns."""
    columns = {}
    for name, (values, *_) in COLUMNS.items():
        share = rng.choice([0, 0.1])
        columns[name] = [None if rng.random() < share else rng.choice(values) for _ in range(rows)]
    return columns


@pytest.fixture(scope="module")
def model():
    columns = draw(random.Random(0), 5 * ROWS)
    effects = [
        [0 if value is None else 1 + list(COLUMNS[name][0]).index(value) % 3 for value in values]
        for name, values in columns.items()
    ]
    model = fit(pd.DataFrame(columns, dtype=object), np.sum(effects, axis=0), **OPTIONS)
    assert model.feature_importance("splits").all()
    return model


def pandas_column(values):
    """As pandas infers it, but with the null that suits the values' type."""
    some = next(value for value in values if value is not None)
    if isinstance(some, np.float32):
        return np.array([np.nan if value is None else value for value in values], np.float32)
    return pd.array(values) if isinstance(some, int | np.integer) else pd.Series(values)


def arrow_table(columns):
    def cell(value):
        return str(value) if isinstance(value, pd.Interval) else value

    return pa.table({name: list(map(cell, values)) for name, values in columns.items()})


def records(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


CONTAINERS = [
    dict,
    records,
    arrow_table,
    lambda columns: pl.from_arrow(arrow_table(columns)),
    lambda columns: arrow_table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    lambda columns: pd.DataFrame(columns, dtype=object),
    lambda columns: pd.DataFrame({name: pandas_column(own) for name, own in columns.items()}),
    lambda columns: pd.DataFrame(columns, dtype=object).to_records(index=False),
]


def reexpressed(columns, rng):
    """Return the columns in other forms and another order, and whether that may be refused."""
    changed, doubtful = {}, rng.choice([None, rng.choice(list(columns))])
    for name in rng.sample(list(columns), len(columns)):
        _, same, refusable = COLUMNS[name]
        form = rng.choice(refusable if name == doubtful and refusable else [*same, None])
        changed[name] = [v if v is None or form is None else form(v) for v in columns[name]]
    return changed, doubtful is not None


def ways_to_predict(model, columns, rng):
    for make in rng.sample(CONTAINERS, 3):
        yield lambda make=make: model.predict(make(columns))
    null = rng.choice([None, math.nan, pd.NA])
    rows = [{k: null if v is None else v for k, v in row.items()} for row in records(columns)]
    yield lambda: [model.predict_one(row) for row in rows]
    yield lambda: model.predict([[row[name] for name in model.feature_names] for row in rows])

    def explained():
        told = mb.explain(model, rng.choice(CONTAINERS)(columns))
        return told.base_values + told.values.sum(axis=1)

    yield explained


@pytest.mark.parametrize("seed", range(150))
def test_another_expression_of_a_table_predicts_the_same_or_is_refused(model, seed):
    rng = random.Random(seed)
    columns = draw(rng, rng.choice([30, 200]))
    expected = model.predict(pd.DataFrame(columns, dtype=object))
    changed, may_refuse = reexpressed(columns, rng)
    for predict in ways_to_predict(model, changed, rng):
        try:
            found = predict()
        except (ValueError, TypeError) as error:
            if not (may_refuse and "column" in str(error)):
                raise
        else:
            np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("seed", range(12))
def test_another_expression_trains_the_same_model(seed):
    rng = random.Random(seed)
    columns, y = draw(rng, ROWS), [rng.random() for _ in range(ROWS)]
    expected = fit(pd.DataFrame(columns, dtype=object), y, **OPTIONS)
    forms = {"count": np.int8, "rate": as_float32, "town": str.encode}
    forms |= {"band": with_float_edges, "opened": as_midnight, "batch": as_midnight}
    for name in rng.sample(list(forms), 4):
        columns[name] = [value and forms[name](value) for value in columns[name]]
    assert fit(rng.choice(CONTAINERS)(columns), y, **OPTIONS).to_json() == expected.to_json()


@pytest.mark.parametrize("seed", range(4))
def test_the_exports_agree(model, seed):
    rng = random.Random(seed)
    columns = draw(rng, 100)
    columns["account"] = [rng.choice(COLUMNS["account"][0]) for _ in range(100)]
    expected = model.predict(columns)
    edges = rng.choice([str, lambda band: str(with_float_edges(band))])
    columns["band"] = [band and edges(band) for band in columns["band"]]
    table = pd.DataFrame(columns).astype({"opened": "M8[s]", "batch": "M8[s]"})
    for dialect in ("duckdb", "sqlite"):
        found = run_sql(dialect, table, [mb.to_sql(model, dialect)])[:, 0]
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)
    with pytest.raises(ValueError, match="'account' has labels that are one number as doubles"):
        run_onnx(model, table)

"""Running a model's exports in the real engines."""

import os
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import psycopg
import pytest

import monoboost as mb

POSTGRESQL = os.environ.get("MONOBOOST_TEST_POSTGRESQL")  # a connection string
no_server = pytest.mark.skipif(not POSTGRESQL, reason="MONOBOOST_TEST_POSTGRESQL is not set")
DIALECTS = ["duckdb", "sqlite", pytest.param("postgresql", marks=no_server)]
TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "O": "TEXT", "M": "TIMESTAMP", "m": "INTERVAL"}


def run_onnx(model, X, raw=False, **terms):
    graph, options = mb.to_onnx(model, raw), onnxruntime.SessionOptions()
    onnx.checker.check_model(graph, full_check=True)
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    feed = {}
    for wanted in session.get_inputs():
        own = (
            terms[wanted.name]
            if wanted.name in terms
            else X[wanted.name]
            if model.feature_names
            else X
        )
        if "string" in wanted.type:
            own = own.astype(object).fillna("").to_numpy()
        elif own.dtype.kind in "mM":
            own = (
                own - pd.Timestamp(0, tz=own.dt.tz) if own.dtype.kind == "M" else own
            ).dt.total_seconds()
        feed[wanted.name] = np.asarray(own, None if "string" in wanted.type else float).reshape(
            len(X), -1
        )
    return session.run(None, feed)[0]


def _connect(dialect):
    if dialect == "postgresql":
        return psycopg.connect(POSTGRESQL, options="-c jit=off")
    return (
        duckdb.connect(config={"threads": 1})
        if dialect == "duckdb"
        else sqlite3.connect(":memory:")
    )


def _cell(value, dialect, keeps_nan):
    if pd.isna(value):
        return value if keeps_nan else None
    if dialect == "sqlite" and isinstance(value, pd.Timestamp | pd.Timedelta):
        return value.isoformat() if isinstance(value, pd.Timestamp) else value.total_seconds()
    return value


def run_sql(dialect, table, expressions, name="t", types=None):
    """Return the expressions' values. A missing double is NULL in some rows, and NaN in others."""

    def quoted(text):
        return '"' + text.replace('"', '""') + '"'

    kinds = [own.kind for own in table.dtypes]
    types = types or [
        "TIMESTAMPTZ" if getattr(own, "tz", None) else TYPES[own.kind] for own in table.dtypes
    ]
    columns = ", ".join(f"{quoted(own)} {kind}" for own, kind in zip(table, types, strict=True))
    rows = [
        [
            _cell(value, dialect, k % 2 and kind == "f")
            for value, kind in zip(row, kinds, strict=True)
        ]
        for k, row in enumerate(table.astype(object).to_numpy().tolist())
    ]
    marks = "(" + ", ".join(["%s" if dialect == "postgresql" else "?"] * len(kinds)) + ")"
    with closing(_connect(dialect)) as connection:
        connection.execute(f"CREATE TEMPORARY TABLE {quoted(name)} ({columns})")
        values = ", ".join([marks] * len(rows))
        connection.execute(
            f"INSERT INTO {quoted(name)} VALUES {values}", [v for row in rows for v in row]
        )
        query = f"SELECT {', '.join(expressions)} FROM {quoted(name)}"
        return np.array(connection.execute(query).fetchall(), float)


def predict_sql(model, dialect, table, raw=False):
    shape = np.shape(model.predict_one([None] * model.n_features, raw=raw))
    outputs = range(shape[0]) if shape and dialect == "sqlite" else [None]
    expressions = [mb.to_sql(model, dialect, raw=raw, output=k) for k in outputs]
    return run_sql(dialect, table, expressions).reshape(-1, *shape)

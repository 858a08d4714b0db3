"""Every form of X gives the same model, and bad input is named."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import monoboost as mb
from cases import METHODS, W_DIRECTIONS, fit, w_table

NAMES = ["age<30", "x[0]", "a,b", "has space", "größe"]
TABLES = {
    "pandas": pd.DataFrame,
    "pandas nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas on Arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "polars": pl.DataFrame,
    "Arrow": pa.table,
    "Arrow chunks": lambda columns: pa.Table.from_batches(pa.table(columns).to_batches(70)),
    "Arrow batch": pa.record_batch,
}
FORMS = {
    **{name: lambda X, name=name: X.astype(name) for name in "bBhHiIqQefg"},
    "Fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "big-endian": lambda X: X.astype(">f8"),
    "unaligned": lambda X: np.frombuffer(b"." + X.tobytes(), offset=1).reshape(X.shape),
    "objects": lambda X: X.astype(object),
    "lists": np.ndarray.tolist,
}


@pytest.mark.parametrize("form", FORMS)
def test_any_type_and_layout(form):
    X, y = w_table(rows=600)
    X = np.floor(X * 100)
    model = fit(FORMS[form](X), y, n_estimators=5)
    assert model.to_json() == fit(X, y, n_estimators=5).to_json()
    assert (model.predict(FORMS[form](X)) == model.predict(X)).all()


def test_booleans_and_masks():
    X, y = w_table(rows=600)
    assert fit(X > 0.5, y).trees == fit((X > 0.5) * 1.0, y).trees
    assert fit(np.ma.masked_less(X, 0.2), y).trees == fit(np.where(X < 0.2, np.nan, X), y).trees


@pytest.fixture(scope="module")
def columns():
    X, y = w_table(rows=300)
    values = [
        X[:, 0].tolist(),
        [None if x < 0.2 else x for x in X[:, 1].tolist()],
        [None if x < 0.2 else int(100 * x) for x in X[:, 2]],
        [None if label < 0 else bool(label > 1) for label in y],
        [Decimal(int(8 * x)) / 4 for x in X[:, 3]],
    ]
    return dict(zip(NAMES, values, strict=True)), y


@pytest.mark.parametrize("kind", TABLES)
def test_tables_keep_their_names_and_are_matched_by_them(columns, kind):
    columns, y = columns
    X = np.array(list(columns.values()), dtype=float).T
    model = fit(TABLES[kind](columns), y, monotone={"age<30": 1, "x[0]": -1}, n_estimators=10)
    assert mb.Model.from_json(model.to_json()).feature_names == tuple(NAMES)
    assert model.trees == fit(X, y, monotone=[1, -1, 0, 0, 0], n_estimators=10).trees
    swapped = {"id": ["text"] * len(y)} | dict(reversed(columns.items()))
    assert (model.predict(TABLES[kind](swapped)) == model.predict(X)).all()
    nulls = TABLES[kind](columns | {"x[0]": [None] * len(y)})
    assert (model.predict(nulls) == model.predict(X * [1, np.nan, 1, 1, 1])).all()


@pytest.mark.parametrize("kind", ["pandas", "polars", "Arrow"])
def test_table_faults_name_the_column(kind):
    make = TABLES[kind]
    model = fit(make({"Income": [1, 2], "Age": [3, 4]}), [0, 1])
    with pytest.raises(ValueError, match=r"no column 'Income'.*Did you mean 'income '"):
        model.predict(make({"income ": [1], "Age": [3]}))
    with pytest.raises(TypeError, match="column 'Age'"):
        model.predict(make({"Income": [1], "Age": ["3"]}))
    with pytest.raises(ValueError, match=r"no column named 'Incom'\. Did you mean 'Income'"):
        fit(make({"Income": [1, 2]}), [0, 1], monotone={"Incom": 1})


def test_validation_columns_are_matched_by_name():
    X, y = w_table()
    table = pd.DataFrame(X, columns=list("abcd"))
    swapped = fit(table, y, validation=mb.Validation(table[list("dcba")], y), n_estimators=3)
    assert swapped.history == fit(X, y, validation=mb.Validation(X, y), n_estimators=3).history


def test_integer_column_labels():
    X, y = w_table()
    table = pd.DataFrame(X)
    model = fit(table, y, monotone={0: 1}, n_estimators=3)
    assert (model.predict(table[[3, 2, 1, 0]]) == model.predict(X)).all()
    assert model.predict_one(table.iloc[0]) == model.predict_one(X[0])
    with pytest.raises(ValueError, match="one column's position and another's name"):
        fit(table[[1, 0]], y, monotone={0: 1})


@pytest.mark.parametrize("wrap", [list, pd.Series, pl.Series, pa.array, lambda y: y[:, None]])
def test_labels_and_weights_in_any_container(wrap):
    X, y = w_table(rows=100)
    assert fit(X, wrap(y), wrap(np.abs(y))).trees == fit(X, y, np.abs(y)).trees


@pytest.mark.parametrize("method", METHODS)
def test_the_callers_arrays_are_not_changed(method):
    X, y = w_table()
    arrays = [np.asfortranarray(X), y, np.abs(y)]
    copies = [array.copy() for array in arrays]
    options = {"loss": mb.Quantile(0.5), "tree_method": method, "n_estimators": 3}
    fit(*arrays, validation=mb.Validation(*arrays), **options).predict(arrays[0])
    for array, original in zip(arrays, copies, strict=True):
        assert array.flags.writeable
        assert (array == original).all()


X6, Y6 = np.arange(12.0).reshape(6, 2), np.array([0.0, 1, 0, 1, 0, 1])


def at_row_4(value, others=Y6):
    return np.where(np.arange(6) == 4, value, others)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": X6[:0], "y": []}, "no rows"),
        ({"X": [], "y": []}, "no rows"),
        ({"X": X6[:, :0]}, "no features"),
        ({"X": pd.DataFrame()}, "no features"),
        ({"X": X6[:, 0]}, "2-D"),
        ({"X": X6[None]}, "2-D"),
        ({"X": None}, "2-D"),
        ({"X": [[1, 2], [3]]}, "differ in length"),
        ({"X": [[1, 2]] * 5 + [[3, "4"]]}, "'4' at row 5"),
        ({"X": X6 * 1j}, "real numbers"),
        ({"X": X6.astype("m8[s]")}, "real numbers"),
        ({"X": pd.DataFrame(X6, columns=["a", "a"])}, "duplicate"),
        ({"X": pl.LazyFrame(X6)}, "collect"),
        ({"y": Y6[:5]}, "y has 5 rows, but X has 6"),
        ({"y": X6}, "shape"),
        ({"y": None}, "y must be"),
        ({"y": ["1", "2", "3", "(4)", "5", "6"]}, r"'\(4\)' at row 3"),
        ({"y": list("ababab")}, "real numbers"),
        ({"y": at_row_4(np.nan)}, "y is NaN at row 4"),
        ({"y": at_row_4(np.inf), "weight": [0, 1, 1, 1, 1, 1]}, "y is inf at row 4"),
        ({"y": at_row_4(2), "weight": [0, 1, 1, 1, 1, 1], "loss": "logistic"}, "2.0 at row 4"),
        ({"y": at_row_4(-1), "loss": "logistic"}, r"row 4.*\[0, 1\]"),
        ({"y": at_row_4(-1.7e308, 1.7e308)}, "overflow"),
        ({"weight": at_row_4(-1, 1)}, "weight is -1.0 at row 4"),
        ({"weight": at_row_4(np.nan, 1)}, "weight is NaN at row 4"),
        ({"y": Y6 * 1e-300}, "scale them up"),
        ({"weight": np.full(6, 1e-300), "min_child_weight": 0}, "scale them up"),
        ({"weight": np.zeros(6)}, "every weight is zero"),
        ({"weight": [1, 2]}, "weight has 2 rows"),
        ({"monotone": [1]}, "1 directions, but X has 2"),
        ({"monotone": []}, "0 directions"),
        ({"monotone": {"a": 1}}, "no column names"),
        ({"monotone": {2: 1}}, "position 2"),
        ({"monotone": {-1: 1}}, "position -1"),
        ({"X": pd.DataFrame(X6, columns=["a", "b"]), "monotone": {"a": 1, 0: -1}}, "another"),
        ({"early_stopping_rounds": 5}, "needs a validation set"),
        ({"X": X6[:1], "y": [1], "validation_fraction": 0.5}, "too few"),
        ({"validation": (X6, Y6)}, "must be a Validation"),
        ({"validation": mb.Validation(X6[:, :1], Y6)}, "validation: X has 1 features"),
        ({"validation": mb.Validation(X6, at_row_4(np.nan))}, "validation: y is NaN at row 4"),
        ({"learning_rate": 1e200}, "overflow"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit(**{"X": X6, "y": Y6} | change)


@pytest.mark.parametrize("loss", ["squared_error", "logistic"])
def test_plain_boosting_refuses_weights_too_small_for_any_split(loss):
    X, y = w_table()
    y, weight = y > 0.5, np.full(len(y), 1 / len(y))
    with pytest.raises(ValueError, match=r"weights sum to 1 .*min_child_weight.*mean of 1"):
        fit(X, y, weight, loss=loss, monotone=W_DIRECTIONS, refit=0)
    assert fit(X, y, weight, loss=loss, refit=0, min_child_weight=1e-3).feature_importance().any()


def test_a_matrix_of_the_wrong_width_is_refused():
    for width in (1, 3):
        with pytest.raises(ValueError, match=f"X has {width} features, but the model has 2"):
            fit(X6, Y6).predict(np.ones((40, width)))

"""Each fast path gives what the general one does."""

import numpy as np
import pytest

import monoboost as mb
from cases import fit, labels_for, near_the_splits


def mixed_table(rows, width, seed=0):
    """Features of 2 to 250 values, some with missing rows, so that many share a slot."""
    rng = np.random.default_rng(seed)
    X = np.floor(rng.random((rows, width)) * rng.choice([2, 3, 4, 7, 16, 40, 250], width))
    X[:, ::3] = np.where(rng.random((rows, 1)) < 0.1, np.nan, X[:, ::3])
    return X, np.sin(np.nan_to_num(X, nan=2)).sum(axis=1) + rng.normal(size=rows)


def decisions(model):
    return [
        [(n.feature, n.default_left, n.value, n.gain, n.cover) for n in t.nodes]
        for t in model.trees
    ]


@pytest.mark.parametrize("loss", ["squared_error", "logistic"])
@pytest.mark.parametrize(
    ("rows", "width", "options"),
    [
        *[(20_000, width, {"max_depth": 4}) for width in (1, 2, 7, 11, 13, 19, 27, 70)],
        (20_000, 30, {"colsample_bytree": 0.5}),
        (3000, 9, {"max_depth": 14, "min_child_weight": 0, "reg_lambda": 0}),
        (330_000, 20, {"max_depth": 3}),  # too large for the caches
    ],
)
@pytest.mark.parametrize("wide", [False, True])
def test_histograms_find_the_exact_methods_splits(rows, width, options, loss, wide):
    X, y = mixed_table(rows, width)
    X[:, 0] += np.arange(rows) % 300 / 300 * wide  # so that codes take two bytes
    options = options | {"loss": loss, "n_estimators": 2, "max_bins": 65_535, "refit": 0}
    models = (fit(X, labels_for(loss, y), tree_method=m, **options) for m in ("hist", "exact"))
    assert decisions(next(models)) == decisions(next(models))


@pytest.mark.parametrize("depth", [1, 3, 6, 8, 9, 12])
@pytest.mark.parametrize("loss", ["squared_error", "softmax"])
def test_masks_sweeps_and_walks_predict_the_same(depth, loss):
    X, y = mixed_table(5000, 9, seed=depth)
    X[:, 1] += np.arange(len(X)) / len(X)  # over a byte's worth of thresholds
    X[:, 2], X[::5, 4] = np.arange(len(X)) % 200, -7
    options = {"categories": {2: "unordered", 3: "unordered"}, "special": {4: [-7]}}
    options |= {"n_estimators": 601 // depth**2, "max_depth": depth, "max_bins": 2000}
    model = fit(X, labels_for(loss, y + np.sin(X[:, 2] + 9 * X[:, 1])), loss=loss, **options)
    X = near_the_splits(model, X, 1300)
    walked = np.array([model.predict_one(row, raw=True) for row in X]).tobytes()
    for size in (100, 1300):
        parts = [model.predict(X[start : start + size], raw=True) for start in range(0, 1300, size)]
        assert np.concatenate(parts).tobytes() == walked


@pytest.mark.parametrize(
    "options", [{}, {"categories": {2: "unordered"}}, {"loss": "softmax", "n_estimators": 113}]
)
def test_a_model_that_outgrows_the_caches_is_walked_as_any_other(options):
    X, y = mixed_table(3000, 9)
    X[:, 1] += np.arange(len(X)) / len(X)
    options = {"n_estimators": 237, "max_depth": 16, "colsample_bytree": 0.5} | options
    y = labels_for(options.get("loss", "squared_error"), y)
    model = fit(X, y, learning_rate=0.01, min_child_weight=0, **options)
    assert len(model._state.trees.nodes) > 150_000
    walked = [model.predict_one(row, raw=True) for row in X[:300]]
    assert np.array(walked).tobytes() == model.predict(X[:300], raw=True).tobytes()


@pytest.mark.parametrize("rows", [1, 200, 201])
def test_plain_columns_read_as_any_others(rows):
    import pandas as pd
    import polars as pl
    import pyarrow as pa

    rng = np.random.default_rng(0)
    kinds = ["f8", "f4", "i8", "i4", "u1", "?"]
    table = pd.DataFrame(
        {kind: (rng.normal(3, 1, 500).clip(0) * 2**7 % 99).astype(kind) for kind in kinds}
    )
    table["i8"] += 2**40
    expected = table.to_numpy(float)[:rows]
    model = mb.train(table, rng.random(500))
    table = table[:rows].assign(note="text", day=pd.Timestamp("2020-01-01")).iloc[:, ::-1]
    for given in (table, table.convert_dtypes(), pl.from_pandas(table), pa.table(table)):
        assert model.encode(given).tobytes() == expected.tobytes()


@pytest.mark.parametrize("kinds", [["f8", "f4", "i8"], ["i4", "i8"], ["f4"], ["i4", "f4"]])
def test_a_small_table_of_numbers_read_at_once_is_as_any_other(kinds):
    import pandas as pd
    import polars as pl

    rng = np.random.default_rng(0)
    table = pd.DataFrame({kind: (rng.random(99) * 2**30).astype(kind) for kind in kinds})
    model, expected = mb.train(table, rng.random(99)), np.array(table, float, copy=True)
    for given in (table, table.iloc[:, ::-1], table.assign(spare=1.0)):
        assert model.encode(given).tobytes() == expected.tobytes()
        assert model.encode(pl.from_pandas(given)).tobytes() == expected.tobytes()
        assert model.encode(pl.from_pandas(given)[:1]).tobytes() == expected[0].tobytes()
    expected[0] = np.nan
    with_nulls = pl.from_pandas(table)[1:].select(pl.all().extend_constant(None, 1))
    np.testing.assert_array_equal(model.encode(with_nulls), np.roll(expected, -1, axis=0))
    np.testing.assert_array_equal(model.encode(with_nulls[-1:]), expected[:1])


def test_a_small_table_keeps_its_checks():
    import pandas as pd

    table = pd.DataFrame({"a": [0.1, 1, 2], "b": [1, 2, 3]})
    more, earlier = table.assign(b=table["b"] + 2**60), mb.train(table, [1, 2, 3])
    with pytest.raises(ValueError, match="one number in float64"):
        mb.train(more, [1, 2, 3], init_model=earlier)
    with pytest.raises(ValueError, match="cannot hold its special code"):
        fit(table, [1, 2, 3], special={"a": [0.1]}).predict(table.astype({"a": "f4"}))

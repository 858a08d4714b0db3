"""Sparse matrices give the dense model, in memory that follows the non-zeros."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import monoboost as mb
from cases import fit, random_fit, w_table
from monoboost._training.setup import split_method


@pytest.fixture(params=["histograms", "entries"])
def either_finder(request, monkeypatch):
    if request.param == "entries":
        monkeypatch.setattr(split_method, "suits_histograms", lambda coded: False)


@pytest.mark.usefixtures("either_finder", "many_cores")
@pytest.mark.parametrize("seed", range(60))
def test_the_model_is_the_dense_one(seed):
    X, y, weight, options = random_fit(seed, rows=12_000 if seed % 10 < 2 else None, n_jobs=3)
    X[np.random.default_rng(seed).random(X.shape) < np.linspace(0.97, 0, X.shape[1])] = 0
    stored = [sparse.csr_array, sparse.csc_matrix, sparse.coo_array][seed % 3](X)
    validation = [mb.Validation(own, y) if seed % 4 == 0 else None for own in (stored, X)]
    model, dense = (
        fit(stored, y, weight, validation[0], **options),
        fit(X, y, weight, validation[1], **options),
    )
    assert model.to_json() == dense.to_json()
    assert (model.predict(stored) == dense.predict(X)).all()
    assert (model.predict(stored.tocsr()[:5]) == dense.predict(X[:5])).all()
    assert np.array_equal(model.predict_one(stored.tocsr()[[3]]), dense.predict_one(X[3]))
    np.testing.assert_array_equal(model.encode(stored), dense.encode(X))


@pytest.mark.parametrize("values", [1, 5, 10_000])
def test_many_columns_give_the_dense_model(values):
    rng = np.random.default_rng(0)
    X = rng.integers(-values, values + 1, (6000, 700)) * (rng.random((6000, 700)) < 0.02)
    y, options = X @ rng.normal(size=700), {"monotone": [1, 0] * 350, "n_estimators": 6}
    assert fit(sparse.csr_array(X), y, **options).to_json() == fit(X, y, **options).to_json()


def test_absent_means_zero():
    x, y = np.repeat([0, 1, 2, 3], 300)[:, None], np.repeat([3, 0, 1, 2], 300)
    model = fit(sparse.csr_array(x), y, monotone=[1])
    np.testing.assert_allclose(
        model.predict(sparse.csr_array(x[::300])), [4 / 3] * 3 + [2], atol=0.02
    )


def test_repeated_unsorted_and_explicit_zero_entries():
    data, rows = np.array([5.0, 0, 1, 2, 4], np.float32), np.array([3, 0, 1, 1, 2], np.int64)
    stored = sparse.csc_array((data.copy(), rows.copy(), np.array([0, 5, 5])), shape=(6, 2))
    y = np.arange(6)
    assert fit(stored, y).to_json() == fit(stored.toarray(), y).to_json()
    assert (stored.data == data).all()
    assert (stored.indices == rows).all()


def test_a_matrix_of_zeros_gives_the_mean():
    empty = sparse.csr_array((3000, 4))
    np.testing.assert_allclose(fit(empty, np.arange(3000)).predict(empty), 1499.5)


def test_a_damaged_matrix_is_refused():
    stored = sparse.csc_array(np.eye(3))
    stored.indices[1] = 7
    with pytest.raises(ValueError, match="ind"):
        fit(stored, [1, 2, 3])


@pytest.mark.parametrize("method", ["hist", "exact"])
def test_memory_follows_the_non_zeros(method):
    rng = np.random.default_rng(0)
    rows, columns = rng.integers(100_000, size=200_000), rng.integers(5000, size=200_000)
    X = sparse.csr_array((rng.random(200_000), (rows, columns)))
    tracemalloc.start()
    fit(X, X @ rng.normal(size=5000), n_estimators=3, tree_method=method).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6  # a byte for each entry would be 500 MB


@pytest.mark.resources
@pytest.mark.parametrize("options", [{}, {"monotone": {7: 1}, "colsample_bytree": 0.5}])
def test_empty_columns_take_little_memory(options):
    rng = np.random.default_rng(0)
    places = rng.integers(1000, size=3000), rng.integers(2**20, size=3000)
    X = sparse.csr_array((rng.random(3000), places), shape=(1000, 2**20))
    tracemalloc.start()
    model = fit(X, rng.random(1000), n_estimators=3, **options)
    model.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.feature_importance().any()
    assert peak < 300 * 2**20


@pytest.mark.parametrize("option", ["colsample_bytree", "colsample_bynode", "interactions"])
def test_empty_columns_change_nothing(option):
    X, y = w_table(rows=600)
    X = np.insert(X * (X > 0.3), [0, 2, 2, 4], 0, axis=1)
    options = {option: [[0, 1, 2], [5, 6]] if option == "interactions" else 0.5, "n_estimators": 9}
    options |= {"monotone": {0: 1, 1: 1, 2: -1}, "validation": mb.Validation(X + 0.1, y)}
    assert fit(sparse.csc_array(X), y, **options).to_json() == fit(X, y, **options).to_json()

"""The same data, parameters and seed give the same bytes."""

import numpy as np
import pytest

import monoboost as mb
from cases import METHODS, W_DIRECTIONS, fit, is_built_in, random_fit, run_python, w_table


@pytest.mark.usefixtures("many_cores")
@pytest.mark.parametrize("seed", range(28))
def test_any_thread_count(seed):
    X, y, weight, options = random_fit(seed, rows=40_000 if seed % 5 < 2 else 6000)
    models = [fit(X, y, weight, n_jobs=n_jobs, **options) for n_jobs in (1, 2, 3, 8)]
    assert len({model.to_json() for model in models}) == 1
    assert len({models[0].predict(X, n_jobs=n_jobs).tobytes() for n_jobs in (1, 2, 5)}) == 1


@pytest.mark.usefixtures("many_cores")
@pytest.mark.parametrize("method", METHODS)
def test_any_thread_count_on_wide_and_sparse_columns(method):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(9000, 330)) * (rng.random((9000, 330)) < np.linspace(0, 4, 330))
    options = {"tree_method": method, "n_estimators": 2, "monotone": [1] * 330}
    files = {fit(X, X.sum(axis=1), n_jobs=n_jobs, **options).to_json() for n_jobs in (1, 2, 7)}
    assert len(files) == 1


def test_any_instruction_set():
    code = """
import hashlib
import monoboost as mb
from cases import N_LOSSES, fit, random_fit
digest = hashlib.sha256()
for seed in range(42):
    if seed % N_LOSSES != 4:  # that custom loss calls NumPy's exp
        X, y, weight, options = random_fit(seed, rows=[400, 9000][seed % 5 < 2])
        model = fit(X, y, weight, **options)
        digest.update(model.to_json().encode() + model.predict(X).tobytes())
print(mb.build_info()["isa"], digest.hexdigest())
"""
    results = dict(run_python(code, MONOBOOST_ISA=isa).split() for isa in ("baseline", "v3", "v4"))
    assert {"baseline", mb.build_info()["isa"]} <= results.keys()
    assert len(set(results.values())) == 1


@pytest.mark.parametrize("seed", range(56))
def test_any_row_order(seed):
    fixed = {"subsample": 1, "validation_fraction": 0, "early_stopping_rounds": None}
    X, y, weight, options = random_fit(seed, **fixed)
    X[::7][X[::7] == 0] = -0.0
    files = set()
    for order in (np.arange(len(y)), np.random.default_rng(seed).permutation(len(y))):
        rows = X[order], y[order], None if weight is None else weight[order]
        group = options["group"][order] if "group" in options else None
        validation = mb.Validation(*rows, group=group) if is_built_in(seed) else None
        files.add(fit(*rows, validation=validation, **options | {"group": group}).to_json())
    assert len(files) == 1


def test_any_order_of_250_000_rows():
    X, y = w_table(rows=250_000)
    order = np.random.default_rng(0).permutation(len(y))
    options = {"monotone": W_DIRECTIONS, "n_estimators": 20}
    assert fit(X, y, **options).to_json() == fit(X[order], y[order], **options).to_json()


@pytest.mark.parametrize(
    "option",
    [
        "subsample",
        "colsample_bytree",
        "colsample_bylevel",
        "colsample_bynode",
        "validation_fraction",
    ],
)
def test_the_seed_decides_each_draw(option):
    X, y = w_table()
    first, again, other = (
        fit(X, y, n_estimators=10, random_state=seed, **{option: 0.5}).predict(X)
        for seed in (1, 1, 2)
    )
    assert (first == again).all()
    assert (first != other).any()

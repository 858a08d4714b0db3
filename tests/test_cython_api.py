"""A real downstream extension, built against the installed package."""

import importlib
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest

import monoboost as mb
from cases import fit, random_fit, w_table
from monoboost import cython_api

EXAMPLE = Path(__file__).parent.parent / "docs/examples/cython"
PAGE = (EXAMPLE.parent.parent / "cython.md").read_text("utf-8")

# Compiled code checks these when it is imported, so a change breaks every downstream build.
FOREST = "monoboost_forest const *"
SIGNATURES = {
    "forest_of": f"{FOREST}(PyObject *)",
    "n_features": f"Py_ssize_t ({FOREST})",
    "n_outputs": f"Py_ssize_t ({FOREST})",
    "predict_raw": f"int ({FOREST}, double const *, Py_ssize_t, double *)",
    "predict_raw_batch": f"int ({FOREST}, double const *, Py_ssize_t, Py_ssize_t, double *)",
    "logistic": "double (double)",
}


def test_the_exported_signatures_do_not_change():
    capsules = cython_api.__pyx_capi__
    assert {name: re.search('"(.*)"', repr(capsules[name]))[1] for name in capsules} == SIGNATURES


@pytest.fixture(scope="module")
def scoring(tmp_path_factory):
    compiler = sysconfig.get_config_var("CC")
    if compiler and not shutil.which(compiler.split()[0]):
        pytest.skip("needs a C compiler")
    folder = shutil.copytree(EXAMPLE, tmp_path_factory.mktemp("downstream") / "example")
    [snippet] = re.findall(r"^```cython\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
    with (folder / "scoring.pyx").open("a") as source:
        source.write(snippet)
    [commands] = re.findall(
        r"^```sh\ncd docs/examples/cython\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL
    )
    for command in commands.splitlines():
        subprocess.run([sys.executable, *shlex.split(command)[1:]], cwd=folder, check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        return importlib.import_module("scoring")


@pytest.mark.parametrize("seed", range(28))
def test_the_same_bits_as_python(scoring, seed):
    X, y, weight, options = random_fit(seed)
    model = fit(X, y, weight, **options)
    expected, X = model.predict(X, raw=True).tobytes(), model.encode(X)
    assert scoring.shape_of(model) == (X.shape[1], np.size(model.base_score))
    assert scoring.score_rows(model, X, threads=4).tobytes() == expected
    assert scoring.score_batch(model, X).tobytes() == expected


def test_the_snippet_in_the_docs(scoring):
    X, y = w_table()
    model = fit(X, y)
    assert scoring.score(model, X[0]) == model.predict_one(X[0])


@pytest.mark.parametrize("levels", [3, 300])
def test_a_code_that_is_no_level_is_missing(scoring, levels):
    x = np.tile([*range(levels), np.nan], 20)[:, None]
    model = fit(x, np.nan_to_num(x[:, 0] % 2, nan=9), categories={0: "unordered"})
    odd = np.tile([np.nan, -1, levels, 0.5, 1e300, np.inf, -np.inf], 9)[:, None]
    assert set(scoring.score_rows(model, odd, threads=1)) == {model.predict_one([None])}
    assert set(scoring.score_batch(model, odd)) == {model.predict_one([None])}
    assert model.predict_one([None]) > 8


def test_short_rows_are_missing_in_their_last_places(scoring):
    X, y = w_table()
    model, short = fit(X, y), X[:, :2].copy()
    expected = model.predict(X * [1, 1, np.nan, np.nan])
    assert (scoring.score_rows(model, short) == expected).all()
    assert (scoring.score_batch(model, short) == expected).all()


def test_long_rows_are_refused(scoring):
    model = fit(*w_table(), n_estimators=2)
    assert np.isnan(scoring.score_rows(model, np.ones((3, 5)))).all()
    with pytest.raises(ValueError, match="5 columns"):
        scoring.score_batch(model, np.ones((50, 5)))


def test_a_fitted_estimator_and_its_probabilities(scoring):
    X, y = w_table()
    classifier = mb.MonoBoostClassifier().fit(X, y > 0)
    expected = classifier.predict_proba(X)[:, 1].tolist()
    assert [scoring.probability(classifier, row) for row in X] == expected


@pytest.mark.parametrize("other", [None, "model.json", mb.MonoBoostRegressor()], ids=repr)
def test_anything_else_has_no_forest(scoring, other):
    with pytest.raises(TypeError, match="a Model or a fitted estimator"):
        scoring.shape_of(other)

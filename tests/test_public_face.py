"""help() and an editor are enough to use the library."""

import doctest
import inspect
import re
from dataclasses import fields
from functools import cached_property

import pytest

import monoboost as mb
import monoboost.dask
from monoboost import plot

ESTIMATORS = [mb.MonoBoostRegressor, mb.MonoBoostClassifier, mb.MonoBoostRanker]
ALL_ESTIMATORS = [*ESTIMATORS, mb.XGBoostRegressor]
RESULTS = [mb.Curve, mb.Explanation, mb.Finding, mb.RatingTable, mb.RatingTables, mb.Verification]


def functions_of(module):
    members = inspect.getmembers(module, inspect.isfunction)
    return {
        f"{module.__name__}.{name}": function
        for name, function in members
        if function.__module__ == module.__name__ and not name.startswith("_")
    }


def members_of(kinds, is_wanted):
    """Return the classes' public members, without those of scikit-learn, dict and tuple."""
    members = {}
    for kind in kinds:
        for name, member in inspect.getmembers(kind, is_wanted):
            owner = next(base for base in kind.__mro__ if name in vars(base))
            # scikit-learn writes set_fit_request and the like into each estimator's class.
            is_ours = owner.__module__.startswith("monoboost") and not name.endswith("_request")
            if is_ours and not name.startswith("_"):
                members[f"{kind.__name__}.{name}"] = member
    return members


def is_property(member):
    return isinstance(member, property | cached_property)


def is_method(member):
    return inspect.isfunction(member) or inspect.ismethod(member)


PROPERTIES = members_of([*ALL_ESTIMATORS, *RESULTS], is_property)
PUBLIC = {
    **{name: getattr(mb, name) for name in mb.__all__ if name != "__version__"},
    **{kind.__name__: kind for kind in ALL_ESTIMATORS},
    **members_of([mb.Model, *ALL_ESTIMATORS, *RESULTS], is_method),
    **functions_of(plot),
    **functions_of(monoboost.dask),
}
FUNCTIONS = [name for name, member in PUBLIC.items() if inspect.isroutine(member)]


def described(member, section):
    """Return the names that a section of a NumPy-style docstring lists."""
    found = re.search(rf"^{section}\n-+\n((?:.+\n?)+)", inspect.getdoc(member), re.MULTILINE)
    return re.findall(r"^\S.*", found[1], re.MULTILINE) if found else []


@pytest.mark.parametrize("name", PUBLIC)
def test_each_public_name_has_an_example_that_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {}, name, None, 0)
    assert example.examples
    assert doctest.DocTestRunner(verbose=False).run(example).failed == 0


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_function_describes_its_parameters_and_its_result(name):
    signature = inspect.signature(PUBLIC[name])
    assert set(described(PUBLIC[name], "Parameters")) == set(signature.parameters) - {"self"}
    assert bool(described(PUBLIC[name], "Returns")) == (signature.return_annotation is not None)


@pytest.mark.parametrize("name", PROPERTIES)
def test_each_property_describes_its_result(name):
    assert described(PROPERTIES[name], "Returns")


def test_the_search_for_members_finds_each_kind():
    methods = {"Model.predict", "MonoBoostClassifier.fit", "RatingTables.predict"}
    assert methods <= set(FUNCTIONS)
    properties = {"Verification.holds", "Curve.individual", "MonoBoostRanker.feature_importances_"}
    assert properties <= set(PROPERTIES)


def test_the_xgboost_regressor_describes_every_parameter():
    regressor = mb.XGBoostRegressor()
    assert set(described(type(regressor), "Parameters")) == set(regressor.get_params())


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_the_estimators_describe_every_parameter(estimator):
    assert described(estimator, "Parameters") == [field.name for field in fields(mb.Params)]


USAGE = """
import numpy as np
import monoboost as mb
X = np.ones((3, 2))
regressor = mb.MonoBoostRegressor(random_state=None).fit(X, [1, 2, 3], exposure=1)
verification: mb.Verification = mb.verify(regressor)
mb.train({"a": [1, 2]}, np.ones(2), offset="a").predict([[1]])
mb.Params(tree_method="hsit")  # wrong
mb.MonoBoostRegressor(max_depth="3")  # wrong
mb.train(X, 1.0)  # wrong
mb.verify("model.json")  # wrong
"""


def test_mypy_accepts_right_calls_and_rejects_wrong_ones(tmp_path, request):
    api = pytest.importorskip("mypy.api")
    (tmp_path / "usage.py").write_text(USAGE)
    # An editable install is hidden from mypy, which then needs the source folder.
    (tmp_path / "mypy.ini").write_text(
        f"[mypy]\nmypy_path = {request.config.rootpath}\ncache_dir = {tmp_path}\n"
        "follow_imports = silent\n"
    )
    output, _, _ = api.run([str(tmp_path / "usage.py"), f"--config-file={tmp_path / 'mypy.ini'}"])
    rejected = set(map(int, re.findall(r"usage.py:(\d+): error", output)))
    wrong = {number for number, line in enumerate(USAGE.split("\n"), 1) if "# wrong" in line}
    assert rejected == wrong, output

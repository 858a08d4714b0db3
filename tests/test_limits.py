"""The stated limits, and running out of memory. Each case runs under a cap on memory and time."""

import json
import sys
import textwrap

import pytest

import monoboost as mb
from cases import Exponential, comb, run_python

pytestmark = [
    pytest.mark.resources,
    pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and RLIMIT_AS"),
]

CAPPED = """
import json, os, resource, time
import numpy as np, scipy.sparse
import monoboost as mb
from cases import comb, fit, w_table

def cap(megabytes):
    held = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (held + int(megabytes * 2**20), resource.RLIM_INFINITY))

def zeros(*shape):
    return np.broadcast_to(0.0, shape)

def edited(**changes):
    return json.dumps(json.loads(model.to_json()) | changes)

X, y = w_table(rows=100)
model = fit(X, y, n_estimators=2, n_jobs=1)
"""


def outcome(call, megabytes=200, before=""):
    """Return the error that a call ends in, or "done", and its seconds."""
    code = f"""{CAPPED}{textwrap.dedent(before)}
cap({megabytes})
started, found = time.process_time(), "done"
try:
    {call}
except (ValueError, MemoryError) as error:
    found = ("ValueError: " if isinstance(error, ValueError) else "MemoryError: ") + str(error)
print(json.dumps([found, time.process_time() - started]))
"""
    return json.loads(run_python(code))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("fit(zeros(2**31, 2), zeros(2**31))", "2147483648 rows, and the limit is 2147483647"),
        ("fit(zeros(2, 2**24 + 1), [0, 1])", "16777217 features, and the limit is 16777216"),
        ("fit(scipy.sparse.csr_array((1, 2**40)), [0])", "features, and the limit is"),
        ("model.predict(zeros(5, 10**12))", "features, and the limit is"),
        ("fit(X, y, max_depth=1001)", "from 1 to 1000"),
        ("fit(X, y, n_estimators=10**9)", "from 1 to 10000000"),
        ("fit(X, y, max_bins=2**16)", "from 2 to 65535"),
        (
            "fit(np.arange(70_000)[:, None], zeros(70_000), categories={0: 'unordered'})",
            "70000 levels, and the limit is 65535",
        ),
        ("fit(zeros(50_000, 1), np.arange(50_000), loss='softmax')", "1000"),
        ("mb.Model.from_json(comb(1001))", "deeper than the limit of 1000"),
        ("mb.Model.from_json('[' * 10**6)", "deeper than the limit of 64"),
        ("""mb.Model.from_json(b'{"\\\\"]":' * 10**5)""", "deeper than the limit of 64"),
    ],
)
def test_input_past_a_limit_is_refused_at_once(call, message):
    found, seconds = outcome(call, before="import sys; sys.setrecursionlimit(10**7)")
    assert found.startswith("ValueError")
    assert message in found
    assert seconds < 3


def test_the_deepest_tree_works():
    model = mb.Model.from_json(comb(1000))
    assert model.predict([[1e9]] * 300)[0] == model.predict_one([1e9]) > 1990


def test_a_loss_whose_file_would_nest_too_deeply_is_refused_before_training():
    mb.Params(loss=Exponential(json.loads("[" * 61 + "]" * 61)))
    with pytest.raises(ValueError, match="deeper than the limit"):
        mb.Params(loss=Exponential(json.loads("[" * 62 + "]" * 62)))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ("loss={'name': 'foreign', 'params': {'objective': '', 'outputs': 10**12}}", "ValueError"),
        ("params=saved | {'n_estimators': 10**7, 'max_depth': 1000, 'refit': 10**7}", "done"),
        ("params=saved | {'monotone': {'pairs': [[10**12, 1]]}}", "ValueError"),
        ("trees=[tree | {'feature': [2**31 - 1] + tree['feature'][1:]}]", "ValueError"),
        ("trees=[tree | {'left': [2**31 - 2] + tree['left'][1:]}]", "ValueError"),
        ("trees=[tree | {'members': [[2**40]] + [None] * (len(tree['left']) - 1)}]", "ValueError"),
        ("trees=[json.loads(comb(1000))['trees'][0]] * 10", "done"),
    ],
)
def test_a_small_file_cannot_demand_much_memory(changes, expected):
    before = "saved, [tree, _] = map(json.loads(model.to_json()).get, ['params', 'trees'])"
    call = f"mb.Model.from_json(edited({changes})).predict(np.resize(X, (600, 4)), n_jobs=1)"
    found, seconds = outcome(call, 30, before)
    assert found.startswith(expected)
    assert seconds < 3


def test_many_small_sets_of_many_levels_load_in_bounded_time_and_memory():
    before = """
        document = json.loads(comb(1000))
        document["features"].append(
            {"name": None, "kind": "category", "direction": 0, "levels": list(range(65_535))}
        )
        document["params"]["monotone"] = [1, 0]
        [tree] = document["trees"]
        tree["members"] = [None if own < 0 else [k] for k, own in enumerate(tree["feature"])]
        tree["feature"] = [-1 if own < 0 else 1 for own in tree["feature"]]
        text = json.dumps(document | {"trees": [tree] * 20}, separators=(",", ":"))
    """
    call = "mb.Model.from_json(text).predict(zeros(600, 2), n_jobs=1)"
    found, seconds = outcome(call, "150 * len(text) / 2**20", before)
    assert found == "done"
    assert seconds < 3


@pytest.mark.parametrize(
    "call",
    [
        "fit(zeros(10**9, 3), zeros(10**9))",
        "fit(zeros(10**7, 1000), zeros(10**7))",
        "model.predict(zeros(10**10, 4))",
        "mb.explain(model, zeros(10**9, 4))",
    ],
)
def test_a_table_too_large_for_the_memory_raises_memory_error(call):
    assert outcome(call)[0].startswith("MemoryError")


@pytest.mark.parametrize(
    "call",
    [
        "fit(X, y, monotone=[1, -1, 0, 0], n_estimators=3, max_depth=12, n_jobs=2)",
        "fit(X, y, tree_method='exact', loss=mb.Quantile(0.5), n_estimators=2, n_jobs=2)",
        "fit(sparse, y, colsample_bynode=0.5, n_estimators=2, n_jobs=2)",
        "mb.Model.from_json(text).predict(X, n_jobs=2)",
    ],
)
def test_memory_may_run_out_at_any_point(call):
    """Each cap gets a child of its own, which starts without threads and with no spare memory."""
    code = f"""{CAPPED}
text = fit(X, y, n_estimators=400, n_jobs=1).to_json()
X, y = w_table(rows=60_000)
sparse = scipy.sparse.csr_array(X * (X > 0.7))
result = lambda own: own.tobytes() if isinstance(own, np.ndarray) else own.to_json()
fit(X[:99], y[:99], loss=mb.Quantile(0.5), colsample_bynode=0.5, n_estimators=1, n_jobs=1)
for megabytes in [*range(0, 40, 2), 500]:
    if (child := os.fork()) == 0:
        try:
            cap(megabytes)
            found = {call}
        except MemoryError:
            os._exit(3)
        cap(1000)
        os._exit(0 if result(found) == result({call}) else 4)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""
    codes = run_python(code).split()
    assert set(codes) == {"3", "0"}
    assert codes[-1] == "0"


def test_a_thousand_fits_leave_no_memory_behind():
    code = """
import gc, os, resource
import monoboost as mb
from cases import N_LOSSES, fit, random_fit

def resident():
    gc.collect()
    return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()

cases = [random_fit(seed, 2500, n_estimators=2) for seed in range(2 * N_LOSSES)]
for k in range(1200):
    X, y, weight, options = cases[k % len(cases)]
    fit(X, y, weight, **options).predict(X[:300])
    if k == 199:
        before, objects = resident(), len(gc.get_objects())
print(resident() - before, len(gc.get_objects()) - objects)
"""
    grown, objects = map(int, run_python(code, MALLOC_MMAP_THRESHOLD_="65536").split())
    assert grown < 2_000_000
    assert objects < 200

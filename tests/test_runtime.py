"""Threads, signals, forks, the progress bar and the import."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import monoboost as mb
from cases import fit, run_python, w_table
from monoboost import _threads
from monoboost._training import progress

ROOT = Path(__file__).parent.parent
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and POSIX signals")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="threads are moved on Linux only")


def test_build_info():
    info = mb.build_info()
    assert info["isa"] in ("baseline", "v3", "v4")
    assert info["version"] == mb.__version__ == metadata.version("monoboost-trees")
    assert 1 <= info["threads"] <= (os.cpu_count() if info["openmp"] else 1)


def test_thread_limits_are_honoured():
    with threadpool_limits(1):
        assert mb.build_info()["threads"] == 1
    code = "import monoboost; print(monoboost.build_info()['threads'])"
    assert run_python(code, OMP_NUM_THREADS="1") == "1"


def test_a_pool_finishes_with_fewer_threads_than_it_asked_for():
    code = """
from cases import fit, w_table
X, y = w_table(rows=50_000)
print(len({fit(X, y, n_jobs=n_jobs, n_estimators=5).to_json() for n_jobs in (1, 2)}))
"""
    assert run_python(code, OMP_THREAD_LIMIT="1") == "1"


# Stands in for the C library: every thread seems to be on core 0, and each move is printed.
CROWDED_SCHEDULER = r"""
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>

int sched_getcpu(void) { return 0; }

int sched_setaffinity(pid_t thread, size_t size, const cpu_set_t *cores) {
    for (size_t core = 0; core < 8 * size; core++)
        if (CPU_ISSET_S(core, size, cores)) printf("%zu ", core);
    printf("\n");
    return 0;
}
"""


@linux_only
def test_a_thread_that_wakes_on_a_taken_core_moves_to_a_free_one(tmp_path):
    allowed = sorted(os.sched_getaffinity(0))
    if len(allowed) < 2 or not mb.build_info()["openmp"] or not shutil.which("cc"):
        pytest.skip("needs two cores, OpenMP and a C compiler")
    source = tmp_path / "scheduler.c"
    library = tmp_path / "scheduler.so"
    source.write_text(CROWDED_SCHEDULER)
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    code = """
from monoboost._core.runtime.thread_pool import ThreadPool
ThreadPool(2).map(lambda index, thread: None, count=2, cost=1e9)
"""
    preloaded = f"{os.environ.get('LD_PRELOAD', '')} {library}"  # a sanitizer's must come first
    printed = run_python(code, LD_PRELOAD=preloaded, OMP_THREAD_LIMIT="2")
    masks = [[int(core) for core in line.split()] for line in printed.splitlines()]
    first_free = min(core for core in allowed if core != 0)
    assert masks == [[first_free], allowed]  # it is pinned to make it move, and then set free


@linux_only
def test_threads_that_wake_on_one_core_are_not_left_pinned():
    code = """
import os, time
from cases import fit, w_table
X, y = w_table(rows=20_000)
model, allowed, masks = fit(X, y, n_estimators=50), os.sched_getaffinity(0), set()
for _ in range(30):
    threads = [int(name) for name in os.listdir("/proc/self/task")]
    for mask in ({min(allowed)}, allowed):  # leaves every thread on one core, but free to move
        for thread in threads:
            os.sched_setaffinity(thread, mask)
        time.sleep(0.01)
    model.predict(X)
    masks |= {frozenset(os.sched_getaffinity(thread)) for thread in threads}
print(masks == {frozenset(allowed)})
"""
    assert run_python(code) == "True"


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "250000 100000\n"}, 3),
        ("0::/", {"cpu.max": "max 100000\n"}, 64),
        ("0::/a/b", {"a/cpu.max": "50000 100000\n", "a/b/cpu.max": "max 100000\n"}, 1),
        (
            "3:cpu,cpuacct:/x",
            {"cpu/cpu.cfs_quota_us": "400\n", "cpu/cpu.cfs_period_us": "100\n"},
            4,
        ),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100\n"}, 64),
    ],
)
def test_cgroup_quotas_are_honoured(membership, files, cores, tmp_path, monkeypatch):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(_threads, "processors", lambda: 64)
    assert _threads.usable_cores(tmp_path) == cores


@posix_only
def test_an_unreadable_cgroup_folder_means_no_quota():
    code = """
import os, tempfile
from pathlib import Path
from monoboost import _threads
if os.geteuid() == 0:  # root may read anything
    os.setuid(12345)
with tempfile.TemporaryDirectory() as folder:
    root = Path(folder)
    (root / "proc/self").mkdir(parents=True)
    (root / "proc/self/cgroup").write_text("0::/a")
    (root / "sys").mkdir(mode=0)
    print(_threads.usable_cores(root) == _threads.processors())
"""
    assert run_python(code) == "True"


@posix_only
def test_a_forked_child_can_train():
    code = """
import os, signal
from cases import fit, w_table
X, y = w_table(rows=50_000)
before = fit(X, y, n_jobs=2, n_estimators=5).to_json()
child = os.fork()
signal.alarm(60)
same = fit(X, y, n_jobs=2, n_estimators=5).to_json() == before
if child == 0:
    os._exit(not same)
print(same, os.waitpid(child, 0)[1])
"""
    # Importing scikit-learn sets this variable, which changes how clang's OpenMP meets a fork.
    assert run_python(code, KMP_INIT_AT_FORK="FALSE") == "True 0"


LONG_CALLS = {
    "many trees": "fit(X, y, n_estimators=10**6, n_jobs=n_jobs)",
    "one long tree": "fit(X, y, max_bins=65535, max_depth=60, n_jobs=n_jobs)",
    "exact": "fit(X, y, tree_method='exact', max_depth=60, n_jobs=n_jobs)",
    "refit": "fit(X, y, monotone=[1] * 20, max_depth=16, refit=10**6, n_jobs=n_jobs)",
    "sparse": "fit(sparse, y, tree_method='exact', max_depth=60, n_jobs=n_jobs)",
    "bins": "fit(np.broadcast_to(X[:, :1], (len(X), 3000)), y, n_jobs=n_jobs)",
    "one query": "fit(X, y > 0, loss=mb.Ranking(10**6), group=0 * y, n_jobs=n_jobs)",
    "autofit": "mb.autofit(X, y, mb.Params(n_jobs=n_jobs))",
    "prediction": "model.predict(np.broadcast_to(X[0], (10**8, 20)), n_jobs=n_jobs)",
    "explain": "mb.explain(model, np.broadcast_to(X[0], (10**6, 20)), n_jobs=n_jobs)",
    "reference": "mb.explain(model, X, X, n_jobs=n_jobs)",
    "curve": "mb.curve(big, 0, X)",
    "save": "big.to_json()",
    "load": "mb.Model.from_json(text)",
}


@posix_only
@pytest.mark.resources
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_answers_within_a_second(n_jobs):
    code = f"""
import dataclasses, json, os, signal, subprocess, time
import numpy as np, scipy.sparse
import monoboost as mb
from cases import fit
X, n_jobs = np.random.default_rng(0).random((200_000, 20)), {n_jobs}
y, sparse = np.sin(9 * X).sum(axis=1), scipy.sparse.csc_array(X * (X > 0.5))
model = fit(X[:500], y[:500])
head, trees = model.to_json()[:-2].split('"trees":[')
text, contents = head + '"trees":[' + ",".join([trees] * 300) + "]}}", model._state
trees = contents.trees.join(contents.trees.split() * 300)
big = mb.Model(dataclasses.replace(contents, trees=trees))
signal.signal(signal.SIGINT, signal.default_int_handler)
delays = {{}}
for name, call in {LONG_CALLS}.items():
    started = time.monotonic()
    subprocess.Popen(f"sleep 0.4; kill -INT {{os.getpid()}}", shell=True)
    try:
        eval("lambda: " + call)()
    except KeyboardInterrupt:
        delays[name] = time.monotonic() - started - 0.4
assert fit(X[:500], y[:500]).trees == model.trees
print(json.dumps(delays))
"""
    delays = json.loads(run_python(code))
    assert list(delays) == list(LONG_CALLS)
    assert {name: delay for name, delay in delays.items() if delay > 1} == {}


def test_many_threads_predict_from_one_model_while_others_train():
    X, y = w_table(rows=6000)
    options = {"monotone": [1, -1, 0, 0], "n_estimators": 30, "n_jobs": 2}
    text = fit(X, y, **options).to_json()
    calls = [
        lambda model: fit(X, y, **options).to_json(),
        lambda model: fit(X, y, init_model=model, n_estimators=3).to_json(),
        *[lambda model: model.predict(X, n_jobs=2).tobytes()] * 4,
        lambda model: model.predict(X[:50]).tobytes(),
        lambda model: [model.predict_one(row) for row in X[:200]],
        lambda model: mb.explain(model, X[:50]).values.tobytes(),
        lambda model: (model.sha256, model.trees),
    ]
    expected, start = (
        [call(mb.Model.from_json(text)) for call in calls],
        threading.Barrier(len(calls)),
    )

    def together(call, model):
        start.wait()
        return call(model)

    with ThreadPoolExecutor(len(calls)) as pool:
        for _ in range(10):  # a new model each time, since its first use builds its tables
            shared = [mb.Model.from_json(text)] * len(calls)
            assert list(pool.map(together, calls, shared)) == expected


def test_other_python_threads_run_during_a_native_call():
    X, y = w_table()
    model, ticks, done = fit(X, y), [], threading.Event()

    def tick():
        while not done.wait(0.001):
            ticks.append(time.monotonic())

    thread = threading.Thread(target=tick)
    thread.start()
    started = time.monotonic()
    model.predict(np.broadcast_to(X[0], (2_000_000, 4)), n_jobs=1)
    quarter = (time.monotonic() - started) / 4
    done.set()
    thread.join()
    assert sum(started + quarter < moment < started + 3 * quarter for moment in ticks) > 10


@pytest.mark.parametrize(
    ("asked", "terminal", "quiet_seconds", "shown"),
    [
        (True, False, 1e9, True),
        (False, True, 0, False),
        (None, False, 0, False),
        (None, True, 1e9, False),
        (None, True, 0, True),
    ],
)
def test_the_progress_bar(asked, terminal, quiet_seconds, shown, capsys, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", quiet_seconds)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    assert len(mb.train(*w_table(), progress=asked).trees) == 100
    assert ("100/100" in capsys.readouterr().err) == shown


def test_importing_loads_no_extra():
    extras = {"pandas", "polars", "pyarrow", "sklearn", "scipy", "narwhals", "tqdm"}
    assert run_python(f"import sys, monoboost; print(list({extras} & set(sys.modules)))") == "[]"


@pytest.mark.skipif(not (ROOT / "meson.build").exists(), reason="needs the source tree")
def test_importing_the_unbuilt_source_says_what_happened():
    done = subprocess.run(
        [sys.executable, "-SBc", "import monoboost"], cwd=ROOT, capture_output=True, text=True
    )
    assert "imported from its source folder" in done.stderr

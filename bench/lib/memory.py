"""The peak memory of one fit, measured in a new process. Needs Linux."""

import multiprocessing
import pickle
import re
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from libraries import Fit
from tasks import Task


def _status(field: str) -> float:
    found = re.search(rf"{field}:\s+(\d+) kB", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) * 1024 / 1e6


def _measure(task: Task, file: Path, fit: Fit, threads: int) -> float:
    with file.open("rb") as saved:
        task = replace(task, X=pickle.load(saved))
    first = replace(task, X=task.X[:100], y=task.y[:100], weight=None, rounds=2)
    fit(first, threads)  # loads its code
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _status("VmRSS")
    fit(task, threads)
    return _status("VmHWM") - before


def peak(task: Task, fit: Fit, threads: int) -> float:
    """Return the megabytes by which a fit raises the resident size."""
    spawn = multiprocessing.get_context("spawn")
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, spawn) as pool:
        file = Path(folder) / "X.pickle"
        file.write_bytes(pickle.dumps(task.X, protocol=5))
        return pool.submit(_measure, replace(task, X=task.X[:0]), file, fit, threads).result()

"""The peak memory of one fit, measured in a new process. Needs Linux."""

import multiprocessing
import pickle
import re
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from lib.adapters.base import Fit
from lib.task import Task


def peak_megabytes(fit: Fit, task: Task, threads: int) -> float:
    """Return how far a fit raises the resident size."""
    spawn = multiprocessing.get_context("spawn")
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, spawn) as pool:
        # X goes by file, so that the new process reads it straight into place.
        file = Path(folder) / "X.pickle"
        file.write_bytes(pickle.dumps(task.X, protocol=5))
        without_X = replace(task, X=None)
        return pool.submit(_measure, fit, without_X, file, threads).result()


def _measure(fit: Fit, task: Task, file: Path, threads: int) -> float:
    with file.open("rb") as saved:
        task = replace(task, X=pickle.load(saved))
    # A tiny fit loads the library's code, which should not count.
    fit(replace(task.take(slice(100)), rounds=2), threads)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _status_megabytes("VmRSS")
    fit(task, threads)
    return _status_megabytes("VmHWM") - before


def _status_megabytes(field: str) -> float:
    found = re.search(rf"{field}:\s+(\d+) kB", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) * 1024 / 1e6

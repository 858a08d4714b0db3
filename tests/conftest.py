import os

import pytest

from monoboost import _threads

os.environ["MPLBACKEND"] = "agg"  # no test opens a window


@pytest.fixture
def many_cores(monkeypatch):
    """Let n_jobs start more threads than this machine has cores."""
    monkeypatch.setattr(_threads, "usable_cores", lambda: 64)

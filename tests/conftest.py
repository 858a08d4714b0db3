import os

import pytest

from monoboost import _threads

os.environ["MPLBACKEND"] = "agg"  # no test opens a window


def pytest_addoption(parser):
    parser.addoption("--fuzz", type=int, default=4000, help="damaged model files to try")


@pytest.fixture
def many_cores(monkeypatch):
    """Let n_jobs start more threads than this machine has cores."""
    monkeypatch.setattr(_threads, "usable_cores", lambda: 64)

import pytest

from monoboost import _threads


@pytest.fixture
def many_cores(monkeypatch):
    """Let n_jobs start more threads than this machine has cores."""
    monkeypatch.setattr(_threads, "usable_cores", lambda: 64)

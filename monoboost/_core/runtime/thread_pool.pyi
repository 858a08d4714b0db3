from collections.abc import Callable
from typing import TypeVar

from typing_extensions import disjoint_base

_T = TypeVar("_T")

OPENMP: bool

@disjoint_base
class ThreadPool:
    size: int
    def __init__(self, size: int) -> None: ...
    def map(self, function: Callable[[int, int], _T], count: int, cost: float) -> list[_T]: ...

def processors() -> int: ...
def thread_limit() -> int: ...

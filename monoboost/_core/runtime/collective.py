"""The seam between the workers of one fit. Without any, each function gives back its input.

Within `among`, every sum over rows runs over all the workers' rows. So they must all make the same
calls in the same order.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from operator import add
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")

# Takes this worker's value and a way to join two, and returns everyone's, joined in any order.
Combine: TypeAlias = Callable[[Any, Callable[[Any, Any], Any]], Any]

_combine = ContextVar[Combine | None]("combine", default=None)


@contextmanager
def among(combine: Combine | None) -> Iterator[None]:
    """Make this thread one of several workers, or with None the only one."""
    token = _combine.set(combine)
    try:
        yield
    finally:
        _combine.reset(token)


def alone() -> AbstractContextManager[None]:
    """Work on rows that every worker holds whole, so that sums need no exchange."""
    return among(None)


def is_distributed() -> bool:
    """Tell whether other workers hold some of the rows."""
    return _combine.get() is not None


def allreduce_sum(integers: T) -> T:
    """Return the sum of every worker's integer, or array of them."""
    combine = _combine.get()
    return integers if combine is None else combine(integers, add)


def allgather(value: T) -> list[T]:
    """Return every worker's value, in an order that must not matter."""
    return allreduce_sum([value])

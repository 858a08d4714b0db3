"""Timing several libraries' fits of one task, each at the fastest of its settings."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import NamedTuple

from lib.adapters.base import Adapter, Fit, Predict
from lib.adapters.monoboost_adapter import OURS
from lib.task import Task
from lib.timing import best_timings

# A column's name, and the settings to try for it.
Entrants = dict[str, list[Fit]]


class Finish(NamedTuple):
    """An entrant's fastest fit."""

    seconds: float
    predict: Predict
    fit: Fit


def peer_entrants(peers: Iterable[Adapter], task: Task) -> Entrants:
    """Return the fast settings of those peers that can fit the task."""
    entrants = {}
    for peer in peers:
        if peer.supports(task.for_peers()):
            entrants |= peer.fast
    return entrants


def race(entrants: Entrants, task: Task, threads: int, budget: float) -> dict[str, Finish]:
    """Return each entrant's fastest fit. One whose every setting fails is left out.

    An entrant is a peer, and so gets `task.for_peers()`, unless its name starts with ours.
    """
    settings = []
    calls = []
    for name, fits in entrants.items():
        its_task = task if name.startswith(OURS) else task.for_peers()
        for fit in fits:
            settings.append((name, fit))
            calls.append(partial(fit, its_task, threads))

    timings = best_timings(calls, budget)
    finishes: dict[str, Finish] = {}
    for (name, fit), (seconds, predict) in zip(settings, timings, strict=True):
        if predict is None:
            continue
        if name not in finishes or seconds < finishes[name].seconds:
            finishes[name] = Finish(seconds, predict, fit)
    return finishes


def least_seconds(finishes: Mapping[str, Finish], names: Iterable[str]) -> float | None:
    """Return the least time among these entrants, or None if none of them finished."""
    return min((finishes[name].seconds for name in names if name in finishes), default=None)

"""Timing calls side by side, and printing the results."""

import math
import os
import platform
import time
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from itertools import chain
from typing import Any

import monoboost as mb

MAX_REPEATS = 7
MIN_REPEATS = 2  # for any call that could be the fastest or the runner-up


def fastest(calls: Sequence[Callable[[], Any]], budget: float) -> list[tuple[float, Any]]:
    """Return each call's least time and its result.

    The calls take turns, so that a slow spell of the machine falls on all of them. Each repeats
    until it has used `budget` seconds.
    """
    best, spent, results = [math.inf] * len(calls), [0.0] * len(calls), [None] * len(calls)
    for repeat in range(MAX_REPEATS):
        contender = 1.15 * sorted(best)[min(1, len(best) - 1)]
        for k, call in enumerate(calls):
            if spent[k] < budget or (repeat < MIN_REPEATS and best[k] <= contender):
                time.sleep(0.02)  # lets the last library's threads stop spinning
                started = time.perf_counter()
                results[k] = call()
                seconds = time.perf_counter() - started
                best[k], spent[k] = min(best[k], seconds), spent[k] + seconds
    return list(zip(best, results, strict=True))


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print Markdown, so that the docs can take it as it is."""
    print(f"\n### {title}\n")
    for cells in chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(cells), "|", flush=True)


def machine(peers: Sequence[str] = ("xgboost", "lightgbm", "sklearn", "catboost")) -> str:
    libraries = (mb, *map(import_module, peers))
    versions = ", ".join(f"{library.__name__} {library.__version__}" for library in libraries)
    return (
        f"{os.cpu_count()} cores, {platform.machine()} {mb.build_info()['isa']}, "
        f"Python {platform.python_version()}; {versions}"
    )

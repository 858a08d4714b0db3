"""The timer."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

PAUSE = 0.02  # seconds before each call, in which the last library's threads stop spinning
MAX_REPEATS = 7
MIN_REPEATS = 2  # for any call that could be the fastest or the runner-up
CONTENDER_MARGIN = 1.15  # a call within this factor of the runner-up could be either

Call = Callable[[], Any]


class Timing(NamedTuple):
    seconds: float
    result: Any


def time_once(call: Call) -> Timing:
    time.sleep(PAUSE)
    started = time.perf_counter()
    result = call()
    return Timing(time.perf_counter() - started, result)


def best_timings(calls: Sequence[Call], budget: float) -> list[Timing]:
    """Return each call's least time, and its result.

    The calls take turns, so that a slow spell of the machine falls on all of them. Each repeats
    until it has used `budget` seconds.
    """
    best = [math.inf] * len(calls)
    spent = [0.0] * len(calls)
    results = [None] * len(calls)
    for repeat in range(MAX_REPEATS):
        runner_up = max(sorted(best)[:2])
        for k, call in enumerate(calls):
            contends = repeat < MIN_REPEATS and best[k] <= CONTENDER_MARGIN * runner_up
            if spent[k] < budget or contends:
                seconds, results[k] = time_once(call)
                best[k] = min(best[k], seconds)
                spent[k] += seconds
    return [Timing(seconds, result) for seconds, result in zip(best, results, strict=True)]


def best_seconds(calls: Sequence[Call], budget: float) -> list[float]:
    """Return the times of `best_timings` alone."""
    return [timing.seconds for timing in best_timings(calls, budget)]


def call_on_each(function: Callable[[Any], Any], inputs: Sequence[Any]) -> Call:
    """Return one call that runs through all the inputs, where each is too quick to time alone."""

    def call() -> None:
        for argument in inputs:
            function(argument)

    return call

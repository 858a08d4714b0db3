"""Quantiles of values that lie on several workers, from a few values that they exchange."""

import math
from typing import NamedTuple

import numpy as np

from monoboost._core.runtime.collective import allgather, allreduce_sum
from monoboost._typing import Array


class Weighted(NamedTuple):
    """Float64 values, each with a positive int64 weight."""

    values: Array
    weights: Array


def condensed(groups: list[Weighted], alpha: float) -> list[Weighted]:
    """Return for each group a few values with the same quantile as all the workers' have together.

    It takes three exchanges for all the groups, of about the square root of their sizes. The
    workers offer pivots, weigh their values against those, and then share the values that lie
    between the pivots on either side of the quantile. Each of those two stands for all beyond it.
    """
    groups = [_ascending(group) for group in groups]
    offers = allgather([_pivots(group.values) for group in groups])
    pivots = [np.unique(np.concatenate(offered)) for offered in zip(*offers, strict=True)]

    local = [_weigh(group, its_pivots) for group, its_pivots in zip(groups, pivots, strict=True)]
    totals = allreduce_sum(np.concatenate(local, axis=1))
    by_group = np.split(totals, np.cumsum([len(its_pivots) for its_pivots in pivots])[:-1], axis=1)

    ends = [
        _ends(its_pivots, under, up_to, alpha)
        for its_pivots, (under, up_to) in zip(pivots, by_group, strict=True)
    ]
    inner = allgather([_between(group, end) for group, end in zip(groups, ends, strict=True)])
    return [_joined([end, *parts]) for end, *parts in zip(ends, *inner, strict=True)]


def _ascending(group: Weighted) -> Weighted:
    order = group.values.argsort()
    return Weighted(group.values[order], group.weights[order])


def _pivots(values: Array) -> Array:
    """Return evenly spaced ones of some ascending values, with the least and the greatest."""
    step = math.isqrt(len(values)) + 1
    return np.concatenate([values[::step], values[-1:]])


def _weigh(group: Weighted, pivots: Array) -> Array:
    """Return the weight under each pivot, and in a second row that with the pivot's own."""
    running = np.append(0, group.weights.cumsum())
    sides = [group.values.searchsorted(pivots, "left"), group.values.searchsorted(pivots, "right")]
    return np.asarray(running[np.array(sides)])


def _ends(pivots: Array, under: Array, up_to: Array, alpha: float) -> Weighted:
    """Return the pivots that enclose the quantile and the value after it, with the weight beyond.

    If they are one, it holds all the weight.
    """
    if len(pivots) == 0:
        return Weighted(pivots, up_to)
    total = up_to[-1]
    wanted = alpha * total
    slack = 1 + 1e-12 * total  # for the rounding of that product
    low = max(up_to.searchsorted(wanted - slack) - 1, 0)
    high = min(up_to.searchsorted(wanted + slack, "right"), len(pivots) - 1)
    if low == high:
        return Weighted(pivots[[low]], np.array([total]))
    return Weighted(pivots[[low, high]], np.array([up_to[low], total - under[high]]))


def _between(group: Weighted, ends: Weighted) -> Weighted:
    if len(ends.values) < 2:
        return Weighted(group.values[:0], group.weights[:0])
    low, high = ends.values
    inside = slice(group.values.searchsorted(low, "right"), group.values.searchsorted(high))
    return Weighted(group.values[inside], group.weights[inside])


def _joined(parts: list[Weighted]) -> Weighted:
    values, weights = zip(*parts, strict=True)
    return Weighted(np.concatenate(values), np.concatenate(weights))

"""Choosing one feature's bin edges.

They are weighted quantiles, with two changes. A heavy value's weight is capped, so that it takes
one bin and leaves the rest to the other values. And the tails get finer bins than the middle.
"""

from libc.stdint cimport int64_t

import numpy as np

from monoboost._core.runtime.memory cimport start_of
from monoboost._kernels.arithmetic cimport clamp, to_bits

cdef enum:
    TAIL_FROM = 32  # fewer bins have none to spare for the tails
    END_VALUES = 8  # the lightest of so many at either end shows what a single row weighs

cdef double TAIL = 1.0 / 32  # of the weight
cdef double TAIL_SHARE = 0.1  # the bins added to each tail, as a share of the rest


cdef struct StretchedAxis:
    # Cumulative weight, stretched in the tails: there, a bin grows with its distance from the end.
    const int64_t* totals
    double total
    double near  # within this weight of an end, the stretch grows no further
    double stretch


cdef inline double depth_at(const StretchedAxis* axis, double weight) noexcept nogil:
    """How far into a tail this weight reaches. A double's bits serve as a rough logarithm."""
    return <double>(to_bits(1 + min(weight, TAIL * axis.total) / axis.near) - to_bits(1))


cdef inline double position_of(const StretchedAxis* axis, Py_ssize_t k) noexcept nogil:
    """Return the position on the axis of the boundary just below the k-th value."""
    cdef double below = axis.totals[k]
    cdef double above = axis.total - below
    return below + axis.stretch * (depth_at(axis, below) - depth_at(axis, above))


cdef Py_ssize_t merge_equal(double* values, const int64_t* weights, Py_ssize_t count,
                            int64_t* totals, int64_t* heaviest) noexcept nogil:
    """Keep each of the sorted values once, and return how many are left.

    totals[k] becomes the weight of the values before the k-th, and `heaviest` the greatest weight
    of any one value.
    """
    cdef Py_ssize_t i, new
    cdef Py_ssize_t kept = 0
    cdef int64_t weight
    cdef int64_t total = 0
    cdef int64_t value_weight = 0
    cdef int64_t most = 0
    cdef double value
    cdef double previous = values[0]
    totals[0] = 0
    for i in range(count):
        value = values[i]
        weight = 1 if weights == NULL else weights[i]
        new = value > previous  # 0 or 1, so that the loop needs no branch
        kept = kept + new
        total = total + weight
        value_weight = (value_weight & (new - 1)) + weight  # a new value starts from 0
        values[kept] = value
        totals[kept + 1] = total
        previous = value
        most = max(most, value_weight)
    heaviest[0] = most
    return kept + 1


cdef double fair_share(const int64_t* totals, Py_ssize_t count, Py_ssize_t bins) noexcept nogil:
    """The weight of a bin, once each value heavier than that has a bin to itself."""
    cdef double share = <double>totals[count] / bins
    cdef int64_t weight, heavy_weight, limit
    cdef Py_ssize_t k, heavy
    cdef Py_ssize_t counted = 0
    while True:
        heavy = 0
        heavy_weight = 0
        limit = <int64_t>share
        for k in range(count):
            weight = totals[k + 1] - totals[k]
            if weight > limit:
                heavy += 1
                heavy_weight += weight
        if heavy <= counted or heavy >= bins:
            return share
        counted = heavy
        share = <double>(totals[count] - heavy_weight) / (bins - heavy)


cdef int64_t cap_weights(int64_t* totals, Py_ssize_t count, Py_ssize_t bins,
                         int64_t heaviest) noexcept nogil:
    """Cap each value's weight at the fair share of a bin, in place, and return the cap."""
    cdef int64_t cap = <int64_t>(<double>totals[count] / bins) + 1
    cdef int64_t before = 0
    cdef int64_t total = 0
    cdef Py_ssize_t k
    if heaviest < cap:
        return cap
    cap = <int64_t>fair_share(totals, count, bins) + 1
    for k in range(1, count + 1):
        total = total + min(totals[k] - before, cap)
        before = totals[k]
        totals[k] = total
    return cap


cdef Py_ssize_t place_edges(const double* values, const int64_t* totals, Py_ssize_t count,
                            Py_ssize_t bins, int64_t cap, double* edges) noexcept nogil:
    """Cut at quantiles of the capped weight."""
    cdef int64_t lightest = cap
    cdef Py_ssize_t k, stop, last
    cdef Py_ssize_t start = 0
    cdef Py_ssize_t placed = 0
    cdef double goal, end
    for k in range(min(count, END_VALUES)):
        lightest = min(lightest, totals[k + 1] - totals[k],
                       totals[count - k] - totals[count - k - 1])
    cdef double near = max(8.0 * lightest, totals[count] / 2.0 ** 13)
    cdef StretchedAxis axis = StretchedAxis(totals, totals[count], near, 0)
    # Bins that hold only a few rows anyway need no finer ones.
    cdef double need = clamp((axis.total / bins / near - 1) / 8, 0, 1)
    if bins >= TAIL_FROM:
        axis.stretch = need * TAIL_SHARE * axis.total / depth_at(&axis, axis.total)
    # However the last value is stretched, it can fill only one bin.
    end = min(position_of(&axis, count), position_of(&axis, count - 1) + cap)
    while placed < bins - 1:
        # Aim for an equal share of what is left, and bisect for the nearest boundary that leaves a
        # value for each remaining bin.
        goal = position_of(&axis, start) + (end - position_of(&axis, start)) / (bins - placed)
        stop = start + 1
        last = count - (bins - 1 - placed)
        while stop < last:
            k = (stop + last) // 2
            if position_of(&axis, k) + position_of(&axis, k + 1) <= 2 * goal:
                stop = k + 1
            else:
                last = k
        edges[placed] = midway(values[stop - 1], values[stop])
        start = stop
        placed = placed + 1
    return placed


def bin_edges(double[::1] values, const int64_t[::1] weights, Py_ssize_t max_bins, int spare,
              int64_t[::1] totals):
    """Return the edges of at most `max_bins` bins. The values, sorted and not NaN, are overwritten.

    If the values do not each get a bin, `spare` bins are left for missing and special codes, so
    that all fit a byte. `totals` is scratch space, longer than the values.
    """
    cdef Py_ssize_t k
    cdef Py_ssize_t count = values.shape[0]
    if count == 0:
        return np.empty(0)
    cdef const int64_t* repeats = NULL
    cdef int64_t heaviest, cap
    if weights is not None:
        repeats = &weights[0]
    with nogil:
        count = merge_equal(&values[0], repeats, count, &totals[0], &heaviest)
    if count > max_bins:
        max_bins -= spare
    edges = np.empty(min(count, max_bins) - 1)
    cdef double[::1] out = edges
    with nogil:
        if count > max_bins:
            cap = cap_weights(&totals[0], count, max_bins, heaviest)
            place_edges(&values[0], &totals[0], count, max_bins, cap, start_of(out))
        else:
            for k in range(count - 1):
                out[k] = midway(values[k], values[k + 1])
    return edges


def deciding(const int64_t[::1] weights, Py_ssize_t max_bins, int spare):
    """Return what the result of `bin_edges` depends on, for distinct values with these weights.

    That is the position of the value above each cut, the heaviest weight that is not capped, and
    how many values at either end are looked at. Other neighbours could be merged without changing
    the edges.
    """
    cdef Py_ssize_t count = weights.shape[0]
    cdef Py_ssize_t bins = max_bins - spare if count > max_bins else max_bins
    cdef int64_t[::1] totals = np.append(0, np.cumsum(weights)).astype(np.int64)
    cdef double share = fair_share(&totals[0], count, bins)
    cuts = bin_edges(np.arange(count, dtype=np.float64), weights, max_bins, spare, totals)
    return np.ceil(cuts).astype(np.intp), <int64_t>share, <int>END_VALUES


def between(double low, double high):
    return midway(low, high)

"""Where one feature's bins end."""

from libc.stdint cimport int64_t

import numpy as np


cdef Py_ssize_t merge_equal(double* values, const int64_t* weights, Py_ssize_t count,
                            int64_t* totals) noexcept nogil:
    """Keep each value once; totals[k] becomes the weight of the values before the k-th."""
    cdef Py_ssize_t i, kept = 0
    cdef int64_t total = 0
    cdef double value, previous = values[0]
    totals[0] = 0
    for i in range(count):
        value = values[i]
        kept += value != previous
        total += 1 if weights == NULL else weights[i]
        values[kept], totals[kept + 1], previous = value, total, value
    return kept + 1


cdef double fair_share(const int64_t* totals, Py_ssize_t count, Py_ssize_t bins) noexcept nogil:
    """The weight of a bin, once each value heavier than that has a bin to itself."""
    cdef double share = <double>totals[count] / bins
    cdef int64_t weight, heavy_weight, limit
    cdef Py_ssize_t k, heavy, counted = 0
    while True:
        heavy, heavy_weight, limit = 0, 0, <int64_t>share
        for k in range(count):
            weight = totals[k + 1] - totals[k]
            if weight > limit:
                heavy += 1
                heavy_weight += weight
        if heavy <= counted or heavy >= bins:
            return share
        counted, share = heavy, <double>(totals[count] - heavy_weight) / (bins - heavy)


cdef Py_ssize_t place_edges(const double* values, int64_t* totals, Py_ssize_t count,
                            Py_ssize_t bins, double* edges) noexcept nogil:
    """Cut at quantiles of the weight, after capping each value's weight at a fair share."""
    cdef int64_t cap = <int64_t>fair_share(totals, count, bins) + 1, before = 0, weight
    cdef Py_ssize_t k, start = 0, stop, placed = 0
    cdef double goal
    for k in range(1, count + 1):
        weight, before = totals[k] - before, totals[k]
        totals[k] = totals[k - 1] + min(weight, cap)
    while placed < bins - 1:
        goal = totals[start] + <double>(totals[count] - totals[start]) / (bins - placed)
        stop = start + 1
        while stop < count - (bins - 1 - placed) and totals[stop] + totals[stop + 1] <= 2 * goal:
            stop += 1
        edges[placed] = midway(values[stop - 1], values[stop])
        start, placed = stop, placed + 1
    return placed


def bin_edges(double[::1] values, const int64_t[::1] weights, Py_ssize_t max_bins, bint missing,
              int64_t[::1] totals):
    """Thresholds between at most max_bins bins of sorted, present values, which are spoilt.

    `totals` is scratch space, longer than the values.
    """
    cdef Py_ssize_t k, count = values.shape[0]
    if count == 0:
        return np.empty(0)
    cdef const int64_t* repeats = NULL
    if weights is not None:
        repeats = &weights[0]
    with nogil:
        count = merge_equal(&values[0], repeats, count, &totals[0])
    if count > max_bins and missing and max_bins == 256:
        max_bins = 255  # so that the codes, with the one for missing, fit a byte
    edges = np.empty(min(count, max_bins) - 1)
    cdef double[::1] out = edges
    with nogil:
        if count > max_bins:
            place_edges(&values[0], &totals[0], count, max_bins, &out[0])
        else:
            for k in range(count - 1):
                out[k] = midway(values[k], values[k + 1])
    return edges

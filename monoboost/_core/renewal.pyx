"""Leaf renewal: grouping rows by leaf, and putting renewed values back in order."""

from libc.math cimport INFINITY, ceil
from libc.stdint cimport int8_t, int32_t, int64_t, uint32_t

import numpy as np

from monoboost._core.dispatch cimport kernels
from monoboost._core.envelope cimport divide, orders
from monoboost._core.memory cimport Arena
from monoboost._kernels.arithmetic cimport clamp
from monoboost._kernels.structs cimport Envelope, Node


def residuals_by_leaf(const int32_t[::1] leaves, Py_ssize_t n_nodes, const uint32_t[::1] rows,
                      const double[::1] y, const double[::1] raw, const double[::1] weight):
    """The residuals and weights of `rows` (None for all), leaf after leaf, and each leaf's end."""
    cdef Py_ssize_t i, row, place, count = y.shape[0] if rows is None else rows.shape[0]
    arrays = np.empty(count), np.ones(count), np.zeros(n_nodes + 1, np.int64)
    cdef double[::1] residuals = arrays[0], weights = arrays[1]
    cdef int64_t[::1] ends = arrays[2]
    with nogil:
        for i in range(count):
            ends[leaves[i if rows is None else rows[i]] + 1] += 1
        for i in range(n_nodes):
            ends[i + 1] += ends[i]
        for i in range(count):
            row = i if rows is None else rows[i]
            place = ends[leaves[row]]
            ends[leaves[row]] = place + 1
            residuals[place] = y[row] - raw[row]
            if weight is not None:
                weights[place] = weight[row]
    return arrays


cdef double least_disturbing(const Node* nodes, Py_ssize_t low_side, Py_ssize_t high_side,
                             Py_ssize_t* queue, double* values, int64_t* weights) noexcept nogil:
    """The bound between two subtrees that moves their leaves least, in cover times distance.

    That is the quantile of all their leaves at the low side's share of the cover. Unlike a mean,
    it moves no leaf when the sides are in order, and a few far leaves cannot drag it.
    """
    cdef double unit = (nodes[low_side].cover + nodes[high_side].cover) / 2.0 ** 40
    cdef Py_ssize_t side, node, waiting, count = 0
    cdef int64_t rank = 0
    for side in range(2):
        queue[0], waiting = high_side if side else low_side, 1
        while waiting:
            waiting -= 1
            node = queue[waiting]
            if nodes[node].left >= 0:
                queue[waiting], queue[waiting + 1] = nodes[node].left, nodes[node].left + 1
                waiting += 2
                continue
            values[count] = nodes[node].value
            weights[count] = <int64_t>clamp(ceil(nodes[node].cover / unit), 1, 2.0 ** 40)
            rank += 0 if side else weights[count]
            count += 1
    return kernels.select(values, weights, count, rank, True)


def restore_order(Node[::1] nodes, const int8_t[::1] directions):
    """Rebuild the envelopes from the leaf values, top down, and clamp each leaf to its own."""
    cdef Py_ssize_t i, left, count = nodes.shape[0]
    cdef Arena arena = Arena()
    cdef Envelope* envelopes = <Envelope*>arena.take(count, sizeof(Envelope))
    cdef Py_ssize_t* scratch = <Py_ssize_t*>arena.take(3 * count, 8)
    cdef double middle = 0
    cdef int direction
    envelopes[0] = Envelope(-INFINITY, INFINITY)
    for i in range(count):
        left = nodes[i].left
        if left < 0:
            nodes[i].value = clamp(nodes[i].value, envelopes[i].low, envelopes[i].high)
            continue
        direction = directions[nodes[i].feature] * orders(&nodes[i])
        if direction != 0:
            middle = least_disturbing(&nodes[0], left + (direction < 0), left + (direction > 0),
                                      scratch, <double*>scratch + count,
                                      <int64_t*>scratch + 2 * count)
        divide(envelopes[i], direction, clamp(middle, envelopes[i].low, envelopes[i].high),
               envelopes + left, envelopes + left + 1)

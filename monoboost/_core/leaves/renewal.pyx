"""Putting renewed leaf values back in order."""

from libc.math cimport INFINITY, ceil
from libc.stdint cimport int8_t, int64_t

from monoboost._core.runtime.dispatch cimport kernels
from monoboost._core.runtime.memory cimport Arena
from monoboost._core.tree.envelope cimport divide, orders
from monoboost._core.tree.packed_tree cimport PackedTree
from monoboost._kernels.arithmetic cimport clamp
from monoboost._kernels.structs cimport Envelope, Node


cdef double best_boundary(const Node* nodes, Py_ssize_t low_side, Py_ssize_t high_side,
                          Py_ssize_t* stack, double* values, int64_t* weights) noexcept nogil:
    """Return the bound between two subtrees that moves their leaves least, in cover times distance.

    That is the quantile of all their leaves at the low side's share of the cover. Unlike a mean, it
    moves no leaf when the sides are in order, and a few far leaves cannot drag it. The last three
    arguments are scratch space.
    """
    # Covers become integers that add up to about 2^40, so that the quantile is exact.
    cdef double unit = (nodes[low_side].cover + nodes[high_side].cover) / 2.0 ** 40
    cdef Py_ssize_t side, node, waiting
    cdef Py_ssize_t count = 0
    cdef int64_t rank = 0
    for side in range(2):
        stack[0] = high_side if side else low_side
        waiting = 1
        while waiting:
            waiting -= 1
            node = stack[waiting]
            if nodes[node].left >= 0:
                stack[waiting] = nodes[node].left
                stack[waiting + 1] = nodes[node].left + 1
                waiting += 2
                continue
            values[count] = nodes[node].value
            weights[count] = <int64_t>clamp(ceil(nodes[node].cover / unit), 1, 2.0 ** 40)
            if side == 0:
                rank += weights[count]
            count += 1
    return kernels.select(values, weights, count, 0, rank)


def restore_order(PackedTree tree, const int8_t[::1] directions):
    """Rebuild the envelopes from the leaf values, top down, and clamp each leaf to its own."""
    cdef Py_ssize_t i, left
    cdef Py_ssize_t count = tree.count
    cdef Node* nodes = tree.at
    cdef Arena arena = Arena()
    cdef Envelope* envelopes = <Envelope*>arena.take(count, sizeof(Envelope))
    cdef Py_ssize_t* stack = <Py_ssize_t*>arena.take(3 * count, 8)  # one buffer for all three
    cdef double* values = <double*>stack + count
    cdef int64_t* weights = <int64_t*>stack + 2 * count
    cdef double middle = 0
    cdef int direction
    envelopes[0] = Envelope(-INFINITY, INFINITY)
    for i in range(count):
        left = nodes[i].left
        if left < 0:
            nodes[i].value = clamp(nodes[i].value, envelopes[i].low, envelopes[i].high)
            continue
        direction = directions[nodes[i].feature] * orders(nodes + i)
        if direction > 0:
            middle = best_boundary(nodes, left, left + 1, stack, values, weights)
        elif direction < 0:
            middle = best_boundary(nodes, left + 1, left, stack, values, weights)
        divide(envelopes[i], direction, clamp(middle, envelopes[i].low, envelopes[i].high),
               envelopes + left, envelopes + left + 1)

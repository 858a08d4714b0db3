# From a grown tree to the nodes of a PackedTree: breadth first, and in the units of the labels.

from libc.math cimport ldexp
from libc.stdint cimport uint8_t

from monoboost._core.grow.finder cimport GrowNode, SplitFinder
from monoboost._core.runtime.memory cimport Arena
from monoboost._kernels.structs cimport BinLookup, Node


cdef inline list left_members(const uint8_t* sides, const BinLookup* lookup):
    """Return the levels or the special codes that go left. Bin 0 is missing, so it is skipped."""
    cdef Py_ssize_t k
    if lookup.is_category:
        return [k for k in range(lookup.n_uppers) if not sides[1 + k]]
    return [lookup.special[k] for k in range(lookup.n_special) if not sides[1 + k]]


cdef inline list write_nodes(SplitFinder finder, const GrowNode* root, Py_ssize_t count,
                             double learning_rate, Node* nodes):
    """Fill `count` zeroed nodes, and return the members of all the splits, end to end.

    Gradients were scaled by 2^grad_exponent and hessians by 2^hess_exponent. That is undone here
    for each cover H, value -G / H and gain G^2 / 2H.
    """
    cdef int grad_exponent = finder.gradients.grad_exponent
    cdef int hess_exponent = finder.gradients.hess_exponent
    cdef Arena arena = Arena()
    cdef const GrowNode** queue = <const GrowNode**>arena.take(count, sizeof(GrowNode*))
    cdef Py_ssize_t i
    cdef Py_ssize_t n_queued = 1
    cdef const GrowNode* node
    cdef list members = []
    queue[0] = root
    for i in range(count):
        node = queue[i]
        nodes[i].cover = ldexp(node.total.hess, -hess_exponent)
        if node.children == NULL:
            nodes[i].feature = -1
            nodes[i].left = -1
            # Adding 0.0 turns -0.0 into 0.0, so that equal models have equal bytes.
            nodes[i].value = ldexp(node.value, hess_exponent - grad_exponent) * learning_rate + 0.0
            continue
        nodes[i].feature = finder.binned.mapper.features[node.split.feature]
        nodes[i].left = <int>n_queued
        nodes[i].is_set = node.split.is_set
        if node.sides != NULL:
            left = left_members(node.sides, finder.binned.mapper.lookups + node.split.feature)
            nodes[i].n_members = len(left)
            members += left
        if not node.split.is_set:
            nodes[i].threshold = finder.threshold(&node.split)
        nodes[i].default_left = node.split.default_left
        # The stored gain is that before a set split's penalty. A score is twice a gain.
        nodes[i].gain = ldexp(node.split.score + node.split.penalty,
                              hess_exponent - 2 * grad_exponent - 1)
        queue[n_queued] = node.children
        queue[n_queued + 1] = node.children + 1
        n_queued += 2
    return members

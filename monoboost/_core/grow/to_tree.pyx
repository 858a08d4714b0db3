"""From a grown tree to a PackedTree: breadth first, and back in the units of the labels."""

from libc.math cimport ldexp
from libc.stdint cimport uint8_t

import numpy as np

from monoboost._core.runtime.memory cimport Arena, address
from monoboost._kernels.structs cimport BinLookup, Node

cdef object NODE
from monoboost._core.tree.packed_tree import NODE


cdef PackedTree to_tree(SplitFinder finder, const GrowNode* root, Py_ssize_t count, double rate):
    cdef int grad = finder.gradients.grad_exponent
    cdef int hess = finder.gradients.hess_exponent
    cdef Arena arena = Arena()
    cdef const GrowNode** queue = <const GrowNode**>arena.take(count, sizeof(GrowNode*))
    tree = np.zeros(count, NODE)
    members = []
    cdef Node* nodes = <Node*>address(tree)
    cdef Py_ssize_t i
    cdef Py_ssize_t queued = 1
    cdef const GrowNode* node
    queue[0] = root
    for i in range(count):
        node = queue[i]
        nodes[i].cover = ldexp(node.total.hess, -hess)
        if node.children == NULL:
            nodes[i].feature = nodes[i].left = -1
            nodes[i].value = ldexp(node.value, hess - grad) * rate + 0.0
            continue
        nodes[i].feature = finder.binned.mapper.features[node.split.feature]
        nodes[i].left = <int>queued
        nodes[i].is_set = node.split.is_set
        if node.sides != NULL:
            left = members_of(node.sides, finder.binned.mapper.lookups + node.split.feature)
            nodes[i].n_members = len(left)
            members += left
        if not node.split.is_set:
            nodes[i].threshold = finder.threshold(&node.split)
        nodes[i].default_left = node.split.default_left
        nodes[i].gain = ldexp(node.split.score + node.split.penalty, hess - 2 * grad - 1)
        queue[queued] = node.children
        queue[queued + 1] = node.children + 1
        queued += 2
    return PackedTree(tree, np.array(members, np.float64))


cdef list members_of(const uint8_t* sides, const BinLookup* lookup):
    """The levels or the special codes that go left."""
    cdef Py_ssize_t k
    if lookup.is_category:
        return [k for k in range(lookup.n_uppers) if not sides[1 + k]]
    return [lookup.special[k] for k in range(lookup.n_special) if not sides[1 + k]]

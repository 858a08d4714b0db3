"""From the buds of a grown tree to its nodes: breadth first, and back in the user's units."""

from libc.math cimport ldexp
from libc.stdint cimport uint8_t

import numpy as np

from monoboost._core.runtime.memory cimport Arena, address
from monoboost._kernels.structs cimport Node, Ruler

cdef object NODE
from monoboost._core.tree.packed_tree import NODE


cdef PackedTree harvest(SplitFinder finder, const Bud* root, Py_ssize_t count, double rate):
    cdef int grad = finder.gradients.grad_exponent, hess = finder.gradients.hess_exponent
    cdef Arena arena = Arena()
    cdef const Bud** queue = <const Bud**>arena.take(count, sizeof(Bud*))
    tree, members = np.zeros(count, NODE), []
    cdef Node* nodes = <Node*>address(tree)
    cdef Py_ssize_t i, queued = 1
    cdef const Bud* bud
    queue[0] = root
    for i in range(count):
        bud = queue[i]
        nodes[i].cover = ldexp(bud.total.hess, -hess)
        if bud.children == NULL:
            nodes[i].feature = nodes[i].left = -1
            nodes[i].value = ldexp(bud.value, hess - grad) * rate + 0.0
            continue
        nodes[i].feature = finder.coded.book.features[bud.split.feature]
        nodes[i].left = <int>queued
        nodes[i].is_set = bud.split.is_set
        if bud.sides != NULL:
            left = members_of(bud.sides, finder.coded.book.rulers + bud.split.feature)
            nodes[i].n_members = len(left)
            members += left
        if not bud.split.is_set:
            nodes[i].threshold = finder.threshold(&bud.split)
        nodes[i].default_left = bud.split.default_left
        nodes[i].gain = ldexp(bud.split.score + bud.split.penalty, hess - 2 * grad - 1)
        queue[queued], queue[queued + 1] = bud.children, bud.children + 1
        queued += 2
    return PackedTree(tree, np.array(members, np.float64))


cdef list members_of(const uint8_t* sides, const Ruler* ruler):
    """The levels or the special codes that go left."""
    cdef Py_ssize_t k
    if ruler.is_category:
        return [k for k in range(ruler.n_uppers) if not sides[1 + k]]
    return [ruler.special[k] for k in range(ruler.n_special) if not sides[1 + k]]

"""From the buds of a grown tree to its nodes: breadth first, and back in the user's units."""

from libc.math cimport ldexp
from libc.stdint cimport uint8_t

import numpy as np

from monoboost._core.memory cimport Arena, address
from monoboost._kernels.structs cimport Node, Ruler

cdef object NODE
from monoboost._core.tree import NODE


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
        nodes[i].feature, nodes[i].left = bud.split.feature, <int>queued
        if bud.split.is_set:
            own = members_of(bud.sides, finder.coded.book.rulers + bud.split.feature)
            nodes[i].n_members = len(own)
            members += own
        else:
            nodes[i].threshold = finder.threshold(&bud.split)
        nodes[i].default_left = bud.split.default_left
        nodes[i].gain = ldexp(bud.split.score + bud.split.penalty, hess - 2 * grad - 1)
        queue[queued], queue[queued + 1] = bud.children, bud.children + 1
        queued += 2
    return PackedTree(tree, np.array(members, np.float64))


cdef list members_of(const uint8_t* sides, const Ruler* ruler):
    """The values of the codes that go left."""
    cdef Py_ssize_t k
    return [k if ruler.is_category else ruler.uppers[k] for k in range(ruler.n_uppers)
            if not sides[ruler.first_code + k]]

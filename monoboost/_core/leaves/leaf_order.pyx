"""Finds the leaves of a tree that are out of order.

A tree is monotone if and only if each two leaves are in order that face each other across a
threshold of a constrained feature and whose boxes overlap in every other feature. A deep tree has
too many such pairs to list, so the search skips subtrees whose values are already apart.
"""

cimport cython
from libc.math cimport INFINITY, nextafter

import numpy as np

from monoboost._core.runtime.memory cimport address
from monoboost._core.tree.envelope cimport orders
from monoboost._kernels.walk cimport is_among


cdef bint passes(const Filter* filters, double code) noexcept nogil:
    while filters != NULL:
        if is_among(filters.members, <unsigned int>filters.count, code) != filters.keeps:
            return False
        filters = filters.outer
    return True


cdef inline bint holds_anything(const Extent* extent) noexcept nogil:
    cdef Py_ssize_t k
    if extent.missing or extent.ordinary and extent.low <= extent.high:
        return True
    for k in range(extent.n_codes):
        if passes(extent.filters, extent.codes[k]):
            return True
    return False


cdef inline bint holds_both_sides(const Extent* extent, double threshold) noexcept nogil:
    """Whether a threshold parts two of the box's ordinary values."""
    return extent.ordinary and extent.low <= threshold < extent.high


@cython.final
cdef class LeafOrder:
    def __init__(self, const int8_t[::1] directions, list bin_specs):
        cdef Py_ssize_t j
        self.arena = Arena()
        self.directions = directions
        self.codes = []
        self.box = <Extent*>self.arena.take(directions.shape[0], sizeof(Extent))
        for bin_spec in bin_specs:
            j = bin_spec.feature
            self.box[j] = Extent(-INFINITY, INFINITY, not bin_spec.n_levels, True, NULL, 0, NULL)
            if bin_spec.n_levels or bin_spec.special:
                codes = np.array(bin_spec.special or range(bin_spec.n_levels), np.float64)
                self.box[j].codes = <const double*>address(codes)
                self.box[j].n_codes = len(codes)
                self.codes.append(codes)

    cdef int make_room(self, Py_ssize_t n_nodes, Arena arena) except -1:
        self.reports = <int32_t*>arena.take(n_nodes, sizeof(int32_t))
        self.ranges = <Envelope*>arena.take(n_nodes, sizeof(Envelope))
        self.members = <const double**>arena.take(n_nodes, sizeof(double*))
        return 0

    cdef bint narrow(self, int32_t at, int side, Filter* room) noexcept nogil:
        """Keep the part of the box on one side of a split. Return whether there is any."""
        cdef const Node* split = self.nodes + at
        cdef Extent* extent = self.box + split.feature
        extent.missing = extent.missing and side != split.default_left
        if extent.n_codes:
            room[0] = Filter(self.members[at], split.n_members, side == 0, extent.filters)
            extent.filters = room
            if side == 0:
                extent.codes = room.members
                extent.n_codes = room.count
        if split.is_set:
            extent.ordinary = extent.ordinary and side == 1
        elif side == 0:
            extent.high = min(extent.high, split.threshold)
        elif split.threshold == INFINITY:
            extent.low = INFINITY
            extent.high = -INFINITY
        elif split.threshold >= extent.low:
            extent.low = nextafter(split.threshold, INFINITY)
        return holds_anything(extent)

    cdef Py_ssize_t find_violations(self, PackedTree tree, const double* values,
                                    ViolationSearch query) noexcept nogil:
        """Find some pairs that are out of order; return how many. 0 means that none is."""
        cdef const Node* nodes = tree.at
        cdef const double* members = tree.member_values
        cdef Py_ssize_t at
        for at in range(tree.count):
            self.members[at], members = members, members + nodes[at].n_members
        self.nodes = nodes
        self.query = query
        self.n_found = 0
        self.passed_over = False
        for at in reversed(range(tree.count)):
            if nodes[at].left < 0:
                self.ranges[at] = Envelope(values[at], values[at])
                self.reports[at] = 0
            else:
                self.refresh(<int32_t>at)
        self.search(0)
        return self.n_found

    cdef void refresh(self, int32_t at) noexcept nogil:
        cdef const Envelope* below = self.ranges + self.nodes[at].left
        self.ranges[at] = Envelope(min(below[0].low, below[1].low),
                                   max(below[0].high, below[1].high))

    cdef void count_report(self, int32_t leaf) noexcept nogil:
        self.reports[leaf] += 1
        if self.reports[leaf] >= self.query.quota:
            self.ranges[leaf] = Envelope(INFINITY, -INFINITY)

    cdef void search(self, int32_t at) noexcept nogil:
        """Compare the two sides of each constrained split from this node down."""
        cdef const Node* node = self.nodes + at
        if node.left < 0:
            return
        cdef Extent whole = self.box[node.feature]
        cdef Filter room
        cdef int side
        cdef int direction = self.directions[node.feature]
        if direction != 0 and orders(node) and holds_both_sides(&whole, node.threshold):
            self.feature = node.feature
            self.beside[direction < 0] = node.threshold
            self.beside[direction > 0] = nextafter(node.threshold, INFINITY)
            self.compare(node.left + (direction < 0), node.left + (direction > 0))
        for side in range(2):
            self.narrow(at, side, &room)
            self.search(node.left + side)
            self.box[node.feature] = whole

    cdef void compare(self, int32_t low, int32_t high) noexcept nogil:
        """Report leaves under `low` that lie above leaves under `high` which they face."""
        if self.ranges[low].high <= self.ranges[high].low + self.query.slack:
            self.passed_over |= self.ranges[low].high > self.ranges[high].low
            return
        if self.nodes[low].left < 0 and self.nodes[high].left < 0:
            if self.n_found < self.query.room:
                self.query.found[self.n_found] = Pair(low, high)
                self.n_found += 1
            self.count_report(low)
            self.count_report(high)
            return
        cdef bint opens_high = self.nodes[low].left < 0 or (self.nodes[high].left >= 0
                                                            and high < low)
        cdef int32_t at = high if opens_high else low
        cdef const Node* node = self.nodes + at
        cdef const Envelope* below = self.ranges + node.left
        cdef Extent whole = self.box[node.feature]
        cdef Filter room
        cdef int turn, side
        cdef int facing = node.is_set or self.beside[opens_high] > node.threshold
        # The worse child first, so that the worst pairs are the ones reported.
        cdef int first = (below[1].low < below[0].low if opens_high
                          else below[1].high > below[0].high)
        for turn in range(2):
            side = first ^ turn
            if side == facing if node.feature == self.feature else self.narrow(at, side, &room):
                self.compare(low if opens_high else node.left + side,
                             node.left + side if opens_high else high)
            self.box[node.feature] = whole
        self.refresh(at)

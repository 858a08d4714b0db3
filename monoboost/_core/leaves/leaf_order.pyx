"""Finds the leaves of a tree that are out of order.

Two leaves *face* each other if they lie on either side of a threshold of a constrained feature, and
their boxes overlap in every other feature. A tree is monotone if and only if all such pairs are in
order. A deep tree has too many to list, so the search skips any two subtrees whose ranges of values
are already in order.
"""

cimport cython
from libc.math cimport INFINITY, nextafter

import numpy as np

from monoboost._core.runtime.memory cimport address
from monoboost._core.tree.envelope cimport orders
from monoboost._kernels.walk cimport is_among


cdef bint passes(const MemberFilter* filters, double code) noexcept nogil:
    """Whether a level or a special code gets through every split in this chain."""
    while filters != NULL:
        if is_among(filters.members, <unsigned int>filters.count, code) != filters.keeps:
            return False
        filters = filters.outer
    return True


cdef inline bint holds_anything(const Extent* extent) noexcept nogil:
    """Whether any value of the feature, even a missing one, lies in the box."""
    cdef Py_ssize_t k
    if extent.missing or (extent.ordinary and extent.low <= extent.high):
        return True
    for k in range(extent.n_codes):
        if passes(extent.filters, extent.codes[k]):
            return True
    return False


cdef inline bint holds_both_sides(const Extent* extent, double threshold) noexcept nogil:
    """Whether the box has ordinary values on both sides of a threshold."""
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
            self.box[j] = Extent(low=-INFINITY, high=INFINITY, ordinary=not bin_spec.n_levels,
                                 missing=True, codes=NULL, n_codes=0, filters=NULL)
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

    cdef bint narrow(self, int32_t index, int side, MemberFilter* room) noexcept nogil:
        """Keep the part of the box on one side of a split, and return whether there is any.

        `side` is 0 for left and 1 for right. `room` holds a new filter for as long as the box does.
        """
        cdef const Node* split = self.nodes + index
        cdef Extent* extent = self.box + split.feature
        extent.missing = extent.missing and side != split.default_left
        if extent.n_codes:
            room[0] = MemberFilter(self.members[index], split.n_members, side == 0, extent.filters)
            extent.filters = room
            if side == 0:
                extent.codes = room.members
                extent.n_codes = room.count
        if split.is_set:
            extent.ordinary = extent.ordinary and side == 1
        elif side == 0:
            extent.high = min(extent.high, split.threshold)
        elif split.threshold == INFINITY:  # only missing values go right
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
        cdef Py_ssize_t index
        for index in range(tree.count):
            self.members[index] = members
            members += nodes[index].n_members
        self.nodes = nodes
        self.query = query
        self.n_found = 0
        self.passed_over = False
        for index in reversed(range(tree.count)):
            if nodes[index].left < 0:
                self.ranges[index] = Envelope(values[index], values[index])
                self.reports[index] = 0
            else:
                self.update_range(<int32_t>index)
        self.search(0)
        return self.n_found

    cdef void update_range(self, int32_t index) noexcept nogil:
        """Set a split's range of values from its children's."""
        cdef const Envelope* below = self.ranges + self.nodes[index].left
        self.ranges[index] = Envelope(min(below[0].low, below[1].low),
                                      max(below[0].high, below[1].high))

    cdef void count_report(self, int32_t leaf) noexcept nogil:
        """Count a pair that holds this leaf. At the quota, an empty range hides it from search."""
        self.reports[leaf] += 1
        if self.reports[leaf] >= self.query.quota:
            self.ranges[leaf] = Envelope(INFINITY, -INFINITY)

    cdef void search(self, int32_t index) noexcept nogil:
        """Compare the two sides of each constrained split from this node down."""
        cdef const Node* node = self.nodes + index
        if node.left < 0:
            return
        cdef Extent whole = self.box[node.feature]
        cdef MemberFilter room
        cdef int side, low_side, high_side
        cdef int direction = self.directions[node.feature]
        if direction != 0 and orders(node) and holds_both_sides(&whole, node.threshold):
            self.feature = node.feature
            low_side = direction < 0  # the child whose values must be the lower
            high_side = 1 - low_side
            self.beside[low_side] = node.threshold
            self.beside[high_side] = nextafter(node.threshold, INFINITY)
            self.compare(node.left + low_side, node.left + high_side)
        for side in range(2):
            self.narrow(index, side, &room)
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
        # Descend one of the two: the one that is not a leaf, or else the one nearer the root.
        cdef bint opens_high = self.nodes[low].left < 0
        if self.nodes[low].left >= 0 and self.nodes[high].left >= 0:
            opens_high = high < low
        cdef int32_t index = high if opens_high else low
        cdef const Node* node = self.nodes + index
        cdef const Envelope* below = self.ranges + node.left
        cdef Extent whole = self.box[node.feature]
        cdef MemberFilter room
        cdef int turn, side, first
        cdef bint may_face
        # At a split on the constrained feature, only the child next to the threshold faces it.
        cdef int facing = node.is_set or self.beside[opens_high] > node.threshold
        # The worse child first, so that the worst pairs are the ones reported.
        if opens_high:
            first = below[1].low < below[0].low
        else:
            first = below[1].high > below[0].high
        for turn in range(2):
            side = first ^ turn
            if node.feature == self.feature:
                may_face = side == facing
            else:
                may_face = self.narrow(index, side, &room)
            if may_face and opens_high:
                self.compare(low, node.left + side)
            elif may_face:
                self.compare(node.left + side, high)
            self.box[node.feature] = whole
        self.update_range(index)

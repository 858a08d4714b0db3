"""Finds the leaves of a tree that are out of order.

A tree is monotone if and only if each two leaves are in order that face each other across a
threshold of a constrained feature and whose boxes overlap in every other feature. A deep tree has
too many such pairs to list, so the search skips subtrees whose values are already apart.
"""

cimport cython
from libc.math cimport INFINITY, nextafter


cdef inline bint narrow(Extent* extent, const Node* split, int side) noexcept nogil:
    """Keep what goes to one side of the split. Return whether anything is left."""
    if side == 0:
        extent.high = min(extent.high, split.threshold)
    elif split.threshold == INFINITY:
        extent.low, extent.high = INFINITY, -INFINITY
    elif split.threshold >= extent.low:
        extent.low = nextafter(split.threshold, INFINITY)
    extent.missing = extent.missing and side != split.default_left
    return extent.missing or extent.low <= extent.high


@cython.final
cdef class LeafOrder:
    def __init__(self, const int8_t[::1] directions, Py_ssize_t most_nodes):
        cdef Py_ssize_t j
        self.arena, self.directions = Arena(), directions
        self.reports = <int32_t*>self.arena.take(most_nodes, sizeof(int32_t))
        self.ranges = <Envelope*>self.arena.take(most_nodes, sizeof(Envelope))
        self.box = <Extent*>self.arena.take(directions.shape[0], sizeof(Extent))
        for j in range(directions.shape[0]):
            self.box[j] = Extent(-INFINITY, INFINITY, True)

    cdef Py_ssize_t find_violations(self, const Node* nodes, Py_ssize_t count, const double* values,
                                    Quest quest) noexcept nogil:
        """Find some pairs that are out of order; return how many. 0 means that none is."""
        cdef Py_ssize_t at
        self.nodes, self.quest, self.n_found, self.passed_over = nodes, quest, 0, False
        for at in reversed(range(count)):
            if nodes[at].left < 0:
                self.ranges[at], self.reports[at] = Envelope(values[at], values[at]), 0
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
        if self.reports[leaf] >= self.quest.quota:
            self.ranges[leaf] = Envelope(INFINITY, -INFINITY)

    cdef void search(self, int32_t at) noexcept nogil:
        """Compare the two sides of each constrained split from this node down."""
        cdef const Node* node = self.nodes + at
        if node.left < 0:
            return
        cdef Extent whole = self.box[node.feature]
        cdef int side, direction = self.directions[node.feature]
        if direction != 0 and node.threshold < INFINITY:
            self.feature = node.feature
            self.beside[direction < 0] = node.threshold
            self.beside[direction > 0] = nextafter(node.threshold, INFINITY)
            self.compare(node.left + (direction < 0), node.left + (direction > 0))
        for side in range(2):
            narrow(self.box + node.feature, node, side)
            self.search(node.left + side)
            self.box[node.feature] = whole

    cdef void compare(self, int32_t low, int32_t high) noexcept nogil:
        """Report leaves under `low` that lie above leaves under `high` which they face."""
        if self.ranges[low].high <= self.ranges[high].low + self.quest.slack:
            self.passed_over |= self.ranges[low].high > self.ranges[high].low
            return
        if self.nodes[low].left < 0 and self.nodes[high].left < 0:
            if self.n_found < self.quest.room:
                self.quest.found[self.n_found] = Pair(low, high)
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
        cdef int turn, side
        # The worse child first, so that the worst pairs are the ones reported.
        cdef int first = (below[1].low < below[0].low if opens_high
                          else below[1].high > below[0].high)
        for turn in range(2):
            side = first ^ turn
            if (side == (self.beside[opens_high] > node.threshold) if node.feature == self.feature
                    else narrow(self.box + node.feature, node, side)):
                self.compare(low if opens_high else node.left + side,
                             node.left + side if opens_high else high)
            self.box[node.feature] = whole
        self.refresh(at)

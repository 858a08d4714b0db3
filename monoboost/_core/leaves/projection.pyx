"""The leaf values nearest to some targets, in weighted least squares, that keep a tree monotone.

Few of a tree's ordered pairs bind. So each pass adds some pairs that are out of order, and solves
for all that are known. Once none is out of order, that is the solution for the whole tree.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport fabs, isfinite
from libc.stdint cimport int8_t, int32_t
from libc.string cimport memcpy, memset

from monoboost._core.leaves.isotonic cimport Arc, regress

cdef enum:
    FIRST_QUOTA = 8  # pairs for each leaf; it doubles with every pass
    SLOW_NODES = 4096  # in a larger tree, each pass looks for Ctrl-C

cdef double SLACK = 2.0 ** -40  # of the largest target: a smaller violation may be rounding error
cdef double MIN_WEIGHT = 2.0 ** -36  # of the largest: a lighter leaf would be lost in a sum


cdef class Projection:
    """Holds the buffers, which grow as needed, so each thread needs its own."""

    def __init__(self, const int8_t[::1] directions, list bin_specs):
        self.order = LeafOrder(directions, bin_specs)

    cdef Point* points_for(self, Py_ssize_t count) except NULL:
        """Return where to write each node's target and weight before `solve`.

        Those of the splits are ignored.
        """
        if count > self.max_nodes:
            self.node_arena = Arena()
            self.order.make_room(2 * count, self.node_arena)
            self.values = <double*>self.node_arena.take(2 * count, sizeof(double))
            self.problem.points = <Point*>self.node_arena.take(2 * count, sizeof(Point))
            self.problem.scratch = <int32_t*>self.node_arena.take(4 * count, sizeof(int32_t))
            self.max_nodes = 2 * count
        return self.problem.points

    cdef int make_room(self, Py_ssize_t wanted) except -1:
        """Make sure that there is room for so many pairs. Those found so far keep their flows."""
        if wanted <= self.max_pairs:
            return 0
        wanted *= 2
        cdef Arena arena = Arena()
        cdef void* pairs = arena.take(wanted, sizeof(Pair))
        cdef void* flows = arena.take(wanted, sizeof(double))
        self.problem.arcs = <Arc*>arena.take(2 * wanted, sizeof(Arc))
        if self.problem.n_pairs:
            memcpy(pairs, self.problem.pairs, self.problem.n_pairs * sizeof(Pair))
            memcpy(flows, self.problem.flows, self.problem.n_pairs * sizeof(double))
        self.problem.pairs = <Pair*>pairs
        self.problem.flows = <double*>flows
        self.pair_arena = arena
        self.max_pairs = wanted
        return 0

    cdef double start(self, const Node* nodes, Py_ssize_t count) except -1 nogil:
        """Start every leaf at its target, with no pair. Return the largest target."""
        cdef Point* points = self.problem.points
        cdef double largest = 0
        cdef double heaviest = 0
        cdef Py_ssize_t i
        for i in range(count):
            if nodes[i].left >= 0:
                points[i].target = 0
                points[i].weight = 0
            # Sums of `count` differences must stay finite. 0 * weight is NaN unless it is finite.
            if not isfinite(4.0 * count * points[i].target + 0 * points[i].weight):
                with gil:
                    raise ValueError("a leaf value overflowed in the refit: scale down the labels "
                                     "or the weights, or lower learning_rate")
            largest = max(largest, fabs(points[i].target))
            heaviest = max(heaviest, points[i].weight)
        for i in range(count):
            if heaviest:
                points[i].weight = max(points[i].weight / heaviest, MIN_WEIGHT)
            else:
                points[i].weight = 1
            self.values[i] = points[i].target
            points[i].excess = 0
        self.problem.n_points = count
        self.problem.n_pairs = 0
        return largest

    cdef int solve(self, PackedTree tree) except -1 nogil:
        """Set the tree's leaf values to the projection of the targets in `points_for`."""
        cdef Node* nodes = tree.at
        cdef Py_ssize_t count = tree.count
        cdef IsotonicProblem* problem = &self.problem
        cdef double largest = self.start(nodes, count)
        cdef ViolationSearch query = ViolationSearch(found=NULL, room=FIRST_QUOTA * count,
                                                     quota=FIRST_QUOTA, slack=SLACK * largest)
        cdef Py_ssize_t i
        cdef Py_ssize_t found = 1
        while found:
            if count > SLOW_NODES or problem.n_pairs + query.room > self.max_pairs:
                with gil:
                    PyErr_CheckSignals()
                    self.make_room(problem.n_pairs + query.room)
            query.found = <Pair*>problem.pairs + problem.n_pairs
            found = self.order.find_violations(tree, self.values, query)
            if found:
                memset(problem.flows + problem.n_pairs, 0, found * sizeof(double))
                problem.n_pairs = problem.n_pairs + found
                query.quota = min(2 * query.quota, count)
                regress(problem, self.values)
        if self.order.passed_over:
            self.remove_rounding_violations(tree, query)
        for i in range(count):
            nodes[i].value = self.values[i] + 0.0  # never -0.0
        return 0

    cdef void remove_rounding_violations(self, PackedTree tree,
                                         ViolationSearch query) noexcept nogil:
        """Mend the violations within the slack, by lowering each leaf to the one above it.

        Copying is exact, and values only fall to others that exist, so this ends in exact order.
        """
        cdef Py_ssize_t i
        cdef Py_ssize_t found = 1
        cdef Pair pair
        query.slack = 0
        while found:
            found = self.order.find_violations(tree, self.values, query)
            for i in range(found):
                pair = query.found[i]
                self.values[pair.low] = min(self.values[pair.low], self.values[pair.high])

"""How far each tree can fall when one feature steps across a threshold, within a region."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.stdint cimport int8_t, int64_t

import numpy as np

from monoboost._core.verify.regions cimport RegionNode, Region, FeatureBounds


cdef struct Branch:
    # One side of a split, for the search to decide next.
    Py_ssize_t at  # a split that the region leaves open, or -1
    int side


@cython.final
cdef class ViolationBounds:
    """Compares two inputs that differ in one feature, where the second should not score lower."""

    cdef Region region
    cdef const RegionNode* forks
    cdef int feature
    cdef double values[2]  # of that feature
    cdef int64_t[::1] marks  # equal to `mark` above each split that parts the two
    cdef int64_t mark
    cdef const int64_t[::1] roots  # of the trees that have such a split
    cdef double least
    cdef Branch choice  # the first on the way to `least`

    def __init__(self, Region region):
        self.region = region
        self.forks = region.forks
        self.marks = np.zeros(region.n_forks, np.int64)
        self.mark = 1

    def falling(self, const int8_t[::1] directions):
        """The splits across which their own tree breaks a direction, for some input."""
        cdef list found = []
        cdef Py_ssize_t t
        for t in range(self.region.roots.shape[0] - 1):
            self.visit(self.region.roots[t], &directions[0], found)
        return found

    cdef int visit(self, Py_ssize_t at, const int8_t* directions, list found) except -1:
        """Add to `found` each split under this node across which the tree breaks a direction."""
        cdef const RegionNode* fork = self.forks + at
        if fork.least == fork.most:
            return 0
        cdef const FeatureBounds* bounds = self.region.sides + fork.feature
        cdef int side
        cdef int down = directions[fork.feature] < 0
        if directions[fork.feature] and bounds.low <= fork.below and fork.above <= bounds.high:
            self.feature = fork.feature
            self.least = 0
            self.values[down] = fork.below
            self.values[1 - down] = fork.above
            self.explore(fork.left + down, fork.left + 1 - down, Branch(-1, 0))
            if self.least < 0:
                found.append(at)
        for side in range(2):
            if self.region.reaches(at, side):
                self.region.narrow(at, side)
                self.visit(fork.left + side, directions, found)
                self.region.widen()
        return 0

    cdef Py_ssize_t past_feature(self, Py_ssize_t at, int which) noexcept:
        """Follow one of the two inputs down any splits on the feature in which they differ."""
        while self.forks[at].feature == self.feature:
            at = self.forks[at].left + (not self.values[which] <= self.forks[at].below)
        return at

    cdef int explore(self, Py_ssize_t a, Py_ssize_t b, Branch choice) except -1:
        """Lower `least` to the least value under b minus value under a that the region reaches."""
        PyErr_CheckSignals()
        a = self.past_feature(a, 0)
        b = self.past_feature(b, 1)
        cdef const RegionNode* first = self.forks + a
        cdef const RegionNode* second = self.forks + b
        # Below an unmarked node, the two inputs reach the same leaf.
        cdef bint same = a == b and self.marks[a] != self.mark
        cdef double bound = 0 if same else second.least - first.most
        if not bound < self.least:
            return 0
        if same or (first.feature < 0 and second.feature < 0):
            self.least = bound
            self.choice = choice
            return 0
        # Descend one of the two: the one that is not a leaf, or else the one nearer the root.
        cdef Py_ssize_t at = b
        if second.feature < 0 or (first.feature >= 0 and a < b):
            at = a
        cdef Py_ssize_t left = self.forks[at].left
        cdef bint is_open = self.region.reaches(at, 0) and self.region.reaches(at, 1)
        cdef int side
        cdef Py_ssize_t next_a, next_b
        cdef Branch next_choice = choice
        for side in range(2):
            if is_open:
                self.region.narrow(at, side)
            elif not self.region.reaches(at, side):
                continue
            next_a = left + side if a == at else a
            next_b = left + side if b == at else b
            if is_open and choice.at < 0:
                next_choice = Branch(at, side)
            self.explore(next_a, next_b, next_choice)
            if is_open:
                self.region.widen()
        return 0

    def focus(self, const int64_t[::1] splits, int direction):
        """Set the two inputs on either side of one threshold. `splits` are all that have it."""
        cdef const RegionNode* fork = self.forks + splits[0]
        cdef Py_ssize_t at
        self.feature = fork.feature
        self.mark = self.mark + 1
        roots = []
        self.values[direction < 0] = fork.below
        self.values[direction > 0] = fork.above
        for at in splits:
            while at >= 0 and self.marks[at] != self.mark:
                self.marks[at] = self.mark
                if self.forks[at].parent < 0:
                    roots.append(at)
                at = self.forks[at].parent
        self.roots = np.array(roots, np.int64)

    def bound(self):
        """The sum of each tree's least change, whether any is negative, and a split to decide next.

        That is a (split, side) on the way to the worst of them. Without one, the sum is exact.
        """
        cdef double total = 0
        cdef double worst = INFINITY
        cdef bint falls = False
        cdef Branch choice = Branch(-1, 0)
        cdef Py_ssize_t t
        for t in range(self.roots.shape[0]):
            self.least = INFINITY
            self.choice = Branch(-1, 0)
            self.explore(self.roots[t], self.roots[t], Branch(-1, 0))
            total = total + self.least
            falls = falls or self.least < 0
            if self.choice.at >= 0 and self.least < worst:
                worst = self.least
                choice = self.choice
        return total, falls, None if choice.at < 0 else (choice.at, choice.side)

    def undecided_split(self):
        """A (split, side) of any tree that the region leaves open to either input, or None."""
        cdef Py_ssize_t t, at
        cdef int which
        for t in range(self.region.roots.shape[0] - 1):
            for which in range(2):
                at = self.past_feature(self.region.roots[t], which)
                while self.forks[at].feature >= 0:
                    if self.region.reaches(at, 0) and self.region.reaches(at, 1):
                        return at, 0
                    at = self.past_feature(self.forks[at].left + self.region.reaches(at, 1), which)

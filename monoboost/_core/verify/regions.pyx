"""A set of inputs that a model's splits narrow down. The verifier's only picture of a model.

It shares nothing with the envelope or the refit, so that it can check them.
"""

cimport cython
from libc.math cimport INFINITY, NAN, floor, nextafter
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

import numpy as np

from monoboost._core.runtime.memory cimport address, start_of

cdef uint64_t[2] ONLY_MISSING = [0, 1]


@cython.final
cdef class Region:
    """At first, every input. Takes valid StoredTrees and the schema's features."""

    def __init__(self, stored, features):
        cdef const Node* nodes = <const Node*>address(stored.nodes)
        cdef const double[::1] members = stored.members
        cdef Py_ssize_t j, t, at
        cdef Py_ssize_t first = 0
        cdef Fork* fork
        cdef Py_ssize_t[::1] n_levels = np.array(
            [len(definition.levels) * (definition.kind == "ordered") for definition in features],
            np.intp,
        )
        self.arena = Arena()
        self.roots = stored.starts
        self.n_forks = len(stored.nodes)
        self.codes = []
        self.trail = np.empty(1024, np.uint64)
        self.sides = <Side*>self.arena.take(len(features), sizeof(Side))
        n_bits = [len(definition.levels) + len(definition.special) for definition in features]
        n_words = sum([count // 64 + 1 for count in n_bits])
        cdef uint64_t* words = <uint64_t*>self.arena.take_zeros(n_words, 8)
        no_codes = np.empty(0)
        for j, definition in enumerate(features):
            codes = range(
                len(definition.levels)
            ) if definition.kind == "category" else definition.special
            self.codes.append(np.array(codes, np.float64) if codes else no_codes)
            self.sides[j] = Side(-INFINITY, INFINITY, words, len(codes) // 64 + 1)
            for at in range(len(codes) + 1):
                words[at // 64] |= 1ULL << at % 64
            words += self.sides[j].n_words
            if definition.kind in ("ordered", "category"):
                self.sides[j].low = 0
                self.sides[j].high = n_levels[j] - 1
        self.forks = <Fork*>self.arena.take(self.n_forks, sizeof(Fork))
        for t in range(self.roots.shape[0] - 1):
            self.forks[self.roots[t]].parent = -1
            for at in reversed(range(self.roots[t], self.roots[t + 1])):
                fork = self.forks + at
                fork.feature = nodes[at].feature
                fork.left = self.roots[t] + nodes[at].left
                fork.least = fork.most = nodes[at].value
                fork.below = fork.above = NAN
                if fork.feature >= 0:
                    fork.least = min(self.forks[fork.left].least, self.forks[fork.left + 1].least)
                    fork.most = max(self.forks[fork.left].most, self.forks[fork.left + 1].most)
                    self.forks[fork.left].parent = self.forks[fork.left + 1].parent = at
        cdef unsigned char[::1] binned = np.array(
            [len(definition) > 0 for definition in self.codes],
            np.uint8,
        )
        for at in range(self.n_forks):
            if nodes[at].feature < 0:
                continue
            place_threshold(self.forks + at, nodes + at, n_levels[nodes[at].feature])
            if binned[nodes[at].feature]:
                self.place_codes(at, nodes + at, start_of(members) + first)
                first += nodes[at].n_members

    cdef int place_codes(self, Py_ssize_t at, const Node* node, const double* members) except -1:
        """Say which codes go left, and step the ordinary values past any that is a code."""
        cdef Fork* fork = self.forks + at
        cdef const double[::1] codes = self.codes[fork.feature]
        cdef uint64_t* bits = <uint64_t*>self.arena.take_zeros(self.sides[fork.feature].n_words, 8)
        cdef Py_ssize_t k
        cdef Py_ssize_t found = 0
        cdef Py_ssize_t count = codes.shape[0]
        cdef bint left
        fork.left_bits = bits
        bits[0] = node.default_left
        if self.sides[fork.feature].high < 0:  # a category, whose codes are their own places
            for k in range(node.n_members):
                found = 1 + <Py_ssize_t>members[k]
                bits[found // 64] |= 1ULL << found % 64
            return 0
        for k in range(count):
            left = found < node.n_members and members[found] == codes[k]
            found += left
            bits[(k + 1) // 64] |= <uint64_t>left << (k + 1) % 64
            if fork.above == codes[k]:
                fork.above = nextafter(fork.above, INFINITY)
            if fork.below == codes[count - 1 - k]:
                fork.below = nextafter(fork.below, -INFINITY)
        return 0

    cdef bint reaches(self, Py_ssize_t at, int side) noexcept:
        """Whether any input of the region goes to this side of a split."""
        cdef const Fork* fork = self.forks + at
        cdef const Side* bounds = self.sides + fork.feature
        cdef Py_ssize_t k
        if bounds.low <= bounds.high and (
            fork.above <= bounds.high if side else bounds.low <= fork.below
        ):
            return True
        for k in range(bounds.n_words):
            if bounds.bits[k] & (~fork.left_bits[k] if side else fork.left_bits[k]):
                return True
        return False

    cpdef int narrow(self, Py_ssize_t at, int side) except -1:
        """Keep the inputs that go to this side of a split."""
        cdef const Fork* fork = self.forks + at
        cdef Side* bounds = self.sides + fork.feature
        cdef Py_ssize_t k
        if self.trail_end + bounds.n_words + 3 > self.trail.shape[0]:
            self.trail = np.resize(self.trail, 2 * (self.trail_end + bounds.n_words + 3))
        memcpy(&self.trail[self.trail_end], bounds, 2 * sizeof(double))
        for k in range(bounds.n_words):
            self.trail[self.trail_end + 2 + k] = bounds.bits[k]
            bounds.bits[k] &= ~fork.left_bits[k] if side else fork.left_bits[k]
        self.trail_end += bounds.n_words + 3
        self.trail[self.trail_end - 1] = fork.feature
        if side and bounds.low == bounds.low and not fork.above <= bounds.low:
            bounds.low = fork.above
        if not side and bounds.high == bounds.high and not bounds.high <= fork.below:
            bounds.high = fork.below
        return 0

    cpdef int widen(self) noexcept:
        """Undo the last narrowing."""
        cdef Side* bounds = self.sides + self.trail[self.trail_end - 1]
        self.trail_end -= bounds.n_words + 3
        memcpy(bounds, &self.trail[self.trail_end], 2 * sizeof(double))
        memcpy(bounds.bits, &self.trail[self.trail_end + 2], bounds.n_words * 8)
        return 0

    def holds(self, Py_ssize_t feature):
        """The least and the greatest ordinary value, and the codes. Else it holds only missing."""
        cdef const Side* bounds = self.sides + feature
        codes = self.codes[feature]
        bits = np.asarray(<uint8_t[:8 * bounds.n_words]><uint8_t*>bounds.bits)
        held = np.unpackbits(bits, bitorder="little")[1:len(codes) + 1].view(bool)
        return bounds.low, bounds.high, codes[held]

    def limit(self, Py_ssize_t feature, double low, double high):
        """Keep only these ordinary values of a feature, both included, for good."""
        self.sides[feature].low = low
        self.sides[feature].high = high

    def gaps(self):
        """For each node, the ordinary values on either side of its threshold, or NaN."""
        gaps = np.empty((self.n_forks, 2))
        cdef double[:, ::1] out = gaps
        cdef Py_ssize_t at
        for at in range(self.n_forks):
            out[at, 0] = self.forks[at].below
            out[at, 1] = self.forks[at].above
        return gaps


cdef void place_threshold(Fork* fork, const Node* node, Py_ssize_t n_levels) noexcept:
    fork.left_bits = &ONLY_MISSING[node.default_left != 0]
    if node.is_set:
        fork.above = -INFINITY
    elif n_levels:
        fork.below = floor(node.threshold)
        fork.above = floor(node.threshold) + 1
    else:
        fork.below = node.threshold
        fork.above = nextafter(node.threshold, INFINITY) if node.threshold < INFINITY else NAN

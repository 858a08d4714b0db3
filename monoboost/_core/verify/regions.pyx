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
        cdef Py_ssize_t at
        cdef Py_ssize_t first = 0
        cdef Py_ssize_t[::1] n_levels = np.array(
            [len(feature.levels) if feature.kind == "ordered" else 0 for feature in features],
            np.intp,
        )
        self.arena = Arena()
        self.roots = stored.starts
        self.n_forks = len(stored.nodes)
        self.codes = []
        self.trail = np.empty(1024, np.uint64)
        self.start_bounds(features, n_levels)
        self.forks = <RegionNode*>self.arena.take(self.n_forks, sizeof(RegionNode))
        self.link_nodes(nodes)
        cdef uint8_t[::1] has_codes = np.array([len(codes) > 0 for codes in self.codes], np.uint8)
        for at in range(self.n_forks):
            if nodes[at].feature < 0:
                continue
            place_threshold(self.forks + at, nodes + at, n_levels[nodes[at].feature])
            if has_codes[nodes[at].feature]:
                self.place_codes(at, nodes + at, start_of(members) + first)
                first += nodes[at].n_members

    cdef int start_bounds(self, features, const Py_ssize_t[::1] n_levels) except -1:
        """Let each feature hold all its values. `n_levels` is 0 unless the feature is ordered."""
        cdef Py_ssize_t j, bit
        self.sides = <FeatureBounds*>self.arena.take(len(features), sizeof(FeatureBounds))
        n_bits = [len(feature.levels) + len(feature.special) for feature in features]
        n_words = sum([count // 64 + 1 for count in n_bits])
        cdef uint64_t* words = <uint64_t*>self.arena.take_zeros(n_words, 8)
        no_codes = np.empty(0)
        for j, feature in enumerate(features):
            codes = range(len(feature.levels)) if feature.kind == "category" else feature.special
            self.codes.append(np.array(codes, np.float64) if codes else no_codes)
            self.sides[j] = FeatureBounds(-INFINITY, INFINITY, words, len(codes) // 64 + 1)
            for bit in range(len(codes) + 1):
                words[bit // 64] |= 1ULL << (bit % 64)
            words += self.sides[j].n_words
            if feature.kind in ("ordered", "category"):  # a category has no ordinary values
                self.sides[j].low = 0
                self.sides[j].high = n_levels[j] - 1
        return 0

    cdef void link_nodes(self, const Node* nodes) noexcept:
        """Give each node its parent, its children and the range of its leaves' values."""
        cdef Py_ssize_t t, at
        cdef RegionNode* fork
        cdef RegionNode* children
        for t in range(self.roots.shape[0] - 1):
            self.forks[self.roots[t]].parent = -1
            for at in reversed(range(self.roots[t], self.roots[t + 1])):
                fork = self.forks + at
                fork.feature = nodes[at].feature
                fork.left = self.roots[t] + nodes[at].left
                fork.below = NAN
                fork.above = NAN
                if fork.feature < 0:
                    fork.least = nodes[at].value
                    fork.most = nodes[at].value
                    continue
                children = self.forks + fork.left
                fork.least = min(children[0].least, children[1].least)
                fork.most = max(children[0].most, children[1].most)
                children[0].parent = at
                children[1].parent = at

    cdef int place_codes(self, Py_ssize_t at, const Node* node, const double* members) except -1:
        """Say which codes go left, and step the ordinary values past any that is a code."""
        cdef RegionNode* fork = self.forks + at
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
        cdef const RegionNode* fork = self.forks + at
        cdef const FeatureBounds* bounds = self.sides + fork.feature
        cdef Py_ssize_t k
        if bounds.low <= bounds.high:
            if side == 0 and bounds.low <= fork.below:
                return True
            if side != 0 and fork.above <= bounds.high:
                return True
        for k in range(bounds.n_words):
            if bounds.bits[k] & (~fork.left_bits[k] if side else fork.left_bits[k]):
                return True
        return False

    cpdef int narrow(self, Py_ssize_t at, int side) except -1:
        """Keep the inputs that go to this side of a split."""
        cdef const RegionNode* fork = self.forks + at
        cdef FeatureBounds* bounds = self.sides + fork.feature
        cdef Py_ssize_t k
        if self.trail_end + bounds.n_words + 3 > self.trail.shape[0]:
            self.trail = np.resize(self.trail, 2 * (self.trail_end + bounds.n_words + 3))
        memcpy(&self.trail[self.trail_end], bounds, 2 * sizeof(double))
        for k in range(bounds.n_words):
            self.trail[self.trail_end + 2 + k] = bounds.bits[k]
            bounds.bits[k] &= ~fork.left_bits[k] if side else fork.left_bits[k]
        self.trail_end += bounds.n_words + 3
        self.trail[self.trail_end - 1] = fork.feature
        # A bound of NaN means no ordinary value. The tests let NaN replace a number, never the
        # reverse.
        if side and bounds.low == bounds.low and not fork.above <= bounds.low:
            bounds.low = fork.above
        if not side and bounds.high == bounds.high and not bounds.high <= fork.below:
            bounds.high = fork.below
        return 0

    cpdef int widen(self) noexcept:
        """Undo the last narrowing."""
        cdef FeatureBounds* bounds = self.sides + self.trail[self.trail_end - 1]
        self.trail_end -= bounds.n_words + 3
        memcpy(bounds, &self.trail[self.trail_end], 2 * sizeof(double))
        memcpy(bounds.bits, &self.trail[self.trail_end + 2], bounds.n_words * 8)
        return 0

    def holds(self, Py_ssize_t feature):
        """Return the least and the greatest ordinary value of a feature, and its codes.

        If there are none of either, the region holds only missing.
        """
        cdef const FeatureBounds* bounds = self.sides + feature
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


cdef void place_threshold(RegionNode* fork, const Node* node, Py_ssize_t n_levels) noexcept:
    fork.left_bits = &ONLY_MISSING[node.default_left != 0]
    if node.is_set:
        fork.above = -INFINITY
    elif n_levels:
        fork.below = floor(node.threshold)
        fork.above = floor(node.threshold) + 1
    else:
        fork.below = node.threshold
        fork.above = nextafter(node.threshold, INFINITY) if node.threshold < INFINITY else NAN

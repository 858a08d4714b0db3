"""Which features a node may split on, under column sampling and interaction constraints."""

from libc.stdint cimport uint64_t
from libc.string cimport memcpy

import numpy as np

from monoboost._core.numeric.sampling cimport sample_size
from monoboost._kernels.selection cimport mix

cdef enum:
    DRAWN = 1
    IN_BRANCH = 2
    PARTNER = 4


cdef class FeatureMask:
    """`interactions` is None, the most features in a branch, or groups of positions."""

    def __init__(self, Py_ssize_t n_features, interactions, double by_level, double by_node):
        self.n_features = n_features
        self.by_level = by_level
        self.by_node = by_node
        self.is_limited = interactions is not None or by_level < 1 or by_node < 1
        self.has_groups = isinstance(interactions, tuple)
        self.most = interactions if isinstance(interactions, int) else n_features
        groups = interactions if self.has_groups else ()
        self.members = np.array([j for group in groups for j in (*group, -1)], np.int32)

    cdef void mark(self, const GrowNode* node, const uint8_t* in_use,
                   uint32_t tree_key) noexcept nogil:
        """Fill `node.eligible`: the level draws from the tree's features, and the node from the
        level's that its branch allows."""
        memcpy(node.eligible, in_use, self.n_features)
        self.draw(self.by_level, mix(~tree_key + <uint32_t>node.depth), node.eligible)
        if node.parent != NULL and (self.has_groups or self.most < self.n_features):
            self.keep_partners(node)
        self.draw(self.by_node, node.key, node.eligible)

    cdef void keep_partners(self, const GrowNode* node) noexcept nogil:
        cdef uint8_t* marks = node.eligible
        cdef Py_ssize_t i, j
        cdef Py_ssize_t first = 0
        cdef Py_ssize_t held = 0
        cdef Py_ssize_t used = 0
        while node.parent != NULL:
            node = node.parent
            used += not marks[node.split.feature] & IN_BRANCH
            marks[node.split.feature] |= IN_BRANCH | PARTNER
        for i in range(self.members.shape[0]):
            if self.members[i] >= 0:
                held += marks[self.members[i]] & IN_BRANCH != 0
                continue
            for j in range(first, i if held == used else first):
                marks[self.members[j]] |= PARTNER
            first = i + 1
            held = 0
        cdef uint8_t needed = DRAWN | (PARTNER if self.has_groups or used >= self.most else 0)
        for j in range(self.n_features):
            marks[j] = marks[j] & needed == needed

    cdef void draw(self, double share, uint32_t key, uint8_t* marks) noexcept nogil:
        """Keep that share of the marked features, each with the same chance."""
        cdef uint64_t wanted
        cdef uint64_t left = 0
        cdef uint32_t j
        if share == 1:
            return
        for j in range(self.n_features):
            left += marks[j]
        wanted = sample_size(left, share)
        for j in range(self.n_features):
            if marks[j]:
                marks[j] = mix(mix(j) ^ key) * left < wanted << 32
                wanted = wanted - marks[j]
                left = left - 1

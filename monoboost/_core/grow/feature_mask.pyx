"""Which features a node may split on, under column sampling and interaction constraints."""

from libc.stdint cimport uint64_t
from libc.string cimport memcpy

import numpy as np

from monoboost._core.numeric.sampling cimport sample_size
from monoboost._kernels.selection cimport mix

cdef enum:
    # Bits of a feature's mark, while `keep_partners` works on it.
    DRAWN = 1  # column sampling has kept it
    IN_BRANCH = 2  # an ancestor of the node splits on it
    PARTNER = 4  # it is in the branch, or in a group that holds the whole branch


cdef class FeatureMask:
    """`interactions` is None, the most features in a branch, or groups of positions."""

    def __init__(self, Py_ssize_t n_features, interactions, double by_level, double by_node):
        self.n_features = n_features
        self.by_level = by_level
        self.by_node = by_node
        self.is_limited = interactions is not None or by_level < 1 or by_node < 1
        self.has_groups = isinstance(interactions, tuple)
        self.max_in_branch = interactions if isinstance(interactions, int) else n_features
        groups = interactions if self.has_groups else ()
        self.members = np.array([j for group in groups for j in (*group, -1)], np.int32)

    cdef void mark(self, const GrowNode* node, const uint8_t* in_use,
                   uint32_t tree_key) noexcept nogil:
        """Fill `node.eligible`.

        The level draws from the tree's features. The interaction constraints then narrow those, and
        the node draws from what is left.
        """
        memcpy(node.eligible, in_use, self.n_features)
        self.draw(self.by_level, mix(~tree_key + <uint32_t>node.depth), node.eligible)
        if node.parent != NULL and (self.has_groups or self.max_in_branch < self.n_features):
            self.keep_partners(node)
        self.draw(self.by_node, node.key, node.eligible)

    cdef void keep_partners(self, const GrowNode* node) noexcept nogil:
        """Unmark the features that may not interact with those that the node's ancestors use."""
        cdef uint8_t* marks = node.eligible
        cdef Py_ssize_t i, j
        cdef Py_ssize_t group_start = 0
        cdef Py_ssize_t n_in_group = 0
        cdef Py_ssize_t n_in_branch = 0
        while node.parent != NULL:
            node = node.parent
            if not marks[node.split.feature] & IN_BRANCH:
                n_in_branch += 1
            marks[node.split.feature] |= IN_BRANCH | PARTNER
        for i in range(self.members.shape[0]):
            if self.members[i] >= 0:
                n_in_group += (marks[self.members[i]] & IN_BRANCH) != 0
                continue
            if n_in_group == n_in_branch:  # the group that ends here holds the whole branch
                for j in range(group_start, i):
                    marks[self.members[j]] |= PARTNER
            group_start = i + 1
            n_in_group = 0
        cdef uint8_t needed = DRAWN
        if self.has_groups or n_in_branch >= self.max_in_branch:
            needed |= PARTNER
        for j in range(self.n_features):
            marks[j] = (marks[j] & needed) == needed

    cdef void draw(self, double share, uint32_t key, uint8_t* marks) noexcept nogil:
        """Keep that share of the marked features, each with the same chance."""
        cdef uint64_t wanted
        cdef uint64_t remaining = 0
        cdef uint32_t j
        if share == 1:
            return
        for j in range(self.n_features):
            remaining += marks[j]
        wanted = sample_size(remaining, share)
        for j in range(self.n_features):
            if marks[j]:
                # Keep it with the chance wanted / remaining: a 32-bit hash is uniform below 2^32.
                marks[j] = mix(mix(j) ^ key) * remaining < (wanted << 32)
                wanted = wanted - marks[j]
                remaining = remaining - 1

"""One tree, as training passes it around."""

from libc.string cimport memcpy

import numpy as np

from monoboost._core.runtime.memory cimport address
from monoboost._kernels.arithmetic cimport clamp

cdef double MAX_SCORE = 1e30  # so that a total stays finite

NODE = np.dtype(
    [("threshold", "f8"), ("value", "f8"), ("gain", "f8"), ("cover", "f8"),
     ("feature", "i4"), ("left", "i4"), ("n_members", "i4"), ("default_left", "u1"),
     ("is_set", "u1")],
    align=True,
)


cdef class PackedTree:
    """A contiguous array of NODE, and its splits' sorted members, end to end, as float64."""

    def __init__(self, nodes, members):
        # A typed memoryview would take microseconds to check the fields of NODE.
        self.nodes = nodes
        self.at = <Node*>address(nodes)
        self.count = len(nodes)
        self.members = members
        self.member_values = <const double*>address(members)

    cdef PackedTree copy(self):
        nodes = np.empty(self.count, NODE)  # NumPy would copy field by field
        memcpy(address(nodes), self.at, self.count * sizeof(Node))
        return PackedTree(nodes, self.members)

    def combined(self, double factor, PackedTree other, double other_factor):
        """A weighted sum with a tree that has the same splits."""
        cdef PackedTree tree = self.copy()
        cdef Py_ssize_t i
        for i in range(self.count):
            tree.at[i].value = factor * self.at[i].value + other_factor * other.at[i].value + 0.0
        return tree

    def adjust(self, double shift, double limit):
        """Add `shift` to each leaf and hold it within +-`limit`, in place. That keeps any order."""
        cdef Py_ssize_t i
        for i in range(self.count):
            if self.at[i].left < 0:
                self.at[i].value = clamp(self.at[i].value + shift, -limit, limit) + 0.0

    def importance(self, Py_ssize_t n_features, bint by_gain):
        """Each feature's total gain, or its number of splits."""
        totals = np.zeros(n_features + 1)
        cdef double* by_feature = <double*>address(totals) + 1  # the leaves count as feature -1
        cdef Py_ssize_t i
        for i in range(self.count):
            by_feature[self.at[i].feature] += self.at[i].gain if by_gain else 1
        return totals[1:]

    def add_real_scores(self, double variance, double chance, double chance_share,
                        double[::1] by_feature):
        """Add up each feature's scores beyond `chance`, and return their total.

        A split's score is twice its gain over the noise's `variance`. Up to `chance`, it counts for
        only `chance_share`.
        """
        cdef Py_ssize_t i
        cdef double score
        cdef double total = 0
        for i in range(self.count):
            if self.at[i].left >= 0:
                score = min(2 * self.at[i].gain / variance, MAX_SCORE)
                score = max(score - chance, 0.0) + chance_share * min(score, chance)
                by_feature[self.at[i].feature] += score
                total += score
        return total

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from monoboost._core.runtime.memory cimport Arena
from monoboost._kernels.structs cimport Node


cdef struct RegionNode:
    # A node, in one numbering through all the trees.
    double below  # the greatest ordinary value that goes left, or NaN if none does
    double above  # the least that goes right, or NaN
    const uint64_t* left_bits  # which of the other values go left
    double least  # of the leaves under it
    double most
    int32_t feature
    int32_t left
    int32_t parent


cdef struct FeatureBounds:
    # What the region holds of one feature.
    double low  # ordinary values, both included; none unless low <= high
    double high
    uint64_t* bits  # missing, and then each level or special code
    Py_ssize_t n_words


@cython.final
cdef class Region:
    cdef Arena arena
    cdef list codes
    cdef RegionNode* forks
    cdef Py_ssize_t n_forks
    cdef const int64_t[::1] roots
    cdef FeatureBounds* sides
    cdef uint64_t[::1] trail  # a stack of what each narrowing replaced: low, high, bits, feature
    cdef Py_ssize_t trail_end

    cdef int start_bounds(self, features, const Py_ssize_t[::1] n_levels) except -1
    cdef void link_nodes(self, const Node* nodes) noexcept
    cdef int place_codes(self, Py_ssize_t at, const Node* node, const double* members) except -1
    cdef bint reaches(self, Py_ssize_t at, int side) noexcept
    cpdef int narrow(self, Py_ssize_t at, int side) except -1
    cpdef int widen(self) noexcept

cimport cython
from libc.stdint cimport int8_t, int32_t

from monoboost._core.runtime.memory cimport Arena
from monoboost._core.tree.packed_tree cimport PackedTree
from monoboost._kernels.structs cimport Envelope, Node


cdef struct Pair:
    # Two leaves, of which the first may not lie above the second.
    int32_t low
    int32_t high


cdef struct ViolationSearch:
    Pair* found
    Py_ssize_t room  # in `found`
    Py_ssize_t quota  # the most pairs for one leaf
    double slack  # a smaller violation does not count


cdef struct Filter:
    # A split above a box: of the levels or special codes, it holds only these, or none of them.
    const double* members
    Py_ssize_t count
    bint keeps
    const Filter* outer


cdef struct Extent:
    # What a box holds of one feature.
    double low
    double high
    bint ordinary  # whether it holds the ordinary values from low to high
    bint missing
    const double* codes  # the levels or special codes that it holds, if they pass the filters
    Py_ssize_t n_codes
    const Filter* filters


@cython.final
cdef class LeafOrder:
    cdef Arena arena
    cdef const int8_t[::1] directions
    cdef list codes

    cdef const Node* nodes
    cdef const double** members  # each node's
    cdef ViolationSearch query
    cdef Py_ssize_t n_found
    cdef bint passed_over  # whether the slack may have hidden a pair
    cdef int32_t* reports  # the pairs that each leaf is in
    cdef Envelope* ranges  # of the values below each node, less the leaves that met the quota
    cdef Extent* box  # what the two nodes being compared have in common
    cdef int feature  # whose threshold lies between them
    cdef double beside[2]  # the values next to that threshold, on the low side and the high

    cdef int make_room(self, Py_ssize_t n_nodes, Arena arena) except -1
    cdef Py_ssize_t find_violations(self, PackedTree tree, const double* values,
                                    ViolationSearch query) noexcept nogil
    cdef bint narrow(self, int32_t at, int side, Filter* room) noexcept nogil
    cdef void search(self, int32_t at) noexcept nogil
    cdef void compare(self, int32_t low, int32_t high) noexcept nogil
    cdef void refresh(self, int32_t at) noexcept nogil
    cdef void count_report(self, int32_t leaf) noexcept nogil

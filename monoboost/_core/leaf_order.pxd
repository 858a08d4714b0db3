cimport cython
from libc.stdint cimport int8_t, int32_t

from monoboost._core.memory cimport Arena
from monoboost._kernels.structs cimport Envelope, Node


cdef struct Pair:
    # Two leaves, of which the first may not lie above the second.
    int32_t low
    int32_t high


cdef struct Quest:
    Pair* found
    Py_ssize_t room  # in `found`
    Py_ssize_t quota  # the most pairs for one leaf
    double slack  # a smaller violation does not count


cdef struct Extent:
    # What a box holds of one feature: the values from low to high, and perhaps missing.
    double low
    double high
    bint missing


@cython.final
cdef class LeafOrder:
    cdef Arena arena
    cdef const int8_t[::1] directions

    cdef const Node* nodes
    cdef Quest quest
    cdef Py_ssize_t n_found
    cdef bint passed_over  # whether the slack may have hidden a pair
    cdef int32_t* reports  # the pairs that each leaf is in
    cdef Envelope* ranges  # of the values below each node, less the leaves that met the quota
    cdef Extent* box  # what the two nodes being compared have in common
    cdef int feature  # whose threshold lies between them
    cdef double beside[2]  # the values next to that threshold, on the low side and the high

    cdef Py_ssize_t find_violations(self, const Node* nodes, Py_ssize_t count, const double* values,
                                    Quest quest) noexcept nogil
    cdef void search(self, int32_t at) noexcept nogil
    cdef void compare(self, int32_t low, int32_t high) noexcept nogil
    cdef void refresh(self, int32_t at) noexcept nogil
    cdef void count_report(self, int32_t leaf) noexcept nogil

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


cdef struct MemberFilter:
    # A split on the path to a box. The box holds only these levels or special codes if `keeps`, and
    # otherwise none of them.
    const double* members
    Py_ssize_t count
    bint keeps
    const MemberFilter* outer  # the filter of the next split up on this feature, or NULL


cdef struct Extent:
    # One feature's side of a *box*, which is the set of inputs that reach a node.
    double low
    double high
    bint ordinary  # whether it holds the ordinary values from low to high
    bint missing
    const double* codes  # the levels or special codes that it holds, if they pass the filters
    Py_ssize_t n_codes
    const MemberFilter* filters


@cython.final
cdef class LeafOrder:
    cdef Arena arena
    cdef const int8_t[::1] directions
    cdef list codes  # keeps alive the arrays that `box` points into

    cdef const Node* nodes
    cdef const double** members  # each node's
    cdef ViolationSearch query
    cdef Py_ssize_t n_found
    cdef bint passed_over  # whether the slack may have hidden a pair
    cdef int32_t* reports  # the pairs that each leaf is in
    cdef Envelope* ranges  # of the values below each node, less the leaves that met the quota
    cdef Extent* box  # what the two nodes being compared have in common
    cdef int feature  # the constrained feature whose threshold lies between those nodes
    cdef double beside[2]  # the two doubles around that threshold: the low leaves' one first

    cdef int make_room(self, Py_ssize_t n_nodes, Arena arena) except -1
    cdef Py_ssize_t find_violations(self, PackedTree tree, const double* values,
                                    ViolationSearch query) noexcept nogil
    cdef bint narrow(self, int32_t index, int side, MemberFilter* room) noexcept nogil
    cdef void search(self, int32_t index) noexcept nogil
    cdef void compare(self, int32_t low, int32_t high) noexcept nogil
    cdef void update_range(self, int32_t index) noexcept nogil
    cdef void count_report(self, int32_t leaf) noexcept nogil

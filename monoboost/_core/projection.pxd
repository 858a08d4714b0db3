from libc.stdint cimport int8_t

from monoboost._core.isotonic cimport Point, Problem
from monoboost._core.leaf_order cimport LeafOrder, Pair
from monoboost._core.memory cimport Arena
from monoboost._kernels.structs cimport Node


cdef class Projection:
    cdef const int8_t[::1] directions
    cdef Problem problem

    cdef Py_ssize_t most_nodes
    cdef Arena node_arena
    cdef LeafOrder order
    cdef double* values

    cdef Py_ssize_t most_pairs
    cdef Arena pair_arena

    cdef Point* points_for(self, Py_ssize_t count) except NULL
    cdef int solve(self, Node* nodes, Py_ssize_t count) except -1 nogil
    cdef double start(self, const Node* nodes, Py_ssize_t count) except -1 nogil
    cdef int make_room(self, Py_ssize_t wanted) except -1

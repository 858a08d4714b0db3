from monoboost._core.leaves.isotonic cimport IsotonicProblem, Point
from monoboost._core.leaves.leaf_order cimport LeafOrder, Pair, ViolationSearch
from monoboost._core.runtime.memory cimport Arena
from monoboost._core.tree.packed_tree cimport PackedTree
from monoboost._kernels.structs cimport Node


cdef class Projection:
    cdef LeafOrder order
    cdef IsotonicProblem problem

    cdef Py_ssize_t max_nodes
    cdef Arena node_arena
    cdef double* values

    cdef Py_ssize_t max_pairs
    cdef Arena pair_arena

    cdef Point* points_for(self, Py_ssize_t count) except NULL
    cdef int solve(self, PackedTree tree) except -1 nogil
    cdef void remove_rounding_violations(self, PackedTree tree,
                                         ViolationSearch query) noexcept nogil
    cdef double start(self, const Node* nodes, Py_ssize_t count) except -1 nogil
    cdef int make_room(self, Py_ssize_t wanted) except -1

from monoboost._core.leaves.isotonic cimport Point
from monoboost._kernels.structs cimport Node


cdef void shrink_weak_splits(const Node* nodes, Py_ssize_t count, double noise, double chance,
                             Point* points) noexcept nogil
cdef void apply_tree_ridge(const Node* nodes, Py_ssize_t count, double ridge,
                           Point* points) noexcept nogil

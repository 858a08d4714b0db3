from monoboost._core.leaves.isotonic cimport Point
from monoboost._kernels.structs cimport Node


cdef void doubt_splits(const Node* nodes, Py_ssize_t count, double noise, double chance,
                       Point* points) noexcept nogil
cdef void share_ridge(const Node* nodes, Py_ssize_t count, double ridge,
                      Point* points) noexcept nogil

from libc.stdint cimport int32_t, int64_t

from monoboost._core.binning.columns cimport TableView
from monoboost._core.predict.forest cimport Forest
from monoboost._kernels.structs cimport Node


cdef class Explainer:
    cdef Forest forest
    cdef const Node* nodes
    cdef const int64_t[::1] starts
    cdef const int32_t[::1] used  # the features that some tree splits on
    cdef const int32_t[::1] slots  # each feature's place among those
    cdef int32_t[::1] widths  # for each tree, the most features on the way to a leaf
    cdef readonly int widest
    cdef int deepest
    cdef readonly object means  # each output's mean score, by cover
    cdef const double[:, :, ::1] rules  # for each number of Gauss points, the points and weights

    cdef double measure_subtree(self, Py_ssize_t tree, Py_ssize_t at, int depth, int width,
                                int32_t* visits) noexcept
    cdef void read_rows(self, TableView source, Py_ssize_t start, Py_ssize_t count,
                        Py_ssize_t stride, double* values) noexcept nogil
    cdef void write_rows(self, const double* shapley, Py_ssize_t start, Py_ssize_t count,
                         Py_ssize_t stride, Py_ssize_t output, double* out) noexcept nogil

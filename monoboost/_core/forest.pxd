from monoboost._core.codebook cimport Codebook
from monoboost._core.columns cimport Source
from monoboost._core.memory cimport Arena
from monoboost._kernels.structs cimport CodedTree, Walk


cdef class Forest:
    cdef Arena arena
    cdef object stored
    cdef list scales
    cdef Walk walk
    cdef readonly double row_cost
    cdef Codebook book
    cdef CodedTree* trees

    cdef int list_members(self) except -1
    cdef int prepare_batches(self) except -1
    cdef Py_ssize_t scratch_size(self) noexcept nogil
    cdef void score_block(self, Source source, Py_ssize_t start, char* scratch,
                          double* raw) noexcept nogil
    cdef void score_matrix(self, const double* rows, Py_ssize_t n_rows, Py_ssize_t length,
                           double* raw) noexcept nogil

from monoboost._core.coded cimport Codebook
from monoboost._core.columns cimport Columns
from monoboost._core.memory cimport Arena
from monoboost._kernels.structs cimport CodedTree, Walk


cdef class Forest:
    cdef Arena arena
    cdef object nodes
    cdef object starts
    cdef Walk walk
    cdef readonly double row_cost
    cdef Codebook book
    cdef CodedTree* trees

    cdef int prepare_batches(self) except -1
    cdef void score_block(self, Columns columns, Py_ssize_t start, int count, char* scratch,
                          double* raw) noexcept nogil

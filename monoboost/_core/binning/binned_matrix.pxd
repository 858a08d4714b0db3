from libc.stdint cimport int32_t, uint32_t

from monoboost._core.binning.bin_mapper cimport Codebook
from monoboost._core.binning.columns cimport Columns
from monoboost._core.runtime.memory cimport Arena
from monoboost._core.runtime.thread_pool cimport Team
from monoboost._kernels.structs cimport CodedTree


cdef struct Listing:
    # A sparse column: these rows, in order, have these codes. The rest have the code of zero.
    const int32_t* rows
    char* codes
    Py_ssize_t count


cdef class Coded:
    cdef Arena arena
    cdef Columns columns
    cdef readonly Team team
    cdef readonly Codebook book
    cdef Py_ssize_t n_rows
    cdef char* codes
    cdef Py_ssize_t stride
    cdef Py_ssize_t* offsets
    cdef Listing* listings  # set if the features are sparse, and `codes` then holds no column

    cdef int list_codes(self) except -1
    cdef const char* column(self, Py_ssize_t feature) noexcept nogil
    cdef uint32_t code(self, Py_ssize_t feature, Py_ssize_t row) noexcept nogil
    cdef void spread(self, Py_ssize_t feature, char* out) noexcept nogil
    cdef const CodedTree* restate(self, list trees, Arena arena) except NULL

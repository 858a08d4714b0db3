from libc.stdint cimport int32_t, uint32_t

from monoboost._core.binning.bin_mapper cimport BinMapper
from monoboost._core.binning.columns cimport Columns
from monoboost._core.runtime.memory cimport Arena
from monoboost._core.runtime.thread_pool cimport ThreadPool
from monoboost._kernels.structs cimport BinnedTree


cdef struct Listing:
    # A sparse column: these rows, in order, have these bins. The rest have the bin of zero.
    const int32_t* rows
    char* bins
    Py_ssize_t count


cdef class BinnedMatrix:
    cdef Arena arena
    cdef Columns columns
    cdef readonly ThreadPool pool
    cdef readonly BinMapper mapper
    cdef Py_ssize_t n_rows
    cdef char* bins
    cdef Py_ssize_t stride  # from one column to the next, in bins
    cdef Py_ssize_t* offsets  # where each column starts, in bins
    cdef Listing* listings  # set if the features are sparse, and `bins` then holds no column
    cdef Py_ssize_t n_stored  # in all the listings

    cdef int allocate(self, BinMapper mapper, Py_ssize_t n_rows, ThreadPool pool,
                      bint is_sparse) except -1
    cdef int list_bins(self) except -1
    cdef const char* column(self, Py_ssize_t feature) noexcept nogil
    cdef uint32_t bin(self, Py_ssize_t feature, Py_ssize_t row) noexcept nogil
    cdef void spread(self, Py_ssize_t feature, char* out) noexcept nogil
    cdef const BinnedTree* restate(self, list trees, Arena arena) except NULL

from libc.stdint cimport int64_t

from monoboost._core.memory cimport Arena

cdef struct Column:
    const char* data
    Py_ssize_t stride
    char kind  # NumPy's: f, i, u or b
    char size

cdef struct Source:
    const Column* columns
    const int64_t* rows  # NULL for all
    Py_ssize_t n_rows


cdef void read(Source source, Py_ssize_t feature, Py_ssize_t start, Py_ssize_t count,
               double* out) noexcept nogil


cdef class Columns:
    cdef readonly Py_ssize_t n_rows
    cdef readonly Py_ssize_t n_features
    cdef list arrays
    cdef const int64_t[::1] rows
    cdef Source source
    cdef Arena arena

from libc.stdint cimport int32_t, int64_t

from monoboost._core.runtime.memory cimport Arena

cdef struct ColumnView:
    # Where one feature's values lie in the caller's memory.
    const char* data
    Py_ssize_t stride  # in bytes
    char kind  # NumPy's: f, i, u or b
    char size  # bytes in a value
    const int32_t* indices  # if set, the data are those of these rows, in order, and the rest are 0
    Py_ssize_t n_stored

cdef struct TableView:
    # Some rows of a table.
    const ColumnView* columns
    const int64_t* rows  # NULL for all
    Py_ssize_t n_rows


cdef void read(TableView source, Py_ssize_t feature, Py_ssize_t start, Py_ssize_t count,
               double* out) noexcept nogil
cdef void read_stored(const ColumnView* column, Py_ssize_t start, Py_ssize_t count,
                      double* out) noexcept nogil


cdef inline Py_ssize_t first_stored(const int32_t* indices, Py_ssize_t count,
                                    Py_ssize_t row) noexcept nogil:
    """Return how many of the ascending indices lie before this row. It bisects without branches."""
    cdef Py_ssize_t half
    cdef Py_ssize_t low = 0
    while count > 1:
        half = count // 2
        low = low + (half & -<Py_ssize_t>(indices[low + half - 1] < row))
        count = count - half
    return low + (count == 1 and indices[low] < row)


cdef class Columns:
    cdef readonly bint sparse
    cdef readonly Py_ssize_t n_stored  # if sparse
    cdef readonly Py_ssize_t n_rows
    cdef readonly Py_ssize_t n_features
    cdef readonly list arrays
    cdef const int64_t[::1] rows
    cdef TableView source
    cdef Arena arena

"""The caller's features, read where they lie, whatever their type and layout."""

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport (
    int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t,
)
from libc.string cimport memcpy, memset

import numpy as np

from monoboost._core.runtime.memory cimport address, start_of

cdef enum:
    TILE_ROWS = 256

ctypedef fused number:
    double
    float
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t


cdef inline void widen(const number* first, Py_ssize_t stride, const int64_t* rows,
                       Py_ssize_t start, Py_ssize_t count, double* out) noexcept nogil:
    """Copy `count` values as doubles. Contiguous ones have their own loop, which vectorises."""
    cdef const char* data = <const char*>first + start * stride
    cdef Py_ssize_t i
    if rows != NULL:
        for i in range(count):
            out[i] = (<const number*>(<const char*>first + rows[start + i] * stride))[0]
    elif stride == sizeof(number):
        for i in range(count):
            out[i] = (<const number*>data)[i]
    else:
        for i in range(count):
            out[i] = (<const number*>(data + i * stride))[0]


cdef void convert(ColumnView c, const int64_t* rows, Py_ssize_t start, Py_ssize_t count,
                  double* out) noexcept nogil:
    if c.kind == b"f" and c.size == 8:
        widen(<const double*>c.data, c.stride, rows, start, count, out)
    elif c.kind == b"f":
        widen(<const float*>c.data, c.stride, rows, start, count, out)
    elif c.kind == b"i" and c.size == 8:
        widen(<const int64_t*>c.data, c.stride, rows, start, count, out)
    elif c.kind == b"i" and c.size == 4:
        widen(<const int32_t*>c.data, c.stride, rows, start, count, out)
    elif c.kind == b"i" and c.size == 2:
        widen(<const int16_t*>c.data, c.stride, rows, start, count, out)
    elif c.kind == b"i":
        widen(<const int8_t*>c.data, c.stride, rows, start, count, out)
    elif c.size == 8:
        widen(<const uint64_t*>c.data, c.stride, rows, start, count, out)
    elif c.size == 4:
        widen(<const uint32_t*>c.data, c.stride, rows, start, count, out)
    elif c.size == 2:
        widen(<const uint16_t*>c.data, c.stride, rows, start, count, out)
    else:
        widen(<const uint8_t*>c.data, c.stride, rows, start, count, out)


cdef void read_stored(const ColumnView* column, Py_ssize_t start, Py_ssize_t count,
                      double* out) noexcept nogil:
    """Copy a range of a sparse column's stored values, as doubles."""
    convert(column[0], NULL, start, count, out)


cdef void read(TableView source, Py_ssize_t feature, Py_ssize_t start, Py_ssize_t count,
               double* out) noexcept nogil:
    """Copy one feature's values for a range of rows, as doubles."""
    cdef const ColumnView* column = source.columns + feature
    cdef Py_ssize_t i
    if column.indices == NULL:
        convert(column[0], source.rows, start, count, out)
        return
    memset(out, 0, count * sizeof(double))
    for i in range(first_stored(column.indices, column.n_stored, start),
                   first_stored(column.indices, column.n_stored, start + count)):
        read_stored(column, i, 1, out + (column.indices[i] - start))


cdef Py_ssize_t list_dense(array, ColumnView* columns) except -1:
    """Describe each column of a 1-D or 2-D array, and return their number."""
    cdef Py_buffer view
    cdef Py_ssize_t j, width
    cdef char kind = ord(array.dtype.kind)
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    width = view.shape[1] if view.ndim == 2 else 1
    for j in range(width):
        columns[j] = ColumnView(<const char*>view.buf + j * view.strides[view.ndim - 1],
                                view.strides[0], kind, <char>view.itemsize, NULL, 0)
    PyBuffer_Release(&view)
    return width


cdef Py_ssize_t list_sparse(matrix, ColumnView* columns) except -1:
    """Describe each column of a CSC matrix, and return their number."""
    matrix.indices = np.ascontiguousarray(matrix.indices, np.int32)
    matrix.indptr = np.ascontiguousarray(matrix.indptr, np.int32)
    cdef const int32_t[::1] starts = matrix.indptr
    cdef const int32_t* indices = <const int32_t*>address(matrix.indices)
    cdef ColumnView every
    cdef Py_ssize_t j
    list_dense(matrix.data, &every)
    for j in range(starts.shape[0] - 1):
        columns[j] = ColumnView(every.data + starts[j] * every.stride, every.stride, every.kind,
                                every.size, indices + starts[j], starts[j + 1] - starts[j])
    return starts.shape[0] - 1


cdef class Columns:
    """Matrices or single columns side by side, and optionally a choice of their rows.

    The arrays are of equal length, aligned, in native byte order, and of a type in `number`. Or
    they are all SciPy CSC matrices of such data, in canonical form, which nothing else uses.
    """

    def __init__(self, list arrays, const int64_t[::1] rows=None):
        self.arrays = arrays
        self.rows = rows
        self.arena = Arena()
        self.sparse = type(arrays[0]) is not np.ndarray
        self.n_rows = arrays[0].shape[0] if rows is None else rows.shape[0]
        self.n_features = sum([array.shape[1] if array.ndim == 2 else 1 for array in arrays])
        cdef ColumnView* columns = <ColumnView*>self.arena.take(self.n_features, sizeof(ColumnView))
        self.source = TableView(columns, NULL, self.n_rows)
        if rows is not None:
            self.source.rows = start_of(rows)
        for array in arrays:
            if self.sparse:
                columns += list_sparse(array, columns)
                self.n_stored += array.nnz
            else:
                columns += list_dense(array, columns)

    def take(self, rows):
        """These rows only, which must be in order. Dense features are not copied."""
        if self.sparse:
            return Columns([matrix[rows] for matrix in self.arrays])
        if self.rows is not None:
            rows = np.asarray(self.rows)[rows]
        return Columns(self.arrays, rows)

    def stored(self, Py_ssize_t feature):
        """The rows that a sparse feature stores, and their values with a 0 after them."""
        cdef const ColumnView* column = self.source.columns + feature
        rows = np.empty(column.n_stored, np.int32)
        values = np.zeros(column.n_stored + 1)
        memcpy(address(rows), column.indices, column.n_stored * sizeof(int32_t))
        read_stored(column, 0, column.n_stored, <double*>address(values))
        return rows, values

    def is_single(self, Py_ssize_t feature):
        """Whether the feature is held as float32."""
        return self.source.columns[feature].kind == b"f" and self.source.columns[feature].size == 4

    def copy_to(self, Py_ssize_t first, double[:, ::1] out, Py_ssize_t start=0, stop=None):
        """Fill each row of `out` with one feature, from `first` on. Only these rows are written."""
        cdef Py_ssize_t j
        cdef Py_ssize_t end = self.n_rows if stop is None else min(stop, self.n_rows)
        with nogil:
            while start < end:  # in tiles, since the features may share cache lines
                for j in range(out.shape[0]):
                    read(self.source, first + j, start, min(TILE_ROWS, end - start), &out[j, start])
                start += TILE_ROWS

    def feature(self, Py_ssize_t feature):
        """One feature's values."""
        values = np.empty((1, self.n_rows))
        self.copy_to(feature, values)
        return values[0]

    def stored_features(self):
        """The positions of the sparse features that store any row."""
        return [j for j in range(self.n_features) if self.source.columns[j].n_stored]

    def by_feature(self):
        """All the values, in a row for each feature."""
        values = np.empty((self.n_features, self.n_rows))
        self.copy_to(0, values)
        return values

    def wide_integers(self):
        """Yield the position and the values of each feature in an array of integers past 2^53."""
        rows = slice(None) if self.rows is None else np.asarray(self.rows)
        feature = 0
        for array in self.arrays:
            matrix = array if array.ndim == 2 else array[:, None]
            stored = matrix.data if self.sparse else matrix
            wide = matrix.dtype.kind in "iu" and matrix.dtype.itemsize == 8 and stored.size
            if wide and max(-int(stored.min()), int(stored.max())) > 1 << 53:
                for j in range(matrix.shape[1]):
                    if self.sparse:
                        yield feature + j, stored[matrix.indptr[j]:matrix.indptr[j + 1]]
                    else:
                        yield feature + j, matrix[rows, j]
            feature += matrix.shape[1]

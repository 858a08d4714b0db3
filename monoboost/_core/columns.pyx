"""The caller's features, read where they lie, whatever their type and layout."""

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport (
    int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t,
)

import numpy as np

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
    cdef Py_ssize_t i, row
    for i in range(count):
        row = start + i if rows == NULL else rows[start + i]
        out[i] = (<const number*>(<const char*>first + row * stride))[0]


cdef void read(Source source, Py_ssize_t feature, Py_ssize_t start, Py_ssize_t count,
               double* out) noexcept nogil:
    cdef Column c = source.columns[feature]
    cdef const int64_t* rows = source.rows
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


cdef class Columns:
    """Matrices or single columns side by side, and optionally a choice of their rows.

    The arrays are of equal length, aligned, in native byte order, and of a type in `number`.
    """

    def __init__(self, list arrays, const int64_t[::1] rows=None):
        cdef Py_buffer view
        cdef Py_ssize_t j, width, taken = 0
        cdef char kind
        self.arrays, self.rows, self.arena = arrays, rows, Arena()
        self.n_rows = len(arrays[0]) if rows is None else rows.shape[0]
        self.n_features = sum([array.shape[1] if array.ndim == 2 else 1 for array in arrays])
        cdef Column* columns = <Column*>self.arena.take(self.n_features, sizeof(Column))
        self.source = Source(columns, NULL, self.n_rows)
        if rows is not None:
            self.source.rows = &rows[0]
        for array in arrays:
            kind = ord(array.dtype.kind)
            PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
            width = view.shape[1] if view.ndim == 2 else 1
            for j in range(width):
                columns[taken + j] = Column(
                    <const char*>view.buf + j * view.strides[view.ndim - 1],
                    view.strides[0], kind, <char>view.itemsize,
                )
            taken += width
            PyBuffer_Release(&view)

    def take(self, rows):
        """These rows only, without a copy."""
        return Columns(self.arrays, rows if self.rows is None else np.asarray(self.rows)[rows])

    def copy_to(self, Py_ssize_t first, double[:, ::1] out):
        """Fill each row of `out` with one feature, from `first` on."""
        cdef Py_ssize_t j, start = 0
        with nogil:
            while start < self.n_rows:  # in tiles, since the features may share cache lines
                for j in range(out.shape[0]):
                    read(self.source, first + j, start, min(TILE_ROWS, self.n_rows - start),
                         &out[j, start])
                start += TILE_ROWS

    def wide_integers(self):
        """Yield the position and the values of each feature in an array of integers past 2^53."""
        rows, feature = slice(None) if self.rows is None else np.asarray(self.rows), 0
        for array in self.arrays:
            matrix = array if array.ndim == 2 else array[:, None]
            wide = matrix.dtype.kind in "iu" and matrix.itemsize == 8
            if wide and max(-int(matrix.min()), int(matrix.max())) > 1 << 53:
                for j in range(matrix.shape[1]):
                    yield feature + j, matrix[rows, j]
            feature += matrix.shape[1]

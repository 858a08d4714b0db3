# One row of the caller's, as doubles.

from cpython.buffer cimport PyBUF_FORMAT, PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport NAN
from libc.string cimport memcpy, strcmp


cdef inline bint read_array(row, double* out, Py_ssize_t n_features) except -1:
    """Copy a 1-D array of float64 or float32. Return false for any other, or one too long."""
    cdef Py_buffer view
    cdef Py_ssize_t j
    PyObject_GetBuffer(row, &view, PyBUF_STRIDES | PyBUF_FORMAT)
    cdef bint fits = view.ndim == 1 and view.shape[0] <= n_features
    cdef bint doubles = strcmp(view.format, "d") == 0
    cdef bint floats = strcmp(view.format, "f") == 0
    if fits and doubles:
        for j in range(view.shape[0]):
            memcpy(out + j, <char*>view.buf + j * view.strides[0], 8)
    elif fits and floats:
        for j in range(view.shape[0]):
            out[j] = (<float*>(<char*>view.buf + j * view.strides[0]))[0]
    PyBuffer_Release(&view)
    return fits and (doubles or floats)


cdef inline bint read_row(row, double* out, Py_ssize_t n_features, ndarray) except -1:
    """Copy the commonest kinds of row, padded with NaN. Return false for any other."""
    cdef Py_ssize_t j
    for j in range(n_features):
        out[j] = NAN
    if type(row) is ndarray:
        return row.dtype.kind == "f" and read_array(row, out, n_features)
    if (type(row) is not list and type(row) is not tuple) or len(row) > n_features:
        return False
    for j, value in enumerate(tuple(row)[:n_features]):
        if isinstance(value, float) or (isinstance(value, int) and -2 ** 63 < value < 2 ** 63):
            out[j] = value
        elif value is not None:
            return False
    return True

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t, int64_t, uint32_t

ctypedef fused item:
    double
    int32_t
    int64_t
    uint32_t


cdef class Arena:
    cdef list buffers

    cdef void* take(self, Py_ssize_t count, Py_ssize_t size) except NULL
    cdef void* take_zeros(self, Py_ssize_t count, Py_ssize_t size) except NULL
    cdef const double* keep(self, array) except NULL


cdef inline void* address(array) except NULL:
    """Where a contiguous array's data lies, for as long as the array lives."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)
    cdef void* data = view.buf
    PyBuffer_Release(&view)
    return data


cdef inline item* start_of(const item[::1] values) noexcept nogil:
    """As &values[0], but a build with bounds checks allows it of an empty array too."""
    with cython.boundscheck(False):
        return <item*>&values[0]

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer


cdef class Arena:
    cdef list buffers

    cdef void* take(self, Py_ssize_t count, Py_ssize_t size) except NULL
    cdef void* take_zeros(self, Py_ssize_t count, Py_ssize_t size) except NULL


cdef inline void* address(array) except NULL:
    """Where a contiguous array's data lies, for as long as the array lives."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)
    cdef void* data = view.buf
    PyBuffer_Release(&view)
    return data

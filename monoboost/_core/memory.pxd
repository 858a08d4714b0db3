cdef class Arena:
    cdef list buffers

    cdef void* take(self, Py_ssize_t count, Py_ssize_t size) except NULL
    cdef void* take_zeros(self, Py_ssize_t count, Py_ssize_t size) except NULL

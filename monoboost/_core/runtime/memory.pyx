"""Raw memory that lives as long as its owner."""

from libc.string cimport memset

import numpy as np


cdef class Arena:
    """Hands out buffers that start on a cache line, and frees them when it goes.

    NumPy allocates them, since it asks for huge pages and reports to tracemalloc.
    """

    def __cinit__(self):
        self.buffers = []

    cdef void* take(self, Py_ssize_t count, Py_ssize_t size) except NULL:
        buffer = np.empty(<object>count * size + 64, np.uint8)
        self.buffers.append(buffer)
        return <void*>((<size_t>address(buffer) + 63) & ~<size_t>63)

    cdef void* take_zeros(self, Py_ssize_t count, Py_ssize_t size) except NULL:
        return memset(self.take(count, size), 0, count * size)

    cdef const double* keep(self, array) except NULL:
        """The data of a contiguous float64 array, which now lives as long as the arena."""
        self.buffers.append(array)
        return <const double*>address(array)

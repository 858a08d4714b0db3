from libc.stdint cimport int64_t

from monoboost._kernels.structs cimport Weights


cdef class RowWeights:
    cdef const double[::1] values
    cdef Weights weights
    cdef int bits  # that one row may fill, so that the sum over all rows fits an int64
    cdef readonly int64_t units  # the number of rows, with whole weights counted as repeats
    cdef const double[::1] probabilities  # with which the rows were drawn, or None
    cdef double sample_unit_weight

    cdef Weights starting_at(self, Py_ssize_t row) noexcept nogil


cdef int exponent_to_fill(double largest, int bits) noexcept nogil

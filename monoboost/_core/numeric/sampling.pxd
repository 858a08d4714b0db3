cdef inline Py_ssize_t sample_size(Py_ssize_t count, double share) noexcept nogil:
    return max(1, <Py_ssize_t>(share * count + 0.5))

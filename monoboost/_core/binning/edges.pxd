from libc.float cimport DBL_MAX


cdef inline double midway(double low, double high) noexcept nogil:
    """A threshold t with low <= t < high. Every finite value counts as nearer to a finite one."""
    cdef double middle = min(0.5 * low + 0.5 * high, DBL_MAX)
    return (middle if low <= middle < high else low) + 0.0

from libc.float cimport DBL_MAX


cdef inline double midway(double low, double high) noexcept nogil:
    """Return a threshold t with low <= t < high, halfway between them where that is possible.

    If one is infinite, every finite value goes with the other.
    """
    cdef double middle = min(0.5 * low + 0.5 * high, DBL_MAX)
    if not low <= middle < high:  # they are neighbours, and it has rounded up, or it is NaN
        middle = low
    return middle + 0.0  # never -0.0

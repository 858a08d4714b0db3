# Order statistics and keyed random draws.

from libc.stdint cimport int64_t, uint32_t


cdef inline uint32_t mix(uint32_t x) noexcept nogil:
    """A one-to-one scramble of 32 bits, with the constants of MurmurHash3's finaliser."""
    x = (x ^ (x >> 16)) * 0x85EBCA6BU
    x = (x ^ (x >> 13)) * 0xC2B2AE35U
    return x ^ (x >> 16)


cdef inline void draw_keys(uint32_t inner, uint32_t outer, Py_ssize_t count,
                           uint32_t* keys) noexcept nogil:
    """Give each position a random key. No two are equal."""
    cdef uint32_t i
    for i in range(<uint32_t>count):
        keys[i] = mix(mix(i + inner) ^ outer)


cdef inline Py_ssize_t count_up_to(const uint32_t* keys, Py_ssize_t count,
                                   uint32_t limit) noexcept nogil:
    cdef uint32_t found = 0
    cdef Py_ssize_t i
    for i in range(count):
        found += keys[i] <= limit
    return found


cdef inline double select(double* values, int64_t* weights, Py_ssize_t count, int64_t rank,
                          bint average) noexcept nogil:
    """The least value with at least `rank` of the weight at or below it. Spoils both arrays.

    With `average`, where that is exactly `rank`, the middle between it and the next value.
    """
    cdef double pivot, x, after = values[0]
    cdef bint lower, has_after = False
    cdef int64_t below, through, weight
    cdef Py_ssize_t i, kept
    while True:
        pivot = values[mix(<uint32_t>count) % <uint32_t>count]
        below = through = kept = 0
        for i in range(count):
            below += weights[i] & -<int64_t>(values[i] < pivot)
            through += weights[i] & -<int64_t>(values[i] <= pivot)
        if below < rank <= through:
            break
        lower = rank <= below
        if lower:
            after, has_after = pivot, True
        else:
            rank -= through
        for i in range(count):
            x, weight = values[i], weights[i]
            values[kept], weights[kept] = x, weight
            kept += x < pivot if lower else x > pivot
        if kept == 0:  # only NaN is left
            return values[0]
        count = kept
    if not average or rank < through:
        return pivot + 0.0
    for i in range(count):
        if values[i] > pivot and (not has_after or values[i] < after):
            after, has_after = values[i], True
    return (0.5 * pivot + 0.5 * after if has_after else pivot) + 0.0

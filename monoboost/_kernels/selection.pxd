# Order statistics and keyed random draws.

from libc.math cimport ceil
from libc.stdint cimport int64_t, uint32_t

cdef enum:
    SAMPLE = 16  # values that a pivot is chosen from


cdef inline uint32_t mix(uint32_t x) noexcept nogil:
    """A one-to-one scramble of 32 bits, with the constants of MurmurHash3's finaliser."""
    x = (x ^ (x >> 16)) * 0x85EBCA6BU
    x = (x ^ (x >> 13)) * 0xC2B2AE35U
    return x ^ (x >> 16)


cdef inline void draw_keys(uint32_t inner, uint32_t outer, const uint32_t* positions,
                           Py_ssize_t count, uint32_t* keys) noexcept nogil:
    """Give each position a random key. No two are equal. NULL stands for 0, 1, 2 and so on."""
    cdef uint32_t i
    for i in range(<uint32_t>count):
        keys[i] = mix(mix((i if positions == NULL else positions[i]) + inner) ^ outer)


cdef inline Py_ssize_t count_up_to(const uint32_t* keys, Py_ssize_t count,
                                   uint32_t limit) noexcept nogil:
    cdef uint32_t found = 0
    cdef Py_ssize_t i
    for i in range(count):
        found += keys[i] <= limit
    return found


cdef inline double pivot_near(const double* values, Py_ssize_t count, double share) noexcept nogil:
    """Return a pivot near that quantile, from a sample.

    It errs towards the middle, so that the quantile most likely lies in the smaller part.
    """
    cdef double drawn[SAMPLE]
    cdef int i, j, below
    cdef int wanted = <int>(share * (SAMPLE - 1) + 0.5) + (1 if share < 0.5 else -1)
    if count < 8 * SAMPLE:
        return values[mix(<uint32_t>count) % <uint32_t>count]
    for i in range(SAMPLE):
        drawn[i] = values[mix(<uint32_t>(count + i)) * <int64_t>count >> 32]
    for i in range(SAMPLE):
        below = 0
        for j in range(SAMPLE):
            below += drawn[j] < drawn[i]
        if below == wanted:
            return drawn[i]
    return drawn[0]


cdef inline double select_in(double* values, int64_t* weights, bint weighted, Py_ssize_t count,
                             int64_t total, int64_t rank, bint average) noexcept nogil:
    """A weighted quickselect for the least value with `rank` of the weight at or below it.

    Each pass keeps only the values on one side of a pivot. `after` is the least value that is known
    to lie above them all, which `average` needs if the rank is met exactly.
    """
    cdef double pivot, x
    cdef double after = values[0]
    cdef bint lower
    cdef bint has_after = False
    cdef int64_t below, through
    cdef int64_t weight = 1
    cdef Py_ssize_t i, kept
    while True:
        pivot = pivot_near(values, count, <double>rank / total)
        below = 0  # the weight under the pivot
        through = 0  # and with the pivot's own
        kept = 0
        for i in range(count):
            weight = weights[i] if weighted else 1
            below += weight & -<int64_t>(values[i] < pivot)
            through += weight & -<int64_t>(values[i] <= pivot)
        if below < rank <= through:
            break
        lower = rank <= below
        if lower:
            after = pivot
            has_after = True
            total = below
        else:
            rank = rank - through
            total = total - through
        for i in range(count):
            x = values[i]
            values[kept] = x
            if weighted:
                weights[kept] = weights[i]
            kept += x < pivot if lower else x > pivot
        if kept == 0:  # only NaN is left
            return values[0]
        count = kept
    if not average or rank < through:
        return pivot + 0.0
    for i in range(count):
        if values[i] > pivot and (not has_after or values[i] < after):
            after = values[i]
            has_after = True
    if has_after:
        return (0.5 * pivot + 0.5 * after) + 0.0
    return pivot + 0.0


cdef inline double select(double* values, int64_t* weights, Py_ssize_t count, double share,
                          int64_t rank) noexcept nogil:
    """Return the least value with `rank` plus a `share` of the weight at or below it.

    Where that is met exactly, return the middle between it and the next value. Both arrays are
    overwritten. `weights` may be NULL.
    """
    cdef int64_t total = count
    cdef Py_ssize_t i
    if weights != NULL:
        total = 0
        for i in range(count):
            total += weights[i]
    cdef double part = share * total
    rank = max(1, rank + <int64_t>ceil(part))
    if weights == NULL:
        return select_in(values, NULL, False, count, total, rank, part == ceil(part))
    return select_in(values, weights, True, count, total, rank, part == ceil(part))

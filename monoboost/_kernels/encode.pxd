# From values to codes.

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t

from monoboost._kernels.structs cimport BLOCK_ROWS, Ruler


cdef inline int32_t bucket_of(const Ruler* ruler, double x) noexcept nogil:
    """Never falls as x rises, so uppers in other buckets need no comparing. NaN gives 0."""
    x = (x - ruler.origin) * ruler.scale
    x = x if x > 0.0 else 0.0
    return <int32_t>(x if x < ruler.last_bucket else ruler.last_bucket)


cdef inline void encode(const Ruler* shared, const double* values, int count, void* out,
                        int width) noexcept nogil:
    """Write the codes of up to BLOCK_ROWS values, each `width` bytes wide. NaN gives 0."""
    cdef Ruler ruler = shared[0]
    cdef uint32_t found[BLOCK_ROWS]
    cdef uint32_t half = ruler.window >> 1, at
    cdef const double* probes
    cdef int i
    for i in range(count):
        found[i] = bucket_of(&ruler, values[i])
    for i in range(count):
        at = ruler.starts[found[i]]
        found[i] = at + (half & -<uint32_t>((ruler.uppers + half - 1)[at] < values[i]))
    # A binary search over all rows at once, so that no load waits for the one before it.
    while half > 1:
        half >>= 1
        probes = ruler.uppers + half - 1
        for i in range(count):
            found[i] += half & -<uint32_t>(probes[found[i]] < values[i])
    for i in range(count):
        found[i] = (found[i] + ruler.first_code) & -<uint32_t>(values[i] == values[i])
    if width == 1:
        for i in range(count):
            (<uint8_t*>out)[i] = <uint8_t>found[i]
    elif width == 2:
        for i in range(count):
            (<uint16_t*>out)[i] = <uint16_t>found[i]
    else:
        for i in range(count):
            (<uint32_t*>out)[i] = found[i]

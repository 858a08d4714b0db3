# From values to bins.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t

from monoboost._kernels.structs cimport BLOCK_ROWS, FEW_EDGES, BinLookup


cdef inline int32_t bucket_of(const BinLookup* lookup, double x) noexcept nogil:
    """Return the bucket that x falls in, or 0 for NaN.

    It never falls as x rises, so x need only be compared with the edges in its own bucket.
    """
    x = (x - lookup.origin) * lookup.scale
    x = x if x > 0.0 else 0.0
    return <int32_t>(x if x < lookup.last_bucket else lookup.last_bucket)


cdef inline void count_below(const BinLookup* lookup, int n_edges, const double* values, int count,
                             uint32_t* found) noexcept nogil:
    """Count the edges below each value by comparing with all, which is quickest for a few.

    `n_edges` is a constant at each call, so that the inner loop is unrolled.
    """
    cdef double edges[FEW_EDGES]
    cdef int64_t totals[BLOCK_ROWS]  # as wide as the values, or each comparison is narrowed
    cdef int64_t total
    cdef Py_ssize_t i, k
    for k in range(n_edges):
        edges[k] = lookup.uppers[k]
    for i in range(count):
        total = 0
        for k in range(n_edges):
            total += -<int64_t>(edges[k] < values[i])  # a vector comparison gives -1 for true
        totals[i] = total
    for i in range(count):
        found[i] = <uint32_t>-totals[i]


cdef inline void search_edges(BinLookup lookup, const double* values, int count,
                              uint32_t* found) noexcept nogil:
    """Count the edges below each value, by a binary search within its bucket.

    `half & -(condition)` is `half` or 0, without a branch.
    """
    cdef uint32_t at
    cdef uint32_t half = lookup.window >> 1
    cdef const double* probes
    cdef Py_ssize_t i
    for i in range(count):
        found[i] = bucket_of(&lookup, values[i])
    for i in range(count):
        at = lookup.starts[found[i]]
        found[i] = at + (half & -<uint32_t>((lookup.uppers + half - 1)[at] < values[i]))
    # A binary search over all rows at once, so that no load waits for the one before it.
    while half > 1:
        half >>= 1
        probes = lookup.uppers + half - 1
        for i in range(count):
            found[i] += half & -<uint32_t>(probes[found[i]] < values[i])


cdef inline bint holds_value(const double* values, Py_ssize_t count, double x) noexcept nogil:
    cdef int64_t found = 0
    cdef Py_ssize_t i
    for i in range(count):
        found |= -<int64_t>(values[i] == x)
    return found != 0


cdef inline void number_levels(double n_levels, const double* values, int count,
                               uint32_t* found) noexcept nogil:
    """Write each value as a level's code, or as -1 if it is none. Adding 1 then gives its bin."""
    cdef Py_ssize_t i
    cdef double x
    for i in range(count):
        x = values[i] if 0 <= values[i] < n_levels else -1.0
        found[i] = <int32_t>x if <int32_t>x == x else -1


cdef inline void encode(const BinLookup* lookup, const double* values, int count, void* out,
                        int width) noexcept nogil:
    """Write the bins of up to BLOCK_ROWS values, each `width` bytes wide. NaN gives 0."""
    cdef uint32_t found[BLOCK_ROWS]
    cdef uint32_t first_bin = lookup.first_bin
    cdef uint32_t k
    cdef double special
    cdef Py_ssize_t i
    if lookup.is_category:
        number_levels(lookup.n_uppers, values, count, found)
    elif lookup.n_uppers <= 2 + 1:
        count_below(lookup, 2, values, count, found)
    elif lookup.n_uppers <= 4 + 1:
        count_below(lookup, 4, values, count, found)
    elif lookup.n_uppers <= 8 + 1:
        count_below(lookup, 8, values, count, found)
    elif lookup.n_uppers <= FEW_EDGES + 1:
        count_below(lookup, FEW_EDGES, values, count, found)
    else:
        search_edges(lookup[0], values, count, found)
    for i in range(count):
        # The mask is 0 for NaN, which is not equal to itself.
        found[i] = (found[i] + first_bin) & -<uint32_t>(values[i] == values[i])
    for k in range(lookup.n_special):
        special = lookup.special[k]
        for i in range(count):
            found[i] = 1 + k if values[i] == special else found[i]
    if width == 1:
        for i in range(count):
            (<uint8_t*>out)[i] = <uint8_t>found[i]
    elif width == 2:
        for i in range(count):
            (<uint16_t*>out)[i] = <uint16_t>found[i]
    else:
        for i in range(count):
            (<uint32_t*>out)[i] = found[i]

# Sending a node's rows to its children, without branches.

from libc.stdint cimport INT32_MAX, int32_t, uint8_t, uint16_t, uint32_t

from monoboost._kernels.structs cimport FEW_ROWS, Route, RowEntry, Sums

ctypedef fused any_bin:
    uint8_t
    uint16_t
    uint32_t


cdef inline bint goes_left(Route route, uint32_t bin) noexcept nogil:
    if route.sides != NULL:
        return route.sides[bin] ^ 1
    return bin - route.low <= route.cut - route.low  # a bin below `low` wraps round to the top


cdef inline Py_ssize_t partition_by_bins(Route route, const any_bin* bins, const uint32_t* rows,
                                         Py_ssize_t count, uint32_t* out) noexcept nogil:
    cdef Py_ssize_t i
    cdef Py_ssize_t n_left = 0
    cdef uint32_t row
    # Each row is written to the next free place at both ends. A later row overwrites the copy at
    # the wrong end.
    for i in range(count):
        row = rows[i]
        out[n_left] = out[count - 1 - i + n_left] = row
        n_left += goes_left(route, bins[row])
    return n_left


cdef inline Py_ssize_t partition_rows(Route route, const uint32_t* rows, Py_ssize_t count,
                                      uint32_t* out) noexcept nogil:
    """Write left rows from the front of `out` and right rows from its back; count the left."""
    if route.width == 1:
        return partition_by_bins(route, <const uint8_t*>route.bins, rows, count, out)
    if route.width == 2:
        return partition_by_bins(route, <const uint16_t*>route.bins, rows, count, out)
    return partition_by_bins(route, <const uint32_t*>route.bins, rows, count, out)


cdef inline void renumber(Route route, const RowEntry* entries, Py_ssize_t count, uint32_t start,
                          uint32_t boundary, const Sums* sums, uint32_t* numbers,
                          Sums* moved) noexcept nogil:
    """Give left rows numbers from `start` and right rows from `boundary`, and move their sums.

    The entries are those of the split's own feature.
    """
    cdef Py_ssize_t i
    cdef uint32_t number
    for i in range(count):
        if goes_left(route, entries[i].bin):
            number = start
            start = start + 1
        else:
            number = boundary
            boundary = boundary + 1
        numbers[entries[i].row] = number
        moved[number] = sums[entries[i].row]


cdef inline void partition_entries(const uint32_t* numbers, uint32_t boundary,
                                   const RowEntry* entries, Py_ssize_t count, Py_ssize_t n_left,
                                   RowEntry* out) noexcept nogil:
    """Write the n_left entries numbered below `boundary`, then the others, each still sorted."""
    cdef Py_ssize_t i, left
    cdef Py_ssize_t seen_left = 0
    cdef RowEntry entry
    for i in range(count):
        entry = RowEntry(numbers[entries[i].row], entries[i].bin)
        left = entry.row < boundary
        # The masks select seen_left for a left entry, and else n_left + the right ones so far.
        out[(seen_left & -left) | ((n_left + i - seen_left) & (left - 1))] = entry
        seen_left += left


cdef inline void sort_few(const any_bin* bins, const uint32_t* rows, int count,
                          RowEntry* out) noexcept nogil:
    """Sort by counting the keys below each key. That compares every pair, but takes no branch."""
    cdef int32_t keys[FEW_ROWS + 8]
    cdef int32_t ranks[FEW_ROWS]
    cdef Py_ssize_t i, j
    cdef Py_ssize_t padded = (count + 7) & -8
    for i in range(count):
        keys[i] = bins[rows[i]] * FEW_ROWS + i  # with its position, so that no two are equal
    for i in range(8):
        keys[count + i] = INT32_MAX
    for i in range(padded):
        ranks[i] = 0
    for j in range(0, count, 4):
        for i in range(padded):
            ranks[i] += ((keys[j] < keys[i]) + (keys[j + 1] < keys[i])
                         + (keys[j + 2] < keys[i]) + (keys[j + 3] < keys[i]))
    for i in range(count):
        out[ranks[i]] = RowEntry(<uint32_t>i, <uint32_t>keys[i] // FEW_ROWS)


cdef inline void sort_rows(const void* bins, int width, const uint32_t* rows, int count,
                           RowEntry* out) noexcept nogil:
    """Sort up to FEW_ROWS rows by a bin of one or two bytes. An entry holds a place in `rows`."""
    if width == 1:
        sort_few(<const uint8_t*>bins, rows, count, out)
    else:
        sort_few(<const uint16_t*>bins, rows, count, out)

from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy, memset

from monoboost._core.binning.bin_mapper cimport bin_at
from monoboost._kernels.structs cimport RowEntry

cdef enum:
    RUN = 8  # items that are sorted by insertion


cdef struct Keyed:
    double key
    uint32_t index  # of the bin or the row that is being sorted


cdef inline void sort(Keyed* items, Keyed* spare, Py_ssize_t count) noexcept nogil:
    """A stable merge sort: the C library's is several times slower, and not stable."""
    cdef Py_ssize_t i
    cdef Py_ssize_t low = 0
    cdef Py_ssize_t half = count // 2
    cdef Py_ssize_t high = half
    cdef Keyed item
    cdef bint later
    if count <= RUN:
        for i in range(1, count):
            item = items[i]
            high = i
            while high > 0 and items[high - 1].key > item.key:
                items[high] = items[high - 1]
                high = high - 1
            items[high] = item
        return
    sort(items, spare, half)
    sort(items + half, spare, count - half)
    memcpy(spare, items, half * sizeof(Keyed))
    # The merge selects a pointer, so that it takes no branch on the keys.
    while low < half and high < count:
        later = items[high].key < spare[low].key
        items[low + high - half] = (items + high if later else spare + low)[0]
        low = low + (1 - later)
        high = high + later
    memcpy(items + low + high - half, spare + low, (half - low) * sizeof(Keyed))


cdef inline void sort_bins(const char* bins, int width, const int32_t* rows, Py_ssize_t count,
                           uint32_t first_bin, uint32_t n_bins, uint32_t* starts,
                           RowEntry* out) noexcept nogil:
    """Write the rows in order of bin, by a counting sort, with `first_bin` added to each bin.

    If `rows` is NULL they are 0, 1, 2 and so on. `starts` is scratch space for n_bins + 1 numbers.
    """
    cdef Py_ssize_t i
    cdef uint32_t bin
    memset(starts, 0, (n_bins + 1) * sizeof(uint32_t))
    for i in range(count):
        starts[bin_at(bins, width, i) + 1] += 1
    for bin in range(n_bins):
        starts[bin + 1] += starts[bin]
    for i in range(count):
        bin = bin_at(bins, width, i)
        out[starts[bin]] = RowEntry(<uint32_t>i if rows == NULL else <uint32_t>rows[i],
                                    first_bin + bin)
        starts[bin] += 1

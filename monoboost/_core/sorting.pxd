from libc.stdint cimport uint32_t
from libc.string cimport memcpy

cdef enum:
    RUN = 8  # items that are sorted by insertion


cdef struct Keyed:
    double key
    uint32_t code


cdef inline void sort(Keyed* items, Keyed* spare, Py_ssize_t count) noexcept nogil:
    """A stable merge sort: the C library's is several times slower, and not stable."""
    cdef Py_ssize_t i, low = 0, half = count // 2, high = half
    cdef Keyed item
    cdef bint later
    if count <= RUN:
        for i in range(1, count):
            item, high = items[i], i
            while high > 0 and items[high - 1].key > item.key:
                items[high], high = items[high - 1], high - 1
            items[high] = item
        return
    sort(items, spare, half)
    sort(items + half, spare, count - half)
    memcpy(spare, items, half * sizeof(Keyed))
    while low < half and high < count:
        later = items[high].key < spare[low].key
        items[low + high - half] = (items + high if later else spare + low)[0]
        low, high = low + (1 - later), high + later
    memcpy(items + low + high - half, spare + low, (half - low) * sizeof(Keyed))

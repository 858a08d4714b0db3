from libc.stdint cimport uint32_t
from libc.string cimport memset

from monoboost._core.binning.columns cimport TableView
from monoboost._core.runtime.memory cimport Arena
from monoboost._kernels.structs cimport BinLookup


cdef class BinMapper:
    cdef Arena arena
    cdef readonly list bin_specs
    cdef BinLookup* lookups  # these three have an item for each column of bins
    cdef Py_ssize_t* features  # the feature that the column is made from
    cdef uint32_t* zero_bins  # the bin of the value 0
    cdef Py_ssize_t n_columns
    cdef uint32_t max_bins  # in any column
    cdef int width  # bytes in a bin: 1, 2 or 4
    cdef bint has_sets  # whether any column has levels or special codes

    cdef uint32_t n_bins(self, Py_ssize_t column) noexcept nogil
    cdef Py_ssize_t column_of(self, Py_ssize_t feature) noexcept nogil
    cdef void encode(self, TableView source, Py_ssize_t start, int count, char* out,
                     Py_ssize_t stride) noexcept nogil


cdef inline uint32_t bin_at(const void* bins, int width, Py_ssize_t i) noexcept nogil:
    if width == 1:
        return (<const unsigned char*>bins)[i]
    if width == 2:
        return (<const unsigned short*>bins)[i]
    return (<const uint32_t*>bins)[i]


cdef inline void set_bin(void* bins, int width, Py_ssize_t i, uint32_t bin) noexcept nogil:
    if width == 1:
        (<unsigned char*>bins)[i] = <unsigned char>bin
    elif width == 2:
        (<unsigned short*>bins)[i] = <unsigned short>bin
    else:
        (<uint32_t*>bins)[i] = bin


cdef inline void fill_bins(void* bins, int width, Py_ssize_t count, uint32_t bin) noexcept nogil:
    cdef Py_ssize_t i
    if width == 1 or bin == 0:
        memset(bins, bin, count * width)
    elif width == 2:
        for i in range(count):
            set_bin(bins, 2, i, bin)
    else:
        for i in range(count):
            set_bin(bins, 4, i, bin)


cdef inline bint takes_sets(const BinLookup* lookup) noexcept nogil:
    """Whether the feature's splits may name a set of levels or of special codes."""
    return lookup.is_category or lookup.n_special > 0

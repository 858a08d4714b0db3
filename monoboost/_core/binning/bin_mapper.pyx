"""From values to small integer bins."""

from libc.math cimport INFINITY, isfinite

from collections import namedtuple

import numpy as np

from monoboost._core.binning.columns cimport ColumnView, first_stored, read, read_stored
from monoboost._core.runtime.dispatch cimport kernels
from monoboost._kernels.encode cimport bucket_of
from monoboost._kernels.prefetch cimport prefetch_span
from monoboost._kernels.structs cimport BLOCK_ROWS, FEW_EDGES

cdef enum:
    ALL_BUCKETS = 1 << 20  # shared between the columns of a very wide table
    MAX_PITCH = 1024  # bytes in a row: two blocks of longer rows outgrow the L2 cache

# How one column of bins is made. With `n_levels`, the feature is a category and has no edges.
# `by_value` says that the edges are the feature's own values, and not yet thresholds.
BinSpec = namedtuple("BinSpec", "feature edges missing by_value n_levels special",
                     defaults=(True, False, 0, ()))


cdef BinLookup edge_lookup(const double[::1] edges, Py_ssize_t max_buckets, Arena arena) except *:
    """Index the edges by equally wide buckets, so that a search need only look within one."""
    cdef Py_ssize_t k
    cdef Py_ssize_t count = edges.shape[0]
    cdef Py_ssize_t first = 0
    cdef Py_ssize_t last = count - 1
    cdef Py_ssize_t buckets = min(16 * count + 1, max(count, max_buckets))
    cdef BinLookup lookup = BinLookup(uppers=NULL, starts=NULL, origin=0, scale=0,
                                      last_bucket=buckets - 1, window=2, n_uppers=count + 1,
                                      first_bin=0, is_category=False, by_value=False, special=NULL,
                                      n_special=0)
    cdef uint32_t* starts = <uint32_t*>arena.take_zeros(buckets + 1, sizeof(uint32_t))
    while first < last and not isfinite(edges[first]):
        first += 1
    while first < last and not isfinite(edges[last]):
        last -= 1
    if first < last:
        lookup.origin = edges[first]
        lookup.scale = (buckets - 1) / (edges[last] - edges[first])
    for k in range(count):
        starts[bucket_of(&lookup, edges[k]) + 1] += 1
    for k in range(buckets):
        while lookup.window <= starts[k + 1]:
            lookup.window *= 2
        starts[k + 1] += starts[k]
    # The padding lets the kernels read a whole window, or FEW_EDGES, from any edge.
    cdef double* uppers = <double*>arena.take(count + lookup.window + FEW_EDGES, sizeof(double))
    for k in range(count + lookup.window + FEW_EDGES):
        uppers[k] = edges[k] if k < count else INFINITY
    lookup.uppers = uppers
    lookup.starts = starts
    return lookup


cdef BinLookup make_lookup(bin_spec, Py_ssize_t max_buckets, Arena arena) except *:
    if bin_spec.n_levels:
        return BinLookup(uppers=NULL, starts=NULL, origin=0, scale=0, last_bucket=0, window=0,
                         n_uppers=bin_spec.n_levels, first_bin=1, is_category=True, by_value=False,
                         special=NULL, n_special=0)
    cdef BinLookup lookup = edge_lookup(bin_spec.edges, max_buckets, arena)
    lookup.first_bin = bin_spec.missing
    lookup.by_value = bin_spec.by_value
    if bin_spec.special:
        lookup.special = arena.keep(np.array(bin_spec.special, np.float64))
        lookup.n_special = len(bin_spec.special)
        lookup.first_bin = 1 + lookup.n_special
    return lookup


cdef Py_ssize_t bytes_ahead(TableView source, Py_ssize_t start, Py_ssize_t n_read) noexcept nogil:
    """Return the bytes to prefetch for the block from `start`, when `n_read` features are used.

    It is 0 unless the array is row-major, and enough of each row is used to pay for all of it.
    """
    cdef Py_ssize_t pitch = source.columns.stride
    if source.rows == NULL and source.columns.size < pitch <= min(MAX_PITCH, 32 * n_read):
        return pitch * min(BLOCK_ROWS, source.n_rows - start)
    return 0


cdef class BinMapper:
    """Turns values into bins, by a BinSpec for each column of bins.

    A tree can run on the bins if each of its thresholds lies between bins, at or above an edge.
    """

    def __init__(self, list bin_specs):
        cdef Py_ssize_t j, max_buckets
        cdef double zero = 0
        self.arena = Arena()
        self.bin_specs = bin_specs
        self.n_columns = len(bin_specs)
        self.lookups = <BinLookup*>self.arena.take(self.n_columns, sizeof(BinLookup))
        self.features = <Py_ssize_t*>self.arena.take(self.n_columns, sizeof(Py_ssize_t))
        self.zero_bins = <uint32_t*>self.arena.take(self.n_columns, sizeof(uint32_t))
        for j, bin_spec in enumerate(bin_specs):
            max_buckets = min(1024, ALL_BUCKETS // self.n_columns + 1)
            self.lookups[j] = make_lookup(bin_spec, max_buckets, self.arena)
            self.features[j] = bin_spec.feature
            kernels.encode(self.lookups + j, &zero, 1, self.zero_bins + j, 4)
            self.max_bins = max(self.max_bins, self.n_bins(j))
            self.has_sets |= takes_sets(self.lookups + j)
        if self.max_bins <= 1 << 8:
            self.width = 1
        elif self.max_bins <= 1 << 16:
            self.width = 2
        else:
            self.width = 4

    cdef uint32_t n_bins(self, Py_ssize_t column) noexcept nogil:
        return self.lookups[column].n_uppers + self.lookups[column].first_bin

    cdef Py_ssize_t column_of(self, Py_ssize_t feature) noexcept nogil:
        """Return a feature's column, in a mapper for training, whose features ascend.

        Such a mapper may leave features out. For one of those, this is a neighbour's column.
        """
        cdef Py_ssize_t middle
        cdef Py_ssize_t low = 0
        cdef Py_ssize_t high = min(feature, self.n_columns - 1)
        if self.features[high] == feature:
            return high
        while low < high:
            middle = (low + high) // 2
            if self.features[middle] < feature:
                low = middle + 1
            else:
                high = middle
        return low

    cdef void encode(self, TableView source, Py_ssize_t start, int count, char* out,
                     Py_ssize_t stride) noexcept nogil:
        """Bin up to BLOCK_ROWS rows into columns that lie `stride` bins apart."""
        cdef double values[BLOCK_ROWS]
        cdef uint32_t bins[BLOCK_ROWS]
        cdef const ColumnView* column
        cdef Py_ssize_t i, j, first, stored
        # While it bins each column, it prefetches an equal share of the next block of rows.
        cdef const char* coming = source.columns.data + (start + count) * source.columns.stride
        cdef Py_ssize_t share = bytes_ahead(source, start + count, self.n_columns)
        share //= max(self.n_columns, 1)
        for j in range(self.n_columns):
            prefetch_span(coming + j * share, coming + (j + 1) * share)
            column = source.columns + self.features[j]
            if column.indices == NULL:
                # In prediction a feature may fill several columns, and is read once for them all.
                if j == 0 or self.features[j] != self.features[j - 1]:
                    read(source, self.features[j], start, count, values)
                kernels.encode(self.lookups + j, values, count, out, self.width)
            else:
                first = first_stored(column.indices, column.n_stored, start)
                stored = first_stored(column.indices + first, min(count, column.n_stored - first),
                                      start + count)
                fill_bins(out, self.width, count, self.zero_bins[j])
                if stored:
                    read_stored(column, first, stored, values)
                    kernels.encode(self.lookups + j, values, <int>stored, bins, 4)
                for i in range(stored):
                    set_bin(out, self.width, column.indices[first + i] - start, bins[i])
            out += stride * self.width

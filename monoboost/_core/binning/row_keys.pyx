"""A hash of each row's contents, so that what is drawn by it does not depend on the rows' order."""

from libc.stdint cimport int32_t, uint32_t, uint64_t

import numpy as np

from monoboost._core.binning.bin_mapper cimport bin_at
from monoboost._core.binning.binned_matrix cimport BinnedMatrix, Listing
from monoboost._core.runtime.memory cimport address
from monoboost._core.runtime.thread_pool cimport pieces
from monoboost._kernels.arithmetic cimport to_bits
from monoboost._kernels.prefetch cimport prefetch

cdef enum:
    TASK_ROWS = 2048
    AHEAD = 16  # rows between a prefetch of the hash table and its use


cdef inline uint64_t scramble(uint64_t x) noexcept nogil:
    """A one-to-one scramble of 64 bits, with the constants of SplitMix64."""
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL
    return x ^ (x >> 31)


cdef struct KeysJob:
    void* binned
    const double** vectors
    Py_ssize_t n_vectors
    uint64_t seed
    uint64_t* keys


def content_keys(BinnedMatrix binned, list vectors, uint64_t seed):
    """Return a uint64 for each row, from its bins and its place in some float64 vectors.

    The bins enter as sum((bin - bin of zero) * factor), with a random factor for each feature. So a
    sparse matrix gives the same keys as the dense one, from its stored values alone.
    """
    keys = np.zeros(binned.n_rows, np.uint64)
    vectors = [np.ascontiguousarray(vector) for vector in vectors]
    addresses = np.array([<size_t>address(vector) for vector in vectors], np.uintp)
    cdef KeysJob job = KeysJob(<void*>binned, <const double**>address(addresses), len(vectors),
                               seed, <uint64_t*>address(keys))
    with nogil:
        if binned.listings != NULL:
            add_listings(binned, job.keys)
        binned.pool.run(keys_task, &job, pieces(binned.n_rows, TASK_ROWS),
                        0.5 * binned.n_rows * binned.mapper.n_columns)
    return keys


cdef inline uint64_t factor_of(BinnedMatrix binned, Py_ssize_t column) noexcept nogil:
    return scramble(binned.mapper.features[column] + 1) | 1


cdef void add_listings(BinnedMatrix binned, uint64_t* keys) noexcept nogil:
    cdef Py_ssize_t column, i
    cdef Listing listing
    cdef uint64_t factor, zero_bin
    for column in range(binned.mapper.n_columns):
        listing = binned.listings[column]
        factor = factor_of(binned, column)
        zero_bin = binned.mapper.zero_bins[column]
        for i in range(listing.count):
            keys[listing.rows[i]] += (bin_at(listing.bins, binned.mapper.width, i)
                                      - zero_bin) * factor


cdef void add_columns(BinnedMatrix binned, Py_ssize_t start, Py_ssize_t stop,
                      uint64_t* keys) noexcept nogil:
    cdef Py_ssize_t column, i
    cdef uint64_t factor, zero_bin
    cdef const char* bins
    cdef int width = binned.mapper.width
    for column in range(binned.mapper.n_columns):
        bins = binned.column(column)
        factor = factor_of(binned, column)
        zero_bin = binned.mapper.zero_bins[column]
        for i in range(start, stop):
            keys[i] += (bin_at(bins, width, i) - zero_bin) * factor


cdef void keys_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef KeysJob job = (<KeysJob*>context)[0]
    cdef Py_ssize_t i, k
    cdef Py_ssize_t start = task * TASK_ROWS
    cdef Py_ssize_t stop = min(start + TASK_ROWS, (<BinnedMatrix>job.binned).n_rows)
    if (<BinnedMatrix>job.binned).listings == NULL:
        add_columns(<BinnedMatrix>job.binned, start, stop, job.keys)
    for i in range(start, stop):
        job.keys[i] = scramble(job.keys[i] ^ job.seed)
    for k in range(job.n_vectors):
        for i in range(start, stop):  # adding 0.0 makes -0.0 the same as 0.0
            job.keys[i] = scramble(job.keys[i] ^ to_bits(job.vectors[k][i] + 0.0))


def earlier_copies(const uint64_t[::1] keys):
    """Return, for each key, how many equal ones come before it."""
    cdef Py_ssize_t n_keys = keys.shape[0]
    cdef uint64_t mask = (1ULL << int(n_keys + n_keys // 2).bit_length()) - 1
    # A hash table with linear probing. A slot holds the latest row with its key, or -1.
    table = np.full(mask + 1, -1, np.int32)
    counts = np.zeros(n_keys, np.uint32)
    cdef int32_t* latest = <int32_t*>address(table)
    cdef uint32_t* copies = <uint32_t*>address(counts)
    cdef Py_ssize_t i
    cdef uint64_t slot
    with nogil:
        for i in range(n_keys):
            prefetch(latest + (keys[min(i + AHEAD, n_keys - 1)] & mask))
            slot = keys[i] & mask
            while latest[slot] >= 0 and keys[latest[slot]] != keys[i]:
                slot = (slot + 1) & mask
            if latest[slot] >= 0:
                copies[i] = copies[latest[slot]] + 1
            latest[slot] = <int32_t>i
    return counts

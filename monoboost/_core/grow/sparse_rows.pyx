"""The rows of a sparse block: each lists its cells, less the common one of every feature."""

from libc.stdint cimport uint16_t

from monoboost._core.binning.binned_matrix cimport Listing
from monoboost._core.binning.columns cimport first_stored
from monoboost._core.runtime.thread_pool cimport pieces
from monoboost._kernels.pack_rows cimport bin_t
from monoboost._kernels.structs cimport BLOCK_ROWS


cdef struct ListingJob:
    # The same tasks run twice: first to count each row's cells, and then to list them.
    void* binned
    const FeatureOffset* places
    Py_ssize_t n_places
    Py_ssize_t n_cells
    int64_t* starts
    uint16_t* listed  # NULL while counting


cdef inline void list_stored(Listing listing, const bin_t* bins, bin_t common,
                             Py_ssize_t offset, Py_ssize_t start, Py_ssize_t stop, int64_t* ends,
                             uint16_t* listed) noexcept nogil:
    """Count or list one sparse feature's uncommon cells, for the rows from `start` to `stop`.

    `ends` has each row's count so far, or its next position in `listed`.
    """
    cdef Py_ssize_t i = first_stored(listing.rows, listing.count, start)
    while i < listing.count and listing.rows[i] < stop:
        if bins[i] != common:
            if listed != NULL:
                listed[ends[listing.rows[i] - start]] = offset + bins[i]
            ends[listing.rows[i] - start] += 1
        i += 1


cdef inline void list_column(const bin_t* bins, bin_t common, Py_ssize_t offset,
                             Py_ssize_t count, int64_t* ends, uint16_t* listed) noexcept nogil:
    """As `list_stored`, for `count` rows of a dense feature."""
    cdef uint16_t others[BLOCK_ROWS]
    cdef Py_ssize_t i
    cdef Py_ssize_t n_others = 0
    if listed == NULL:
        for i in range(count):
            ends[i] += bins[i] != common
        return
    for i in range(count):
        others[n_others] = <uint16_t>i
        n_others += bins[i] != common
    for i in range(n_others):
        listed[ends[others[i]]] = offset + bins[others[i]]
        ends[others[i]] += 1


cdef inline void list_block(BinnedMatrix binned, const ListingJob* job, const bin_t* bins,
                            Py_ssize_t start) noexcept nogil:
    """Count or list the cells of up to BLOCK_ROWS rows. `bins` also selects the type of a bin."""
    cdef int64_t ends[BLOCK_ROWS]
    cdef Py_ssize_t i, j, offset
    cdef Py_ssize_t count = min(BLOCK_ROWS, binned.n_rows - start)
    cdef FeatureOffset place
    for i in range(count):
        ends[i] = 0 if job.listed == NULL else job.starts[start + i]
    for j in range(job.n_places):
        place = job.places[j]
        offset = place.first_cell - job.places.first_cell
        if binned.listings == NULL:
            list_column(bins + place.feature * binned.stride + start, <bin_t>place.common,
                        offset, count, ends, job.listed)
        else:
            list_stored(binned.listings[place.feature],
                        <const bin_t*>binned.listings[place.feature].bins,
                        <bin_t>place.common, offset, start, start + count, ends, job.listed)
    for i in range(count):  # lists are padded to whole words with four spare cells
        if job.listed == NULL:
            job.starts[start + i + 1] = pieces(ends[i], 4) * 4
        else:
            for j in range(ends[i], job.starts[start + i + 1]):
                job.listed[j] = job.n_cells + j % 4


cdef void list_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const ListingJob* job = <const ListingJob*>context
    cdef const char* bins = (<BinnedMatrix>job.binned).bins
    if (<BinnedMatrix>job.binned).mapper.width == 1:
        list_block(<BinnedMatrix>job.binned, job, <const unsigned char*>bins, task * BLOCK_ROWS)
    else:
        list_block(<BinnedMatrix>job.binned, job, <const uint16_t*>bins, task * BLOCK_ROWS)


cdef int64_t list_rows(BinnedMatrix binned, const FeatureOffset* places, Py_ssize_t n_places,
                       Py_ssize_t n_cells, Arena arena, Block* block) except -1:
    """Give the block its lists, and return their total length."""
    cdef Py_ssize_t i
    cdef Py_ssize_t n_rows = binned.n_rows
    cdef ListingJob job = ListingJob(<void*>binned, places, n_places, n_cells,
                                     <int64_t*>arena.take_zeros(n_rows + 1, sizeof(int64_t)), NULL)
    with nogil:
        binned.pool.run(list_task, &job, pieces(n_rows, BLOCK_ROWS), n_rows * n_places)
        for i in range(n_rows):
            job.starts[i + 1] += job.starts[i]
    job.listed = <uint16_t*>arena.take(job.starts[n_rows] + 4, sizeof(uint16_t))
    with nogil:
        binned.pool.run(list_task, &job, pieces(n_rows, BLOCK_ROWS), n_rows * n_places)
    block.row_starts = job.starts
    block.bins = <char*>job.listed
    return job.starts[n_rows]

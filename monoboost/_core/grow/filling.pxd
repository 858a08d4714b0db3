# Sums a node's rows into one block of its histogram, in an order that suits the caches.

from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcpy

from monoboost._core.runtime.dispatch cimport kernels
from monoboost._core.runtime.thread_pool cimport pieces
from monoboost._kernels.histogram cimport PACKED_ROWS, READ_PAST
from monoboost._kernels.structs cimport WORD, Block, HistogramPass, Sums

cdef enum:
    CHUNK = PACKED_ROWS >> 2  # rows that stay in the L2 cache from one pass to the next


cdef inline Py_ssize_t add_chunk(const Block* block, const uint32_t* rows, Py_ssize_t count,
                                 const void* sums, bint packed, char* scratch) noexcept nogil:
    """Add up to CHUNK of the rows to the scratch cells, and return how many.

    The rows are passed over several times, each time for one word of slots, so that the cells in
    use stay in the L1 cache. In a large block each pass also prefetches its share of the next
    chunk, since memory could not keep up if the first pass did it all.
    """
    cdef uint32_t chunk[CHUNK + READ_PAST]
    cdef Py_ssize_t chunk_size = min(count, CHUNK >> block.is_large)  # half, in a large block
    cdef HistogramPass job = HistogramPass(rows=&chunk[0], count=chunk_size, first_slot=0,
                                           n_slots=0, coming=NULL, n_coming=0)
    cdef Py_ssize_t i
    cdef Py_ssize_t n_copied = min(count, job.count + READ_PAST)
    cdef Py_ssize_t n_to_prefetch = min(count - job.count, job.count) * block.is_large
    cdef Py_ssize_t pitch = block.pitch * (sizeof(int64_t) if packed else sizeof(Sums))
    cdef int n_passes = max(pieces(block.n_slots * block.width, WORD), 1)
    cdef int passes_left
    # The kernel prefetches READ_PAST rows beyond the chunk, so those must be valid rows too.
    memcpy(chunk, rows, n_copied * sizeof(uint32_t))
    for i in range(n_copied, job.count + READ_PAST):
        chunk[i] = rows[0]
    job.coming = rows + job.count
    for passes_left in range(n_passes, 0, -1):
        job.n_slots = (block.n_slots - job.first_slot) // passes_left
        job.n_coming = n_to_prefetch // passes_left
        kernels.add_rows(block, &job, sums, packed, scratch + job.first_slot * pitch)
        job.first_slot = job.first_slot + job.n_slots
        job.coming = job.coming + job.n_coming
        n_to_prefetch -= job.n_coming
    return job.count


cdef inline void fill(const Block* block, const uint32_t* rows, Py_ssize_t count, const void* sums,
                      bint packed, void* scratch, Sums* cells) noexcept nogil:
    """Set one block's `cells` to the sums of these rows. `scratch` starts and ends as zeros.

    A packed cell can count only PACKED_ROWS rows, so the scratch cells are moved to the histogram
    before that many have been added.
    """
    cdef Py_ssize_t start
    cdef Py_ssize_t done = 0
    cdef bint first = True
    if block.n_lanes == 0:  # none of its features is in use
        return
    while first or done < count:  # at least once, so that no rows give zeros
        start = done
        while done < count and (not packed or done - start + CHUNK <= PACKED_ROWS):
            done += add_chunk(block, rows + done, count - done, sums, packed, <char*>scratch)
        kernels.empty_scratch(block, scratch, packed, first, cells)
        first = False

# Sums a node's rows into one block of its histogram, in an order that suits the caches.

from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcpy

from monoboost._core.runtime.dispatch cimport kernels
from monoboost._core.runtime.thread_pool cimport pieces
from monoboost._kernels.histogram cimport PACKED_ROWS, READ_PAST
from monoboost._kernels.structs cimport WORD, Block, Pass, Sums

cdef enum:
    CHUNK = PACKED_ROWS >> 2  # rows that stay in the second cache from one pass to the next


cdef inline Py_ssize_t add_chunk(const Block* block, const uint32_t* rows, Py_ssize_t count,
                                 const void* sums, bint packed, char* scratch) noexcept nogil:
    """Add the first rows, and return how many.

    A pass takes so few slots that their cells stay in the first cache. In a large block, each pass
    fetches its share of the next chunk, since memory could not keep up with the first alone.
    """
    cdef uint32_t chunk[CHUNK + READ_PAST]
    cdef Pass job = Pass(&chunk[0], min(count, CHUNK >> block.is_large), 0, 0, NULL, 0)
    cdef Py_ssize_t i
    cdef Py_ssize_t known = min(count, job.count + READ_PAST)
    cdef Py_ssize_t coming = min(count - job.count, job.count) * block.is_large
    cdef Py_ssize_t pitch = block.pitch * (sizeof(int64_t) if packed else sizeof(Sums))
    cdef int left
    memcpy(chunk, rows, known * sizeof(uint32_t))
    for i in range(known, job.count + READ_PAST):
        chunk[i] = rows[0]
    job.coming = rows + job.count
    for left in range(max(pieces(block.n_slots * block.width, WORD), 1), 0, -1):
        job.n_slots = (block.n_slots - job.first_slot) // left
        job.n_coming = coming // left
        kernels.add_rows(block, &job, sums, packed, scratch + job.first_slot * pitch)
        job.first_slot = job.first_slot + job.n_slots
        job.coming = job.coming + job.n_coming
        coming -= job.n_coming
    return job.count


cdef inline void fill(const Block* block, const uint32_t* rows, Py_ssize_t count, const void* sums,
                      bint packed, void* scratch, Sums* cells) noexcept nogil:
    """`scratch` starts and ends zero. Packed cells are emptied before their counts overflow."""
    cdef Py_ssize_t start
    cdef Py_ssize_t done = 0
    cdef bint first = block.n_lanes > 0
    while first or block.n_lanes and done < count:
        start = done
        while done < count and (not packed or done - start + CHUNK <= PACKED_ROWS):
            done += add_chunk(block, rows + done, count - done, sums, packed, <char*>scratch)
        kernels.empty_scratch(block, scratch, packed, first, cells)
        first = False

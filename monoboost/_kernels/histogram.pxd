# Summing rows into histograms, and histograms into each other.

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

from monoboost._kernels.structs cimport COUNT_BITS, Block, Sums

cdef extern from *:
    """
    #if defined(__GNUC__) || defined(__clang__)
    #define monoboost_prefetch(address) __builtin_prefetch(address)
    #else
    #define monoboost_prefetch(address) ((void)0)
    #endif
    """
    void prefetch "monoboost_prefetch"(const void* address) noexcept nogil

cdef enum:
    AHEAD = 16  # rows between a prefetch and its use
    PACKED_ROWS = (1 << COUNT_BITS) - 1

ctypedef fused bin_code:
    uint8_t
    uint16_t

ctypedef fused cell:
    Sums
    int64_t  # packed


cdef inline void add(cell* target, cell amount) noexcept nogil:
    if cell is Sums:
        target.grad += amount.grad
        target.hess += amount.hess
    else:
        target[0] += amount


cdef inline void add_dense(const Block* shared, const bin_code* codes, const uint32_t* rows,
                           Py_ssize_t count, const cell* sums, cell* cells) noexcept nogil:
    cdef Block block = shared[0]
    cdef const bin_code* row
    cdef cell amount
    cdef Py_ssize_t i, j, later
    for i in range(count):
        later = rows[min(i + AHEAD, count - 1)]
        prefetch(codes + later * block.stride)
        prefetch(sums + later)
        row, amount = codes + rows[i] * block.stride, sums[rows[i]]
        if block.n_used == block.n_features:
            for j in range(block.n_used):
                add(cells + (block.offsets[j] + row[j]), amount)
        else:
            for j in range(block.n_used):
                add(cells + (block.offsets[j] + row[block.places[j]]), amount)


cdef inline void add_sparse(const Block* block, const uint32_t* rows, Py_ssize_t count,
                            const cell* sums, cell* cells) noexcept nogil:
    cdef const uint16_t* listed = <const uint16_t*>block.codes
    cdef const int64_t* starts = block.row_starts
    cdef cell amount
    cdef Py_ssize_t i, k, later
    for i in range(count):
        prefetch(starts + rows[min(i + 2 * AHEAD, count - 1)])
        later = rows[min(i + AHEAD, count - 1)]
        prefetch(listed + starts[later])
        prefetch(listed + starts[later + 1])
        prefetch(sums + later)
        amount = sums[rows[i]]
        for k in range(starts[rows[i]], starts[rows[i] + 1]):
            add(cells + listed[k], amount)


cdef inline void add_rows(const Block* block, const uint32_t* rows, Py_ssize_t count,
                          const cell* sums, cell* cells) noexcept nogil:
    if block.row_starts != NULL:
        add_sparse(block, rows, count, sums, cells)
    elif block.width == 1:
        add_dense(block, <const uint8_t*>block.codes, rows, count, sums, cells)
    else:
        add_dense(block, <const uint16_t*>block.codes, rows, count, sums, cells)


cdef inline void fill(const Block* block, const uint32_t* rows, Py_ssize_t count,
                      const Sums* sums, Sums* cells) noexcept nogil:
    """Make `cells` the block's histogram of the rows."""
    memset(cells, 0, block.n_cells * sizeof(Sums))
    add_rows(block, rows, count, sums, cells)


cdef inline void unpack(int64_t* packed, Py_ssize_t count, bint first, Sums* cells) noexcept nogil:
    cdef Py_ssize_t c
    for c in range(count):
        cells[c].grad = (0 if first else cells[c].grad) + (packed[c] >> COUNT_BITS)
        cells[c].hess = (0 if first else cells[c].hess) + (packed[c] & PACKED_ROWS)
        packed[c] = 0


cdef inline void fill_packed(const Block* block, const uint32_t* rows, Py_ssize_t count,
                             const int64_t* sums, int64_t* zeros, Sums* cells) noexcept nogil:
    """As `fill`, through cells of half the size, emptied before their row counts overflow."""
    cdef Py_ssize_t done = min(count, PACKED_ROWS)
    add_rows(block, rows, done, sums, zeros)
    unpack(zeros, block.n_cells, True, cells)
    while done < count:
        add_rows(block, rows + done, min(count - done, PACKED_ROWS), sums, zeros)
        unpack(zeros, block.n_cells, False, cells)
        done += PACKED_ROWS


cdef inline void add_cells(Sums* cells, const Sums* other, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t c
    for c in range(2 * count):
        (<int64_t*>cells)[c] += (<const int64_t*>other)[c]


cdef inline void subtract_cells(Sums* cells, const Sums* other, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t c
    for c in range(2 * count):
        (<int64_t*>cells)[c] -= (<const int64_t*>other)[c]

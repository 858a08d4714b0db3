# Summing rows into histograms, and histograms into each other.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t

from monoboost._kernels.prefetch cimport prefetch
from monoboost._kernels.structs cimport COUNT_BITS, LANE_CELLS, Block, Lane, Rows, Sums

cdef enum:
    AHEAD = 16  # rows between a prefetch and its use
    PACKED_ROWS = (1 << COUNT_BITS) - 1
    FAST_CACHE = 32 * 1024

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


cdef inline Py_ssize_t code_in(const Block* block, const bin_code* row, Py_ssize_t j,
                               bint every) noexcept nogil:
    return row[j if every else block.lanes[j].place]


cdef inline void add_row(const Block* block, const bin_code* row, bint every, cell amount,
                         cell* cells) noexcept nogil:
    cdef Py_ssize_t codes[4]
    cdef Py_ssize_t k, j = 0
    if bin_code is uint16_t:
        for j in range(block.n_lanes):
            add(cells + block.lanes[j].scratch_cell + code_in(block, row, j, every), amount)
    else:
        # Loads are the limit here, so lanes lie a constant apart rather than at loaded offsets.
        while j + 4 <= block.n_lanes:
            for k in range(4):
                codes[k] = code_in(block, row, j + k, every)
            for k in range(4):
                add(cells + k * LANE_CELLS + codes[k], amount)
            j, cells = j + 4, cells + 4 * LANE_CELLS
        if block.n_lanes & 2:
            for k in range(2):
                add(cells + k * LANE_CELLS + code_in(block, row, j + k, every), amount)
            j, cells = j + 2, cells + 2 * LANE_CELLS
        if block.n_lanes & 1:
            add(cells + code_in(block, row, j, every), amount)


cdef inline void add_dense(const Block* shared, const bin_code* codes, const uint32_t* rows,
                           Py_ssize_t count, const cell* sums, cell* cells) noexcept nogil:
    cdef Block block = shared[0]
    cdef Py_ssize_t i, later
    for i in range(count):
        later = rows[min(i + AHEAD, count - 1)]
        prefetch(codes + later * block.stride)
        if block.stride & (block.stride - 1):
            prefetch(codes + (later + 1) * block.stride - 1)
        prefetch(sums + later)
        if block.n_lanes == block.n_features:
            add_row(&block, codes + rows[i] * block.stride, True, sums[rows[i]], cells)
        else:
            add_row(&block, codes + rows[i] * block.stride, False, sums[rows[i]], cells)


cdef inline void add_lanes(const Lane* lanes, int n_lanes, Py_ssize_t start, Py_ssize_t stop,
                           const cell* sums, cell* cells) noexcept nogil:
    cdef const uint8_t* columns[4]
    cdef cell amount
    cdef Py_ssize_t i, k
    for k in range(n_lanes):
        columns[k] = <const uint8_t*>lanes[k].column
    cells += lanes.scratch_cell
    for i in range(start, stop):
        amount = sums[i]
        for k in range(n_lanes):
            add(cells + k * LANE_CELLS + columns[k][i], amount)


cdef inline void add_columns(const Block* block, Py_ssize_t start, Py_ssize_t stop,
                             const cell* sums, cell* cells) noexcept nogil:
    """Consecutive rows, a few byte columns at a time, so that the cells stay in the fast cache."""
    cdef Py_ssize_t j, fours = block.n_lanes // 4
    for j in range(fours):
        add_lanes(block.lanes + 4 * j, 4, start, stop, sums, cells)
    if block.n_lanes & 2:
        add_lanes(block.lanes + 4 * fours, 2, start, stop, sums, cells)
    if block.n_lanes & 1:
        add_lanes(block.lanes + block.n_lanes - 1, 1, start, stop, sums, cells)


cdef inline void add_sparse(const Block* block, const uint32_t* rows, Py_ssize_t count,
                            const cell* sums, cell* cells) noexcept nogil:
    cdef const uint16_t* listed = <const uint16_t*>block.codes
    cdef const int64_t* starts = block.row_starts
    cdef cell amount
    cdef Py_ssize_t i, j, k, stop, later
    for i in range(count):
        prefetch(starts + rows[min(i + 2 * AHEAD, count - 1)])
        later = rows[min(i + AHEAD, count - 1)]
        prefetch(listed + starts[later])
        prefetch(listed + starts[later + 1])
        prefetch(sums + later)
        amount = sums[rows[i]]
        k, stop = starts[rows[i]], starts[rows[i] + 1]
        while k < stop:
            for j in range(4):
                add(cells + listed[k + j], amount)
            k += 4


cdef inline void add_rows(const Block* block, Rows rows, Py_ssize_t done, const cell* sums,
                          cell* cells) noexcept nogil:
    """Add the next PACKED_ROWS rows."""
    cdef const uint32_t* numbers = rows.numbers + done
    cdef Py_ssize_t count = min(rows.count - done, PACKED_ROWS)
    if block.row_starts != NULL:
        add_sparse(block, numbers, count, sums, cells)
    elif block.width == 2:
        add_dense(block, <const uint16_t*>block.codes, numbers, count, sums, cells)
    elif rows.consecutive and block.varied and block.n_cells * sizeof(cell) > FAST_CACHE:
        add_columns(block, numbers[0], numbers[0] + count, sums, cells)
    else:
        add_dense(block, <const uint8_t*>block.codes, numbers, count, sums, cells)


cdef inline void empty_lane(Lane lane, cell* scratch, bint first, Sums* cells) noexcept nogil:
    cdef Sums sums
    cdef Py_ssize_t c
    scratch, cells = scratch + lane.scratch_cell, cells + lane.first_cell
    for c in range(lane.n_cells):
        if cell is Sums:
            sums, scratch[c] = scratch[c], Sums(0, 0)
        else:
            sums, scratch[c] = Sums(scratch[c] >> COUNT_BITS, scratch[c] & PACKED_ROWS), 0
        if first:
            cells[c] = sums
        else:
            add(cells + c, sums)


cdef inline void sum_rows(const Block* block, Rows rows, const cell* sums, cell* scratch,
                          Sums* cells) noexcept nogil:
    cdef Py_ssize_t j, done = 0
    while done == 0 or done < rows.count:
        add_rows(block, rows, done, sums, scratch)
        done += PACKED_ROWS
        if cell is Sums and done < rows.count:
            continue  # only packed cells must be emptied before their row counts overflow
        for j in range(block.n_lanes):
            if cell is Sums or done == PACKED_ROWS:
                empty_lane(block.lanes[j], scratch, True, cells)
            else:
                empty_lane(block.lanes[j], scratch, False, cells)


cdef inline void fill(const Block* block, Rows rows, const void* sums, bint packed, void* scratch,
                      Sums* cells) noexcept nogil:
    """Set the block's part of a histogram from the rows. Lanes in `scratch` start and end zero."""
    if packed:
        sum_rows(block, rows, <const int64_t*>sums, <int64_t*>scratch, cells)
    else:
        sum_rows(block, rows, <const Sums*>sums, <Sums*>scratch, cells)


cdef inline void sum_by_leaf(const int32_t* leaves, const void* sums, bint packed, Py_ssize_t start,
                             int count, Sums* cells) noexcept nogil:
    """Add the rows from `start` on to the cells of their leaves."""
    cdef Py_ssize_t i
    for i in range(count):
        if packed:
            add(cells + leaves[i], Sums((<const int64_t*>sums)[start + i] >> COUNT_BITS, 1))
        else:
            add(cells + leaves[i], (<const Sums*>sums)[start + i])


cdef inline void add_cells(Sums* cells, const Sums* other, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t c
    for c in range(2 * count):
        (<int64_t*>cells)[c] += (<const int64_t*>other)[c]


cdef inline void subtract_cells(Sums* cells, const Sums* other, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t c
    for c in range(2 * count):
        (<int64_t*>cells)[c] -= (<const int64_t*>other)[c]

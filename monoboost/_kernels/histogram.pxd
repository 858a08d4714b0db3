# Summing rows into histograms.
#
# Rows are added to a thread's scratch cells, which are then moved to the node's histogram. A
# scratch cell is either Sums, or one int64 that packs a gradient and a row count.

from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from monoboost._kernels.prefetch cimport prefetch
from monoboost._kernels.structs cimport (
    BLOCK_ROWS,
    BYTE_PITCH,
    COUNT_BITS,
    WORD,
    Block,
    HistogramPass,
    PackedFeature,
    Sums,
)

cdef enum:
    AHEAD = 16  # rows between a prefetch and its use
    TREES_TOGETHER = 3
    READ_PAST = 2 * AHEAD
    PACKED_ROWS = (1 << COUNT_BITS) - 1

ctypedef fused cell:
    Sums
    int64_t  # packed


cdef inline void add(cell* target, cell amount) noexcept nogil:
    if cell is Sums:
        target.grad += amount.grad
        target.hess += amount.hess
    else:
        target[0] += amount


cdef inline cell take_cell(cell* source) noexcept nogil:
    """Return the cell's contents, and set it to zero."""
    cdef cell amount = source[0]
    if cell is Sums:
        source[0] = Sums(0, 0)
    else:
        source[0] = 0
    return amount


cdef inline Sums unpacked(cell amount) noexcept nogil:
    if cell is Sums:
        return amount
    else:
        return Sums(amount >> COUNT_BITS, amount & PACKED_ROWS)


cdef inline uint64_t word_at(const void* place) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, place, WORD)
    return word


cdef inline void add_word(uint64_t word, int n_slots, int bits, Py_ssize_t pitch, cell amount,
                          cell* cells) noexcept nogil:
    """Add `amount` to one cell for each slot of a row's word. A slot has `bits` bits."""
    cdef int k
    cdef int log_cell_size = 4 if sizeof(cell) == 16 else 3
    # The offset is in bytes, so that a bin takes one shift and one mask to join an address.
    cdef uint64_t offset
    cdef uint64_t mask = ((1 << bits) - 1) << log_cell_size
    for k in range(n_slots):
        if k == 0:
            offset = (word << log_cell_size) & mask
        else:
            offset = (word >> (k * bits - log_cell_size)) & mask
        add(<cell*>(<char*>(cells + k * pitch) + offset), amount)


cdef inline void add_words(const Block* block, const HistogramPass* job, int n_slots, int bits,
                           const cell* sums, cell* cells) noexcept nogil:
    """Add one word of each of the pass's rows. This is the hottest loop of training.

    A row's word is loaded one turn early, because the CPU cannot load a cell until it knows the
    addresses of all earlier stores.
    """
    cdef const char* words = block.bins + job.first_slot * block.width
    cdef const uint32_t* rows = job.rows
    cdef const uint32_t* stop = rows
    cdef Py_ssize_t stride = block.stride
    cdef Py_ssize_t pitch = BYTE_PITCH if bits == 8 else block.pitch
    cdef Py_ssize_t later
    cdef Py_ssize_t row = rows[0]
    cdef Py_ssize_t next_row = rows[1]
    cdef Py_ssize_t fetched = 0
    cdef Py_ssize_t burst = AHEAD * job.n_coming // job.count + 1
    cdef uint64_t next_word
    cdef uint64_t word = word_at(words + row * stride)
    while rows < job.rows + job.count:
        stop = job.rows + job.count
        # Prefetch the next chunk in short bursts, one for every AHEAD rows of this chunk.
        if fetched < job.n_coming:
            for later in range(fetched, min(fetched + burst, job.n_coming)):
                prefetch(words + job.coming[later] * stride)
                prefetch(sums + job.coming[later])
            fetched = fetched + burst
            stop = min(rows + AHEAD, stop)
        while rows < stop:
            later = rows[AHEAD]
            prefetch(words + later * stride)
            prefetch(sums + later)
            later = rows[2]
            next_word = word_at(words + next_row * stride)
            add_word(word, n_slots, bits, pitch, sums[row], cells)
            word = next_word
            row = next_row
            next_row = later
            rows = rows + 1


cdef inline void add_slots(const Block* block, const HistogramPass* job, int n_slots,
                           const cell* sums, cell* cells) noexcept nogil:
    if n_slots > 4 or block.width == 1:
        add_words(block, job, n_slots, 8, sums, cells)
    else:
        add_words(block, job, n_slots, 16, sums, cells)


cdef inline void add_dense(const Block* block, const HistogramPass* job, const cell* sums,
                           cell* cells) noexcept nogil:
    """Make the number of slots a constant, so that the loop over them is unrolled."""
    if job.n_slots == 1:
        add_slots(block, job, 1, sums, cells)
    elif job.n_slots == 2:
        add_slots(block, job, 2, sums, cells)
    elif job.n_slots == 3:
        add_slots(block, job, 3, sums, cells)
    elif job.n_slots == 4:
        add_slots(block, job, 4, sums, cells)
    elif job.n_slots == 5:
        add_slots(block, job, 5, sums, cells)
    elif job.n_slots == 6:
        add_slots(block, job, 6, sums, cells)
    elif job.n_slots == 7:
        add_slots(block, job, 7, sums, cells)
    else:
        add_slots(block, job, 8, sums, cells)


cdef inline void add_sparse(const Block* block, const uint32_t* rows, Py_ssize_t count,
                            const cell* sums, cell* cells) noexcept nogil:
    """Add rows that list their cells, four to a word. Loads run ahead, as in `add_words`."""
    cdef const uint16_t* listed = <const uint16_t*>block.bins
    cdef const int64_t* starts = block.row_starts
    cdef cell amount
    cdef Py_ssize_t i, k, stop, later
    cdef Py_ssize_t next_start = starts[rows[0]]
    cdef Py_ssize_t next_stop = starts[rows[0] + 1]
    cdef uint64_t word, next_word
    cdef uint64_t first_word = word_at(listed + next_start)
    for i in range(count):
        prefetch(starts + rows[i + READ_PAST])
        later = rows[i + AHEAD]
        prefetch(listed + starts[later])
        prefetch(listed + starts[later + 1])
        prefetch(sums + later)
        amount = sums[rows[i]]
        k = next_start
        stop = next_stop
        word = first_word
        next_start = starts[rows[i + 1]]
        next_stop = starts[rows[i + 1] + 1]
        first_word = word_at(listed + next_start)
        while k < stop:
            k += 4
            next_word = word_at(listed + k)
            add_word(word, 4, 16, 0, amount, cells)
            word = next_word


cdef inline void add_rows(const Block* block, const HistogramPass* job, const void* sums,
                          bint packed, void* scratch) noexcept nogil:
    """Add a pass's rows to `scratch`, which starts at the cells of the pass's first slot."""
    if block.row_starts != NULL and packed:
        add_sparse(block, job.rows, job.count, <const int64_t*>sums, <int64_t*>scratch)
    elif block.row_starts != NULL:
        add_sparse(block, job.rows, job.count, <const Sums*>sums, <Sums*>scratch)
    elif packed:
        add_dense(block, job, <const int64_t*>sums, <int64_t*>scratch)
    else:
        add_dense(block, job, <const Sums*>sums, <Sums*>scratch)


cdef inline cell fold(cell* scratch, Py_ssize_t unit, Py_ssize_t bin) noexcept nogil:
    """Return the sum of a shared slot's cells whose top digit is `bin`, and remove that digit.

    The cells move to those whose top digit is 0, from which the next feature is then read.
    """
    cdef cell amount, total
    cdef Py_ssize_t c
    memset(&total, 0, sizeof(cell))
    for c in range(unit):
        amount = take_cell(scratch + bin * unit + c)
        add(&total, amount)
        add(scratch + c, amount)
    return total


cdef inline void empty_lane(PackedFeature lane, cell* scratch, bint first,
                            Sums* cells) noexcept nogil:
    """Move one feature's scratch cells to the histogram, setting its cells if this is `first`."""
    cdef Py_ssize_t c
    scratch = scratch + lane.scratch_cell
    cells = cells + lane.first_cell
    if lane.unit > 1:
        for c in range(lane.n_cells):
            if first:
                cells[c] = Sums(0, 0)
            add(cells + c, unpacked(fold(scratch, lane.unit, c)))
    elif first:
        for c in range(lane.n_cells):
            cells[c] = unpacked(take_cell(scratch + c))
    else:
        for c in range(lane.n_cells):
            add(cells + c, unpacked(take_cell(scratch + c)))


cdef inline void empty_scratch(const Block* block, void* scratch, bint packed, bint first,
                               Sums* cells) noexcept nogil:
    """Move the block's sums to a histogram, whose cells the `first` call sets and others add to."""
    cdef Py_ssize_t j
    for j in reversed(range(block.n_lanes)):  # a slot's top digit first
        if packed:
            empty_lane(block.lanes[j], <int64_t*>scratch, first, cells)
        else:
            empty_lane(block.lanes[j], <Sums*>scratch, first, cells)


cdef inline void add_by_leaf(const int32_t* leaves, int n_trees, const cell* sums, Py_ssize_t count,
                             Sums* cells, Py_ssize_t stride) noexcept nogil:
    cdef Py_ssize_t i, t
    cdef Sums amount
    for i in range(count):
        amount = unpacked(sums[i])
        for t in range(n_trees):
            add(cells + t * stride + leaves[t * BLOCK_ROWS + i], amount)


cdef inline void sum_by_leaf(const int32_t* leaves, int n_trees, const void* sums, bint packed,
                             Py_ssize_t start, Py_ssize_t count, Sums* cells,
                             Py_ssize_t stride) noexcept nogil:
    """Add the rows from `start` on to the cells of their leaves, in one tree or in TREES_TOGETHER.

    The trees' leaves lie BLOCK_ROWS apart, and their cells `stride`. Most rows share a few leaves,
    so an addition often waits for the one before it. Those of other trees fill that time.
    """
    if packed and n_trees == 1:
        add_by_leaf(leaves, 1, <const int64_t*>sums + start, count, cells, stride)
    elif packed:
        add_by_leaf(leaves, TREES_TOGETHER, <const int64_t*>sums + start, count, cells, stride)
    elif n_trees == 1:
        add_by_leaf(leaves, 1, <const Sums*>sums + start, count, cells, stride)
    else:
        add_by_leaf(leaves, TREES_TOGETHER, <const Sums*>sums + start, count, cells, stride)

"""The codes again, row by row, in blocks of features whose histogram stays in the cache."""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t

from monoboost._core.coded cimport Listing
from monoboost._core.columns cimport first_stored
from monoboost._core.team cimport pieces
from monoboost._kernels.structs cimport BLOCK_ROWS, LANE_CELLS, Lane

from monoboost._core.peers import everyones

cdef enum:
    LINE = 64  # bytes in a cache line, and the most in a dense row
    BLOCK_CELLS = 64 * 256
    SAMPLE = 1024
    CHEAP_BYTES = 1500000

cdef double SPARSE_SHARE = 0.3  # a feature is sparse if no more of its rows leave the common code
cdef double SPARSE_OVERHEAD = 12  # a sparse row's own cost, counted in histogram updates

ctypedef fused bin_code:
    uint8_t
    uint16_t


cdef tuple commonest(Coded coded, Py_ssize_t feature):
    """The commonest code in a sample, and the share of other codes. Only speed depends on it."""
    cdef Py_ssize_t i, count = min(SAMPLE, coded.n_rows), lead = 0, others = 0
    cdef uint32_t code, leader = 0
    for i in range(count):  # a majority vote
        code = coded.code(feature, i * coded.n_rows // count)
        leader = code if lead == 0 else leader
        lead += 1 if code == leader else -1
    for i in range(count):
        others += coded.code(feature, i * coded.n_rows // count) != leader
    return leader, <double>others / max(count, 1)


cdef bint is_varied(Coded coded, list features):
    """A cell that is updated twice running stalls a loop over few features."""
    cdef Py_ssize_t i, row, feature, count = min(SAMPLE // 8, coded.n_rows - 1), repeats = 0
    for feature in features:
        for i in range(count):
            row = i * (coded.n_rows - 1) // count
            repeats += coded.code(feature, row) == coded.code(feature, row + 1)
    return 8 * repeats < count * len(features)


cdef list group(Coded coded, list features, Py_ssize_t size):
    """Deal features into groups of `size`, or fewer where their cells would not fit the cache."""
    cdef Py_ssize_t cells = 0
    groups = []
    for feature in features:
        cells += coded.book.n_codes(feature)
        if not groups or len(groups[len(groups) - 1]) == size or cells > BLOCK_CELLS:
            groups.append([])
            cells = coded.book.n_codes(feature)
        groups[len(groups) - 1].append(feature)
    return groups


cdef struct Copy:
    void* layout
    int block
    bint counting


cdef inline void list_stored(Listing listing, const bin_code* codes, const Place* place,
                             Py_ssize_t offset, Py_ssize_t start, Py_ssize_t stop, int64_t* ends,
                             uint16_t* listed) noexcept nogil:
    """Count a sparse feature's cells into its rows' lists, and write them if there is `listed`."""
    cdef Py_ssize_t i = first_stored(listing.rows, listing.count, start)
    while i < listing.count and listing.rows[i] < stop:
        if codes[i] != place.common:
            if listed != NULL:
                listed[ends[listing.rows[i] - start]] = offset + codes[i]
            ends[listing.rows[i] - start] += 1
        i += 1


cdef inline void copy_rows(Layout self, Copy* job, const bin_code* codes, Py_ssize_t start,
                           Py_ssize_t stop) noexcept nogil:
    cdef Block block = self.blocks[job.block]
    cdef const Place* places = self.places + self.block_starts[job.block]
    cdef int64_t* starts = <int64_t*>block.row_starts
    cdef int64_t ends[BLOCK_ROWS]
    cdef const bin_code* column
    cdef Py_ssize_t i, j
    cdef bin_code common
    cdef Listing listing
    cdef uint16_t* listed = <uint16_t*>block.codes  # NULL while counting
    if starts != NULL:
        for i in range(start, stop):
            ends[i - start] = 0 if job.counting else starts[i]
    for j in range(block.n_features):
        column, common = codes + places[j].feature * self.coded.stride, places[j].common
        if self.coded.listings != NULL:
            listing = self.coded.listings[places[j].feature]
            list_stored(listing, <const bin_code*>listing.codes, places + j,
                        places[j].first_cell - places.first_cell, start, stop, ends, listed)
        elif starts == NULL:
            for i in range(start, stop):
                (<bin_code*>block.codes)[i * block.stride + j] = column[i]
        elif job.counting:
            for i in range(start, stop):
                ends[i - start] += column[i] != common
        else:
            for i in range(start, stop):
                if column[i] != common:
                    listed[ends[i - start]] = places[j].first_cell - places.first_cell + column[i]
                    ends[i - start] += 1
    # Lists are padded to a multiple of four with four spare cells.
    for i in range(start, stop if starts != NULL else start):
        if job.counting:
            starts[i + 1] = pieces(ends[i - start], 4) * 4
        else:
            for j in range(ends[i - start], starts[i + 1]):
                listed[j] = block.n_cells + j % 4


cdef void copy_block(Layout self, Copy* job, Py_ssize_t start) noexcept nogil:
    cdef Py_ssize_t stop = min(start + BLOCK_ROWS, self.coded.n_rows)
    if self.coded.book.width == 1:
        copy_rows(self, job, <const uint8_t*>self.coded.codes, start, stop)
    else:
        copy_rows(self, job, <const uint16_t*>self.coded.codes, start, stop)


cdef void copy_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    copy_block(<Layout>(<Copy*>context).layout, <Copy*>context, task * BLOCK_ROWS)


cdef int copy(Layout self, int block, bint counting) except -1:
    cdef Copy job = Copy(<void*>self, block, counting)
    with nogil:
        self.coded.team.run(copy_task, &job, pieces(self.coded.n_rows, BLOCK_ROWS),
                            self.coded.n_rows * self.blocks[block].n_features)
    return 0


cdef int add_block(Layout self, list features, dict commons) except -1:
    cdef Block* block = self.blocks + self.n_blocks
    cdef Py_ssize_t i, n_rows = self.coded.n_rows, first = self.block_starts[self.n_blocks]
    cdef int64_t* starts
    block.width, block.n_features = self.coded.book.width, len(features)
    for i, feature in enumerate(features):
        self.places[first + i] = Place(feature, self.n_blocks, self.n_cells,
                                       self.coded.book.n_codes(feature), commons.get(feature, -1))
        self.first_cells[<Py_ssize_t>feature] = self.n_cells
        self.n_cells += self.places[first + i].n_cells
        block.n_cells += self.places[first + i].n_cells
    # Room for the spare cells, and no cache line shared with the next block.
    self.n_cells = pieces(self.n_cells + 4, 4) * 4
    self.scratch_cells = max(self.scratch_cells, block.n_cells + 4,
                             0 if commons else block.n_features * LANE_CELLS)
    self.block_starts[self.n_blocks + 1] = first + block.n_features
    block.lanes = <Lane*>self.arena.take(block.n_features, sizeof(Lane))
    if commons:
        block.row_starts = starts = <int64_t*>self.arena.take_zeros(n_rows + 1, sizeof(int64_t))
        copy(self, self.n_blocks, True)
        for i in range(n_rows):
            starts[i + 1] += starts[i]
        block.codes = self.arena.take(starts[n_rows], sizeof(uint16_t))
        self.updates += <double>starts[n_rows] / max(n_rows, 1) + SPARSE_OVERHEAD
    else:
        # Where the memory is cheap, rows are padded so that none straddles two cache lines.
        block.stride = 1 << (len(features) - 1).bit_length()
        if block.stride - block.n_features > max(8, CHEAP_BYTES // max(n_rows, 1)):
            block.stride = block.n_features
        block.codes = self.arena.take(n_rows * block.stride, block.width)
        block.varied = is_varied(self.coded, features)
        self.updates += block.n_features
    copy(self, self.n_blocks, False)
    self.n_blocks += 1
    return 0


def suits_histograms(Coded coded):
    """Whether sparse features have so few cells that their histograms are quick and small."""
    cdef Py_ssize_t j, cells = 0
    for j in range(coded.book.n_columns):
        cells += coded.book.n_codes(j)
    # Every block has a list for every row.
    return coded.book.most_codes <= BLOCK_CELLS and (
        cells // BLOCK_CELLS * coded.n_rows <= coded.columns.n_stored // 2
        and cells <= BLOCK_CELLS + coded.columns.n_stored // 16)


cdef class Layout:
    """Dense blocks hold one code for each feature. Sparse ones list a row's uncommon cells."""

    def __init__(self, Coded coded):
        cdef Py_ssize_t n_features = coded.book.n_columns
        self.arena, self.coded = Arena(), coded
        self.blocks = <Block*>self.arena.take_zeros(n_features, sizeof(Block))
        self.places = <Place*>self.arena.take(n_features, sizeof(Place))
        self.block_starts = <int*>self.arena.take_zeros(n_features + 1, sizeof(int))
        self.first_cells = <Py_ssize_t*>self.arena.take(n_features, sizeof(Py_ssize_t))
        varying = [j for j in range(n_features) if coded.book.n_codes(j) > 1]
        commons, saved = {}, 0
        for feature in varying:
            if coded.listings != NULL:
                commons[feature], saved = coded.book.zero_codes[<Py_ssize_t>feature], float("inf")
                continue
            code, share = commonest(coded, feature)
            # A sparse block's cells, the spare ones included, are numbered in 16 bits.
            if share <= SPARSE_SHARE and coded.book.n_codes(feature) <= BLOCK_CELLS:
                commons[feature], saved = code, saved + 1 - share
        # Peers must leave out the same cells, so all follow the one with the most rows.
        _, saved, pairs = max(everyones((coded.n_rows, saved, list(commons.items()))))
        commons = dict(pairs)
        sparse = group(coded, list(commons), BLOCK_CELLS)
        if saved <= SPARSE_OVERHEAD * len(sparse):
            sparse, commons = [], {}
        for features in sparse:
            add_block(self, features, commons)
        dense = [feature for feature in varying if feature not in commons]
        count = pieces(len(dense), LINE // coded.book.width)
        if count >= 2 * coded.team.size:  # the same number for each thread
            count = pieces(count, coded.team.size) * coded.team.size
        for features in group(coded, dense, pieces(len(dense), max(1, count))):
            add_block(self, features, {})

    cdef void use(self, const uint8_t* in_use) noexcept nogil:
        """Have the blocks sum only these features."""
        cdef Block* block
        cdef const Place* places
        cdef uint32_t scratch_cell
        cdef int b, j
        for b in range(self.n_blocks):
            block, places = self.blocks + b, self.places + self.block_starts[b]
            block.n_lanes = scratch_cell = 0
            if block.row_starts != NULL:
                block.lanes[0] = Lane(NULL, 0, 0, block.n_cells + 4, places.first_cell)
                block.n_lanes = 1
                continue
            for j in range(block.n_features):
                if in_use[places[j].feature]:
                    block.lanes[block.n_lanes] = Lane(
                        self.coded.column(places[j].feature), j, scratch_cell, places[j].n_cells,
                        places[j].first_cell)
                    block.n_lanes += 1
                    scratch_cell += LANE_CELLS if block.width == 1 else places[j].n_cells

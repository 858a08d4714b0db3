"""The codes again, row by row, in blocks of features whose histogram stays in the cache."""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t

from monoboost._core.team cimport pieces
from monoboost._kernels.structs cimport BLOCK_ROWS

cdef enum:
    LINE = 64  # bytes in a cache line, and the most in a dense row
    BLOCK_CELLS = 64 * 256
    SAMPLE = 1024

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
    return leader, <double>others / count


cdef list group(Coded coded, list features, Py_ssize_t most):
    """Deal features into as few even groups as hold `most` each and fit the cache."""
    cdef Py_ssize_t size = pieces(len(features), max(1, pieces(len(features), most))), cells = 0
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


cdef inline void copy_rows(Layout self, Copy* job, const bin_code* codes, Py_ssize_t start,
                           Py_ssize_t stop) noexcept nogil:
    cdef Block block = self.blocks[job.block]
    cdef const Place* places = self.places + self.block_starts[job.block]
    cdef int64_t* starts = <int64_t*>block.row_starts
    cdef int64_t ends[BLOCK_ROWS]
    cdef const bin_code* column
    cdef Py_ssize_t i, j
    cdef bin_code common
    if starts != NULL:
        for i in range(start, stop):
            ends[i - start] = 0 if job.counting else starts[i]
    for j in range(block.n_features):
        column, common = codes + places[j].feature * self.coded.stride, places[j].common
        if starts == NULL:
            for i in range(start, stop):
                (<bin_code*>block.codes)[i * block.stride + j] = column[i]
        elif job.counting:
            for i in range(start, stop):
                ends[i - start] += column[i] != common
        else:
            for i in range(start, stop):
                if column[i] != common:
                    (<uint16_t*>block.codes)[ends[i - start]] = (
                        places[j].first_cell - block.first_cell + column[i])
                    ends[i - start] += 1
    if job.counting:
        for i in range(start, stop):
            starts[i + 1] = ends[i - start]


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
    block.first_cell = self.n_cells
    for i, feature in enumerate(features):
        self.places[first + i] = Place(feature, self.n_blocks, self.n_cells,
                                       self.coded.book.n_codes(feature), commons.get(feature, -1))
        self.n_cells += self.places[first + i].n_cells
    block.n_cells = self.n_cells - block.first_cell
    self.n_cells = pieces(self.n_cells, 4) * 4  # no two blocks share a cache line
    self.largest_block = max(self.largest_block, block.n_cells)
    self.block_starts[self.n_blocks + 1] = first + block.n_features
    block.places = <uint32_t*>self.arena.take(2 * block.n_features, sizeof(uint32_t))
    block.offsets = block.places + block.n_features
    if commons:
        block.row_starts = starts = <int64_t*>self.arena.take_zeros(n_rows + 1, sizeof(int64_t))
        copy(self, self.n_blocks, True)
        for i in range(n_rows):
            starts[i + 1] += starts[i]
        block.codes = self.arena.take(starts[n_rows], sizeof(uint16_t))
        self.updates += <double>starts[n_rows] / n_rows + SPARSE_OVERHEAD
    else:
        block.stride = 1 << (len(features) - 1).bit_length()  # no row straddles two cache lines
        block.codes = self.arena.take(n_rows * block.stride, block.width)
        self.updates += block.n_features
    copy(self, self.n_blocks, False)
    self.n_blocks += 1
    return 0


cdef class Layout:
    """Dense blocks hold one code for each feature. Sparse ones list a row's uncommon cells."""

    def __init__(self, Coded coded):
        cdef Py_ssize_t n_features = coded.book.n_columns
        self.arena, self.coded = Arena(), coded
        self.blocks = <Block*>self.arena.take_zeros(n_features, sizeof(Block))
        self.places = <Place*>self.arena.take(n_features, sizeof(Place))
        self.block_starts = <int*>self.arena.take_zeros(n_features + 1, sizeof(int))
        varying = [j for j in range(n_features) if coded.book.n_codes(j) > 1]
        commons, saved = {}, 0
        for feature in varying:
            code, share = commonest(coded, feature)
            if share <= SPARSE_SHARE:
                commons[feature], saved = code, saved + 1 - share
        sparse = group(coded, list(commons), BLOCK_CELLS)
        if saved <= SPARSE_OVERHEAD * len(sparse):
            sparse, commons = [], {}
        for features in sparse:
            add_block(self, features, commons)
        dense = [feature for feature in varying if feature not in commons]
        for features in group(coded, dense, LINE // coded.book.width):
            add_block(self, features, {})

    cdef void use(self, const uint8_t* in_use) noexcept nogil:
        """Have the blocks sum only these features."""
        cdef Block* block
        cdef const Place* place
        cdef int b, j
        for b in range(self.n_blocks):
            block = self.blocks + b
            block.n_used = 0
            for j in range(block.n_features):
                place = self.places + self.block_starts[b] + j
                if in_use[place.feature]:
                    (<uint32_t*>block.places)[block.n_used] = j
                    (<uint32_t*>block.offsets)[block.n_used] = place.first_cell - block.first_cell
                    block.n_used += 1

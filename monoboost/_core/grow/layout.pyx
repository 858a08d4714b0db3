"""A row-by-row copy of the bins, in blocks of features whose histogram stays in the cache.

A row of a dense block is a run of *slots*, of one or two bytes each. Features with few bins share a
slot, as the digits of one number. A row of a sparse block lists its cells instead.
"""

from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcmp, memcpy, memset

from monoboost._core.binning.bin_mapper cimport takes_sets
from monoboost._core.grow.sparse_rows cimport list_rows
from monoboost._core.runtime.dispatch cimport kernels
from monoboost._core.runtime.thread_pool cimport pieces
from monoboost._kernels.structs cimport BLOCK_ROWS, BYTE_PITCH, FEW_ROWS, WORD, PackedFeature

from monoboost._core.runtime.collective import allgather

cdef enum:
    CACHE_LINE = 64  # bytes in a cache line, and the most in a dense row
    BLOCK_CELLS = 64 * 256  # the most in a block
    SAMPLE_ROWS = 1024
    CACHED_BYTES = 10_000_000  # a block with more, gradients included, is prefetched ahead

cdef double SPARSE_SHARE = 0.3  # a feature is sparse if no more of its rows leave the common bin
cdef double SPARSE_OVERHEAD = 12  # a sparse row's own cost, counted in histogram updates


cdef tuple commonest_bin(BinnedMatrix binned, Py_ssize_t feature):
    """The commonest bin in a sample, and the share of other bins. Only speed depends on it."""
    cdef Py_ssize_t i
    cdef Py_ssize_t count = min(SAMPLE_ROWS, binned.n_rows)
    cdef Py_ssize_t lead = 0
    cdef Py_ssize_t others = 0
    cdef uint32_t bin
    cdef uint32_t leader = 0
    # Boyer and Moore's majority vote: a bin that holds over half of the sample ends as the leader.
    for i in range(count):
        bin = binned.bin(feature, i * binned.n_rows // count)
        if lead == 0:
            leader = bin
        lead += 1 if bin == leader else -1
    for i in range(count):
        others += binned.bin(feature, i * binned.n_rows // count) != leader
    return leader, <double>others / max(count, 1)


cdef list group_features(BinnedMatrix binned, list features, Py_ssize_t size):
    """Cut the features into groups of `size`, or fewer where their cells would not fit the cache.
    """
    cdef Py_ssize_t cells = 0
    groups = []
    for feature in features:
        cells += binned.mapper.n_bins(feature)
        if not groups or len(groups[len(groups) - 1]) == size or cells > BLOCK_CELLS:
            groups.append([])
            cells = binned.mapper.n_bins(feature)
        groups[len(groups) - 1].append(feature)
    return groups


cdef Py_ssize_t row_bytes(Py_ssize_t used) noexcept nogil:
    """Round a row's size up to a power of two, so that no row straddles two cache lines."""
    cdef Py_ssize_t size = WORD
    while size < used:
        size *= 2
    return size


cdef int add_block(Layout self, list features, dict common_bins) except -1:
    """Add a block of these features. It is sparse if `common_bins` has any."""
    cdef Block* block = self.blocks + self.n_blocks
    cdef Py_ssize_t i
    cdef Py_ssize_t n_rows = self.binned.n_rows
    cdef Py_ssize_t first = self.block_starts[self.n_blocks]
    cdef Py_ssize_t first_cell = self.n_cells
    cdef Py_ssize_t count = len(features)
    cdef FeatureOffset* places = self.places + first
    for i, feature in enumerate(features):
        places[i] = FeatureOffset(feature, self.n_blocks, self.n_cells,
                                  self.binned.mapper.n_bins(feature), common_bins.get(feature, -1))
        self.first_cells[<Py_ssize_t>feature] = self.n_cells
        self.n_cells += places[i].n_cells
    block.width = self.binned.mapper.width
    cdef Py_ssize_t n_cells = self.n_cells - first_cell
    cdef bint has_sets = any([takes_sets(self.binned.mapper.lookups + <int>j) for j in features])
    if self.binned.listings == NULL and not has_sets:
        # Sorting pays for up to about a quarter as many rows as an average feature has cells.
        block.few_rows = min(n_cells // (4 * count), FEW_ROWS)
    block.lanes = <PackedFeature*>self.arena.take(count, sizeof(PackedFeature))
    if common_bins:
        listed = list_rows(self.binned, places, count, n_cells, self.arena, block)
        block.lanes[0] = PackedFeature(column=NULL, unit=1, n_cells=n_cells + 4, scratch_cell=0,
                                       first_cell=first_cell)
        block.n_lanes = 1
        self.scratch_cells = max(self.scratch_cells, block.lanes.n_cells)
        self.updates += listed / max(n_rows, 1) + SPARSE_OVERHEAD
    else:
        sizes = sorted([(places[i].n_cells, first + i) for i in range(count)])
        for i in range(count):
            self.by_size[first + i] = sizes[i][1]
        max_cells = sizes[count - 1][0]
        block.pitch = max(max_cells - 256, 0) + BYTE_PITCH
        block.bins = <char*>self.arena.take(n_rows + 1, row_bytes(count * block.width))
        self.scratch_cells = max(self.scratch_cells, count * block.pitch)
        self.updates += count
    # Room for the spare cells, and no cache line shared with the next block.
    self.n_cells = pieces(self.n_cells + 4, 4) * 4
    self.n_blocks += 1
    self.block_starts[self.n_blocks] = first + count
    return 0


cdef void add_lane(Layout self, Block* block, const FeatureOffset* place,
                   uint32_t unit) noexcept nogil:
    """Add a feature to the block's last slot as the digit `unit`, or to a new slot if that is 1."""
    if unit == 1:
        block.n_slots += 1
    block.lanes[block.n_lanes] = PackedFeature(
        column=self.binned.column(place.feature),
        unit=unit,
        n_cells=place.n_cells,
        scratch_cell=(block.n_slots - 1) * block.pitch,
        first_cell=place.first_cell,
    )
    block.n_lanes += 1


cdef void assign_slots(Layout self, int b) noexcept nogil:
    """Give each slot the largest feature left, and as many of the smallest as fit beside it."""
    cdef Block* block = self.blocks + b
    cdef int smallest = self.block_starts[b]
    cdef int largest = self.block_starts[b + 1] - 1
    cdef uint32_t unit = self.max_slot_cells
    cdef const FeatureOffset* place
    block.n_lanes = 0
    block.n_slots = 0
    while smallest <= largest:
        place = self.places + self.by_size[smallest]
        if unit <= self.max_slot_cells // place.n_cells:  # it fits in the current slot
            smallest += 1
        else:
            place = self.places + self.by_size[largest]
            largest = largest - 1
            unit = 1
        if self.packed[place.feature]:
            add_lane(self, block, place, unit)
            unit *= place.n_cells
        elif unit == 1:  # a feature that is not in use opens no slot
            unit = self.max_slot_cells
    block.stride = row_bytes(block.n_slots * block.width)
    block.is_large = self.binned.n_rows * (block.stride + 16) > CACHED_BYTES


cdef void pack_rows(Layout self, Py_ssize_t start) noexcept nogil:
    cdef int b
    for b in range(self.n_blocks):
        if self.blocks[b].row_starts == NULL:
            kernels.pack(self.blocks + b, start, min(BLOCK_ROWS, self.binned.n_rows - start))


cdef void pack_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    pack_rows(<Layout>context, task * BLOCK_ROWS)


def suits_histograms(BinnedMatrix binned):
    """Whether sparse features have so few cells that their histograms are quick and small."""
    cdef Py_ssize_t j
    cdef Py_ssize_t cells = 0
    for j in range(binned.mapper.n_columns):
        cells += binned.mapper.n_bins(j)
    cdef Py_ssize_t n_stored = binned.n_stored
    cdef Py_ssize_t n_lists = cells // BLOCK_CELLS * binned.n_rows  # one for each block and row
    return (binned.mapper.max_bins <= BLOCK_CELLS
            and n_lists <= n_stored // 2
            and cells <= BLOCK_CELLS + n_stored // 16)


cdef tuple find_sparse_features(BinnedMatrix binned, list features):
    """Return the common bin of each feature that has one, and the updates that a row saves."""
    common_bins = {}
    saved = 0
    for feature in features:
        if binned.listings != NULL:  # sparse input has no dense bins to fall back on
            common_bins[feature] = binned.mapper.zero_bins[<Py_ssize_t>feature]
            saved = float("inf")
            continue
        bin, share = commonest_bin(binned, feature)
        # A sparse block's cells, the spare ones included, are numbered in 16 bits.
        if share <= SPARSE_SHARE and binned.mapper.n_bins(feature) <= BLOCK_CELLS:
            common_bins[feature] = bin
            saved = saved + 1 - share
    # All workers must leave out the same cells, so they follow the one with the most rows.
    _, saved, pairs = max(allgather((binned.n_rows, saved, list(common_bins.items()))))
    return dict(pairs), saved


cdef class Layout:
    """Dense blocks hold a row's bin of each feature. Sparse ones list its uncommon cells."""

    def __init__(self, BinnedMatrix binned, int max_depth):
        cdef Py_ssize_t n_features = binned.mapper.n_columns
        self.arena = Arena()
        self.binned = binned
        self.blocks = <Block*>self.arena.take_zeros(n_features, sizeof(Block))
        self.places = <FeatureOffset*>self.arena.take(n_features, sizeof(FeatureOffset))
        self.block_starts = <int*>self.arena.take_zeros(n_features + 1, sizeof(int))
        self.first_cells = <Py_ssize_t*>self.arena.take(n_features, sizeof(Py_ssize_t))
        self.by_size = <int*>self.arena.take(n_features, sizeof(int))
        self.packed = <uint8_t*>self.arena.take(n_features, 1)
        memset(self.packed, 2, n_features)  # neither 0 nor 1, so that the first `use` packs them
        # Each node separates a shared slot's cells again, which pays only if it has more rows than
        # the slot has cells.
        self.max_slot_cells = min(max(binned.n_rows >> min(max_depth, 31), 1), 256)
        varying = [j for j in range(n_features) if binned.mapper.n_bins(j) > 1]
        common_bins, saved = find_sparse_features(binned, varying)
        sparse = group_features(binned, list(common_bins), BLOCK_CELLS)
        if saved <= SPARSE_OVERHEAD * len(sparse):
            sparse = []
            common_bins = {}
        for features in sparse:
            add_block(self, features, common_bins)
        dense = [feature for feature in varying if feature not in common_bins]
        n_dense_blocks = pieces(len(dense), CACHE_LINE // binned.mapper.width)
        if n_dense_blocks >= 2 * binned.pool.size:  # the same number for each thread
            n_dense_blocks = pieces(n_dense_blocks, binned.pool.size) * binned.pool.size
        block_size = pieces(len(dense), max(1, n_dense_blocks))
        for features in group_features(binned, dense, block_size):
            add_block(self, features, {})

    cdef int use(self, const uint8_t* in_use) except -1 nogil:
        """Have the dense blocks hold only these features."""
        cdef Py_ssize_t b
        cdef Py_ssize_t n_rows = self.binned.n_rows
        cdef Py_ssize_t n_features = self.binned.mapper.n_columns
        if memcmp(self.packed, in_use, n_features) == 0:
            return 0
        memcpy(self.packed, in_use, n_features)
        for b in range(self.n_blocks):
            if self.blocks[b].row_starts == NULL:
                assign_slots(self, <int>b)
        return self.binned.pool.run(pack_task, <void*>self, pieces(n_rows, BLOCK_ROWS),
                                    0.1 * n_rows * self.updates)

"""Split finding on histograms: sum the smaller sibling's rows, and subtract for the larger."""

cimport cython
from libc.stdint cimport int8_t, uint32_t
from libc.string cimport memcpy

from monoboost._core.binning.binned_matrix cimport BinnedMatrix
from monoboost._core.grow.filling cimport fill
from monoboost._core.grow.finder cimport (
    MAX_SIBLING_PAIRS,
    GrowNode,
    Siblings,
    Span,
    SplitFinder,
    may_use,
    start_search,
)
from monoboost._core.grow.layout cimport FeatureOffset, Layout
from monoboost._core.runtime.dispatch cimport kernels
from monoboost._core.runtime.memory cimport Arena
from monoboost._core.runtime.thread_pool cimport pieces
from monoboost._kernels.cells cimport accumulate, cell_at, subtract_cells
from monoboost._kernels.gain_bound cimport leaves_may_reach
from monoboost._kernels.structs cimport FEW_ROWS, RowEntry, Split, SplitContext, Sums

cdef enum:
    FEW_CELLS = 12  # for so few, calling a kernel costs more than its work


@cython.final
cdef class HistogramFinder(SplitFinder):
    """Its parts are the features in use. Small serial nodes sort their rows instead."""

    cdef Layout layout
    cdef Sums* free_list  # a chain of free histograms, each holding the address of the next
    cdef Sums** stacks  # for each thread, one histogram for each level of nesting
    cdef void** scratch  # for each thread, the cells in which it sums a block
    cdef Sums** partials
    cdef Siblings* level
    cdef Py_ssize_t level_size
    cdef int* parts  # the places of the features in use, in block order

    def __init__(self, BinnedMatrix binned, const int8_t[::1] directions, int max_depth):
        SplitFinder.__init__(self, binned, directions)
        self.layout = Layout(binned, max_depth)
        cdef Py_ssize_t n_features = binned.mapper.n_columns
        cdef int thread
        cdef int nesting = min(max_depth, int(binned.n_rows).bit_length())
        # Emptying packed cells costs more than they save once features have many bins.
        self.may_pack = self.layout.n_cells <= 512 * n_features
        # Threads that have blocks of features to themselves need not add up partial histograms.
        self.choose_shards(pieces(self.pool.size, max(1, self.layout.n_blocks // 2)))
        self.partials = <Sums**>self.arena.take(MAX_SIBLING_PAIRS * self.n_shards, sizeof(Sums*))
        self.parts = <int*>self.arena.take(n_features, sizeof(int))
        self.stacks = <Sums**>self.arena.take(self.pool.size, sizeof(Sums*))
        self.scratch = <void**>self.arena.take(self.pool.size, sizeof(void*))
        for thread in range(self.pool.size):
            self.stacks[thread] = <Sums*>self.arena.take(nesting * self.layout.n_cells,
                                                         sizeof(Sums))
            self.scratch[thread] = self.arena.take_zeros(self.layout.scratch_cells, sizeof(Sums))

    cdef double cost(self, const GrowNode* node) noexcept nogil:
        return 3.0 * self.layout.n_cells

    cdef int start_tree(self, const GrowNode* root) except -1 nogil:
        cdef int place
        self.layout.use(self.in_use)
        self.n_parts = 0
        for place in range(self.layout.block_starts[self.layout.n_blocks]):
            self.parts[self.n_parts] = place
            self.n_parts += self.in_use[self.layout.places[place].feature]  # keeps it if in use
        return 0

    cdef Sums* take_histogram(self) except NULL nogil:
        """Return a histogram from the free list, or a new one. Its cells are not cleared."""
        cdef Sums* cells = self.free_list
        if cells == NULL:
            with gil:
                return <Sums*>self.arena.take(self.layout.n_cells + 1, sizeof(Sums))
        self.free_list = (<Sums**>cells)[0]
        return cells

    cdef void free_histogram(self, Sums* cells) noexcept nogil:
        (<Sums**>cells)[0] = self.free_list
        self.free_list = cells

    cdef void release(self, GrowNode* node) noexcept nogil:
        self.free_histogram(node.cells)

    cdef void fill_block(self, Py_ssize_t b, const uint32_t* rows, Py_ssize_t count, Sums* cells,
                         int thread) noexcept nogil:
        """Sum the rows into one block of a histogram."""
        fill(self.layout.blocks + b, rows, count, self.gradients.rows, self.gradients.packed,
             self.scratch[thread], cells)

    cdef void fill_shard(self, Py_ssize_t task, int thread) noexcept nogil:
        """Sum one shard of one small sibling into one block. Tasks count pairs fastest."""
        cdef const Siblings* siblings = self.level + task % self.level_size
        cdef Py_ssize_t block = task // self.level_size % self.layout.n_blocks
        cdef Py_ssize_t shard = task // self.level_size // self.layout.n_blocks
        cdef Span span = siblings.small.spans[shard]
        self.fill_block(block, siblings.small.rows + span.start, span.count,
                        siblings.partials[shard], thread)

    cdef int prepare_level(self, Siblings* sibling_pairs, Py_ssize_t count) except -1 nogil:
        """Build each small sibling's histogram, as one partial histogram for each shard."""
        cdef Py_ssize_t pair, shard
        cdef Py_ssize_t rows = 0
        self.level = sibling_pairs
        self.level_size = count
        for pair in range(count):
            rows += sibling_pairs[pair].small.count
            sibling_pairs[pair].n_partials = self.n_shards
            sibling_pairs[pair].partials = self.partials + pair * self.n_shards
            for shard in range(self.n_shards):
                sibling_pairs[pair].partials[shard] = self.take_histogram()
            assign_histograms(sibling_pairs + pair)
        self.pool.run(fill_task, <void*>self, self.n_shards * self.layout.n_blocks * count,
                      0.7 * rows * self.layout.updates)
        if self.gradients.is_distributed:
            with gil:
                self.allreduce_level()
        return 0

    cdef int allreduce_level(self) except -1:
        """Make each small sibling's histogram that of all the workers' rows, in one exchange."""
        cdef Py_ssize_t part
        cdef Py_ssize_t n_cells = 0
        for part in range(self.n_parts):
            n_cells += self.level_size * self.layout.places[self.parts[part]].n_cells
        cdef Arena arena = Arena()
        cdef Sums* message = <Sums*>arena.take_zeros(n_cells, sizeof(Sums))
        self.write_message(message)
        self.gradients.allreduce(&message.grad, 2 * n_cells)
        self.read_message(message)
        return 0

    cdef void write_message(self, Sums* message) noexcept nogil:
        """Add up the shards' cells of the features in use, end to end."""
        cdef Py_ssize_t pair, part, shard
        cdef const FeatureOffset* place
        for pair in range(self.level_size):
            for part in range(self.n_parts):
                place = self.layout.places + self.parts[part]
                for shard in range(self.n_shards):
                    kernels.add_cells(message, self.level[pair].partials[shard] + place.first_cell,
                                      place.n_cells)
                message += place.n_cells

    cdef void read_message(self, const Sums* message) noexcept nogil:
        """Copy the totals back. The other shards' partial histograms are then obsolete."""
        cdef Py_ssize_t pair, part
        cdef const FeatureOffset* place
        for pair in range(self.level_size):
            self.level[pair].n_partials = 1
            for part in range(self.n_parts):
                place = self.layout.places + self.parts[part]
                memcpy(self.level[pair].small.cells + place.first_cell, message,
                       place.n_cells * sizeof(Sums))
                message += place.n_cells

    cdef void end_level(self, Siblings* sibling_pairs, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t pair, shard
        for pair in range(count):
            for shard in range(1, self.n_shards):
                self.free_histogram(sibling_pairs[pair].partials[shard])
        if sibling_pairs.parent == NULL:
            self.drop_rare_features(sibling_pairs.small)

    cdef void drop_rare_features(self, const GrowNode* root) noexcept nogil:
        """Take out of `parts` the features that can split no node of this tree."""
        cdef Py_ssize_t part
        cdef Py_ssize_t kept = 0
        cdef const FeatureOffset* place
        for part in range(self.n_parts):
            place = self.layout.places + self.parts[part]
            self.parts[kept] = self.parts[part]
            kept += not is_too_rare(self, root, root.cells + place.first_cell, place)
        self.n_parts = kept

    cdef void search_serial(self, Siblings* siblings, int thread, int nesting) noexcept nogil:
        """Search both siblings, block by block.

        A node of few rows sorts them instead of scanning a histogram. If even the large sibling
        does, so will every node below it, and the block's histogram is not built at all.
        """
        cdef Split best[2]
        cdef Sums row_sums[2][FEW_ROWS]
        cdef const FeatureOffset* place
        cdef const GrowNode* node
        cdef Py_ssize_t part, k, i
        cdef Py_ssize_t few_rows = 0
        cdef int block = -1
        siblings.small.cells = self.stacks[thread] + nesting * self.layout.n_cells
        siblings.n_partials = 1
        siblings.partials = &siblings.small.cells
        assign_histograms(siblings)
        start_search(siblings, best)
        for k in range(2):
            node = siblings.large if k else siblings.small
            if node.count <= FEW_ROWS:
                for i in range(node.count):
                    row_sums[k][i] = self.gradients.of_row(node.rows[i])
        for part in range(self.n_parts):
            place = self.layout.places + self.parts[part]
            if place.block != block:  # each block is searched while it is still in the cache
                if self.pool.should_stop(thread):
                    return
                block = place.block
                few_rows = self.layout.blocks[place.block].few_rows
                if siblings.large.count > few_rows:
                    self.fill_block(block, siblings.small.rows, siblings.small.count,
                                    siblings.small.cells, thread)
            if siblings.large.count > few_rows:
                complete(siblings, place)
            for k in range(2):
                node = siblings.large if k else siblings.small
                if node.count > few_rows:
                    self.search_node(node, place, best + k, thread)
                elif may_use(node, place.feature):
                    self.search_rows(node, place.feature, row_sums[k], best + k)
        siblings.small.split = best[0]
        siblings.large.split = best[1]

    cdef void search_part(self, const Siblings* siblings, Py_ssize_t part, Split* best,
                          int thread) noexcept nogil:
        cdef const FeatureOffset* place = self.layout.places + self.parts[part]
        complete(siblings, place)
        self.search_node(siblings.small, place, best, thread)
        if siblings.large != NULL:
            self.search_node(siblings.large, place, best + 1, thread)

    cdef inline void search_node(self, const GrowNode* node, const FeatureOffset* place,
                                 Split* best, int thread) noexcept nogil:
        if may_split(self, node, node.cells + place.first_cell, place, best):
            self.search_cells(node, place.feature, node.cells + place.first_cell, best, thread)

    cdef void search_rows(self, const GrowNode* node, int feature, const Sums* sums,
                          Split* best) noexcept nogil:
        """Search one feature by sorting the node's few rows. `sums` is in the order of those."""
        cdef RowEntry entries[FEW_ROWS]
        cdef SplitContext context = self.context_of(node, feature)
        kernels.sort_rows(self.binned.column(feature), self.binned.mapper.width, node.rows,
                          <int>node.count, entries)
        kernels.scan_entries(&context, entries, node.count, sums, best)

    cdef const Sums* cells_of(self, const GrowNode* node, int feature, int thread) noexcept nogil:
        return node.cells + self.layout.first_cells[feature]


cdef inline bint is_too_rare(HistogramFinder finder, const GrowNode* node, const Sums* cells,
                             const FeatureOffset* place) noexcept nogil:
    """Whether too few rows leave the common bin to make a child, here or further down."""
    return (place.common >= 0
            and node.total.hess - cell_at(cells, place.common).hess < finder.split_params.min_hess)


cdef inline bint may_split(HistogramFinder finder, const GrowNode* node, const Sums* cells,
                           const FeatureOffset* place, const Split* best) noexcept nogil:
    """Whether a feature is worth a scan. This rules out most of a wide, sparse table.

    With few cells, the score of one leaf for each cell, sum(G^2 / H), is a cheap upper bound on
    that of any split.
    """
    cdef double score_bound = 0
    cdef Sums cell
    cdef Py_ssize_t k
    if not may_use(node, place.feature) or is_too_rare(finder, node, cells, place):
        return False
    if place.n_cells > FEW_CELLS:
        return True
    for k in range(place.n_cells):
        cell = cell_at(cells, k)
        score_bound += <double>cell.grad * cell.grad / (cell.hess + 1e-100)
    return leaves_may_reach(score_bound, node.unsplit, best.score)


cdef inline void assign_histograms(Siblings* siblings) noexcept nogil:
    """The large sibling takes over its parent's histogram, from which the small is subtracted."""
    siblings.small.cells = siblings.partials[0]
    if siblings.parent != NULL:
        siblings.large.cells = siblings.parent.cells


cdef inline void complete(const Siblings* siblings, const FeatureOffset* place) noexcept nogil:
    """Give both siblings one feature's running sums, from the shards' sums of the small one."""
    cdef Sums* cells = siblings.small.cells + place.first_cell
    cdef Py_ssize_t k
    # A sparse block never sums the common bin, so that cell follows from the node's total.
    cdef Py_ssize_t unknown = place.common if place.common >= 0 else place.n_cells
    cdef bint subtracts = siblings.large != NULL and siblings.large.open
    for k in range(1, siblings.n_partials):
        kernels.add_cells(cells, siblings.partials[k] + place.first_cell, place.n_cells)
    if place.n_cells > FEW_CELLS:
        kernels.accumulate(cells, place.n_cells, unknown, siblings.small.total)
    else:
        accumulate(cells, place.n_cells, unknown, siblings.small.total)
    # large = parent - small, in place.
    if subtracts and place.n_cells > FEW_CELLS:
        kernels.subtract_cells(siblings.large.cells + place.first_cell, cells, place.n_cells)
    elif subtracts:
        subtract_cells(siblings.large.cells + place.first_cell, cells, place.n_cells)


cdef void fill_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    (<HistogramFinder>context).fill_shard(task, thread)

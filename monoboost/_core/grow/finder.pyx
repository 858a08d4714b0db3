"""What the grower asks of a way to find splits, and the part that both ways share."""

from libc.math cimport INFINITY
from libc.stdlib cimport malloc

from monoboost._core.binning.bin_mapper cimport takes_sets
from monoboost._core.binning.edges cimport midway
from monoboost._core.binning.sorting cimport Keyed
from monoboost._core.grow.categorical cimport scan_sets, write_set_sides
from monoboost._core.grow.special_codes cimport scan_thresholds, write_threshold_sides
from monoboost._core.runtime.dispatch cimport kernels
from monoboost._core.runtime.thread_pool cimport pieces
from monoboost._kernels.arithmetic cimport log
from monoboost._kernels.scan cimport beats
from monoboost._kernels.structs cimport BinLookup

cdef enum:
    MIN_SHARD_ROWS = 2048  # fewer do not pay for histograms of their own
    MAX_SHARD_ROWS = 1 << 21  # so that Ctrl-C is seen soon

cdef double TASK_COST = 1e7  # nanoseconds, so that Ctrl-C is seen soon


cdef struct Level:
    void* finder
    Siblings* sibling_pairs
    Py_ssize_t count
    Py_ssize_t runs  # tasks for each sibling pair


cdef void search_run(SplitFinder self, const Level* level, Py_ssize_t task,
                     int thread) noexcept nogil:
    cdef const Siblings* siblings = level.sibling_pairs + task % level.count
    cdef Py_ssize_t part
    cdef Py_ssize_t run = task // level.count
    cdef Split best[2]
    start_search(siblings, best)
    for part in range(self.n_parts * run // level.runs, self.n_parts * (run + 1) // level.runs):
        self.search_part(siblings, part, best, thread)
    self.found[2 * task] = best[0]
    self.found[2 * task + 1] = best[1]


cdef void search_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    search_run(<SplitFinder>(<Level*>context).finder, <Level*>context, task, thread)


cdef class SplitFinder:
    """Sets the best split of sibling nodes, on the whole pool or on one thread.

    A search is cut into `n_parts` parts, which hold different features.
    """

    def __init__(self, BinnedMatrix binned, const int8_t[::1] directions):
        self.arena = Arena()
        self.pool = binned.pool
        self.binned = binned
        self.directions = directions
        self.in_use = <uint8_t*>self.arena.take(binned.mapper.n_columns, 1)
        self.found = <Split*>self.arena.take(2 * MAX_SIBLING_PAIRS, sizeof(Split))
        self.make_workspaces()

    cdef int make_workspaces(self) except -1:
        cdef Py_ssize_t i
        cdef Py_ssize_t size = self.binned.mapper.max_bins + 2
        cdef double* logs = <double*>self.arena.take(size, sizeof(double))
        logs[0] = 0
        for i in range(1, size if self.binned.mapper.has_sets else 0):
            logs[i] = logs[i - 1] + log(i)
        self.spaces = <Workspace*>self.arena.take(self.pool.size, sizeof(Workspace))
        for i in range(self.pool.size):
            self.spaces[i] = Workspace(
                <Sums*>self.arena.take(size, sizeof(Sums)),
                <Sums*>self.arena.take(size, sizeof(Sums)),
                <double*>self.arena.take(size, sizeof(double)),
                <Keyed*>self.arena.take(size, sizeof(Keyed)),
                <Keyed*>self.arena.take(size, sizeof(Keyed)), logs)
        return 0

    cdef double cost(self, const GrowNode* node) noexcept nogil:
        """Roughly the nanoseconds that the search of one node takes."""

    cdef int start_tree(self, const GrowNode* root) except -1 nogil:
        return 0

    cdef int prepare_level(self, Siblings* sibling_pairs, Py_ssize_t count) except -1 nogil:
        return 0

    cdef void search_part(self, const Siblings* siblings, Py_ssize_t part, Split* best,
                          int thread) noexcept nogil:
        """Improve best[0] for the small sibling and best[1] for the large one."""

    cdef void end_level(self, Siblings* sibling_pairs, Py_ssize_t count) noexcept nogil:
        pass

    cdef void search_serial(self, Siblings* siblings, int thread, int nesting) noexcept nogil:
        """Search on one thread, `nesting` small siblings down from where it began."""

    cdef void release(self, GrowNode* node) noexcept nogil:
        """Take back what `prepare_level` lent to a node."""

    cdef const Sums* cells_of(self, const GrowNode* node, int feature, int thread) noexcept nogil:
        """One feature's running sums at a node that has been searched, but not yet divided."""

    cdef void choose_shards(self, int wanted) noexcept:
        """Set into how many fixed ranges the rows are cut, for threads to keep to."""
        self.n_shards = max(min(wanted, self.binned.n_rows // MIN_SHARD_ROWS), 1)
        self.n_shards *= max(pieces(self.binned.n_rows, self.n_shards * MAX_SHARD_ROWS), 1)

    cdef int search_level(self, Siblings* sibling_pairs, Py_ssize_t count) except -1 nogil:
        cdef Level level = Level(<void*>self, sibling_pairs, count, 0)
        cdef Py_ssize_t task, sibling
        cdef double cost = 0
        cdef GrowNode* node
        self.prepare_level(sibling_pairs, count)
        for task in range(count):
            cost += self.cost(sibling_pairs[task].small if sibling_pairs[task].parent == NULL
                              else sibling_pairs[task].parent)
        level.runs = max(pieces(4 * self.pool.size, count), <Py_ssize_t>(cost / count / TASK_COST))
        level.runs = max(1, min(level.runs, self.n_parts, MAX_SIBLING_PAIRS // count))
        self.pool.run(search_task, &level, count * level.runs, cost)
        for task in range(2 * count * level.runs):
            sibling = task // 2 % count
            node = sibling_pairs[sibling].large if task % 2 else sibling_pairs[sibling].small
            if node != NULL and beats(self.found + task, &node.split):
                node.split = self.found[task]
        self.end_level(sibling_pairs, count)
        return 0

    cdef SplitContext search_of(self, const GrowNode* node, int feature) noexcept nogil:
        cdef bint clamped = node.value == node.envelope.low or node.value == node.envelope.high
        return SplitContext(
            node.total,
            node.envelope,
            node.unsplit,
            clamped,
            node.count,
            node.count < self.gradients.small_rows,
            self.split_params,
            feature,
            self.directions[feature],
            self.binned.mapper.lookups[feature].first_bin,
            self.binned.mapper.n_bins(feature),
        )

    cdef SplitContext set_search_of(self, const GrowNode* node, int feature) noexcept nogil:
        """The search of a feature that takes sets, under its own prior."""
        cdef SplitContext search = self.search_of(node, feature)
        cdef LevelPrior prior = self.priors[feature]
        cdef double share = node.total.hess / self.root_hess
        search.split_params.doubt = share * prior.at_root + (1 - share) * prior.in_small_nodes
        search.split_params.smoothing *= prior.smoothing
        return search

    cdef void search_cells(self, const GrowNode* node, int feature, const Sums* cells, Split* best,
                           int thread) noexcept nogil:
        cdef const BinLookup* lookup = self.binned.mapper.lookups + feature
        cdef SplitContext search
        if not takes_sets(lookup):
            search = self.search_of(node, feature)
            kernels.scan_cells(&search, cells, best)
            return
        search = self.set_search_of(node, feature)
        if lookup.n_special:
            scan_thresholds(&search, cells, self.spaces + thread, best)
        scan_sets(&search, lookup, cells, self.spaces + thread, best)

    cdef bint prepare_route(self, GrowNode* node, bint divides, int thread) noexcept nogil:
        """Give a split its sides, and its column if it `divides`. False if out of memory."""
        cdef int feature = node.split.feature
        cdef SplitContext search = self.set_search_of(node, feature)
        cdef const BinLookup* lookup = self.binned.mapper.lookups + feature
        cdef const Sums* cells
        if takes_sets(lookup):
            node.sides = <uint8_t*>malloc(search.n_bins)
            if node.sides == NULL:
                return False
            cells = self.cells_of(node, feature, thread)
            if node.split.is_set:
                write_set_sides(&search, lookup, cells, self.spaces + thread, &node.split,
                                node.sides)
            else:
                write_threshold_sides(&search, cells, &node.split, node.sides)
        if divides and self.binned.listings != NULL:
            node.column = <char*>malloc(self.binned.n_rows * self.binned.mapper.width)
            if node.column == NULL:
                return False
            self.binned.spread(feature, node.column)
        return True

    cdef Route route_of(self, const GrowNode* node) noexcept nogil:
        cdef const Split* split = &node.split
        cdef const char* bins = node.column
        if bins == NULL:
            bins = self.binned.column(split.feature)
        return Route(
            bins,
            self.binned.mapper.width,
            0 if split.default_left else self.binned.mapper.lookups[split.feature].first_bin,
            split.cut,
            node.sides,
        )

    cdef double threshold(self, const Split* split) noexcept nogil:
        """The value up to which rows go left."""
        cdef const BinLookup* lookup = self.binned.mapper.lookups + split.feature
        if not split.orders:
            return INFINITY
        cdef double upper = lookup.uppers[split.cut - lookup.first_bin]
        if lookup.by_value:
            return midway(upper, lookup.uppers[split.above - lookup.first_bin])
        return upper

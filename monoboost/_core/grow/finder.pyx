"""What the grower asks of a split finder, and the part that all three finders share."""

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

cdef double TASK_COST = 1e7  # the most nanoseconds in a task, so that Ctrl-C is seen soon


cdef struct LevelSearch:
    void* finder
    Siblings* sibling_pairs
    Py_ssize_t count
    Py_ssize_t tasks_per_pair  # tasks for each sibling pair


cdef void search_some_parts(SplitFinder self, const LevelSearch* level, Py_ssize_t task,
                            int thread) noexcept nogil:
    """Search one sibling pair on one range of the parts, and leave the best splits in `found`."""
    cdef const Siblings* siblings = level.sibling_pairs + task % level.count
    cdef Py_ssize_t part
    cdef Py_ssize_t piece = task // level.count
    cdef Py_ssize_t first_part = self.n_parts * piece // level.tasks_per_pair
    cdef Py_ssize_t end_part = self.n_parts * (piece + 1) // level.tasks_per_pair
    cdef Split best[2]
    start_search(siblings, best)
    for part in range(first_part, end_part):
        self.search_part(siblings, part, best, thread)
    self.found[2 * task] = best[0]
    self.found[2 * task + 1] = best[1]


cdef void search_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    search_some_parts(<SplitFinder>(<LevelSearch*>context).finder, <LevelSearch*>context, task,
                      thread)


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
        self.priors = <LevelPrior*>self.arena.take_zeros(binned.mapper.n_columns,
                                                         sizeof(LevelPrior))
        self.make_workspaces()

    cdef int make_workspaces(self) except -1:
        cdef Py_ssize_t i
        cdef Py_ssize_t size = self.binned.mapper.max_bins + 2
        cdef double* log_factorials = <double*>self.arena.take(size, sizeof(double))
        log_factorials[0] = 0
        if self.binned.mapper.has_sets:
            for i in range(1, size):
                log_factorials[i] = log_factorials[i - 1] + log(i)
        self.spaces = <Workspace*>self.arena.take(self.pool.size, sizeof(Workspace))
        for i in range(self.pool.size):
            self.spaces[i].gathered = <Sums*>self.arena.take(size, sizeof(Sums))
            self.spaces[i].sums = <Sums*>self.arena.take(size, sizeof(Sums))
            self.spaces[i].scores = <double*>self.arena.take(size, sizeof(double))
            self.spaces[i].levels = <Keyed*>self.arena.take(size, sizeof(Keyed))
            self.spaces[i].spare = <Keyed*>self.arena.take(size, sizeof(Keyed))
            self.spaces[i].log_factorials = log_factorials
        return 0

    cdef double cost(self, const GrowNode* node) noexcept nogil:
        """Roughly the nanoseconds that the search of one node takes."""

    cdef int start_tree(self, const GrowNode* root) except -1 nogil:
        """Prepare for a new tree, on the root's rows and the features that are `in_use`."""
        return 0

    cdef int prepare_level(self, Siblings* sibling_pairs, Py_ssize_t count) except -1 nogil:
        """Do the work on rows that must come before any `search_part` of these pairs."""
        return 0

    cdef void search_part(self, const Siblings* siblings, Py_ssize_t part, Split* best,
                          int thread) noexcept nogil:
        """Improve best[0] for the small sibling and best[1] for the large one."""

    cdef void end_level(self, Siblings* sibling_pairs, Py_ssize_t count) noexcept nogil:
        """Tidy up after these pairs have been searched."""

    cdef void search_serial(self, Siblings* siblings, int thread, int nesting) noexcept nogil:
        """Set both siblings' best splits, on one thread.

        `nesting` is the depth of the grower's recursion: the number of small siblings on the path
        from the top of the serial subtree.
        """

    cdef void release(self, GrowNode* node) noexcept nogil:
        """Take back what `prepare_level` lent to a node."""

    cdef const Sums* cells_of(self, const GrowNode* node, int feature, int thread) noexcept nogil:
        """Return a feature's running sums at a node that is searched but not yet partitioned."""

    cdef void choose_shards(self, int wanted) noexcept:
        """Set into how many fixed ranges the rows are cut, for threads to keep to."""
        self.n_shards = max(min(wanted, self.binned.n_rows // MIN_SHARD_ROWS), 1)
        self.n_shards *= max(pieces(self.binned.n_rows, self.n_shards * MAX_SHARD_ROWS), 1)

    cdef int search_level(self, Siblings* sibling_pairs, Py_ssize_t count) except -1 nogil:
        """Set the best split of every node in these pairs, with the whole pool."""
        cdef LevelSearch level = LevelSearch(<void*>self, sibling_pairs, count, 0)
        cdef Py_ssize_t pair, slot
        cdef double cost = 0
        cdef GrowNode* node
        self.prepare_level(sibling_pairs, count)
        for pair in range(count):
            node = sibling_pairs[pair].parent
            if node == NULL:  # the root
                node = sibling_pairs[pair].small
            cost += self.cost(node)
        # Enough tasks for each thread to have four, and for none to be long.
        cdef Py_ssize_t to_balance = pieces(4 * self.pool.size, count)
        cdef Py_ssize_t to_be_short = <Py_ssize_t>(cost / count / TASK_COST)
        cdef Py_ssize_t max_tasks = min(self.n_parts, MAX_SIBLING_PAIRS // count)
        level.tasks_per_pair = max(1, min(max(to_balance, to_be_short), max_tasks))
        cdef Py_ssize_t n_tasks = count * level.tasks_per_pair
        self.pool.run(search_task, &level, n_tasks, cost)
        # `beats` breaks every tie, so the winner does not depend on how the work was cut up.
        for slot in range(2 * n_tasks):
            pair = slot // 2 % count
            node = sibling_pairs[pair].large if slot % 2 else sibling_pairs[pair].small
            if node != NULL and beats(self.found + slot, &node.split):
                node.split = self.found[slot]
        self.end_level(sibling_pairs, count)
        return 0

    cdef SplitContext context_of(self, const GrowNode* node, int feature) noexcept nogil:
        """Return all that the kernels need to score one feature's cuts at one node."""
        cdef bint clamped = node.value == node.envelope.low or node.value == node.envelope.high
        return SplitContext(
            total=node.total,
            envelope=node.envelope,
            unsplit=node.unsplit,
            clamped=clamped,
            n_rows=node.count,
            small=node.count < self.gradients.small_rows,
            split_params=self.split_params,
            feature=feature,
            direction=self.directions[feature],
            first_bin=self.binned.mapper.lookups[feature].first_bin,
            n_bins=self.binned.mapper.n_bins(feature),
        )

    cdef SplitContext set_context_of(self, const GrowNode* node, int feature) noexcept nogil:
        """As `context_of`, with the penalty and smoothing from the feature's LevelPrior."""
        cdef SplitContext context = self.context_of(node, feature)
        cdef LevelPrior prior = self.priors[feature]
        cdef double share = node.total.hess / self.root_hess
        context.split_params.doubt = share * prior.at_root + (1 - share) * prior.in_small_nodes
        context.split_params.smoothing *= prior.smoothing
        return context

    cdef void search_cells(self, const GrowNode* node, int feature, const Sums* cells, Split* best,
                           int thread) noexcept nogil:
        """Improve `best` from one feature's running sums, with the scans that suit its kind."""
        cdef const BinLookup* lookup = self.binned.mapper.lookups + feature
        cdef SplitContext context
        if not takes_sets(lookup):
            context = self.context_of(node, feature)
            kernels.scan_cells(&context, cells, best)
            return
        context = self.set_context_of(node, feature)
        if lookup.n_special:
            scan_thresholds(&context, cells, self.spaces + thread, best)
        scan_sets(&context, lookup, cells, self.spaces + thread, best)

    cdef bint prepare_route(self, GrowNode* node, bint needs_partition, int thread) noexcept nogil:
        """Allocate and fill what `route_of` will need. Return false if out of memory.

        A split on levels or special codes needs each bin's side. A sparse feature needs a dense
        copy of its bins, but only if the node's rows will be partitioned.
        """
        cdef int feature = node.split.feature
        cdef SplitContext context = self.set_context_of(node, feature)
        cdef const BinLookup* lookup = self.binned.mapper.lookups + feature
        cdef const Sums* cells
        if takes_sets(lookup):
            node.sides = <uint8_t*>malloc(context.n_bins)
            if node.sides == NULL:
                return False
            cells = self.cells_of(node, feature, thread)
            if node.split.is_set:
                write_set_sides(&context, lookup, cells, self.spaces + thread, &node.split,
                                node.sides)
            else:
                write_threshold_sides(&context, cells, &node.split, node.sides)
        if needs_partition and self.binned.listings != NULL:
            node.column = <char*>malloc(self.binned.n_rows * self.binned.mapper.width)
            if node.column == NULL:
                return False
            self.binned.spread(feature, node.column)
        return True

    cdef Route route_of(self, const GrowNode* node) noexcept nogil:
        """Return the rule that sends the node's rows left or right."""
        cdef const Split* split = &node.split
        cdef const char* bins = node.column
        if bins == NULL:
            bins = self.binned.column(split.feature)
        # Bins below `low` go right, so missing goes right if `low` is the first ordinary bin.
        cdef uint32_t low = 0
        if not split.default_left:
            low = self.binned.mapper.lookups[split.feature].first_bin
        return Route(bins, self.binned.mapper.width, low, split.cut, node.sides)

    cdef double threshold(self, const Split* split) noexcept nogil:
        """The value up to which rows go left."""
        cdef const BinLookup* lookup = self.binned.mapper.lookups + split.feature
        if not split.orders:  # present against missing
            return INFINITY
        cdef double upper = lookup.uppers[split.cut - lookup.first_bin]
        if lookup.by_value:  # the exact method cuts midway between the node's two nearest values
            return midway(upper, lookup.uppers[split.above - lookup.first_bin])
        return upper

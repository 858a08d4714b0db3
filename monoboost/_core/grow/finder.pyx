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
from monoboost._kernels.structs cimport Ruler

cdef enum:
    LEAST_SHARD_ROWS = 2048  # fewer do not pay for histograms of their own
    MOST_SHARD_ROWS = 1 << 21  # so that Ctrl-C is seen soon

cdef double TASK_COST = 1e7  # nanoseconds, so that Ctrl-C is seen soon


cdef struct Level:
    void* finder
    Family* families
    Py_ssize_t count
    Py_ssize_t runs  # tasks for each family


cdef void search_run(SplitFinder self, const Level* level, Py_ssize_t task,
                     int thread) noexcept nogil:
    cdef const Family* family = level.families + task % level.count
    cdef Py_ssize_t part, run = task // level.count
    cdef Split best[2]
    start_search(family, best)
    for part in range(self.n_parts * run // level.runs, self.n_parts * (run + 1) // level.runs):
        self.search_part(family, part, best, thread)
    self.found[2 * task], self.found[2 * task + 1] = best[0], best[1]


cdef void search_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    search_run(<SplitFinder>(<Level*>context).finder, <Level*>context, task, thread)


cdef class SplitFinder:
    """Sets the best split of sibling nodes, on the whole team or on one thread.

    A search is cut into `n_parts` parts, which hold different features.
    """

    def __init__(self, Coded coded, const int8_t[::1] directions):
        self.arena, self.team, self.coded, self.directions = Arena(), coded.team, coded, directions
        self.in_use = <uint8_t*>self.arena.take(coded.book.n_columns, 1)
        self.found = <Split*>self.arena.take(2 * MOST_FAMILIES, sizeof(Split))
        self.make_workspaces()

    cdef int make_workspaces(self) except -1:
        cdef Py_ssize_t i, size = self.coded.book.most_codes + 2
        cdef double* logs = <double*>self.arena.take(size, sizeof(double))
        logs[0] = 0
        for i in range(1, size if self.coded.book.has_sets else 0):
            logs[i] = logs[i - 1] + log(i)
        self.spaces = <Workspace*>self.arena.take(self.team.size, sizeof(Workspace))
        for i in range(self.team.size):
            self.spaces[i] = Workspace(
                <Sums*>self.arena.take(size, sizeof(Sums)),
                <Sums*>self.arena.take(size, sizeof(Sums)),
                <double*>self.arena.take(size, sizeof(double)),
                <Keyed*>self.arena.take(size, sizeof(Keyed)),
                <Keyed*>self.arena.take(size, sizeof(Keyed)), logs)
        return 0

    cdef double cost(self, const Bud* bud) noexcept nogil:
        """Roughly the nanoseconds that the search of one node takes."""

    cdef int start_tree(self, const Bud* root) except -1 nogil:
        return 0

    cdef int prepare_level(self, Family* families, Py_ssize_t count) except -1 nogil:
        return 0

    cdef void search_part(self, const Family* family, Py_ssize_t part, Split* best,
                          int thread) noexcept nogil:
        """Improve best[0] for the small sibling and best[1] for the large one."""

    cdef void end_level(self, Family* families, Py_ssize_t count) noexcept nogil:
        pass

    cdef void search_alone(self, Family* family, int thread, int nesting) noexcept nogil:
        """Search on one thread, `nesting` small siblings down from where it began."""

    cdef void release(self, Bud* bud) noexcept nogil:
        """Take back what `prepare_level` lent to a node."""

    cdef const Sums* cells_of(self, const Bud* bud, int feature, int thread) noexcept nogil:
        """One feature's running sums at a node that has been searched, but not yet divided."""

    cdef void choose_shards(self, int wanted) noexcept:
        """Set into how many fixed ranges the rows are cut, for threads to keep to."""
        self.n_shards = max(min(wanted, self.coded.n_rows // LEAST_SHARD_ROWS), 1)
        self.n_shards *= max(pieces(self.coded.n_rows, self.n_shards * MOST_SHARD_ROWS), 1)

    cdef int search_level(self, Family* families, Py_ssize_t count) except -1 nogil:
        cdef Level level = Level(<void*>self, families, count, 0)
        cdef Py_ssize_t task, sibling
        cdef double cost = 0
        cdef Bud* bud
        self.prepare_level(families, count)
        for task in range(count):
            cost += self.cost(families[task].small if families[task].parent == NULL
                              else families[task].parent)
        level.runs = max(pieces(4 * self.team.size, count), <Py_ssize_t>(cost / count / TASK_COST))
        level.runs = max(1, min(level.runs, self.n_parts, MOST_FAMILIES // count))
        self.team.run(search_task, &level, count * level.runs, cost)
        for task in range(2 * count * level.runs):
            sibling = task // 2 % count
            bud = families[sibling].large if task % 2 else families[sibling].small
            if bud != NULL and beats(self.found + task, &bud.split):
                bud.split = self.found[task]
        self.end_level(families, count)
        return 0

    cdef Search search_of(self, const Bud* bud, int feature) noexcept nogil:
        cdef bint clamped = bud.value == bud.envelope.low or bud.value == bud.envelope.high
        return Search(bud.total, bud.envelope, bud.unsplit, clamped, bud.count,
                      bud.count < self.gradients.small_rows, self.rules, feature,
                      self.directions[feature], self.coded.book.rulers[feature].first_code,
                      self.coded.book.n_codes(feature))

    cdef Search set_search_of(self, const Bud* bud, int feature) noexcept nogil:
        """The search of a feature that takes sets, under its own prior."""
        cdef Search search = self.search_of(bud, feature)
        cdef LevelPrior prior = self.priors[feature]
        cdef double share = bud.total.hess / self.root_hess
        search.rules.doubt = share * prior.at_root + (1 - share) * prior.in_small_nodes
        search.rules.smoothing *= prior.smoothing
        return search

    cdef void search_cells(self, const Bud* bud, int feature, const Sums* cells, Split* best,
                           int thread) noexcept nogil:
        cdef const Ruler* ruler = self.coded.book.rulers + feature
        cdef Search search
        if not takes_sets(ruler):
            search = self.search_of(bud, feature)
            kernels.scan_cells(&search, cells, best)
            return
        search = self.set_search_of(bud, feature)
        if ruler.n_special:
            scan_thresholds(&search, cells, self.spaces + thread, best)
        scan_sets(&search, ruler, cells, self.spaces + thread, best)

    cdef bint prepare_route(self, Bud* bud, bint divides, int thread) noexcept nogil:
        """Give a split its sides, and its column if it `divides`. False if out of memory."""
        cdef int feature = bud.split.feature
        cdef Search search = self.set_search_of(bud, feature)
        cdef const Ruler* ruler = self.coded.book.rulers + feature
        cdef const Sums* cells
        if takes_sets(ruler):
            bud.sides = <uint8_t*>malloc(search.n_codes)
            if bud.sides == NULL:
                return False
            cells = self.cells_of(bud, feature, thread)
            if bud.split.is_set:
                write_set_sides(&search, ruler, cells, self.spaces + thread, &bud.split, bud.sides)
            else:
                write_threshold_sides(&search, cells, &bud.split, bud.sides)
        if divides and self.coded.listings != NULL:
            bud.column = <char*>malloc(self.coded.n_rows * self.coded.book.width)
            if bud.column == NULL:
                return False
            self.coded.spread(feature, bud.column)
        return True

    cdef Route route_of(self, const Bud* bud) noexcept nogil:
        cdef const Split* split = &bud.split
        cdef const char* codes = bud.column
        if codes == NULL:
            codes = self.coded.column(split.feature)
        return Route(codes, self.coded.book.width,
                     0 if split.default_left else self.coded.book.rulers[split.feature].first_code,
                     split.cut, bud.sides)

    cdef double threshold(self, const Split* split) noexcept nogil:
        """The value up to which rows go left."""
        cdef const Ruler* ruler = self.coded.book.rulers + split.feature
        if not split.orders:
            return INFINITY
        cdef double upper = ruler.uppers[split.cut - ruler.first_code]
        if ruler.by_value:
            return midway(upper, ruler.uppers[split.above - ruler.first_code])
        return upper

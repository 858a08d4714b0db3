"""Exact greedy split finding: each feature's rows are sorted once, and stay sorted in nodes."""

from libc.stdint cimport int8_t, uint32_t
from libc.string cimport memset

from monoboost._core.binning.bin_mapper cimport takes_sets
from monoboost._core.binning.binned_matrix cimport BinnedMatrix
from monoboost._core.binning.sorting cimport sort_bins
from monoboost._core.grow.finder cimport GrowNode, Siblings, SplitFinder, may_use, start_search
from monoboost._core.runtime.dispatch cimport kernels
from monoboost._kernels.structs cimport RowEntry, Split, SplitContext, Sums


cdef class ExactFinder(SplitFinder):
    """Tries a cut between every two bins at a node.

    Each split numbers its rows again, within the children's ranges, and moves their sums along.
    A node then reads only its own small part of memory.
    """

    cdef RowEntry* sorted  # every row, feature by feature
    cdef RowEntry* levels[2]  # the nodes of even and of odd depth
    cdef Sums* level_sums[2]
    cdef uint32_t* numbers  # each row's number in the next level
    cdef Siblings* level
    cdef bint sampled  # whether the tree uses only some of the rows
    cdef int* parts  # the features in use

    def __init__(self, BinnedMatrix binned, const int8_t[::1] directions):
        SplitFinder.__init__(self, binned, directions)
        cdef Py_ssize_t n_features = binned.mapper.n_columns
        cdef Py_ssize_t size = n_features * binned.n_rows
        self.sorted = <RowEntry*>self.arena.take(size, sizeof(RowEntry))
        self.levels[0] = <RowEntry*>self.arena.take(size, sizeof(RowEntry))
        self.levels[1] = <RowEntry*>self.arena.take(size, sizeof(RowEntry))
        # One buffer for all that is read at random, so that it gets huge pages sooner.
        self.level_sums[0] = <Sums*>self.arena.take(3 * binned.n_rows, sizeof(Sums))
        self.level_sums[1] = self.level_sums[0] + binned.n_rows
        self.numbers = <uint32_t*>(self.level_sums[1] + binned.n_rows)
        self.parts = <int*>self.arena.take(n_features, sizeof(int))
        self.choose_shards(self.pool.size)
        with nogil:
            self.pool.run(sort_task, <void*>self, n_features, 5.0 * size)

    cdef void sort(self, Py_ssize_t feature, int thread) noexcept nogil:
        sort_bins(self.binned.column(feature), self.binned.mapper.width, NULL, self.binned.n_rows,
                  0, self.binned.mapper.n_bins(feature), <uint32_t*>self.spaces[thread].scores,
                  self.sorted + feature * self.binned.n_rows)

    cdef double cost(self, const GrowNode* node) noexcept nogil:
        return 4.0 * node.count * self.n_parts

    cdef int start_tree(self, const GrowNode* root) except -1 nogil:
        cdef Py_ssize_t i
        self.n_parts = 0
        for i in range(self.binned.mapper.n_columns):
            self.parts[self.n_parts] = <int>i
            self.n_parts += self.in_use[i]
        self.sampled = root.count < self.binned.n_rows
        if self.sampled:
            # Rows outside the sample get the largest number, which puts them after all the rest.
            memset(self.numbers, 0xFF, self.binned.n_rows * sizeof(uint32_t))
            for i in range(root.count):
                self.numbers[root.rows[i]] = <uint32_t>i
                self.level_sums[0][i] = (<const Sums*>self.gradients.rows)[root.rows[i]]
        return 0

    cdef RowEntry* entries(self, const GrowNode* node, int feature) noexcept nogil:
        """Return the node's rows, sorted by this feature."""
        cdef RowEntry* level = self.levels[node.depth % 2]
        if node.depth == 0 and not self.sampled:
            level = self.sorted
        return level + feature * self.binned.n_rows + node.start

    cdef const Sums* sums(self, const GrowNode* node) noexcept nogil:
        """Return the gradients and hessians, by the row numbers that the node's entries use."""
        if node.depth == 0 and not self.sampled:
            return <const Sums*>self.gradients.rows
        return self.level_sums[node.depth % 2]

    cdef void renumber(self, const GrowNode* node) noexcept nogil:
        """Number a split node's rows for the next level: the left child's, then the right's."""
        kernels.renumber(self.route_of(node), self.entries(node, node.split.feature), node.count,
                         node.start, node.children[1].start, self.sums(node), self.numbers,
                         self.level_sums[(node.depth + 1) % 2])

    cdef int prepare_level(self, Siblings* sibling_pairs, Py_ssize_t count) except -1 nogil:
        if sibling_pairs.parent == NULL:
            return 0
        self.level = sibling_pairs
        return self.pool.run(renumber_task, <void*>self, count,
                             2.0 * count * sibling_pairs.parent.count)

    cdef inline void partition_feature(self, const Siblings* siblings, int feature) noexcept nogil:
        """Give the siblings their sorted entries of one feature, from their parent's."""
        cdef const GrowNode* parent = siblings.parent
        cdef const GrowNode* root = siblings.small
        cdef Py_ssize_t n_rows = self.binned.n_rows
        if parent != NULL:
            kernels.partition_entries(self.numbers, parent.children[1].start,
                                      self.entries(parent, feature), parent.count,
                                      parent.children[0].count,
                                      self.entries(parent.children, feature))
        elif self.sampled:  # the sample is like a left child of the whole table
            kernels.partition_entries(self.numbers, root.count, self.sorted + feature * n_rows,
                                      n_rows, root.count, self.entries(root, feature))

    cdef void search_part(self, const Siblings* siblings, Py_ssize_t part, Split* best,
                          int thread) noexcept nogil:
        cdef int k
        cdef int feature = self.parts[part]
        cdef const GrowNode* node
        cdef SplitContext context
        self.partition_feature(siblings, feature)
        for k in range(2):
            node = siblings.large if k else siblings.small
            if node == NULL or not may_use(node, feature):
                continue
            if takes_sets(self.binned.mapper.lookups + feature):
                self.search_cells(node, feature, self.cells_of(node, feature, thread), best + k,
                                  thread)
            else:
                context = self.context_of(node, feature)
                kernels.scan_entries(&context, self.entries(node, feature), node.count,
                                     self.sums(node), best + k)

    cdef void search_serial(self, Siblings* siblings, int thread, int nesting) noexcept nogil:
        cdef Split best[2]
        cdef Py_ssize_t part
        self.renumber(siblings.parent)
        start_search(siblings, best)
        for part in range(self.n_parts):
            if siblings.parent.count > 4096 and self.pool.should_stop(thread):
                return
            self.search_part(siblings, part, best, thread)
        siblings.small.split = best[0]
        siblings.large.split = best[1]

    cdef const Sums* cells_of(self, const GrowNode* node, int feature, int thread) noexcept nogil:
        cdef Sums* cells = self.spaces[thread].gathered
        cdef const RowEntry* entries = self.entries(node, feature)
        cdef const Sums* sums = self.sums(node)
        cdef Py_ssize_t i
        cdef Py_ssize_t n_bins = self.binned.mapper.n_bins(feature)
        memset(cells, 0, n_bins * sizeof(Sums))
        for i in range(node.count):
            cells[entries[i].bin].grad += sums[entries[i].row].grad
            cells[entries[i].bin].hess += sums[entries[i].row].hess
        kernels.accumulate(cells, n_bins, n_bins, node.total)
        return cells


cdef void sort_task(void* context, Py_ssize_t feature, int thread) noexcept nogil:
    (<ExactFinder>context).sort(feature, thread)


cdef void renumber_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    (<ExactFinder>context).renumber((<ExactFinder>context).level[task].parent)

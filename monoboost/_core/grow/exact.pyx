"""Exact greedy split finding: each feature's rows are sorted once, and stay sorted in nodes."""

from libc.stdint cimport int8_t, uint32_t
from libc.string cimport memset

from monoboost._core.binning.bin_mapper cimport takes_sets
from monoboost._core.binning.binned_matrix cimport Coded
from monoboost._core.binning.sorting cimport sort_codes
from monoboost._core.grow.finder cimport Bud, Family, SplitFinder, may_use, start_search
from monoboost._core.runtime.dispatch cimport kernels
from monoboost._kernels.structs cimport Entry, Search, Split, Sums


cdef class ExactFinder(SplitFinder):
    """Tries a cut between every two codes at a node.

    Each split numbers its rows again, within the children's ranges, and moves their sums along.
    A node then reads only its own small part of memory.
    """

    cdef Entry* sorted  # every row, feature by feature
    cdef Entry* levels[2]  # the nodes of even and of odd depth
    cdef Sums* level_sums[2]
    cdef uint32_t* numbers  # each row's number in the next level
    cdef Family* level
    cdef bint sampled
    cdef int* parts  # the features in use

    def __init__(self, Coded coded, const int8_t[::1] directions):
        SplitFinder.__init__(self, coded, directions)
        cdef Py_ssize_t n_features = coded.book.n_columns, size = n_features * coded.n_rows
        self.sorted = <Entry*>self.arena.take(size, sizeof(Entry))
        self.levels[0] = <Entry*>self.arena.take(size, sizeof(Entry))
        self.levels[1] = <Entry*>self.arena.take(size, sizeof(Entry))
        # One buffer for all that is read at random, so that it gets huge pages sooner.
        self.level_sums[0] = <Sums*>self.arena.take(3 * coded.n_rows, sizeof(Sums))
        self.level_sums[1] = self.level_sums[0] + coded.n_rows
        self.numbers = <uint32_t*>(self.level_sums[1] + coded.n_rows)
        self.parts = <int*>self.arena.take(n_features, sizeof(int))
        self.choose_shards(self.team.size)
        with nogil:
            self.team.run(sort_task, <void*>self, n_features, 5.0 * size)

    cdef void sort(self, Py_ssize_t feature, int thread) noexcept nogil:
        sort_codes(self.coded.column(feature), self.coded.book.width, NULL, self.coded.n_rows, 0,
                   self.coded.book.n_codes(feature), <uint32_t*>self.spaces[thread].scores,
                   self.sorted + feature * self.coded.n_rows)

    cdef double cost(self, const Bud* bud) noexcept nogil:
        return 4.0 * bud.count * self.n_parts

    cdef int start_tree(self, const Bud* root) except -1 nogil:
        cdef Py_ssize_t i
        self.n_parts = 0
        for i in range(self.coded.book.n_columns):
            self.parts[self.n_parts] = <int>i
            self.n_parts += self.in_use[i]
        self.sampled = root.count < self.coded.n_rows
        if self.sampled:
            memset(self.numbers, 0xFF, self.coded.n_rows * sizeof(uint32_t))
            for i in range(root.count):
                self.numbers[root.rows[i]] = <uint32_t>i
                self.level_sums[0][i] = (<const Sums*>self.gradients.rows)[root.rows[i]]
        return 0

    cdef Entry* entries(self, const Bud* bud, int feature) noexcept nogil:
        cdef Entry* level = self.levels[bud.depth % 2]
        if bud.depth == 0 and not self.sampled:
            level = self.sorted
        return level + feature * self.coded.n_rows + bud.start

    cdef const Sums* sums(self, const Bud* bud) noexcept nogil:
        if bud.depth == 0 and not self.sampled:
            return <const Sums*>self.gradients.rows
        return self.level_sums[bud.depth % 2]

    cdef void renumber(self, const Bud* bud) noexcept nogil:
        kernels.renumber(self.route_of(bud), self.entries(bud, bud.split.feature), bud.count,
                         bud.start, bud.children[1].start, self.sums(bud), self.numbers,
                         self.level_sums[(bud.depth + 1) % 2])

    cdef int prepare_level(self, Family* families, Py_ssize_t count) except -1 nogil:
        if families.parent == NULL:
            return 0
        self.level = families
        return self.team.run(renumber_task, <void*>self, count, 2.0 * count * families.parent.count)

    cdef void search_part(self, const Family* family, Py_ssize_t part, Split* best,
                          int thread) noexcept nogil:
        cdef int feature = self.parts[part], k
        cdef const Bud* parent = family.parent
        cdef const Bud* bud
        cdef Search search
        if parent != NULL:
            kernels.partition_entries(self.numbers, parent.children[1].start,
                                      self.entries(parent, feature), parent.count,
                                      parent.children.count, self.entries(parent.children, feature))
        elif self.sampled:
            kernels.partition_entries(self.numbers, family.small.count,
                                      self.sorted + feature * self.coded.n_rows, self.coded.n_rows,
                                      family.small.count, self.entries(family.small, feature))
        for k in range(2):
            bud = family.large if k else family.small
            if bud == NULL or not may_use(bud, feature):
                continue
            if takes_sets(self.coded.book.rulers + feature):
                self.search_cells(bud, feature, self.cells_of(bud, feature, thread), best + k,
                                  thread)
            else:
                search = self.search_of(bud, feature)
                kernels.scan_entries(&search, self.entries(bud, feature), bud.count,
                                     self.sums(bud), best + k)

    cdef void search_alone(self, Family* family, int thread, int nesting) noexcept nogil:
        cdef Split best[2]
        cdef Py_ssize_t part
        self.renumber(family.parent)
        start_search(family, best)
        for part in range(self.n_parts):
            if family.parent.count > 4096 and self.team.should_stop(thread):
                return
            self.search_part(family, part, best, thread)
        family.small.split, family.large.split = best[0], best[1]

    cdef const Sums* cells_of(self, const Bud* bud, int feature, int thread) noexcept nogil:
        cdef Sums* cells = self.spaces[thread].gathered
        cdef const Entry* entries = self.entries(bud, feature)
        cdef const Sums* sums = self.sums(bud)
        cdef Py_ssize_t i, n_codes = self.coded.book.n_codes(feature)
        memset(cells, 0, n_codes * sizeof(Sums))
        for i in range(bud.count):
            cells[entries[i].code].grad += sums[entries[i].row].grad
            cells[entries[i].code].hess += sums[entries[i].row].hess
        kernels.accumulate(cells, n_codes, n_codes, bud.total)
        return cells


cdef void sort_task(void* context, Py_ssize_t feature, int thread) noexcept nogil:
    (<ExactFinder>context).sort(feature, thread)


cdef void renumber_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    (<ExactFinder>context).renumber((<ExactFinder>context).level[task].parent)

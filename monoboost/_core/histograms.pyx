"""Split finding on histograms: sum the smaller sibling's rows, and subtract for the larger."""

from libc.stdint cimport int8_t, int64_t

from monoboost._core.coded cimport Coded
from monoboost._core.dispatch cimport kernels
from monoboost._core.finder cimport MOST_TASKS, Bud, Family, SplitFinder, start_search
from monoboost._core.layout cimport Layout, Place
from monoboost._core.team cimport pieces
from monoboost._kernels.structs cimport Block, Search, Split, Sums

cdef enum:
    SLICE_ROWS = 1 << 20  # the most rows in a task, so that Ctrl-C is seen soon
    LEAST_SLICE_ROWS = 1024  # fewer do not pay for a histogram of their own


cdef struct Slice:
    const Family* family
    int index


cdef class HistogramFinder(SplitFinder):
    cdef Layout layout
    cdef Sums* spare  # a chain of free histograms, each holding the address of the next
    cdef Sums** stacks  # for each thread, one histogram for each level of nesting
    cdef int64_t** zeros  # for each thread, the packed cells of one block
    cdef Slice* slices
    cdef Sums** slice_cells
    cdef int* parts  # the places of the features in use, in block order

    def __init__(self, Coded coded, const int8_t[::1] directions, int max_depth):
        SplitFinder.__init__(self, coded, directions)
        self.layout = Layout(coded)
        cdef Py_ssize_t n_features = coded.book.n_columns
        cdef int thread, nesting = min(max_depth, int(coded.n_rows).bit_length())
        # Emptying packed cells costs more than they save once features have many bins.
        self.may_pack = self.layout.n_cells <= 512 * n_features
        self.slices = <Slice*>self.arena.take(2 * MOST_TASKS, sizeof(Slice))
        self.slice_cells = <Sums**>self.arena.take(2 * MOST_TASKS, sizeof(Sums*))
        self.parts = <int*>self.arena.take(n_features, sizeof(int))
        self.stacks = <Sums**>self.arena.take(self.team.size, sizeof(Sums*))
        self.zeros = <int64_t**>self.arena.take(self.team.size, sizeof(int64_t*))
        for thread in range(self.team.size):
            self.stacks[thread] = <Sums*>self.arena.take(nesting * self.layout.n_cells,
                                                         sizeof(Sums))
            self.zeros[thread] = <int64_t*>self.arena.take_zeros(self.layout.largest_block, 8)

    cdef double cost(self, const Bud* bud) noexcept nogil:
        return 3.0 * self.layout.n_cells

    cdef int start_tree(self, const Bud* root) except -1 nogil:
        cdef int place
        self.layout.use(self.in_use)
        self.n_parts = 0
        for place in range(self.layout.block_starts[self.layout.n_blocks]):
            self.parts[self.n_parts] = place
            self.n_parts += self.in_use[self.layout.places[place].feature]
        return 0

    cdef Sums* lend(self) except NULL nogil:
        cdef Sums* cells = self.spare
        if cells == NULL:
            with gil:
                return <Sums*>self.arena.take(self.layout.n_cells + 1, sizeof(Sums))
        self.spare = (<Sums**>cells)[0]
        return cells

    cdef void take_back(self, Sums* cells) noexcept nogil:
        (<Sums**>cells)[0], self.spare = self.spare, cells

    cdef void release(self, Bud* bud) noexcept nogil:
        self.take_back(bud.cells)

    cdef void fill(self, const Family* family, int index, int b, int thread) noexcept nogil:
        """Sum one slice of the small sibling's rows into one block of the slice's histogram."""
        cdef const Block* block = self.layout.blocks + b
        cdef Py_ssize_t start = family.small.count * index // family.n_slices
        cdef Py_ssize_t count = family.small.count * (index + 1) // family.n_slices - start
        cdef Sums* cells = family.slices[index] + block.first_cell
        if block.n_used == 0:
            return
        if self.gradients.packed:
            kernels.fill_packed(block, family.small.rows + start, count,
                                <int64_t*>self.gradients.rows, self.zeros[thread], cells)
        else:
            kernels.fill(block, family.small.rows + start, count, <Sums*>self.gradients.rows, cells)

    cdef int prepare_level(self, Family* families, Py_ssize_t count) except -1 nogil:
        cdef Py_ssize_t f, rows = 0, n_slices = 0, size, n_blocks = self.layout.n_blocks
        cdef Family* family
        cdef int index
        for f in range(count):
            rows += families[f].small.count
        size = pieces(rows, pieces(2 * self.team.size, max(1, n_blocks)))
        size = SLICE_ROWS if self.team.size == 1 else min(max(size, LEAST_SLICE_ROWS), SLICE_ROWS)
        for f in range(count):
            family = families + f
            family.n_slices = <int>pieces(family.small.count, size)
            family.slices = self.slice_cells + n_slices
            for index in range(family.n_slices):
                family.slices[index], self.slices[n_slices] = self.lend(), Slice(family, index)
                n_slices += 1
            hand_down(family)
        return self.team.run(fill_task, <void*>self, n_slices * n_blocks,
                             0.7 * rows * self.layout.updates)

    cdef void end_level(self, Family* families, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t f, index
        for f in range(count):
            for index in range(1, families[f].n_slices):
                self.take_back(families[f].slices[index])

    cdef void search_alone(self, Family* family, int thread, int nesting) noexcept nogil:
        cdef Split best[2]
        cdef Py_ssize_t part
        cdef int block, filled = -1
        family.small.cells = self.stacks[thread] + nesting * self.layout.n_cells
        family.n_slices, family.slices = 1, &family.small.cells
        hand_down(family)
        start_search(family, best)
        for part in range(self.n_parts):
            block = self.layout.places[self.parts[part]].block
            if block != filled:  # each block is searched while it is still in the cache
                if self.team.should_stop(thread):
                    return
                self.fill(family, 0, block, thread)
                filled = block
            self.search_part(family, part, best)
        family.small.split, family.large.split = best[0], best[1]

    cdef void search_part(self, const Family* family, Py_ssize_t part, Split* best) noexcept nogil:
        cdef const Place* place = self.layout.places + self.parts[part]
        cdef Sums* small = family.small.cells + place.first_cell
        cdef Search search
        reduce(family, place)
        if family.small.open:
            search = self.search_of(family.small, place.feature)
            kernels.scan_cells(&search, small, best)
        if family.large != NULL and family.large.open:
            kernels.subtract_cells(family.large.cells + place.first_cell, small, place.n_cells)
            search = self.search_of(family.large, place.feature)
            kernels.scan_cells(&search, family.large.cells + place.first_cell, best + 1)

    cdef double threshold(self, const Split* split) noexcept nogil:
        return self.coded.book.rulers[split.feature].uppers[
            split.cut - self.coded.book.rulers[split.feature].first_code]


cdef inline void hand_down(Family* family) noexcept nogil:
    family.small.cells = family.slices[0]
    if family.parent != NULL:
        family.large.cells = family.parent.cells


cdef inline void reduce(const Family* family, const Place* place) noexcept nogil:
    """Add up the workers' sums for one feature, in any order, and restore a left-out cell."""
    cdef Sums* cells = family.small.cells + place.first_cell
    cdef Sums rest = family.small.total
    cdef Py_ssize_t k
    for k in range(1, family.n_slices):
        kernels.add_cells(cells, family.slices[k] + place.first_cell, place.n_cells)
    if place.common >= 0:
        for k in range(place.n_cells):
            rest.grad -= cells[k].grad
            rest.hess -= cells[k].hess
        cells[place.common] = rest


cdef void fill_slice(HistogramFinder self, Py_ssize_t task, int thread) noexcept nogil:
    cdef Slice piece = self.slices[task // self.layout.n_blocks]
    self.fill(piece.family, piece.index, <int>(task % self.layout.n_blocks), thread)


cdef void fill_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    fill_slice(<HistogramFinder>context, task, thread)

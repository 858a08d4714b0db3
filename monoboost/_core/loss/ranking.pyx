"""NDCG, and LambdaMART's derivatives of it.

Rows with equal scores count as if they stood in a random order, and both results are means over
those orders. Rows that also have equal labels form one cell, and so get the very same bits.
"""

cimport cython
from libc.stdint cimport int64_t, uint32_t

import numpy as np

from monoboost._core.binning.sorting cimport Keyed, sort
from monoboost._core.runtime.dispatch cimport kernels
from monoboost._core.runtime.memory cimport Arena
from monoboost._core.runtime.thread_pool cimport ThreadPool
from monoboost._kernels.arithmetic cimport exp, log, log1p
from monoboost._kernels.structs cimport Cells

cdef enum:
    TASK_ROWS = 1024

cdef double LN2 = 0.6931471805599453


@cython.final
cdef class Queries:
    """Rows with labels, each in the query that its whole number names. Serves one thread's calls.

    Attributes:
        sizes: For each row, the number of rows in its query.
    """

    cdef readonly object sizes
    cdef Arena arena
    cdef ThreadPool pool
    cdef const int64_t[::1] order  # by query, then by falling label
    cdef const double[::1] gains  # in that order
    cdef const int64_t[::1] starts
    cdef const int64_t[::1] first_queries  # of each task
    cdef double* discounts
    cdef Py_ssize_t top
    cdef Py_ssize_t largest
    cdef Keyed* ranked  # for each thread, two lists
    cdef Cells* cells  # for each thread
    # The call in hand.
    cdef const double* raw
    cdef double* out[2]

    def __init__(self, y, query, Py_ssize_t top, ThreadPool pool):
        order = np.lexsort((-y, query))
        starts = np.append(np.flatnonzero(np.diff(query[order], prepend=-1)), len(y))
        sizes = np.diff(starts)
        self.sizes = np.empty(len(y))
        self.sizes[order] = np.repeat(sizes, sizes)
        self.first_queries = np.unique(starts.searchsorted([*range(0, len(y), TASK_ROWS), len(y)]))
        self.arena = Arena()
        self.pool = pool
        self.order = order
        self.starts = starts
        self.largest = sizes.max()
        self.top = min(top, self.largest)
        cdef double[::1] gains = y[order]
        cdef Py_ssize_t i
        for i in range(gains.shape[0]):
            gains[i] = exp(LN2 * gains[i]) - 1
        self.gains, self.discounts = gains, <double*>self.arena.take(self.top, sizeof(double))
        for i in range(self.top):
            self.discounts[i] = LN2 / log(i + 2)
        self.ranked = <Keyed*>self.arena.take(2 * pool.size * self.largest, sizeof(Keyed))
        self.cells = <Cells*>self.arena.take(pool.size, sizeof(Cells))
        for i in range(pool.size * sizeof(Cells) // sizeof(double*)):
            (<void**>self.cells)[i] = self.arena.take_zeros(self.largest + 4, sizeof(double))

    def derivatives(self, const double[::1] raw):
        """Each row's gradient and hessian."""
        arrays = np.empty(len(self.order)), np.empty(len(self.order))
        self.visit(raw, arrays[0], arrays[1])
        return arrays

    def ndcg(self, const double[::1] raw):
        """For each row, the NDCG of its query; 1 if no row of that is relevant."""
        found = np.empty(len(self.order))
        self.visit(raw, found, None)
        return found

    cdef int visit(self, const double[::1] raw, double[::1] first, double[::1] second) except -1:
        if raw.shape[0] != self.order.shape[0]:
            raise ValueError(f"there are {len(self.order)} labels but {raw.shape[0]} scores")
        self.raw = &raw[0]
        self.out[0] = &first[0]
        self.out[1] = NULL if second is None else &second[0]
        with nogil:
            self.pool.run(query_task, <void*>self, self.first_queries.shape[0] - 1,
                          30.0 * raw.shape[0])
        return 0

    cdef void score_query(self, Py_ssize_t query, int thread) noexcept nogil:
        cdef Py_ssize_t start = self.starts[query]
        cdef Py_ssize_t count = self.starts[query + 1] - start
        cdef const int64_t* rows = &self.order[start]
        cdef const double* gains = &self.gains[start]
        cdef Keyed* ranked = self.ranked + 2 * thread * self.largest
        cdef Cells cells = self.cells[thread]
        cdef double factor
        cdef double ideal = 0
        cdef double found = 0
        cdef Py_ssize_t i, c, n_cells, n_top, _
        if gains[0] == gains[count - 1]:  # every order is the best
            for i in range(count):
                self.write(rows[i], self.out[1] == NULL, 0)
            return
        for i in range(min(count, self.top)):
            ideal += gains[i] * self.discounts[i]
        for i in range(count):
            ranked[i] = Keyed(-self.raw[rows[i]], <uint32_t>i)
        sort(ranked, ranked + count, count)
        n_cells = list_cells(ranked, gains, count, cells)
        n_top = self.share_discounts(cells, n_cells)
        if self.out[1] == NULL:
            for c in range(n_top):
                found += cells.rows[c] * cells.gain[c] * cells.discount[c]
            for i in range(count):
                self.write(rows[i], found / ideal, 0)
            return
        # A query's pull grows only with the log of its pairs', so that long ones do not take over.
        found = kernels.pull_pairs(cells, n_top, n_cells)
        factor = log1p(found / ideal) / LN2 / found if found > 1e-100 else 1 / ideal
        for c in range(n_cells):
            for _ in range(<Py_ssize_t>cells.rows[c]):
                self.write(rows[ranked.index], factor * cells.grad[c], factor * cells.hess[c])
                ranked += 1

    cdef void write(self, Py_ssize_t row, double first, double second) noexcept nogil:
        self.out[0][row] = first
        if self.out[1] != NULL:
            self.out[1][row] = second

    cdef Py_ssize_t share_discounts(self, Cells cells, Py_ssize_t n_cells) noexcept nogil:
        """Return the number of cells that have any."""
        cdef Py_ssize_t i, stop
        cdef Py_ssize_t start = 0
        cdef Py_ssize_t rank = 0
        cdef double tied, total, differences
        while start < n_cells and rank < self.top:
            stop = start
            tied = 0
            total = 0
            differences = 0
            while stop == start or stop < n_cells and cells.score[stop] == cells.score[start]:
                stop, tied = stop + 1, tied + cells.rows[stop]
            for i in range(min(<Py_ssize_t>tied, self.top - rank)):
                total += self.discounts[rank + i]
                differences += (tied - 1 - 2 * i) * self.discounts[rank + i]
            for i in range(start, stop):
                cells.discount[i] = total / tied
                cells.spread[i] = 2 * differences / (tied * (tied - 1)) if tied > 1 else 0
            start = stop
            rank = rank + <Py_ssize_t>tied
        return start


cdef Py_ssize_t list_cells(const Keyed* ranked, const double* gains, Py_ssize_t count,
                           Cells cells) noexcept nogil:
    cdef Py_ssize_t i
    cdef Py_ssize_t last = -1
    cdef double score, gain
    for i in range(count):
        score = -ranked[i].key
        gain = gains[ranked[i].index]
        if last < 0 or score != cells.score[last] or gain != cells.gain[last]:
            last += 1
            cells.score[last] = score
            cells.gain[last] = gain
            cells.rows[last] = cells.discount[last] = 0
        cells.rows[last] += 1
    return last + 1


cdef void query_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef Py_ssize_t query
    for query in range((<Queries>context).first_queries[task],
                       (<Queries>context).first_queries[task + 1]):
        (<Queries>context).score_query(query, thread)

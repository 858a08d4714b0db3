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
from monoboost._kernels.structs cimport QueryCells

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
    cdef double* discounts  # 1 / log2(rank + 2), for the first `top` ranks
    cdef Py_ssize_t top
    cdef Py_ssize_t largest  # the most rows in a query
    cdef Keyed* ranked  # for each thread, two lists
    cdef QueryCells* cells  # for each thread
    # The current call: `out` is the gradients and the hessians, or the NDCG and NULL.
    cdef const double* raw
    cdef double* out[2]

    def __init__(self, y, query, Py_ssize_t top, ThreadPool pool):
        order = np.lexsort((-y, query))
        starts = np.append(np.flatnonzero(np.diff(query[order], prepend=-1)), len(y))
        sizes = np.diff(starts)
        self.sizes = np.empty(len(y))
        self.sizes[order] = np.repeat(sizes, sizes)
        task_rows = [*range(0, len(y), TASK_ROWS), len(y)]
        self.first_queries = np.unique(starts.searchsorted(task_rows))
        self.arena = Arena()
        self.pool = pool
        self.order = order
        self.starts = starts
        self.largest = sizes.max()
        self.top = min(top, self.largest)
        cdef double[::1] gains = y[order]
        cdef Py_ssize_t i
        for i in range(gains.shape[0]):
            gains[i] = exp(LN2 * gains[i]) - 1  # 2^label - 1
        self.gains = gains
        self.discounts = <double*>self.arena.take(self.top, sizeof(double))
        for i in range(self.top):
            self.discounts[i] = LN2 / log(i + 2)
        self.ranked = <Keyed*>self.arena.take(2 * pool.size * self.largest, sizeof(Keyed))
        self.cells = <QueryCells*>self.arena.take(pool.size, sizeof(QueryCells))
        # Every field of the struct is an array of doubles, so one loop allocates them all.
        for i in range(pool.size * sizeof(QueryCells) // sizeof(double*)):
            (<void**>self.cells)[i] = self.arena.take_zeros(self.largest + 4, sizeof(double))

    def derivatives(self, const double[::1] raw):
        """Each row's gradient and hessian."""
        grad = np.empty(len(self.order))
        hess = np.empty(len(self.order))
        self.score_queries(raw, grad, hess)
        return grad, hess

    def ndcg(self, const double[::1] raw):
        """For each row, the NDCG of its query; 1 if no row of that is relevant."""
        found = np.empty(len(self.order))
        self.score_queries(raw, found, None)
        return found

    cdef int score_queries(self, const double[::1] raw, double[::1] first,
                           double[::1] second) except -1:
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
        """Write the derivatives, or the NDCG, for the rows of one query."""
        cdef Py_ssize_t start = self.starts[query]
        cdef Py_ssize_t count = self.starts[query + 1] - start
        cdef const int64_t* rows = &self.order[start]
        cdef const double* gains = &self.gains[start]
        cdef Keyed* ranked = self.ranked + 2 * thread * self.largest
        cdef QueryCells cells = self.cells[thread]
        cdef double factor, pull
        cdef double ideal = 0  # the DCG of the best order
        cdef double dcg = 0
        cdef bint wants_ndcg = self.out[1] == NULL
        cdef Py_ssize_t i, c, n_cells, n_top, _
        if gains[0] == gains[count - 1]:  # every order is the best
            for i in range(count):
                self.write(rows[i], 1 if wants_ndcg else 0, 0)
            return
        for i in range(min(count, self.top)):
            ideal += gains[i] * self.discounts[i]
        for i in range(count):
            ranked[i] = Keyed(-self.raw[rows[i]], <uint32_t>i)
        sort(ranked, ranked + count, count)
        n_cells = list_cells(ranked, gains, count, cells)
        n_top = self.average_discounts(cells, n_cells)
        if wants_ndcg:
            for c in range(n_top):
                dcg += cells.rows[c] * cells.gain[c] * cells.discount[c]
            for i in range(count):
                self.write(rows[i], dcg / ideal, 0)
            return
        # The pairs' gradients add up to pull / ideal in size. They are scaled to log2(1 + that), so
        # that long queries do not take over.
        pull = kernels.pull_pairs(cells, n_top, n_cells)
        if pull > 1e-100:
            factor = log1p(pull / ideal) / LN2 / pull
        else:
            factor = 1 / ideal
        for c in range(n_cells):
            for _ in range(<Py_ssize_t>cells.rows[c]):
                self.write(rows[ranked.index], factor * cells.grad[c], factor * cells.hess[c])
                ranked += 1

    cdef void write(self, Py_ssize_t row, double first, double second) noexcept nogil:
        self.out[0][row] = first
        if self.out[1] != NULL:
            self.out[1][row] = second

    cdef Py_ssize_t average_discounts(self, QueryCells cells, Py_ssize_t n_cells) noexcept nogil:
        """Give cells with equal scores the mean discount of the ranks that they tie for.

        Return the number of cells that reach into the first `top` ranks. The rest have none.
        """
        cdef Py_ssize_t i, stop
        cdef Py_ssize_t start = 0
        cdef Py_ssize_t rank = 0
        cdef double tied, total, differences
        while start < n_cells and rank < self.top:
            stop = start
            tied = 0
            total = 0
            differences = 0
            while stop == start or (stop < n_cells and cells.score[stop] == cells.score[start]):
                tied += cells.rows[stop]
                stop += 1
            for i in range(min(<Py_ssize_t>tied, self.top - rank)):
                total += self.discounts[rank + i]
                # Of the pairs of tied ranks, this one is the better in tied - 1 - i, worse in i.
                differences += (tied - 1 - 2 * i) * self.discounts[rank + i]
            for i in range(start, stop):
                cells.discount[i] = total / tied
                cells.spread[i] = 2 * differences / (tied * (tied - 1)) if tied > 1 else 0
            start = stop
            rank = rank + <Py_ssize_t>tied
        return start


cdef Py_ssize_t list_cells(const Keyed* ranked, const double* gains, Py_ssize_t count,
                           QueryCells cells) noexcept nogil:
    """Merge the ranked rows that have the same score and gain, and return the number of cells."""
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
            cells.rows[last] = 0
            cells.discount[last] = 0
        cells.rows[last] += 1
    return last + 1


cdef void query_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef Py_ssize_t query
    for query in range((<Queries>context).first_queries[task],
                       (<Queries>context).first_queries[task + 1]):
        (<Queries>context).score_query(query, thread)

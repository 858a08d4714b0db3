"""How much each row matters to the next trees, and drawing rows by that.

A row's squared importance is s^2 = g^2 + HESSIAN_SHARE * sigma^2 * h, summed over the outputs. Here
g and h are its weighted gradient and hessian, and sigma^2 * h is what g^2 would be on average. So a
row that is well fitted now, but need not stay so, keeps a fair chance. Rows are sorted into grades
of s^2, four to each doubling, and all the rows of a grade have one probability.
"""

from libc.math cimport ldexp
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcpy

import numpy as np

from monoboost._core.loss.gradients cimport Gradients
from monoboost._core.runtime.memory cimport address, start_of
from monoboost._core.runtime.thread_pool cimport ThreadPool, pieces
from monoboost._kernels.structs cimport Sums

from monoboost._core.runtime.collective import allreduce_sum

cdef enum:
    TASK_ROWS = 1 << 13
    GRADE_SHIFT = 21  # leaves a positive float32's exponent and two more bits
    N_GRADES = 1 << (31 - GRADE_SHIFT)

cdef double HESSIAN_SHARE = 0.25
cdef double MIN_SQUARE = 1e-3  # of the mean g^2. It bounds the weight that a drawn row can get
cdef double MAX_SQUARE = 1e20

# The s^2 in the middle of each grade.
GRADE_SQUARES = ((np.arange(N_GRADES - 8, dtype=np.uint32) << GRADE_SHIFT) + (1 << GRADE_SHIFT - 1)
                 ).view(np.float32).astype(np.float64)


cdef class Importance:
    """Holds s^2 for each row, where each output's mean g^2 counts as 1."""

    cdef ThreadPool pool
    cdef Py_ssize_t n_rows
    cdef Py_ssize_t n_all_rows  # on all the workers
    cdef float[::1] squares
    # The arguments and the results of the current call, for its tasks.
    cdef Gradients gradients
    cdef bint is_first
    cdef double grad_factor
    cdef double hess_factor
    cdef int64_t[:, ::1] counts  # by thread and grade
    cdef const uint32_t* tickets
    cdef uint32_t turn
    cdef const int64_t* limits
    cdef uint32_t* drawn  # each task fills the start of its own range
    cdef int64_t* n_drawn  # by task

    def __init__(self, Py_ssize_t n_rows, ThreadPool pool):
        self.pool = pool
        self.n_rows = n_rows
        self.n_all_rows = allreduce_sum(n_rows)
        self.squares = np.empty(n_rows, np.float32)

    def add(self, Gradients gradients, bint is_first, double mean_weight):
        """Add one output, or start again with it. The gradients must have found their noise."""
        # All in the units of the integer sums.
        # Half of the hessians' exponent goes in before the square, which then cannot overflow.
        cdef int half = gradients.hess_exponent // 2
        cdef double noise = ldexp(gradients.noise, gradients.grad_exponent - half)
        cdef double variance = ldexp(noise * noise, 2 * half - gradients.hess_exponent)
        cdef double n_rows = self.n_all_rows
        cdef double mean_square = variance * (gradients.total.hess / n_rows) * mean_weight
        self.gradients = gradients
        self.is_first = is_first
        self.grad_factor = 0
        self.hess_factor = 0
        if mean_square > 0:  # otherwise the fit is exact, and every row is as important
            self.grad_factor = 1 / mean_square
            self.hess_factor = HESSIAN_SHARE * variance / mean_square
        self.counts = np.zeros((self.pool.size, N_GRADES), np.int64)
        with nogil:
            self.pool.run(add_task, <void*>self, pieces(self.n_rows, TASK_ROWS), 2.0 * self.n_rows)

    cdef void add_rows(self, Py_ssize_t task, int thread) noexcept nogil:
        cdef Py_ssize_t i
        cdef Py_ssize_t start = task * TASK_ROWS
        cdef Py_ssize_t stop = min(start + TASK_ROWS, self.n_rows)
        cdef const double* weight = self.gradients.weights.weights.fractional
        if weight == NULL:
            weight = self.gradients.weights.weights.whole
        cdef const Sums* rows = <const Sums*>self.gradients.rows
        cdef float* squares = &self.squares[0]
        cdef int64_t* counts = &self.counts[thread, 0]
        cdef double grad_factor = self.grad_factor
        cdef double hess_factor = self.hess_factor
        cdef double grad, expected, square
        cdef bint is_first = self.is_first
        for i in range(start, stop):
            grad = rows[i].grad
            expected = hess_factor * rows[i].hess
            if weight != NULL:  # the gradient carries the weight, so its square does so twice
                expected *= weight[i]
            square = grad_factor * grad * grad + expected
            square = square if square < MAX_SQUARE else MAX_SQUARE  # even NaN must have a grade
            squares[i] = <float>(square + (MIN_SQUARE if is_first else squares[i]))
        for i in range(start, stop):
            counts[grade_of(squares + i)] += 1

    def grade_counts(self):
        """Return how many of all the workers' rows are in each grade of GRADE_SQUARES."""
        return allreduce_sum(np.asarray(self.counts).sum(axis=0))[:len(GRADE_SQUARES)]

    def draw(self, const uint32_t[::1] tickets, uint32_t turn, const int64_t[::1] limits):
        """Return the rows whose ticket + turn, modulo 2^32, is under their grade's limit.

        With them come their grades.
        """
        cdef Py_ssize_t n_tasks = pieces(self.n_rows, TASK_ROWS)
        drawn = np.empty((n_tasks, TASK_ROWS), np.uint32)
        n_drawn = np.empty(n_tasks, np.int64)
        self.tickets = start_of(tickets)
        self.turn = turn
        self.limits = start_of(limits)
        self.drawn = <uint32_t*>address(drawn)
        self.n_drawn = <int64_t*>address(n_drawn)
        with nogil:
            self.pool.run(draw_task, <void*>self, n_tasks, self.n_rows)
        by_task = [rows[:count] for rows, count in zip(drawn, n_drawn.tolist())]
        rows = np.concatenate([np.empty(0, np.uint32), *by_task])
        return rows, np.asarray(self.squares).view(np.uint32)[rows] >> GRADE_SHIFT

    cdef void draw_rows(self, Py_ssize_t task) noexcept nogil:
        cdef Py_ssize_t i
        cdef Py_ssize_t start = task * TASK_ROWS
        cdef Py_ssize_t count = 0
        cdef uint32_t* drawn = self.drawn + start
        cdef const float* squares = &self.squares[0]
        cdef const uint32_t* tickets = self.tickets
        cdef const int64_t* limits = self.limits
        cdef uint32_t turn = self.turn
        for i in range(start, min(start + TASK_ROWS, self.n_rows)):
            drawn[count] = <uint32_t>i  # it is kept by counting it, which takes no branch
            count += <uint32_t>(tickets[i] + turn) < limits[grade_of(squares + i)]
        self.n_drawn[task] = count


cdef inline uint32_t grade_of(const float* square) noexcept nogil:
    cdef uint32_t bits
    memcpy(&bits, square, sizeof(bits))
    return bits >> GRADE_SHIFT


cdef void add_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    (<Importance>context).add_rows(task, thread)


cdef void draw_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    (<Importance>context).draw_rows(task)

"""Each round's gradients and hessians, as integers.

A first pass over the rows measures the largest of each, unless the loss has known bounds. Those set
the scales, and a second pass rounds the scaled values.
"""

from libc.math cimport isfinite, ldexp, sqrt
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

import numpy as np

from monoboost._core.numeric.statistics cimport exponent_to_fill
from monoboost._core.runtime.dispatch cimport kernels
from monoboost._core.runtime.memory cimport address, start_of
from monoboost._core.runtime.thread_pool cimport pieces
from monoboost._kernels.structs cimport BLOCK_ROWS, COUNT_BITS, OWN_BITS, Weights

from monoboost._core.runtime.collective import allgather, allreduce_sum, is_distributed

cdef enum:
    TASK_ROWS = 4 * BLOCK_ROWS
    PACKED_BITS = 63 - 2 * COUNT_BITS  # what is left beside a row count and room for carries
    PACK_FROM = 4096  # with fewer rows packing saves nothing, so they keep more bits


cdef struct RowBlock:
    # Steps through one task's rows, BLOCK_ROWS at a time.
    Py_ssize_t start
    int count
    Py_ssize_t stop  # of the task
    # The block's derivatives. They lie in the buffers, unless they are stored elsewhere already.
    const double* grad
    const double* hess
    double grad_buffer[BLOCK_ROWS]
    double hess_buffer[BLOCK_ROWS]


cdef void start_task(Gradients self, Py_ssize_t task, RowBlock* block) noexcept nogil:
    """Place `block` before the task's first row."""
    cdef int i
    block.start = task * TASK_ROWS
    block.count = 0
    block.stop = min(block.start + TASK_ROWS, self.n_rows)
    block.grad = block.grad_buffer
    block.hess = block.hess_buffer
    for i in range(BLOCK_ROWS):  # a loss whose hessians are all 1 does not write them
        block.hess_buffer[i] = 1


cdef void compute_derivatives(Gradients self, Py_ssize_t start, int count, double* grad,
                              double* hess) noexcept nogil:
    cdef int i
    kernels.derivatives(self.loss.spec, self.inputs[0] + start, self.inputs[1] + start, count,
                        grad, hess)
    if self.exposure != NULL:
        for i in range(count):
            grad[i] *= self.exposure[start + i]
            hess[i] *= self.exposure[start + i]


cdef bint next_block(Gradients self, RowBlock* block) noexcept nogil:
    """Move on to the next rows and their derivatives. Return false at the end of the task."""
    block.start += block.count
    if block.start >= block.stop:
        return False
    block.count = min(BLOCK_ROWS, block.stop - block.start)
    if self.stores_derivatives:
        block.grad = <const double*>self.rows + 2 * block.start
        block.hess = block.grad + block.count
    elif self.loss is not None:
        compute_derivatives(self, block.start, block.count, block.grad_buffer, block.hess_buffer)
    else:
        block.grad = self.inputs[0] + block.start
        if not self.unit_hessian:
            block.hess = self.inputs[1] + block.start
    return True


cdef inline double max_or_nan(double a, double b) noexcept nogil:
    """Return the greater, or NaN if either is NaN."""
    return b if b > a or b != b else a


cdef void measure(Gradients self, Py_ssize_t task) noexcept nogil:
    """Find the largest derivatives among one task's rows, times any fractional weights."""
    cdef RowBlock block
    cdef TaskSummary summary = TaskSummary(0, 0, 0, Sums(0, 0), 0)
    cdef const double* factors
    cdef double largest
    start_task(self, task, &block)
    while next_block(self, &block):
        factors = self.weights.starting_at(block.start).fractional
        if self.stores_derivatives:
            compute_derivatives(self, block.start, block.count, <double*>block.grad,
                                <double*>block.hess)
        largest = kernels.largest(block.grad, factors, block.count)
        summary.largest_grad = max_or_nan(summary.largest_grad, largest)
        if factors != NULL or not self.unit_hessian:
            largest = kernels.largest(block.hess, factors, block.count)
            summary.largest_hess = max_or_nan(summary.largest_hess, largest)
        if factors != NULL and self.finds_noise:
            largest = kernels.largest(block.grad, NULL, block.count)
            summary.largest_unweighted = max(summary.largest_unweighted, largest)
    self.summaries[task] = summary


cdef void quantise(Gradients self, Py_ssize_t task) noexcept nogil:
    """Scale and round one task's derivatives into `rows`, and sum them."""
    cdef RowBlock block
    cdef int64_t grad[BLOCK_ROWS]
    cdef int64_t hess[BLOCK_ROWS]
    cdef double grad_scale = ldexp(1, self.grad_exponent)
    cdef double hess_scale = ldexp(1, self.hess_exponent)
    cdef double shrink = ldexp(1, self.unit_exponent)
    cdef Sums total = Sums(0, 0)
    cdef int64_t squares = 0
    cdef Weights weights
    cdef int count
    start_task(self, task, &block)
    while next_block(self, &block):
        count = block.count
        weights = self.weights.starting_at(block.start)
        total.grad += kernels.round_values(block.grad, weights, grad_scale, False, count, grad)
        if self.finds_noise:
            squares += kernels.sum_squares(block.grad, weights, shrink, grad_scale, count)
        if self.packed:
            total.hess += count
            kernels.pack_sums(grad, count, <int64_t*>self.rows + block.start)
        else:
            # Hessians round up: a positive one stays positive, and a child that holds exactly
            # min_child_weight is not refused by rounding.
            total.hess += kernels.round_values(block.hess, weights, hess_scale, True, count, hess)
            kernels.pair_sums(grad, hess, count, <Sums*>self.rows + block.start)
    self.summaries[task].total = total
    self.summaries[task].squares = squares


cdef void add_own_hessians(Gradients self, Py_ssize_t task) noexcept nogil:
    """Round one task's hessians to fewer bits, and put each drawn row's own in the low OWN_BITS.

    Its own is that without the factor 1 / probability, rounded down. So every sum of hessians
    carries a lower bound on what the training rows in that node hold, at no cost to the histograms.
    """
    cdef Py_ssize_t start = task * TASK_ROWS
    self.summaries[task].total.hess = kernels.split_hessians(
        <Sums*>self.rows + start,
        &self.weights.probabilities[start],
        min(TASK_ROWS, self.n_rows - start),
        ldexp(1, -self.dropped_bits),
        ldexp(self.claim_share, self.hess_exponent - self.grad_exponent),
    )


cdef void own_hessians_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    add_own_hessians(<Gradients>context, task)


cdef void measure_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    measure(<Gradients>context, task)


cdef void quantise_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    quantise(<Gradients>context, task)


cdef class Gradients:
    """Weighted derivatives, scaled by powers of two as far as their total allows, and rounded."""

    def __init__(self, Py_ssize_t n_rows, RowWeights weights, bint may_pack, ThreadPool pool):
        self.arena = Arena()
        self.pool = pool
        self.weights = weights
        self.n_rows = n_rows
        self.may_pack = may_pack
        self.is_distributed = is_distributed()
        self.rows = self.arena.take(n_rows, sizeof(Sums))
        self.summaries = <TaskSummary*>self.arena.take(pieces(n_rows, TASK_ROWS),
                                                       sizeof(TaskSummary))

    def set_from_loss(self, LossKernel loss, const double[::1] y, const double[::1] raw,
                      const double[::1] exposure=None):
        """Take a built-in loss's derivatives. Only a log-link loss takes an `exposure`."""
        self.loss = loss
        self.unit_hessian = loss.unit_hessian
        self.exposure = NULL if exposure is None else start_of(exposure)
        self.inputs[0] = start_of(y)
        self.inputs[1] = start_of(raw)
        with nogil:
            self.update(loss.grad_bound, loss.hess_bound)

    def set_from_arrays(self, const double[::1] grad, const double[::1] hess):
        """Take derivatives that were computed elsewhere. A `hess` of None stands for all ones."""
        self.loss = None
        self.unit_hessian = hess is None
        self.inputs[0] = start_of(grad)
        if hess is not None:
            self.inputs[1] = start_of(hess)
        with nogil:
            self.update(0, 0)

    cdef TaskSummary measure_bounds(self, Py_ssize_t tasks) except * nogil:
        """Return the largest derivatives over all the workers' rows."""
        cdef Py_ssize_t task
        cdef double grad = 0
        cdef double hess = 0
        cdef double unweighted = 0
        self.pool.run(measure_task, <void*>self, tasks, self.n_rows)
        for task in range(tasks):
            grad = max_or_nan(grad, self.summaries[task].largest_grad)
            hess = max_or_nan(hess, self.summaries[task].largest_hess)
            unweighted = max(unweighted, self.summaries[task].largest_unweighted)
        if self.is_distributed:
            with gil:
                grad, hess, unweighted = np.max(allgather((grad, hess, unweighted)), axis=0)
        return TaskSummary(grad, hess, unweighted, Sums(0, 0), 0)

    cdef int update(self, double grad_bound, double hess_bound) except -1 nogil:
        """Choose the scales and fill `rows`. A `grad_bound` of 0 means that no bound is known."""
        cdef Py_ssize_t tasks = pieces(self.n_rows, TASK_ROWS)
        cdef Weights weights = self.weights.weights
        cdef bint hess_is_count = self.unit_hessian and weights.fractional == NULL
        cdef int bits = self.weights.bits
        cdef double unweighted = 0
        cdef TaskSummary measured
        cdef bint measures = grad_bound == 0 or weights.fractional != NULL
        self.stores_derivatives = measures and self.loss is not None and not self.unit_hessian
        if measures:
            measured = self.measure_bounds(tasks)
            grad_bound = measured.largest_grad
            hess_bound = measured.largest_hess
            unweighted = measured.largest_unweighted
        if not (isfinite(grad_bound) and isfinite(hess_bound)):
            with gil:
                raise ValueError("the gradients overflowed: scale down the labels or the weights, "
                                 "or lower learning_rate if the fit is diverging")
        # The scales follow from the data alone, never from whether packing is in use.
        if hess_is_count and self.weights.units >= PACK_FROM:
            bits = min(bits, PACKED_BITS)
        self.packed = (self.may_pack and hess_is_count and weights.whole == NULL
                       and bits <= PACKED_BITS)
        self.small_rows = 0
        if weights.whole == NULL and not self.is_distributed:  # then no row is above 2^bits
            self.small_rows = 1LL << (51 - bits)
        self.grad_exponent = exponent_to_fill(grad_bound * 1.0000001, bits)
        self.hess_exponent = 0 if hess_is_count else exponent_to_fill(hess_bound, bits)
        self.unit_exponent = exponent_to_fill(unweighted or grad_bound, 0)
        self.pool.run(quantise_task, <void*>self, tasks, 2.0 * self.n_rows)
        self.add_up(tasks)
        if self.weights.probabilities is not None:
            self.count_own_hessians(tasks)
        return 0

    cdef int count_own_hessians(self, Py_ssize_t tasks) except -1 nogil:
        """Give the hessians of drawn rows their two parts. Each part's total fits OWN_BITS."""
        cdef Py_ssize_t task
        # One bit is spare, for the rounding up of each row.
        self.dropped_bits = -exponent_to_fill(max(self.total.hess, 1), OWN_BITS - 1)
        self.pool.run(own_hessians_task, <void*>self, tasks, self.n_rows)
        self.hess_exponent += OWN_BITS - self.dropped_bits
        self.small_rows = 0
        self.total.hess = 0
        for task in range(tasks):
            self.total.hess += self.summaries[task].total.hess
        return 0

    cdef int allreduce(self, int64_t* sums, Py_ssize_t count) except -1 nogil:
        """Add the other workers' integers to these, if there are other workers."""
        if self.is_distributed and count:
            with gil:
                total = np.ascontiguousarray(allreduce_sum(np.array(<int64_t[:count]>sums)))
                memcpy(sums, address(total), count * sizeof(int64_t))
        return 0

    cdef int add_up(self, Py_ssize_t tasks) except -1 nogil:
        """Set `total` and `noise` from the tasks' sums."""
        cdef int64_t[3] sums = [0, 0, 0]
        cdef Py_ssize_t task
        cdef int exponent = self.hess_exponent - self.grad_exponent - self.unit_exponent
        for task in range(tasks):
            sums[0] += self.summaries[task].total.grad
            sums[1] += self.summaries[task].total.hess
            sums[2] += self.summaries[task].squares
        self.allreduce(sums, 3)
        self.total = Sums(sums[0], sums[1])
        # noise = sqrt(2^exponent * squares / hess). The even part of the exponent is applied after
        # the root, where it cannot overflow.
        cdef double variance = ldexp(sums[2], exponent & 1) / max(self.total.hess, 1)
        self.noise = ldexp(sqrt(variance), exponent >> 1)
        return 0

    def by_group(self, const int32_t[::1] groups, Py_ssize_t count):
        """The weighted gradient and hessian of each group of rows."""
        cells = np.zeros((count, 2), np.int64)
        kernels.sum_by_leaf(start_of(groups), 1, self.rows, self.packed, 0, self.n_rows,
                            <Sums*>address(cells), 0)
        return np.ldexp(allreduce_sum(cells), [-self.grad_exponent, -self.hess_exponent])

    @property
    def hessian(self):
        """The weighted hessian of all the rows."""
        return ldexp(self.total.hess, -self.hess_exponent)

    cdef Sums total_of(self, const unsigned int* rows, Py_ssize_t count) except * nogil:
        """Return the sums of these rows, added to those that the other workers ask for."""
        cdef Sums total = Sums(0, 0)
        cdef Py_ssize_t i
        for i in range(count):
            total.grad += self.of_row(rows[i]).grad
            total.hess += self.of_row(rows[i]).hess
        self.allreduce(&total.grad, 2)
        return total

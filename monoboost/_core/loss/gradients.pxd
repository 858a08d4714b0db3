from libc.stdint cimport int64_t

from monoboost._core.loss.losses cimport LossKernel
from monoboost._core.numeric.statistics cimport RowWeights
from monoboost._core.runtime.memory cimport Arena
from monoboost._core.runtime.thread_pool cimport ThreadPool
from monoboost._kernels.histogram cimport unpacked
from monoboost._kernels.structs cimport OWN_BITS, Sums


cdef struct TaskSummary:
    # What one task found in its rows: the bounds when measuring, and the sums when rounding.
    double largest_grad
    double largest_hess
    double largest_unweighted
    Sums total
    int64_t squares


cdef class Gradients:
    # Each row's Sums, or one int64 if `packed`: grad * 2^grad_exponent, hess * 2^hess_exponent.
    cdef void* rows
    cdef bint packed
    cdef Sums total
    cdef int grad_exponent
    cdef int hess_exponent
    cdef Py_ssize_t small_rows  # fewer rows than this sum to under 2^51
    cdef bint is_distributed  # whether other workers hold some of the rows
    cdef public bint finds_noise
    cdef readonly double noise  # if so: sqrt(sum of weight * grad^2 / sum of weight * hess)

    # For drawn rows: BoundLoss.observed_share, if min_child_weight counts expected claims too.
    cdef public double claim_share

    cdef Arena arena
    cdef ThreadPool pool
    cdef RowWeights weights
    cdef Py_ssize_t n_rows
    cdef bint may_pack
    cdef TaskSummary* summaries
    # This round's source: a built-in loss with labels and scores, or gradients and hessians.
    cdef LossKernel loss
    cdef const double* inputs[2]
    cdef const double* exposure  # a factor on each row's derivatives from `loss`, or NULL
    cdef bint unit_hessian
    # Whether `rows` holds the derivatives as doubles between the two passes, to compute them once.
    cdef bint stores_derivatives
    cdef int unit_exponent  # takes every unweighted gradient below 1
    cdef int dropped_bits  # of a drawn row's hessian, to make room for its own

    cdef inline Sums of_row(self, Py_ssize_t row) noexcept nogil:
        if self.packed:
            return unpacked((<const int64_t*>self.rows)[row])
        return (<const Sums*>self.rows)[row]

    cdef inline double undrawn_hess(self) noexcept nogil:
        """The part of the total hessian of drawn rows that stands for the other rows."""
        return self.total.hess - ((self.total.hess & ((1LL << OWN_BITS) - 1)) << OWN_BITS)

    cdef Sums total_of(self, const unsigned int* rows, Py_ssize_t count) except * nogil
    cdef int update(self, double grad_bound, double hess_bound) except -1 nogil
    cdef TaskSummary measure_bounds(self, Py_ssize_t tasks) except * nogil
    cdef int allreduce(self, int64_t* sums, Py_ssize_t count) except -1 nogil
    cdef int count_own_hessians(self, Py_ssize_t tasks) except -1 nogil
    cdef int add_up(self, Py_ssize_t tasks) except -1 nogil

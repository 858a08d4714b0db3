"""The built-in losses, on whole arrays."""

import numpy as np

from monoboost._core.runtime.dispatch cimport kernels
from monoboost._core.runtime.memory cimport start_of
from monoboost._core.runtime.thread_pool cimport ThreadPool, pieces
from monoboost._kernels.structs cimport (
    BLOCK_ROWS,
    HUBER,
    LOGISTIC,
    LOG_LINK,
    ONE_CLASS,
    ORDINAL,
    QUANTILE,
    SQUARED_ERROR,
    LossKind,
)

from monoboost._kernels cimport arithmetic

KINDS = {
    "squared_error": SQUARED_ERROR,
    "huber": HUBER,
    "quantile": QUANTILE,
    "logistic": LOGISTIC,
    "log_link": LOG_LINK,
    "ordinal": ORDINAL,
    "one_class": ONE_CLASS,
}


cdef struct SoftmaxJob:
    const double* raw
    double* out
    Py_ssize_t n_classes
    Py_ssize_t n_rows


cdef Py_ssize_t shared_length(const double[::1] y, const double[::1] raw) except -1:
    if y.shape[0] != raw.shape[0]:
        raise ValueError(f"there are {y.shape[0]} labels but {raw.shape[0]} scores")
    return y.shape[0]


cdef class LossKernel:
    """One built-in loss. `LossSpec` says what the arguments mean for each kind.

    Where the derivatives are bounded, `grad_bound` and `hess_bound` save `Gradients` a pass over
    the rows. Otherwise they are 0.
    """

    def __init__(self, str name, double parameter=0, double factor=1, double blend=0,
                 const double[:, ::1] bands=None):
        self.spec = LossSpec(KINDS[name], parameter, factor, blend, NULL)
        self.bands = bands
        self.unit_hessian = self.spec.kind in (SQUARED_ERROR, HUBER, QUANTILE)
        if self.spec.kind in (LOGISTIC, ONE_CLASS):
            self.grad_bound = 1
            self.hess_bound = 0.25 * factor  # p (1 - p) is at most 1 / 4
        elif self.spec.kind == ORDINAL:
            self.spec.parameter = len(bands) - 1
            self.spec.bands = &bands[0, 0]
            self.grad_bound = 1
            self.hess_bound = 0.5  # the sum of two logistic hessians

    def derivatives(self, const double[::1] y, const double[::1] raw):
        """Return each row's gradient and hessian."""
        cdef Py_ssize_t count = shared_length(y, raw)
        grad_array = np.empty(count)
        hess_array = np.ones(count)  # the kernel leaves hessians of 1 unwritten
        cdef double[::1] grad = grad_array
        cdef double[::1] hess = hess_array
        with nogil:
            kernels.derivatives(self.spec, start_of(y), start_of(raw), count, start_of(grad),
                                start_of(hess))
        return grad_array, hess_array

    def row_losses(self, const double[::1] y, const double[::1] raw):
        """Return each row's loss. For squared error it is the absolute error."""
        losses = np.empty(shared_length(y, raw))
        cdef double[::1] out = losses
        with nogil:
            kernels.row_losses(self.spec, start_of(y), start_of(raw), y.shape[0], start_of(out))
        return losses


cdef apply_link(LossKind kind, raw):
    cdef const double[::1] scores = np.ascontiguousarray(raw, np.float64).reshape(-1)
    predictions = np.empty(scores.shape[0])
    cdef double[::1] out = predictions
    with nogil:
        kernels.links(kind, start_of(scores), scores.shape[0], start_of(out))
    return predictions.reshape(np.shape(raw))


def sigmoids(raw):
    return apply_link(LOGISTIC, raw)


def exps(raw):
    return apply_link(LOG_LINK, raw)


def logs(const double[::1] values):
    """Return the logarithms of positive, normal values, with the same bits on every CPU."""
    results = np.empty(values.shape[0])
    cdef double[::1] out = results
    cdef Py_ssize_t i
    for i in range(values.shape[0]):
        out[i] = arithmetic.log(values[i])
    return results


cdef void softmax_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef SoftmaxJob* job = <SoftmaxJob*>context
    cdef Py_ssize_t start = task * BLOCK_ROWS
    kernels.softmax(job.raw + start, job.n_classes, job.n_rows,
                    min(BLOCK_ROWS, job.n_rows - start), job.out + start)


def softmax(const double[:, ::1] raw, double[:, ::1] out, ThreadPool pool):
    """Write the probabilities of scores that are laid out class by class."""
    cdef SoftmaxJob job = SoftmaxJob(start_of(raw[0]), start_of(out[0]), raw.shape[0], raw.shape[1])
    with nogil:
        pool.run(softmax_task, &job, pieces(job.n_rows, BLOCK_ROWS),
                 2.0 * job.n_rows * job.n_classes)


def sigmoid(double raw):
    return arithmetic.sigmoid(raw)


def exp(double raw):
    return arithmetic.rising_exp(raw)


def log(double x):
    return arithmetic.log(x)

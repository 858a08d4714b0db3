"""The built-in losses, on whole arrays."""

import numpy as np

from monoboost._core.dispatch cimport kernels
from monoboost._kernels.structs cimport HUBER, LOGISTIC, QUANTILE, SQUARED_ERROR

from monoboost._kernels cimport arithmetic

KINDS = {"squared_error": SQUARED_ERROR, "huber": HUBER, "quantile": QUANTILE, "logistic": LOGISTIC}


cdef Py_ssize_t shared_length(const double[::1] y, const double[::1] raw) except -1:
    if y.shape[0] != raw.shape[0]:
        raise ValueError(f"there are {y.shape[0]} labels but {raw.shape[0]} scores")
    return y.shape[0]


cdef class LossKernel:
    """One built-in loss. Where its derivatives have known bounds, no pass need look for them."""

    def __init__(self, str name, double parameter=0):
        self.spec = LossSpec(KINDS[name], parameter)
        self.unit_hessian = self.spec.kind != LOGISTIC
        if self.spec.kind == LOGISTIC:
            self.grad_bound, self.hess_bound = 1, 0.25

    def derivatives(self, const double[::1] y, const double[::1] raw):
        cdef Py_ssize_t count = shared_length(y, raw)
        arrays = np.empty(count), np.ones(count)
        cdef double[::1] grad = arrays[0], hess = arrays[1]
        with nogil:
            kernels.derivatives(self.spec, &y[0], &raw[0], count, &grad[0], &hess[0])
        return arrays

    def row_losses(self, const double[::1] y, const double[::1] raw):
        losses = np.empty(shared_length(y, raw))
        cdef double[::1] out = losses
        with nogil:
            kernels.row_losses(self.spec, &y[0], &raw[0], y.shape[0], &out[0])
        return losses


def sigmoids(const double[::1] raw):
    probabilities = np.empty(raw.shape[0])
    cdef double[::1] out = probabilities
    with nogil:
        kernels.sigmoids(&raw[0], raw.shape[0], &out[0])
    return probabilities


def sigmoid(double raw):
    return arithmetic.sigmoid(raw)


def log(double x):
    return arithmetic.log(x)

# The built-in losses, row by row.

from libc.math cimport fabs

from monoboost._kernels.arithmetic cimport clamp, exp, log1p, sigmoid
from monoboost._kernels.structs cimport HUBER, LOGISTIC, QUANTILE, LossSpec


cdef inline void derivatives(LossSpec loss, const double* y, const double* raw, Py_ssize_t count,
                             double* grad, double* hess) noexcept nogil:
    """Write gradients, and hessians too unless they are all 1."""
    cdef Py_ssize_t i
    cdef double odds, p, above = 1.0 - loss.parameter, below = -loss.parameter
    if loss.kind == LOGISTIC:
        for i in range(count):
            odds = exp(-raw[i])
            p = 1.0 / (1.0 + odds)
            grad[i] = p - y[i]
            hess[i] = p * (odds * p)
    elif loss.kind == HUBER:
        for i in range(count):
            grad[i] = clamp(raw[i] - y[i], -loss.parameter, loss.parameter)
    elif loss.kind == QUANTILE:
        # Zero at a tie: with either slope there, a fit to few distinct labels cannot start.
        for i in range(count):
            grad[i] = (above if raw[i] > y[i] else 0.0) + (below if raw[i] < y[i] else 0.0)
    else:
        for i in range(count):
            grad[i] = raw[i] - y[i]


cdef inline void row_losses(LossSpec loss, const double* y, const double* raw, Py_ssize_t count,
                            double* out) noexcept nogil:
    """Write each row's loss; for squared error, its square root, which cannot overflow."""
    cdef Py_ssize_t i
    cdef double error, inner
    if loss.kind == LOGISTIC:
        for i in range(count):
            out[i] = (max(raw[i], 0.0) - y[i] * raw[i]) + log1p(exp(-fabs(raw[i])))
    elif loss.kind == HUBER:
        for i in range(count):
            error = fabs(raw[i] - y[i])
            inner = min(error, loss.parameter)
            out[i] = inner * (error - 0.5 * inner)
    elif loss.kind == QUANTILE:
        for i in range(count):
            error = y[i] - raw[i]
            out[i] = max(loss.parameter * error, (loss.parameter - 1.0) * error)
    else:
        for i in range(count):
            out[i] = fabs(raw[i] - y[i])


cdef inline void sigmoids(const double* raw, Py_ssize_t count, double* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = sigmoid(raw[i])

# The built-in losses, row by row.

from libc.math cimport fabs
from libc.stdint cimport uint32_t

from monoboost._kernels.arithmetic cimport clamp, exp, log, log1p, nearest, rising_exp, sigmoid
from monoboost._kernels.structs cimport (
    BLOCK_ROWS,
    HUBER,
    LOGISTIC,
    LOG_LINK,
    ONE_CLASS,
    ORDINAL,
    QUANTILE,
    LossKind,
    LossSpec,
)


cdef inline double softplus(double x) noexcept nogil:
    """ln(1 + e^x), in a form that cannot overflow."""
    return max(x, 0.0) + log1p(exp(-fabs(x)))


cdef inline const double* band_of(LossSpec loss, double label) noexcept nogil:
    """Return the lower and the upper cut point of an ordinal label's class."""
    return loss.bands + 2 * min(<uint32_t>nearest(label), <uint32_t>loss.parameter)


cdef inline void log_link_derivatives(LossSpec loss, const double* y, const double* raw,
                                      Py_ssize_t count, double* grad, double* hess) noexcept nogil:
    """The Tweedie family, with mean = e^raw. Poisson has the power 1, and gamma the power 2.

    The gradient is mean^(2 - power) - y * mean^(1 - power): expected less observed. The first two
    loops keep those powers in the output arrays, and skip any that is mean^0.
    """
    cdef Py_ssize_t i
    cdef double observed, expected
    cdef double power = loss.parameter
    if power != 1:
        for i in range(count):
            grad[i] = y[i] * exp((1 - power) * raw[i])
    if power != 2:
        for i in range(count):
            hess[i] = exp((2 - power) * raw[i])
    for i in range(count):  # the outputs hold the cut points for now, so the next loop vectorises
        observed = loss.factor * (y if power == 1 else <const double*>grad)[i]
        expected = loss.factor * (1.0 if power == 2 else hess[i])
        grad[i] = expected - observed
        hess[i] = (1 - loss.blend) * expected + loss.blend * observed


cdef inline void ordinal_derivatives(LossSpec loss, const double* y, const double* raw,
                                     Py_ssize_t count, double* grad, double* hess) noexcept nogil:
    """Those of two logistic losses: for lying above the lower cut point, and below the upper."""
    cdef Py_ssize_t i
    cdef double low_odds, high_odds, below, above
    for i in range(count):
        grad[i] = band_of(loss, y[i])[0]
        hess[i] = band_of(loss, y[i])[1]
    for i in range(count):
        low_odds = exp(clamp(raw[i] - grad[i], -300.0, 300.0))  # far from slow subnormals
        high_odds = exp(clamp(hess[i] - raw[i], -300.0, 300.0))
        below = 1.0 / (1.0 + low_odds)
        above = 1.0 / (1.0 + high_odds)
        grad[i] = above - below
        hess[i] = below * (low_odds * below) + above * (high_odds * above)


cdef inline void derivatives(LossSpec loss, const double* y, const double* raw, Py_ssize_t count,
                             double* grad, double* hess) noexcept nogil:
    """Write gradients, and hessians too unless they are all 1."""
    cdef Py_ssize_t i
    cdef double odds, p
    cdef double above = loss.factor * (1.0 - loss.parameter)
    cdef double below = loss.factor * -loss.parameter
    if loss.kind == LOGISTIC:
        for i in range(count):  # as two loops, the long chains of operations overlap better
            hess[i] = exp(-raw[i])
        for i in range(count):
            odds = hess[i]
            p = 1.0 / (1.0 + odds)
            grad[i] = p - y[i]
            hess[i] = p * (odds * p)  # p (1 - p), without cancellation where p is near 1
    elif loss.kind == HUBER:
        for i in range(count):
            grad[i] = clamp(raw[i] - y[i], -loss.parameter, loss.parameter)
    elif loss.kind == QUANTILE:
        # Zero at a tie: with either slope there, a fit to few distinct labels cannot start.
        for i in range(count):
            grad[i] = (above if raw[i] > y[i] else 0.0) + (below if raw[i] < y[i] else 0.0)
    elif loss.kind == LOG_LINK:
        log_link_derivatives(loss, y, raw, count, grad, hess)
    elif loss.kind == ORDINAL:
        ordinal_derivatives(loss, y, raw, count, grad, hess)
    elif loss.kind == ONE_CLASS:
        for i in range(count):
            grad[i] = raw[i] - (1.0 if y[i] == loss.parameter else 0.0)
            hess[i] = loss.factor * (raw[i] * max(1.0 - raw[i], 1e-16))
    else:
        for i in range(count):
            grad[i] = raw[i] - y[i]


cdef inline void deviances(double power, const double* y, const double* raw, Py_ssize_t count,
                           double* out) noexcept nogil:
    """Write each row's Tweedie deviance, with mean = e^raw. For a power p other than 1 or 2:

        2 (y^(2-p) / ((1-p) (2-p)) - y mean^(1-p) / (1-p) + mean^(2-p) / (2-p))
    """
    cdef Py_ssize_t i
    cdef double error, label_power
    cdef double a = 1 - power
    cdef double b = 2 - power
    if power == 1:
        for i in range(count):
            out[i] = 2 * (y[i] * ((log(y[i]) - raw[i]) - 1) + exp(raw[i]))
    elif power == 2:
        for i in range(count):
            error = log(y[i]) - raw[i]
            out[i] = 2 * ((exp(error) - 1) - error)
    else:
        for i in range(count):
            label_power = exp(b * log(y[i])) if y[i] > 0 else 0.0
            out[i] = 2 * ((label_power / (a * b) - y[i] * exp(a * raw[i]) / a)
                          + exp(b * raw[i]) / b)


cdef inline void row_losses(LossSpec loss, const double* y, const double* raw, Py_ssize_t count,
                            double* out) noexcept nogil:
    """Write each row's loss; for squared error, its square root, which cannot overflow."""
    cdef Py_ssize_t i
    cdef double error, inner
    cdef const double* band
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
            error = loss.factor * (y[i] - raw[i])
            out[i] = max(loss.parameter * error, (loss.parameter - 1.0) * error)
    elif loss.kind == LOG_LINK:
        deviances(loss.parameter, y, raw, count, out)
    elif loss.kind == ORDINAL:
        for i in range(count):
            # -ln(sigmoid(upper - raw) - sigmoid(lower - raw)), factored so that nothing cancels.
            band = band_of(loss, y[i])
            out[i] = ((softplus(band[0] - raw[i]) + softplus(raw[i] - band[1]))
                      - log(1.0 - exp(band[0] - band[1])))
    else:
        for i in range(count):
            out[i] = fabs(raw[i] - y[i])


cdef inline void links(LossKind kind, const double* raw, Py_ssize_t count,
                       double* out) noexcept nogil:
    """Write the sigmoid or the exponential of each score. Neither ever falls."""
    cdef Py_ssize_t i
    if kind == LOGISTIC:
        for i in range(count):
            out[i] = sigmoid(raw[i])
    else:
        for i in range(count):
            out[i] = rising_exp(raw[i])


cdef inline void softmax(const double* raw, Py_ssize_t n_classes, Py_ssize_t stride, int count,
                         double* out) noexcept nogil:
    """Write up to BLOCK_ROWS rows' probabilities. In both arrays, classes lie `stride` apart."""
    cdef double tops[BLOCK_ROWS]  # each row's highest score, taken off so that exp cannot overflow
    cdef double totals[BLOCK_ROWS]
    cdef Py_ssize_t i, k
    for i in range(count):
        tops[i] = raw[i]
        totals[i] = 0
    for k in range(1, n_classes):
        for i in range(count):
            tops[i] = max(tops[i], raw[k * stride + i])
    for k in range(n_classes):
        for i in range(count):
            out[k * stride + i] = exp(max(raw[k * stride + i] - tops[i], -700.0))
            totals[i] += out[k * stride + i]
    for k in range(n_classes):
        for i in range(count):
            out[k * stride + i] /= totals[i]

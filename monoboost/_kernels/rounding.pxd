# From doubles to integers, whose sums do not depend on the order of adding.

from libc.math cimport fabs
from libc.stdint cimport int64_t, uint64_t

from monoboost._kernels.arithmetic cimport (
    ceiling,
    from_bits,
    nearest,
    rounder,
    small_to_double,
    to_bits,
)
from monoboost._kernels.structs cimport BLOCK_ROWS, COUNT_BITS, OWN_BITS, Sums, Weights


cdef inline double largest(const double* values, const double* factors,
                           Py_ssize_t count) noexcept nogil:
    """The greatest |value * factor|, or NaN if there is one. `factors` may be NULL."""
    # Doubles without a sign order as their bits do, and a maximum of integers vectorises.
    cdef int64_t top = 0
    cdef Py_ssize_t i
    if factors == NULL:
        for i in range(count):
            top = max(top, <int64_t>to_bits(fabs(values[i])))
    else:
        for i in range(count):
            top = max(top, <int64_t>to_bits(fabs(values[i] * factors[i])))
    return from_bits(top)


cdef inline int64_t to_integer(double x, bint up) noexcept nogil:
    return ceiling(x) if up else nearest(x)


cdef inline int64_t round_values(const double* values, Weights weights, double scale, bint up,
                                 Py_ssize_t count, int64_t* out) noexcept nogil:
    """Write value * weight * scale as integers, rounded up or to nearest; return their sum."""
    cdef int64_t total = 0
    cdef Py_ssize_t i
    if weights.fractional != NULL:
        for i in range(count):
            out[i] = to_integer(values[i] * weights.fractional[i] * scale, up)
    else:
        for i in range(count):
            out[i] = to_integer(values[i] * scale, up)
    if weights.whole != NULL:
        for i in range(count):
            out[i] *= nearest(weights.whole[i])
    for i in range(count):
        total += out[i]
    return total


cdef inline int64_t sum_squares(const double* values, Weights weights, double shrink, double scale,
                                int count) noexcept nogil:
    """The sum of value^2 * shrink * weight * scale over up to BLOCK_ROWS rows, each rounded."""
    cdef double squares[BLOCK_ROWS]
    cdef int64_t rounded[BLOCK_ROWS]
    cdef int i
    for i in range(count):
        squares[i] = values[i] * shrink * values[i]
    return round_values(squares, weights, scale, False, count, rounded)


cdef inline void add_limb(double x, double fine, int64_t times, int64_t* limbs) noexcept nogil:
    """Add x's nearest integer to limbs[0] and the remainder, scaled by `fine`, to limbs[1]."""
    limbs[0] += nearest(x) * times
    limbs[1] += nearest((x - ((x + rounder()) - rounder())) * fine) * times


cdef inline void add_limbs(const double* values, Weights weights, double scale, double fine,
                           Py_ssize_t count, int64_t* out) noexcept nogil:
    """Sum value * weight * scale as out[0] + out[1] / fine, which doubles the bits kept."""
    cdef int64_t limbs[2]
    cdef Py_ssize_t i
    limbs[0] = limbs[1] = 0
    if weights.fractional != NULL:
        for i in range(count):
            add_limb(values[i] * weights.fractional[i] * scale, fine, 1, limbs)
    elif weights.whole != NULL:
        for i in range(count):
            add_limb(values[i] * scale, fine, nearest(weights.whole[i]), limbs)
    else:
        for i in range(count):
            add_limb(values[i] * scale, fine, 1, limbs)
    out[0] = limbs[0]
    out[1] = limbs[1]


cdef inline void pair_sums(const int64_t* grad, const int64_t* hess, int count,
                           Sums* out) noexcept nogil:
    cdef int i
    for i in range(count):
        out[i].grad = grad[i]
        out[i].hess = hess[i]


cdef inline void pack_sums(const int64_t* grad, int count, int64_t* out) noexcept nogil:
    """Write each gradient with a row count of 1 in its low COUNT_BITS."""
    cdef int i
    for i in range(count):
        out[i] = <int64_t>(<uint64_t>grad[i] << COUNT_BITS) + 1


cdef inline int64_t split_hessians(Sums* rows, const double* probabilities, Py_ssize_t count,
                                   double scale, double claim_share) noexcept nogil:
    """Replace each hessian h by (h * scale << OWN_BITS) + its own part. Return their sum.

    The own part is h * scale * probability, rounded down. With a `claim_share`, it is at most that
    of the expected claims, h + claim_share * g.
    """
    cdef int64_t total = 0
    cdef double hess, own
    cdef Py_ssize_t i
    for i in range(count):
        hess = small_to_double(rows[i].hess)
        own = min(hess, hess + claim_share * small_to_double(rows[i].grad))
        own = max(own, 0.0) * scale * probabilities[i]
        rows[i].hess = (ceiling(hess * scale) << OWN_BITS) - ceiling(-own)
        total += rows[i].hess
    return total

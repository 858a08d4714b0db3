# A quick test that rules out most features without scoring their cuts.
#
# Take a cut with gradient g and D = hessian + lambda on its left, and let G and 2 R be the same for
# both sides together. Without the envelope, which can only lower a score, it reaches S if and only
# if it lies outside an ellipse: with u = D - R and K = (S - G^2 / 2R) / 2R, that is
#
#     (g - G / 2 - u G / 2R)^2 + K u^2 >= K R^2.

from libc.math cimport fabs, sqrt
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset

from monoboost._kernels.arithmetic cimport from_bits, to_bits
from monoboost._kernels.structs cimport SplitContext, Sums

cdef enum:
    DROPPED = 12  # bits of a sum that may be too long for a double


cdef inline double raised(uint64_t n) noexcept nogil:
    """Return n + 2^52, for n under 2^52. Unlike a cast, this vectorises on any CPU."""
    return from_bits(n | 0x4330000000000000ULL)


cdef inline bint may_reach(const SplitContext* context, const Sums* cuts, Py_ssize_t count,
                           Sums extra, double goal, int64_t* margins) noexcept nogil:
    """Whether any cut, with `extra` on its left, may score near `goal`.

    Those that cannot get a negative margin.
    """
    cdef int grad_shift = 0 if context.small else DROPPED
    cdef int hess_shift = DROPPED if context.total.hess >> 51 else 0
    cdef double grad_unit = 1.0 if context.small else 1.0 / (1 << DROPPED)
    cdef double hess_unit = 1.0 / (1 << DROPPED) if hess_shift else 1.0
    cdef double grad = context.total.grad * grad_unit
    cdef double half = 0.5 * context.total.hess * hess_unit
    cdef double radius = half + context.split_params.reg_lambda * hess_unit  # R
    cdef double inverse = 0.5 / radius
    cdef double slope = grad * inverse  # G / 2R
    # S: the goal counts from the node's own score. It is lowered to allow for rounding.
    goal = (goal + context.unsplit) - 1e-9 * (goal + fabs(context.unsplit))
    cdef double k = (goal * (grad_unit * grad_unit / hess_unit) - grad * slope) * inverse
    # Dropped bits and rounding move a point a little, so the ellipse shrinks by as much.
    cdef double moved = 2.0 if hess_shift else 0.0
    radius = sqrt(k) * (radius * (1 - 1e-14) - moved) - (8 + moved * fabs(slope))
    if not radius > 0:  # no ellipse is left, so no cut can be ruled out
        memset(margins, 0, count * sizeof(int64_t))
        return True
    cdef int64_t all_inside = -1  # its sign bit stays set while every margin is negative
    # A gradient may be negative, so it is lifted by 2^51 for `raised`. `centre` takes that off.
    cdef uint64_t lift = <uint64_t>extra.grad + (1ULL << (51 + grad_shift))
    cdef double u, v
    cdef double centre = raised(1ULL << 51) + 0.5 * grad
    cdef double limit = radius * radius
    cdef Py_ssize_t i
    for i in range(count):
        u = (raised(<uint64_t>(cuts[i].hess + extra.hess) >> hess_shift) - raised(0)) - half
        v = (raised((<uint64_t>cuts[i].grad + lift) >> grad_shift) - centre) - slope * u
        margins[i] = to_bits(v * v + (k * u * u - limit))
        all_inside &= margins[i]
    return all_inside >= 0


cdef inline bint leaves_may_reach(double leaves, double unsplit, double goal) noexcept nogil:
    """Whether a split may reach `goal`, given an upper bound on its score. NaN gives true.

    The bound, `leaves`, is the score of one leaf for each of the feature's cells.
    """
    return not leaves + 1e-9 * (leaves + fabs(unsplit)) < goal + unsplit

# Shapley values by cover, as integrals.
#
# For each feature j on the way to a leaf, let s be 1 if the row follows its splits and z the share
# of the cover that does, and let f(t) = z + (s - z) t. The leaf's part in feature j's value is
#
#     value * the integral from 0 to 1 of (s - z) / f(t) * (the product of every feature's f(t)).
#
# That is a polynomial, so a few Gauss points give it exactly. Going down the tree builds the
# products, and coming back up sums them over the leaves. Where a feature comes again, an edge
# swaps its earlier f for the new one.

from libc.stdint cimport int32_t

from monoboost._kernels.structs cimport Node, ShapleyJob, Walk
from monoboost._kernels.walk cimport may_be_exception, unordered_goes_right


cdef struct EdgeFactors:
    # Of one edge of the tree, at one Gauss point. A row either follows the edge, leaves the path
    # here, or has left it at an earlier split on the same feature.
    double base  # the factor on the product for the last kind, and what the other two add to that
    double follows
    double leaves
    double credit  # the change in (s - z) / f for the first two kinds, times the point's weight
    double debit


cdef inline double cover_share(const Node* child, const Node* sibling) noexcept nogil:
    """Return the child's share of its parent's cover, or a half if the covers cannot tell."""
    cdef double total = child.cover + sibling.cover
    cdef bint is_finite = total - total == 0
    return child.cover / total if 0 < total and is_finite else 0.5


cdef inline void send_right(const Walk* walk, Py_ssize_t at, const double* values,
                            Py_ssize_t count, double* right) noexcept nogil:
    """Write 1 for each value that a split sends right, else 0."""
    cdef double threshold = walk.steps[at].threshold
    cdef double missing = walk.default_right[at]
    cdef Py_ssize_t i
    for i in range(count):
        # Selects, so that the loop vectorises. NaN is the value that is not equal to itself.
        right[i] = 0.0 if values[i] <= threshold else 1.0 if values[i] == values[i] else missing
    if walk.unordered != NULL and walk.exceptions[at].count:
        for i in range(count):
            if may_be_exception(walk, at, values[i]):
                right[i] = unordered_goes_right(walk, at, values[i])


cdef inline EdgeFactors edge_at(double t, double weight, double before, double share,
                                double scale) noexcept nogil:
    """Return an edge's factors at the point t, whose quadrature weight is `weight`.

    `before` is the feature's z above the edge, and `share` the edge's share of its parent's cover.
    `scale` is the value of the leaf that the edge leads to, or 1 if it leads to a split.
    """
    cdef double kept = before * share  # z below the edge
    cdef double old = 1 / (before + (1 - before) * t)  # 1 / f(t) above the edge, for s = 1
    cdef double new = kept + (1 - kept) * t  # f(t) below it, for s = 1
    cdef double rest = 1 - t  # f(t) / z, for s = 0
    return EdgeFactors(
        base=scale * share,
        follows=scale * (new * old - share),
        leaves=scale * (kept * rest * old - share),
        credit=weight * ((1 - kept) / new - (1 - before) * old),
        debit=weight * (-1 / rest - (1 - before) * old),
    )


cdef inline void extend_products(EdgeFactors edge, const double* product, const double* follows,
                                 const double* leaves, Py_ssize_t count,
                                 double* out) noexcept nogil:
    """Carry each row's product down one edge."""
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = product[i] * (edge.base + (edge.follows * follows[i] + edge.leaves * leaves[i]))


cdef inline void credit_feature(EdgeFactors left, EdgeFactors right, const double* sums,
                                const double* met, Py_ssize_t stride, Py_ssize_t count,
                                double* shapley, double* out) noexcept nogil:
    """Add both edges' parts to the split feature's Shapley values, and sum the two subtrees."""
    cdef Py_ssize_t i
    cdef double low, high
    for i in range(count):
        low = sums[i]
        high = sums[stride + i]
        shapley[i] += (met[i] * (low * left.credit + high * right.debit)
                       + met[stride + i] * (high * right.credit + low * left.debit))
        out[i] = low + high


cdef inline void unfold(const ShapleyJob* job, Py_ssize_t at, double* products,
                        double* room) noexcept nogil:
    """Add a split's subtree to the values, and turn its products into its sums over the leaves.

    The products of successive points lie two strides apart, with the sibling's in between.
    """
    cdef Py_ssize_t i, q
    cdef Py_ssize_t count = job.count
    cdef Py_ssize_t stride = job.stride
    cdef Py_ssize_t left = job.walk.steps[at].left
    cdef int32_t side
    cdef int32_t slot = job.slots[job.nodes[at].feature]
    cdef const Node* children = job.nodes + left
    cdef const double* earlier = job.met[slot]
    cdef double before = job.shares[slot]
    cdef double shares[2]
    cdef double scale
    # This level's room: which rows follow each side, the children's products, then the factors.
    cdef double* met = room
    cdef double* below = met + 2 * stride
    cdef EdgeFactors* edges = <EdgeFactors*>(below + 2 * job.n_points * stride)
    send_right(job.walk, at, job.values + slot * stride, count, met + stride)
    for i in range(count):
        met[stride + i] *= earlier[i]
        met[i] = earlier[i] - met[stride + i]
    for side in range(2):
        shares[side] = cover_share(children + side, children + 1 - side)
        scale = children[side].value if children[side].left < 0 else 1
        for q in range(job.n_points):
            edges[2 * q + side] = edge_at(job.points[q], job.weights[q], before, shares[side],
                                          scale)
            extend_products(edges[2 * q + side], products + 2 * q * stride, met + side * stride,
                            met + (1 - side) * stride, count, below + (2 * q + side) * stride)
    for side in range(2):
        if children[side].left >= 0:
            job.shares[slot] = before * shares[side]
            job.met[slot] = met + side * stride
            unfold(job, left + side, below + side * stride, room + room_size(job.n_points, stride))
    job.shares[slot] = before
    job.met[slot] = earlier
    for q in range(job.n_points):
        credit_feature(edges[2 * q], edges[2 * q + 1], below + 2 * q * stride, met, stride, count,
                       job.shapley + slot * stride, products + 2 * q * stride)


cdef inline Py_ssize_t room_size(int n_points, Py_ssize_t stride) noexcept nogil:
    """The doubles that one level of `unfold` needs, in whole cache lines."""
    return 2 * (1 + n_points) * stride + 16 * n_points

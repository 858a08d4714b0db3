# The best split of one feature at one node. Histograms and presorted columns both turn into
# running sums, and one pass scores those under the monotone envelope.

from libc.math cimport copysign
from libc.stdint cimport int64_t, uint32_t

from monoboost._kernels.arithmetic cimport (
    clamp,
    difference,
    from_bits,
    shrunk,
    small_to_double,
    to_bits,
    to_double,
)
from monoboost._kernels.gain_bound cimport may_reach
from monoboost._kernels.prefetch cimport prefetch
from monoboost._kernels.structs cimport OWN_BITS, RowEntry, Split, SplitContext, Sums

cdef enum:
    BATCH = 256  # cuts that are scored at once, in buffers on the stack
    FEW_CUTS = 12  # so few are quicker to score than to rule out
    ENTRIES_AHEAD = 48  # between a prefetch and its use

cdef struct Cuts:
    # For each cut, the sums of the missing rows and of those at or below it.
    const Sums* left
    Py_ssize_t count
    uint32_t first  # the number of the first


cdef struct CutSums:
    # On each side of a cut: the gradient G, and D = hessian + lambda.
    double grad_left
    double grad_right
    double d_left
    double d_right


cdef inline double score(double grad, double step, double factor) noexcept nogil:
    """Twice the fall in loss at a leaf, -(2 G v + D v^2), times D * factor.

    The leaf's value is v = -step / D. In this form one division serves both sides of a cut.
    """
    return (step * factor) * ((grad + grad) - step)


cdef inline double lasso_grad(double grad, double step, double alpha) noexcept nogil:
    """The gradient with which `score` also charges alpha * |v|."""
    return grad - copysign(alpha, step)


cdef inline bint beats(const Split* a, const Split* b) noexcept nogil:
    """Ties go to no split, then the lower feature, the lower threshold, and missing left."""
    if a.score != b.score:
        return a.score > b.score
    if a.feature != b.feature:
        return a.feature < b.feature
    if a.cut != b.cut:
        return a.cut < b.cut
    return a.default_left > b.default_left


cdef inline CutSums sums_of_cut(Sums cut, Sums extra, Sums total, double ridge,
                                bint small) noexcept nogil:
    """Return the two sides of a cut that has `extra` added to its left.

    Both are rounded once from exact sums, so mirrored splits tie exactly.
    """
    cdef Sums left = Sums(cut.grad + extra.grad, cut.hess + extra.hess)
    if small:
        return CutSums(small_to_double(left.grad),
                       small_to_double(total.grad) - small_to_double(left.grad),
                       small_to_double(left.hess) + ridge,
                       (small_to_double(total.hess) - small_to_double(left.hess)) + ridge)
    return CutSums(to_double(left.grad), difference(total.grad, left.grad),
                   to_double(left.hess) + ridge, difference(total.hess, left.hess) + ridge)


cdef inline double score_cuts(const SplitContext* context, const Sums* cuts, int count, Sums extra,
                              bint small, bint lasso, double direction,
                              double* scores) noexcept nogil:
    """Score each cut, with `extra` on its left, and return the best score.

    A score is that of the two children, at their values within the envelope, less the node's own.
    Without L1 or an envelope, that is G_l^2 / D_l + G_r^2 / D_r - G^2 / D. A cut whose children
    are in the wrong order scores 0.

    `small` and `lasso` are constants at each call, so the loop has no branch and vectorises.
    """
    cdef Sums total = context.total
    cdef double low = context.envelope.low
    cdef double high = context.envelope.high
    cdef double ridge = context.split_params.reg_lambda
    cdef double alpha = context.split_params.reg_alpha
    cdef double left_step, right_step, numerator, both, rise
    cdef double unsplit = context.unsplit
    cdef CutSums s
    cdef int64_t top = 0
    cdef int i
    for i in range(count):
        s = sums_of_cut(cuts[i], extra, total, ridge, small)
        # A child's value is -step / D, so clamping the step to -D times the envelope clamps it.
        left_step = shrunk(s.grad_left, alpha) if lasso else s.grad_left
        left_step = clamp(left_step, -high * s.d_left, -low * s.d_left)
        right_step = shrunk(s.grad_right, alpha) if lasso else s.grad_right
        right_step = clamp(right_step, -high * s.d_right, -low * s.d_right)
        if lasso:
            s.grad_left = lasso_grad(s.grad_left, left_step, alpha)
            s.grad_right = lasso_grad(s.grad_right, right_step, alpha)
        numerator = (score(s.grad_left, left_step, s.d_right)
                     + score(s.grad_right, right_step, s.d_left))
        both = numerator / (s.d_left * s.d_right) - unsplit
        rise = left_step * s.d_right - right_step * s.d_left  # (right - left value) * D_l * D_r
        scores[i] = 0.0 if direction * rise < 0 else both
        top = max(top, <int64_t>to_bits(scores[i]))  # integers, since their maximum vectorises
    return from_bits(top)


cdef inline bint differ(Sums a, Sums b) noexcept nogil:
    return ((a.grad ^ b.grad) | (a.hess ^ b.hess)) != 0  # one test in place of two branches


cdef inline bint is_overstated(const SplitContext* context, Sums cut,
                               Sums extra) noexcept nogil:
    """Whether either side falls short of min_child_weight, though its hessian does not.

    A drawn row's hessian stands for other rows too, and only its own part is sure to be there.
    Under a log link, large labels inflate the hessian. hess + observed_share * grad is the part
    that does not depend on them.
    """
    cdef int64_t own_mask = (1LL << OWN_BITS) - 1
    cdef int64_t left_hess = cut.hess + extra.hess
    cdef int64_t least_own = min(left_hess & own_mask, (context.total.hess - left_hess) & own_mask)
    if least_own < context.split_params.min_own_hess:
        return True
    if context.split_params.min_expected == 0:
        return False
    cdef double share = context.split_params.observed_share
    cdef double left = left_hess + share * (cut.grad + extra.grad)
    cdef double right = context.total.hess + share * context.total.grad - left
    return min(left, right) < context.split_params.min_expected


cdef inline Py_ssize_t count_lighter(const Sums* left, Py_ssize_t count,
                                     int64_t hess) noexcept nogil:
    """Return how many cuts have a hessian below `hess`. The first must be one of them."""
    cdef Py_ssize_t half
    cdef Py_ssize_t low = 0
    while count > 1:
        half = count // 2
        low = low + (half & -<Py_ssize_t>(left[low + half].hess < hess))
        count = count - half
    return low + 1


cdef inline Cuts cuts_within(Cuts cuts, int64_t least, int64_t most) noexcept nogil:
    """Return the cuts whose left hessians lie from `least` to `most`. Those hessians ascend."""
    cdef Py_ssize_t start = 0
    cdef Py_ssize_t stop = cuts.count
    if stop == 0 or cuts.left[stop - 1].hess < least or cuts.left.hess > most:
        return Cuts(cuts.left, 0, 0)
    if cuts.left.hess < least:
        start = count_lighter(cuts.left, cuts.count, least)
    if cuts.left[stop - 1].hess > most:
        stop = count_lighter(cuts.left, cuts.count, most + 1)
    return Cuts(cuts.left + start, stop - start, cuts.first + start)


cdef inline Cuts without_first(Cuts cuts) noexcept nogil:
    return Cuts(cuts.left + 1, cuts.count - 1, cuts.first + 1)


cdef inline Split blank_split(const SplitContext* context, Sums left, bint default_left,
                              bint orders) noexcept nogil:
    """Return a split on this feature, for `keep_best` to complete."""
    return Split(score=0, left=left, feature=context.feature, cut=0, above=0,
                 default_left=default_left, orders=orders, is_set=False, penalty=0, left_groups=0)


cdef inline void keep_best(const SplitContext* context, Cuts cuts, Sums extra, Split found,
                           Split* best) noexcept nogil:
    """Complete `found` with the best of the cuts, and keep it if it beats `best`."""
    cdef double scores[BATCH]
    cdef Sums distinct[BATCH + 1]
    cdef double direction = context.direction if found.orders else 0
    cdef const Sums* left = cuts.left
    cdef Py_ssize_t i
    cdef Py_ssize_t count = cuts.count
    if context.n_rows < count:  # a cut after an empty cell ties with the one before it, and loses
        distinct[0] = cuts.left[0]
        left = &distinct[0]
        count = 1
        for i in range(1, cuts.count):
            distinct[count] = cuts.left[i]
            count += differ(cuts.left[i], cuts.left[i - 1])
    if context.split_params.reg_alpha:
        found.score = score_cuts(context, left, <int>count, extra, False, True, direction, scores)
    elif context.small:
        found.score = score_cuts(context, left, <int>count, extra, True, False, direction, scores)
    else:
        found.score = score_cuts(context, left, <int>count, extra, False, False, direction, scores)
    if found.score < best.score or found.score == 0:
        return
    # Find the first cut with that score, and then its place among all the cuts, repeats included.
    i = 0
    while scores[i] != found.score:
        i += 1
    left += i
    while differ(cuts.left[i], left[0]):
        i += 1
    found.cut = cuts.first + i
    found.left = Sums(left.grad + extra.grad, left.hess + extra.hess)
    if beats(&found, best):
        best[0] = found


cdef inline void try_cuts(const SplitContext* context, Cuts cuts, Sums missing, bint default_left,
                          Split* best) noexcept nogil:
    """Try the cuts that have present rows on both sides, with the missing rows on one."""
    # The running sums include the missing rows, so sending those right takes them off.
    cdef Sums extra = Sums(0, 0) if default_left else Sums(-missing.grad, -missing.hess)
    cdef int64_t margins[BATCH]
    cdef int64_t min_hess = context.split_params.min_hess
    # The bound ignores the envelope, so it rules out little at a node that is clamped to that.
    cdef bint uses_bound = cuts.count > FEW_CUTS and not context.clamped
    cdef uint32_t first = cuts.first
    if uses_bound and not may_reach(context, cuts.left, cuts.count, extra, best.score, margins):
        return
    # Trim from both ends the cuts that leave a child too light, and those that the bound ruled out.
    cdef int64_t least = max(missing.hess + 1, min_hess - extra.hess)
    cdef int64_t most = context.total.hess - max(1, min_hess + extra.hess)
    cuts = cuts_within(cuts, least, most)
    while cuts.count > 0 and is_overstated(context, cuts.left[0], extra):
        cuts = without_first(cuts)
    while cuts.count > 0 and is_overstated(context, cuts.left[cuts.count - 1], extra):
        cuts.count -= 1
    while uses_bound and cuts.count > 0 and margins[cuts.first - first] < 0:
        cuts = without_first(cuts)
    while uses_bound and cuts.count > 0 and margins[cuts.first - first + cuts.count - 1] < 0:
        cuts.count -= 1
    if cuts.count > 0:
        keep_best(context, cuts, extra, blank_split(context, extra, default_left, True), best)


cdef inline void try_missing_on_each_side(const SplitContext* context, Cuts cuts, Sums missing,
                                          Split* best) noexcept nogil:
    """Try the cuts with the missing rows on the right, and also on the left if there are any."""
    cdef int default_left
    for default_left in range(1 + differ(missing, Sums(0, 0))):
        try_cuts(context, cuts, missing, default_left, best)


cdef inline void try_missing_alone(const SplitContext* context, Sums missing,
                                   Split* best) noexcept nogil:
    """Try the split of the present rows from the missing ones. This ends a feature's scan.

    If the node has no missing rows, a best split on this feature sends them to its heavier side.
    """
    cdef Sums present = Sums(context.total.grad - missing.grad, context.total.hess - missing.hess)
    if (min(missing.hess, present.hess) >= context.split_params.min_hess
            and not is_overstated(context, present, Sums(0, 0))):
        keep_best(context, Cuts(&present, 1, context.n_bins - 1), Sums(0, 0),
                  blank_split(context, present, False, False), best)
    elif best.feature == context.feature and not differ(missing, Sums(0, 0)):
        best.default_left = best.left.hess >= context.total.hess - best.left.hess


cdef inline void scan_cells(const SplitContext* context, const Sums* cells,
                            Split* best) noexcept nogil:
    """Improve `best` from one feature's running sums."""
    cdef Sums missing = cells[0] if context.first_bin else Sums(0, 0)
    cdef uint32_t bin = context.first_bin
    cdef uint32_t end = context.n_bins - 1
    while bin < end:
        try_missing_on_each_side(context, Cuts(cells + bin, min(BATCH, end - bin), bin), missing,
                                 best)
        bin += BATCH
    try_missing_alone(context, missing, best)


cdef inline void scan_entries(const SplitContext* context, const RowEntry* entries,
                              Py_ssize_t count, const Sums* sums, Split* best) noexcept nogil:
    """Improve `best` from one feature's sorted rows. There is a cut wherever the bin changes."""
    cdef Sums cuts[BATCH]
    cdef Sums missing = Sums(0, 0)
    cdef Py_ssize_t i, kept, stop
    cdef Py_ssize_t start = 0
    cdef Py_ssize_t first = 0
    while count > 0 and entries.bin < context.first_bin:
        missing.grad += sums[entries.row].grad
        missing.hess += sums[entries.row].hess
        entries = entries + 1
        count = count - 1
    cdef Sums left = missing
    while start < count - 1:
        stop = min(start + BATCH, count - 1)
        kept = 0
        for i in range(start, stop):
            prefetch(sums + entries[min(i + ENTRIES_AHEAD, count - 1)].row)
            left.grad += sums[entries[i].row].grad
            left.hess += sums[entries[i].row].hess
            cuts[kept] = left
            kept += entries[i].bin != entries[i + 1].bin  # otherwise the next row overwrites it
        try_missing_on_each_side(context, Cuts(&cuts[0], kept, <uint32_t>first), missing, best)
        start = stop
        first = first + kept
    try_missing_alone(context, missing, best)
    if best.feature == context.feature and best.orders:
        # So far `cut` counts the changes of bin. Find the bins on either side of that change.
        i = 0
        kept = 0
        while kept <= best.cut:
            kept += entries[i].bin != entries[i + 1].bin
            i += 1
        best.cut = entries[i - 1].bin
        best.above = entries[i].bin

"""Splits that send a set of levels, or of special codes, to the left.

The levels at a node are ranked by their mean gradient, and each cut of that ranking is scored as a
threshold would be. Missing is one more level. So are all of a feature's ordinary values together,
which stay on the right: a set split never parts two of them, and so cannot break their order.
"""

from libc.stdint cimport uint32_t
from libc.string cimport memset

from monoboost._core.binning.sorting cimport Keyed, sort
from monoboost._kernels.cells cimport cell_at, minus, plus
from monoboost._kernels.gain_bound cimport leaves_may_reach
from monoboost._kernels.scan cimport differ, is_overstated, score_cuts


cdef inline Sums level_at(const SplitContext* context, const Sums* cells,
                          uint32_t bin) noexcept nogil:
    """One level's sums. The ordinary values have the bin after the last."""
    if bin == context.n_bins:
        return minus(context.total, cells[context.first_bin - 1])
    return cell_at(cells, bin)


cdef Py_ssize_t list_levels(const SplitContext* context, const BinLookup* lookup, const Sums* cells,
                            Keyed* levels, double* score_bound) noexcept nogil:
    """List the levels that hold rows, each with its key for ranking, and return how many.

    `score_bound` becomes sum(G^2 / H), the score of one leaf for each level, which no split beats.
    """
    cdef double mean = <double>context.total.grad / context.total.hess
    cdef Py_ssize_t k
    cdef Py_ssize_t count = 0
    cdef uint32_t bin
    cdef Sums cell
    cdef double centred, key
    # With special codes the candidates are missing, each code, and all the ordinary values as one.
    cdef Py_ssize_t n_candidates = context.n_bins if lookup.is_category else context.first_bin + 1
    score_bound[0] = 0
    for k in range(n_candidates):
        bin = k
        if not lookup.is_category and k == context.first_bin:
            bin = context.n_bins
        cell = level_at(context, cells, bin)
        if differ(cell, Sums(0, 0)):
            # Smoothing draws a rare level to the middle of the ranking, away from the extremes.
            centred = cell.grad - mean * cell.hess
            key = centred / (cell.hess + context.split_params.smoothing)
            levels[count] = Keyed(key, bin)
            score_bound[0] += <double>cell.grad * cell.grad / cell.hess
            count += 1
    return count


cdef struct Ranking:
    # The levels at a node, sorted by their keys.
    Py_ssize_t count
    Py_ssize_t missing_at  # the rank of missing, or -1 if no row is
    Py_ssize_t ordinary_at  # the rank of the ordinary values, or -1 if there are none


cdef inline double set_penalty(const SplitContext* context, const double* log_factorials,
                               Py_ssize_t n_levels, Py_ssize_t n_members) noexcept nogil:
    """Return what the best of all sets of this size would score on pure noise.

    That is chance * (doubt * ln C(n_levels, n_members) - FREE_CHOICE), if it is positive.
    """
    cdef double log_orders = log_factorials[n_members] + log_factorials[n_levels - n_members]
    cdef double log_sets = log_factorials[n_levels] - log_orders
    return context.split_params.chance * max(0.0,
                                             context.split_params.doubt * log_sets - FREE_CHOICE)


cdef inline Split split_at_rank(const SplitContext* context, const Sums* cells, Ranking ranking,
                                Py_ssize_t rank, Sums low, double score,
                                double penalty) noexcept nogil:
    """Return the split between the levels below `rank`, whose sums are `low`, and the rest."""
    cdef Sums high = minus(context.total, low)
    cdef bint high_goes_left, missing_is_alone, default_left
    if ranking.ordinary_at >= 0:  # the ordinary values stay on the right
        high_goes_left = ranking.ordinary_at < rank
    else:  # levels that the node lacks go right, so the heavier side does too
        high_goes_left = low.hess > high.hess
    if high_goes_left:
        missing_is_alone = ranking.missing_at == rank == ranking.count - 1
    else:
        missing_is_alone = ranking.missing_at == 0 and rank == 1
    # A set needs a member, and missing is none. So missing by itself goes right.
    if missing_is_alone and ranking.ordinary_at >= 0:
        return Split(score=score, left=minus(context.total, cells[0]), feature=context.feature,
                     cut=context.n_bins - 1, above=0, default_left=False, orders=False,
                     is_set=False, penalty=penalty, left_groups=EVERY_GROUP)
    if missing_is_alone:
        high_goes_left = not high_goes_left
    cdef Sums left = high if high_goes_left else low
    if ranking.missing_at >= 0:
        default_left = (ranking.missing_at >= rank) == high_goes_left
    else:
        default_left = left.hess > context.total.hess - left.hess
    return Split(score=score, left=left, feature=context.feature, cut=<uint32_t>rank,
                 above=high_goes_left, default_left=default_left, orders=False, is_set=True,
                 penalty=penalty, left_groups=0)


cdef void scan_sets(const SplitContext* context, const BinLookup* lookup, const Sums* cells,
                    const Workspace* space, Split* best) noexcept nogil:
    """Improve `best` from the running sums of a category, or of a feature with special codes."""
    cdef Sums low = Sums(0, 0)
    cdef Sums total = context.total
    cdef double score_bound, penalty, score
    cdef Py_ssize_t k
    cdef Py_ssize_t count = list_levels(context, lookup, cells, space.levels, &score_bound)
    cdef Ranking ranking = Ranking(count=count, missing_at=-1, ordinary_at=-1)
    if count < 2 or not leaves_may_reach(score_bound, context.unsplit, best.score):
        return
    sort(space.levels, space.spare, count)
    for k in range(count):
        if space.levels[k].index == context.n_bins:
            ranking.ordinary_at = k
        elif space.levels[k].index == 0:
            ranking.missing_at = k
        low = plus(low, level_at(context, cells, space.levels[k].index))
        space.sums[k] = low
    score_cuts(context, space.sums, <int>count - 1, Sums(0, 0), False, True, 0, space.scores)
    for k in range(1, count):
        # Only their spelling could order two levels that tie, so they stay together.
        if space.levels[k - 1].key == space.levels[k].key:
            continue
        penalty = set_penalty(context, space.log_factorials, count, k)
        score = space.scores[k - 1] - penalty
        low = space.sums[k - 1]
        if min(low.hess, total.hess - low.hess) < context.split_params.min_hess:
            continue
        if is_overstated(context, low, Sums(0, 0)):
            continue
        if score > best.score or (score == best.score and context.feature < best.feature):
            best[0] = split_at_rank(context, cells, ranking, k, low, score, penalty)


cdef void write_set_sides(const SplitContext* context, const BinLookup* lookup, const Sums* cells,
                          const Workspace* space, const Split* split,
                          uint8_t* sides) noexcept nogil:
    """For each bin, write 1 if a set split that was found in these cells sends it right."""
    cdef double score_bound
    cdef Py_ssize_t k
    cdef Py_ssize_t count = list_levels(context, lookup, cells, space.levels, &score_bound)
    sort(space.levels, space.spare, count)
    memset(sides, 1, context.n_bins)
    # A special code that the node lacks goes with missing.
    memset(sides, not split.default_left, context.first_bin)
    for k in range(count):
        if space.levels[k].index < context.n_bins:
            sides[space.levels[k].index] = (k < split.cut) == split.above

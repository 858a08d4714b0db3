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
from monoboost._kernels.scan cimport differ, has_too_few_claims, score_cuts


cdef inline Sums level_at(const SplitContext* search, const Sums* cells,
                          uint32_t bin) noexcept nogil:
    """One level's sums. The ordinary values have the bin after the last."""
    if bin == search.n_bins:
        return minus(search.total, cells[search.first_bin - 1])
    return cell_at(cells, bin)


cdef Py_ssize_t list_levels(const SplitContext* search, const BinLookup* lookup, const Sums* cells,
                            Keyed* levels, double* reach) noexcept nogil:
    """List the levels that hold rows. `reach` becomes the score of a leaf for each level."""
    cdef double mean = <double>search.total.grad / search.total.hess
    cdef Py_ssize_t k
    cdef Py_ssize_t count = 0
    cdef uint32_t bin
    cdef Sums cell
    reach[0] = 0
    for k in range(search.n_bins if lookup.is_category else search.first_bin + 1):
        bin = k if lookup.is_category or k < search.first_bin else search.n_bins
        cell = level_at(search, cells, bin)
        if differ(cell, Sums(0, 0)):
            # Smoothing draws a rare level to the middle, where it leads no set.
            levels[count] = Keyed((cell.grad - mean * cell.hess)
                                  / (cell.hess + search.split_params.smoothing), bin)
            reach[0] += <double>cell.grad * cell.grad / cell.hess
            count += 1
    return count


cdef void scan_sets(const SplitContext* search, const BinLookup* lookup, const Sums* cells,
                    const Workspace* space, Split* best) noexcept nogil:
    """Improve `best` from the running sums of a category, or of a feature with special codes."""
    cdef Sums left
    cdef Sums low = Sums(0, 0)
    cdef Sums total = search.total
    cdef double reach, log_sets, penalty, score
    cdef Py_ssize_t k
    cdef Py_ssize_t count = list_levels(search, lookup, cells, space.levels, &reach)
    cdef Py_ssize_t missing_at = -1
    cdef Py_ssize_t ordinary_at = -1
    cdef bint high, default_left
    if count < 2 or not leaves_may_reach(reach, search.unsplit, best.score):
        return
    sort(space.levels, space.spare, count)
    for k in range(count):
        if space.levels[k].index == search.n_bins:
            ordinary_at = k
        elif space.levels[k].index == 0:
            missing_at = k
        space.sums[k] = low = plus(low, level_at(search, cells, space.levels[k].index))
    score_cuts(search, space.sums, <int>count - 1, Sums(0, 0), False, True, 0, space.scores)
    for k in range(1, count):
        # Only their spelling could order two levels that tie, so they stay together.
        if space.levels[k - 1].key == space.levels[k].key:
            continue
        # The best of many sets gains by chance alone, in step with the log of their number.
        log_sets = space.log_factorials[count] - (space.log_factorials[k]
                                                  + space.log_factorials[count - k])
        penalty = search.split_params.chance * max(
            0.0,
            search.split_params.doubt * log_sets - FREE_CHOICE,
        )
        score = space.scores[k - 1] - penalty
        low = space.sums[k - 1]
        if min(low.hess, total.hess - low.hess) < search.split_params.min_hess:
            continue
        if has_too_few_claims(search, low, Sums(0, 0)):
            continue
        if not (score > best.score or score == best.score and search.feature < best.feature):
            continue
        # Levels that the node lacks go right, so the lighter side goes left where it may.
        high = ordinary_at < k if ordinary_at >= 0 else low.hess > total.hess - low.hess
        if missing_at == (count - 1 if high else 0) and k == (count - 1 if high else 1):
            # Missing alone is no set, so it goes right.
            if ordinary_at >= 0:
                best[0] = Split(score, minus(total, cells[0]), search.feature, search.n_bins - 1,
                                0, False, False, False, penalty, EVERY_GROUP)
                continue
            high = not high
        left = minus(total, low) if high else low
        if missing_at >= 0:
            default_left = (missing_at >= k) == high
        else:
            default_left = left.hess > total.hess - left.hess
        best[0] = Split(score, left, search.feature, <uint32_t>k, high, default_left, False, True,
                        penalty, 0)


cdef void write_set_sides(const SplitContext* search, const BinLookup* lookup, const Sums* cells,
                          const Workspace* space, const Split* split,
                          uint8_t* sides) noexcept nogil:
    """For each bin, write 1 if a set split that was found in these cells sends it right."""
    cdef double reach
    cdef Py_ssize_t k
    cdef Py_ssize_t count = list_levels(search, lookup, cells, space.levels, &reach)
    sort(space.levels, space.spare, count)
    memset(sides, 1, search.n_bins)
    # A special code that the node lacks goes with missing.
    memset(sides, not split.default_left, search.first_bin)
    for k in range(count):
        if space.levels[k].index < search.n_bins:
            sides[space.levels[k].index] = (k < split.cut) == split.above

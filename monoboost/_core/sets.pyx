"""Splits that send a set of levels, or of special codes, to the left.

The levels at a node are ranked by their mean gradient, and each cut of that ranking is scored as a
threshold would be. Missing is one more level. So are all of a feature's ordinary values together,
which stay on the right: a set split never parts two of them, and so cannot break their order.
"""

from libc.stdint cimport uint32_t
from libc.string cimport memset

from monoboost._core.dispatch cimport kernels
from monoboost._core.sorting cimport Keyed, sort
from monoboost._kernels.cells cimport cell_at
from monoboost._kernels.reach cimport leaves_may_reach
from monoboost._kernels.scan cimport differ, score_cuts
from monoboost._kernels.structs cimport NO_CUT, SPECIAL

cdef double FREE_CHOICE = 4  # the log of as many sets as a threshold has free choices, roughly


cdef Py_ssize_t list_levels(const Search* search, const Ruler* ruler, const Sums* cells,
                            Keyed* levels, Sums* ordinary, double* reach) noexcept nogil:
    """List the levels that hold rows; the ordinary values have the code after the last.

    `reach` becomes the score of a leaf for each level.
    """
    cdef double mean = <double>search.total.grad / search.total.hess
    cdef Py_ssize_t count = 0
    cdef uint32_t code
    cdef Sums cell
    ordinary[0], reach[0] = search.total, 0
    for code in range(search.n_codes + 1):
        if code == search.n_codes:
            cell = ordinary[0]
        elif ruler.is_category or code < search.first_code or ruler.roles[code] & SPECIAL:
            cell = cell_at(cells, code)
            ordinary[0] = Sums(ordinary.grad - cell.grad, ordinary.hess - cell.hess)
        else:
            continue
        if differ(cell, Sums(0, 0)):
            # Smoothing draws a rare level to the middle, where it leads no set.
            levels[count] = Keyed((cell.grad - mean * cell.hess)
                                  / (cell.hess + search.rules.smoothing), code)
            reach[0] += <double>cell.grad * cell.grad / cell.hess
            count += 1
    return count


cdef void scan_sets(const Search* search, const Ruler* ruler, const Sums* cells,
                    const Workspace* space, Split* best) noexcept nogil:
    cdef Sums ordinary, cell, low = Sums(0, 0), total = search.total
    cdef double reach, penalty, score
    cdef Py_ssize_t k, count = list_levels(search, ruler, cells, space.levels, &ordinary, &reach)
    cdef Py_ssize_t missing_at = -1, ordinary_at = -1
    cdef bint high
    if count < 2 or not leaves_may_reach(reach, search.unsplit, best.score):
        return
    sort(space.levels, space.spare, count)
    for k in range(count):
        if space.levels[k].code == search.n_codes:
            cell, ordinary_at = ordinary, k
        else:
            cell = cell_at(cells, space.levels[k].code)
            missing_at = k if space.levels[k].code < search.first_code else missing_at
        space.sums[k] = low = Sums(low.grad + cell.grad, low.hess + cell.hess)
    score_cuts(search, space.sums, <int>count - 1, Sums(0, 0), False, True, 0, space.scores)
    for k in range(1, count):
        # The best of many sets gains by chance alone, in step with the log of their number.
        penalty = search.rules.chance * max(0.0, space.log_factorials[count] - FREE_CHOICE - (
            space.log_factorials[k] + space.log_factorials[count - k]))
        score, low = space.scores[k - 1] - penalty, space.sums[k - 1]
        if min(low.hess, total.hess - low.hess) < search.rules.min_hess:
            continue
        if not (score > best.score or score == best.score and search.feature < best.feature):
            continue
        # Levels that the node lacks go right, so the lighter side goes left where it may.
        high = ordinary_at < k if ordinary_at >= 0 else low.hess > total.hess - low.hess
        if missing_at == (count - 1 if high else 0) and k == (count - 1 if high else 1):
            if ordinary_at >= 0:
                continue  # missing alone is no set, and the scan of thresholds has tried it
            high = not high
        cell = Sums(total.grad - low.grad, total.hess - low.hess) if high else low
        best[0] = Split(score, cell, search.feature, <uint32_t>k, high,
                        (missing_at >= k) == high if missing_at >= 0
                        else cell.hess > total.hess - cell.hess, False, True, penalty)


cdef void scan_feature(const Search* search, const Ruler* ruler, const Sums* cells,
                       const Workspace* space, Split* best) noexcept nogil:
    """Improve `best` from the running sums of a category, or of a feature with special codes."""
    cdef Sums last = Sums(0, 0)
    cdef uint32_t code
    if not ruler.is_category:
        # A threshold takes a special code as the number that it is, along with the bin around it.
        for code in range(search.n_codes):
            space.sums[code] = last = last if ruler.roles[code] & NO_CUT else cells[code]
        kernels.scan_cells(search, space.sums, best)
    scan_sets(search, ruler, cells, space, best)


cdef void write_sides(const Search* search, const Ruler* ruler, const Sums* cells,
                      const Workspace* space, const Split* split, uint8_t* sides) noexcept nogil:
    """For each code, write 1 if a set split that was found in these cells sends it right."""
    cdef Sums ordinary
    cdef double reach
    cdef Py_ssize_t k, count = list_levels(search, ruler, cells, space.levels, &ordinary, &reach)
    sort(space.levels, space.spare, count)
    memset(sides, 1, search.n_codes)
    for k in range(split.cut if split.above else 0, count if split.above else split.cut):
        sides[space.levels[k].code] = 0
    if search.first_code:
        sides[0] = not split.default_left

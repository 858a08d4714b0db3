# The best split of one feature at one node. Histograms and presorted columns both turn into
# running sums, and one pass scores those under the monotone envelope.

from libc.math cimport copysign, fabs
from libc.stdint cimport int64_t, uint32_t, uint64_t

from monoboost._kernels.arithmetic cimport (
    clamp, difference, from_bits, shrunk, small_to_double, to_bits, to_double,
)
from monoboost._kernels.prefetch cimport prefetch
from monoboost._kernels.structs cimport Entry, Search, Split, Sums

cdef enum:
    BATCH = 256

cdef struct Candidates:
    # For each cut, the sums of the present rows at or below it.
    Sums left[BATCH]
    int count
    uint32_t first  # cuts are numbered across batches, until a winner's code is looked up


cdef struct Sides:
    # Left and right: the gradient, and D = hessian + lambda.
    double gl
    double gr
    double dl
    double dr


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
    return a.cut < b.cut if a.cut != b.cut else a.default_left > b.default_left


cdef inline Sides sides_of(Sums cut, Sums extra, Sums total, double ridge,
                           bint small) noexcept nogil:
    """Both sides are rounded once from exact sums, so mirrored splits tie exactly."""
    cdef Sums left = Sums(cut.grad + extra.grad, cut.hess + extra.hess)
    if small:
        return Sides(small_to_double(left.grad),
                     small_to_double(total.grad) - small_to_double(left.grad),
                     small_to_double(left.hess) + ridge,
                     (small_to_double(total.hess) - small_to_double(left.hess)) + ridge)
    return Sides(to_double(left.grad), difference(total.grad, left.grad),
                 to_double(left.hess) + ridge, difference(total.hess, left.hess) + ridge)


cdef inline bint may_reach(const Search* search, const Sums* cuts, int count, Sums extra,
                           bint small, double goal) noexcept nogil:
    """Whether a cut scores near `goal` without the envelope, which can only lower a score."""
    cdef Sums total = search.total
    cdef double ridge = search.rules.reg_lambda
    cdef Sides s
    cdef uint64_t all_short = to_bits(-0.0)
    cdef int i
    goal = (goal + search.unsplit) - 1e-9 * (goal + fabs(search.unsplit))
    for i in range(count):
        s = sides_of(cuts[i], extra, total, ridge, small)
        all_short &= to_bits(s.gl * s.gl * s.dr + s.dl * (s.gr * s.gr - goal * s.dr))
    return all_short == 0


cdef inline double score_cuts(const Search* search, const Sums* cuts, int count, Sums extra,
                              bint small, bint lasso, double direction,
                              double* scores) noexcept nogil:
    """Score each cut, with `extra` on its left; return the best. A wrong direction scores 0."""
    cdef Sums total = search.total
    cdef double low = search.envelope.low, high = search.envelope.high
    cdef double ridge = search.rules.reg_lambda, alpha = search.rules.reg_alpha
    cdef double unsplit = search.unsplit, left, right, both
    cdef Sides s
    cdef int64_t top = 0
    cdef int i
    for i in range(count):
        s = sides_of(cuts[i], extra, total, ridge, small)
        left = clamp(shrunk(s.gl, alpha) if lasso else s.gl, -high * s.dl, -low * s.dl)
        right = clamp(shrunk(s.gr, alpha) if lasso else s.gr, -high * s.dr, -low * s.dr)
        if lasso:
            s.gl, s.gr = lasso_grad(s.gl, left, alpha), lasso_grad(s.gr, right, alpha)
        both = (score(s.gl, left, s.dr) + score(s.gr, right, s.dl)) / (s.dl * s.dr) - unsplit
        scores[i] = 0.0 if direction * (left * s.dr - right * s.dl) < 0 else both
        top = max(top, <int64_t>to_bits(scores[i]))  # integers, since their maximum vectorises
    return from_bits(top)


cdef inline double best_score(const Search* search, const Sums* cuts, int count, Sums extra,
                              bint small, double direction, double goal,
                              double* scores) noexcept nogil:
    if not search.clamped and not may_reach(search, cuts, count, extra, small, goal):
        return 0
    if search.rules.reg_alpha:
        return score_cuts(search, cuts, count, extra, False, True, direction, scores)
    return score_cuts(search, cuts, count, extra, small, False, direction, scores)


cdef inline void offer(const Search* search, const Candidates* cuts, int start, int stop,
                       Sums extra, Split found, Split* best) noexcept nogil:
    """Complete `found` with the best of the cuts, and keep it if it beats `best`."""
    cdef double scores[BATCH]
    cdef double direction = search.direction if found.orders else 0
    cdef int64_t least = search.rules.min_hess
    while start < stop and cuts.left[start].hess + extra.hess < least:
        start += 1
    while start < stop and search.total.hess - cuts.left[stop - 1].hess - extra.hess < least:
        stop -= 1
    if search.small:
        found.score = best_score(search, cuts.left + start, stop - start, extra, True, direction,
                                 best.score, scores + start)
    else:
        found.score = best_score(search, cuts.left + start, stop - start, extra, False, direction,
                                 best.score, scores + start)
    if found.score < best.score or found.score == 0:
        return
    while scores[start] != found.score:
        start += 1
    found.cut = cuts.first + start
    found.left = Sums(cuts.left[start].grad + extra.grad, cuts.left[start].hess + extra.hess)
    if beats(&found, best):
        best[0] = found


cdef inline void offer_cuts(const Search* search, const Candidates* cuts, Sums missing,
                            Split* best) noexcept nogil:
    """Try the cuts that have present rows on both sides, with the missing rows on either."""
    cdef Split found = Split(0, Sums(0, 0), search.feature, 0, 0, False, True, False, 0)
    cdef int start = 0, stop = cuts.count
    while start < stop and cuts.left[start].hess == 0:
        start += 1
    while start < stop and cuts.left[stop - 1].hess == search.total.hess - missing.hess:
        stop -= 1
    offer(search, cuts, start, stop, Sums(0, 0), found, best)
    if missing.hess != 0 or missing.grad != 0:
        found.default_left = True
        offer(search, cuts, start, stop, missing, found, best)


cdef inline void finish(const Search* search, Candidates* cuts, Sums missing,
                        Split* best) noexcept nogil:
    """Try present against missing; with no missing rows, point them at the side with more cover."""
    cdef Split found = Split(0, Sums(0, 0), search.feature, 0, 0, False, False, False, 0)
    if missing.hess != 0 or missing.grad != 0:
        cuts.left[0] = Sums(search.total.grad - missing.grad, search.total.hess - missing.hess)
        offer(search, cuts, 0, 1, Sums(0, 0), found, best)
    elif best.feature == search.feature:
        best.default_left = best.left.hess >= search.total.hess - best.left.hess
    if best.feature == search.feature and not best.orders:
        best.cut = search.n_codes - 1


cdef inline bint occupied(Sums cell) noexcept nogil:
    return (cell.grad | cell.hess) != 0


cdef inline int accumulate(const Sums* cells, Py_ssize_t count, bint skip_empty, Sums* running,
                           Sums* out) noexcept nogil:
    cdef Sums left = running[0]
    cdef Py_ssize_t c, kept = 0
    for c in range(count):
        left.grad += cells[c].grad
        left.hess += cells[c].hess
        out[kept] = left
        kept += not skip_empty or occupied(cells[c])
    running[0] = left
    return <int>kept


cdef inline void scan_cells(const Search* search, const Sums* cells, Split* best) noexcept nogil:
    """Improve `best` from one feature's histogram."""
    cdef Candidates cuts
    cdef Sums missing = cells[0] if search.first_code else Sums(0, 0), left = Sums(0, 0)
    # A cut after an empty cell ties with the one before it, and loses: skipping it only saves time.
    cdef bint skip_empty = search.n_rows < search.n_codes
    cdef Py_ssize_t count, kept = 0, code = search.first_code
    cuts.first = 0
    while code < search.n_codes:
        count = min(BATCH, search.n_codes - code)
        if skip_empty:
            cuts.count = accumulate(cells + code, count, True, &left, cuts.left)
        else:
            cuts.count = accumulate(cells + code, count, False, &left, cuts.left)
        offer_cuts(search, &cuts, missing, best)
        code, cuts.first = code + count, cuts.first + cuts.count
    finish(search, &cuts, missing, best)
    if best.feature == search.feature and best.orders:
        code = search.first_code
        while skip_empty and kept <= best.cut:
            kept, code = kept + occupied(cells[code]), code + 1
        best.cut = <uint32_t>(code - 1 if skip_empty else code + best.cut)


cdef inline void scan_entries(const Search* search, const Entry* entries, Py_ssize_t count,
                              const Sums* sums, Split* best) noexcept nogil:
    """Improve `best` from one feature's sorted rows. There is a cut wherever the code changes."""
    cdef Candidates cuts
    cdef Sums missing = Sums(0, 0), left = Sums(0, 0)
    cdef Py_ssize_t i, kept, start = 0, stop
    while count > 0 and entries.code < search.first_code:
        missing.grad += sums[entries.row].grad
        missing.hess += sums[entries.row].hess
        entries, count = entries + 1, count - 1
    cuts.first = 0
    while start < count - 1:
        stop, kept = min(start + BATCH, count - 1), 0
        for i in range(start, stop):
            prefetch(sums + entries[min(i + 48, count - 1)].row)
            left.grad += sums[entries[i].row].grad
            left.hess += sums[entries[i].row].hess
            cuts.left[kept] = left
            kept += entries[i].code != entries[i + 1].code
        cuts.count, start = <int>kept, stop
        offer_cuts(search, &cuts, missing, best)
        cuts.first += cuts.count
    finish(search, &cuts, missing, best)
    if best.feature == search.feature and best.orders:
        i = kept = 0
        while kept <= best.cut:
            kept += entries[i].code != entries[i + 1].code
            i += 1
        best.cut, best.above = entries[i - 1].code, entries[i].code

# The best split of one feature at one node. Histograms and presorted columns both turn into
# running sums, and one pass scores those under the monotone envelope.

from libc.stdint cimport int64_t, uint32_t

from monoboost._kernels.arithmetic cimport clamp, from_bits, high_part, low_part, to_bits
from monoboost._kernels.structs cimport Entry, Search, Split, Sums

cdef enum:
    BATCH = 256

cdef struct Candidates:
    # For each cut, the sums of the present rows at or below it.
    int64_t grad[BATCH]
    int64_t hess[BATCH]
    uint32_t cut[BATCH]
    int count


cdef inline double score(double grad, double curvature, double value) noexcept nogil:
    """Twice the fall in loss when a leaf takes `value`: -(2 G v + (H + lambda) v^2)."""
    return -(value * ((grad + grad) + curvature * value))


cdef inline bint beats(const Split* a, const Split* b) noexcept nogil:
    """Ties go to no split, then the lower feature, the lower threshold, and missing left."""
    if a.score != b.score:
        return a.score > b.score
    if a.feature != b.feature:
        return a.feature < b.feature
    return a.cut < b.cut if a.cut != b.cut else a.default_left > b.default_left


cdef inline double score_cuts(const Search* search, const Candidates* cuts, int start, int stop,
                              Sums extra, double direction, double* scores) noexcept nogil:
    """Score each cut, with `extra` on its left; return the best. A wrong direction scores 0."""
    cdef double low = search.envelope.low, high = search.envelope.high
    cdef double ridge = search.rules.reg_lambda, unsplit = search.unsplit
    cdef double grad_high = high_part(search.total.grad), grad_low = low_part(search.total.grad)
    cdef double hess_high = high_part(search.total.hess), hess_low = low_part(search.total.hess)
    cdef double gl, gr, dl, dr, vl, vr, inverse, both
    cdef int64_t grad, hess, top = 0
    cdef int i
    for i in range(start, stop):
        # Both sides are rounded once from exact sums, so mirrored splits tie exactly.
        grad, hess = cuts.grad[i] + extra.grad, cuts.hess[i] + extra.hess
        gl = high_part(grad) + low_part(grad)
        gr = (grad_high - high_part(grad)) + (grad_low - low_part(grad))
        dl = (high_part(hess) + low_part(hess)) + ridge
        dr = ((hess_high - high_part(hess)) + (hess_low - low_part(hess))) + ridge
        inverse = -1.0 / (dl * dr)
        vl = clamp(gl * dr * inverse, low, high)
        vr = clamp(gr * dl * inverse, low, high)
        both = (score(gl, dl, vl) + score(gr, dr, vr)) - unsplit
        both = 0.0 if direction * vl > direction * vr else both
        scores[i] = both
        top = max(top, <int64_t>to_bits(both))
    return from_bits(top)


cdef inline void offer(const Search* search, const Candidates* cuts, int start, int stop,
                       Sums extra, Split found, Split* best) noexcept nogil:
    """Complete `found` with the best of the cuts, and keep it if it beats `best`."""
    cdef double scores[BATCH]
    cdef int64_t least = search.rules.min_hess
    while start < stop and cuts.hess[start] + extra.hess < least:
        start += 1
    while start < stop and search.total.hess - cuts.hess[stop - 1] - extra.hess < least:
        stop -= 1
    found.score = score_cuts(search, cuts, start, stop, extra,
                             search.direction if found.orders else 0, scores)
    if found.score < best.score or found.score == 0:
        return
    while scores[start] != found.score:
        start += 1
    found.cut = cuts.cut[start]
    found.left = Sums(cuts.grad[start] + extra.grad, cuts.hess[start] + extra.hess)
    if beats(&found, best):
        best[0] = found


cdef inline void offer_cuts(const Search* search, const Candidates* cuts, Sums missing,
                            Split* best) noexcept nogil:
    """Try the cuts that have present rows on both sides, with the missing rows on either."""
    cdef Split found = Split(0, Sums(0, 0), search.feature, 0, 0, False, True)
    cdef int start = 0, stop = cuts.count
    while start < stop and cuts.hess[start] == 0:
        start += 1
    while start < stop and cuts.hess[stop - 1] == search.total.hess - missing.hess:
        stop -= 1
    offer(search, cuts, start, stop, Sums(0, 0), found, best)
    if missing.hess != 0 or missing.grad != 0:
        found.default_left = True
        offer(search, cuts, start, stop, missing, found, best)


cdef inline void finish(const Search* search, Candidates* cuts, Sums missing, uint32_t last_cut,
                        Split* best) noexcept nogil:
    """Try present against missing; with no missing rows, point them at the side with more cover."""
    cdef Split found = Split(0, Sums(0, 0), search.feature, 0, 0, False, False)
    if missing.hess != 0 or missing.grad != 0:
        cuts.grad[0] = search.total.grad - missing.grad
        cuts.hess[0] = search.total.hess - missing.hess
        cuts.cut[0] = last_cut
        offer(search, cuts, 0, 1, Sums(0, 0), found, best)
    elif best.feature == search.feature:
        best.default_left = best.left.hess >= search.total.hess - best.left.hess


cdef inline void scan_cells(const Search* search, const Sums* cells, Split* best) noexcept nogil:
    """Improve `best` from one feature's histogram."""
    cdef Candidates cuts
    cdef Sums missing = cells[0] if search.first_code else Sums(0, 0)
    cdef int64_t grad = 0, hess = 0
    cdef Py_ssize_t code, kept, start = search.first_code, stop
    while start < search.n_codes:
        stop, kept = min(start + BATCH, search.n_codes), 0
        for code in range(start, stop):
            grad += cells[code].grad
            hess += cells[code].hess
            cuts.grad[kept], cuts.hess[kept], cuts.cut[kept] = grad, hess, <uint32_t>code
            kept += (cells[code].grad | cells[code].hess) != 0
        cuts.count, start = <int>kept, stop
        offer_cuts(search, &cuts, missing, best)
    finish(search, &cuts, missing, search.n_codes - 1, best)


cdef inline void scan_entries(const Search* search, const Entry* entries, Py_ssize_t count,
                              const Sums* sums, Split* best) noexcept nogil:
    """Improve `best` from one feature's rows in sorted order, the missing ones first."""
    cdef Candidates cuts
    cdef Sums missing = Sums(0, 0)
    cdef int64_t grad = 0, hess = 0
    cdef Py_ssize_t i, kept, start = 0, stop
    while start < count and entries[start].code < search.first_code:
        missing.grad += sums[entries[start].row].grad
        missing.hess += sums[entries[start].row].hess
        start += 1
    # Until the end, a cut is a position among the entries.
    while start < count - 1:
        stop, kept = min(start + BATCH, count - 1), 0
        for i in range(start, stop):
            grad += sums[entries[i].row].grad
            hess += sums[entries[i].row].hess
            cuts.grad[kept], cuts.hess[kept], cuts.cut[kept] = grad, hess, <uint32_t>i
            kept += entries[i].code != entries[i + 1].code
        cuts.count, start = <int>kept, stop
        offer_cuts(search, &cuts, missing, best)
    finish(search, &cuts, missing, <uint32_t>count - 1, best)
    if best.feature == search.feature:
        best.above = entries[best.cut + best.orders].code
        best.cut = entries[best.cut].code

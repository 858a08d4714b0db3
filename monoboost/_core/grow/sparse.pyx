"""Split finding in time that follows the non-zeros, where histograms would be mostly empty."""

from libc.stdint cimport int8_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from monoboost._core.binning.bin_mapper cimport code_at, takes_sets
from monoboost._core.binning.binned_matrix cimport Coded, Listing
from monoboost._core.binning.sorting cimport sort_codes
from monoboost._core.grow.finder cimport Bud, Family, Span, SplitFinder, may_use, start_search
from monoboost._core.runtime.dispatch cimport kernels
from monoboost._kernels.partition cimport goes_left
from monoboost._kernels.prefetch cimport prefetch
from monoboost._kernels.structs cimport Entry, Route, Search, Split, Sums

cdef enum:
    PARTS = 32  # ranges of features, with about equally many non-zeros
    AHEAD = 24  # entries between a prefetch and its use


cdef class SparseFinder(SplitFinder):
    """Each node keeps its non-zeros in order of feature and code, by stable partitioning.

    An entry's `code` counts on through all the features. The rows at zero are what remains of the
    node's total. The splits are those of the dense finders, bit for bit.
    """

    cdef Entry* sorted
    cdef Entry* entries
    cdef uint32_t* first_codes  # of each feature, then their total
    cdef Py_ssize_t first_features[PARTS + 1]
    cdef Py_ssize_t first_entries[PARTS + 1]
    cdef Span* spans  # for each node, each part's entries, counted from the part's first
    cdef const Bud* root
    cdef uint8_t* drawn  # whether each row is in this tree
    cdef Entry** spare  # for each thread
    cdef uint32_t** codes  # for each thread: the code of each cell that it has gathered

    def __init__(self, Coded coded, const int8_t[::1] directions, int max_depth):
        SplitFinder.__init__(self, coded, directions)
        cdef Py_ssize_t j, part = 1, seen = 0, largest = 0, total = coded.columns.n_stored
        cdef Py_ssize_t n_features = coded.book.n_columns
        if total + 3 * n_features + sum([coded.book.n_codes(j) for j in range(n_features)]) >> 32:
            raise ValueError(f"X has {total} non-zeros, which is too many for sparse input")
        self.first_codes = <uint32_t*>self.arena.take_zeros(n_features + 1, sizeof(uint32_t))
        for j in range(n_features):
            self.first_codes[j + 1] = self.first_codes[j] + coded.book.n_codes(j)
            seen += coded.listings[j].count
            while part <= PARTS and (seen * PARTS >= total * part if part < PARTS
                                     else j == n_features - 1):
                self.first_features[part], self.first_entries[part] = j + 1, seen
                largest, part = max(largest, seen - self.first_entries[part - 1]), part + 1
        self.sorted = <Entry*>self.arena.take_zeros(total + AHEAD, sizeof(Entry))
        self.entries = <Entry*>self.arena.take_zeros(total + AHEAD, sizeof(Entry))
        self.spans = <Span*>self.arena.take(min(2 << <object>max_depth, 2 * coded.n_rows) * PARTS,
                                            sizeof(Span))
        self.drawn = <uint8_t*>self.arena.take(coded.n_rows, 1)
        self.spare = <Entry**>self.arena.take(self.team.size, sizeof(Entry*))
        self.codes = <uint32_t**>self.arena.take(self.team.size, sizeof(uint32_t*))
        for j in range(self.team.size):
            self.spare[j] = <Entry*>self.arena.take(largest + 1, sizeof(Entry))
            self.codes[j] = <uint32_t*>self.arena.take(coded.book.most_codes + 2, sizeof(uint32_t))
        self.n_parts = PARTS
        self.choose_shards(self.team.size)
        with nogil:
            self.team.run(sort_task, <void*>self, PARTS, 10.0 * total)

    cdef void sort(self, Py_ssize_t part, int thread) noexcept nogil:
        cdef Entry* out = self.sorted + self.first_entries[part]
        cdef Py_ssize_t feature
        cdef Listing listing
        for feature in range(self.first_features[part], self.first_features[part + 1]):
            listing = self.coded.listings[feature]
            sort_codes(listing.codes, self.coded.book.width, listing.rows, listing.count,
                       self.first_codes[feature], self.coded.book.n_codes(feature),
                       self.codes[thread], out)
            out += listing.count

    cdef double cost(self, const Bud* bud) noexcept nogil:
        return 5.0 * self.first_entries[PARTS] * bud.count / self.coded.n_rows

    cdef int start_tree(self, const Bud* root) except -1 nogil:
        cdef Py_ssize_t i
        self.root = root
        if root.count < self.coded.n_rows:
            memset(self.drawn, 0, self.coded.n_rows)
            for i in range(root.count):
                self.drawn[root.rows[i]] = 1
        return 0

    cdef Span* span_of(self, const Bud* bud, Py_ssize_t part) noexcept nogil:
        return self.spans + (bud - self.root) * PARTS + part

    cdef const Entry* entries_of(self, const Bud* bud, Py_ssize_t part) noexcept nogil:
        cdef Entry* entries = self.sorted if bud.count == self.coded.n_rows else self.entries
        return entries + self.first_entries[part] + self.span_of(bud, part).start

    cdef void divide(self, const Family* family, Py_ssize_t part, int thread) noexcept nogil:
        """Give the family's nodes their entries of one part."""
        cdef const Bud* parent = family.parent
        cdef Span span = Span(0, self.first_entries[part + 1] - self.first_entries[part])
        cdef Entry* out = self.entries + self.first_entries[part]
        cdef Py_ssize_t n_left
        if parent == NULL:
            if family.small.count < self.coded.n_rows:
                span.count = deal(Route(self.drawn, 1, 1, 1, NULL),
                                  self.sorted + self.first_entries[part], span.count, out,
                                  self.spare[thread])
            self.span_of(family.small, part)[0] = span
            return
        span = self.span_of(parent, part)[0]
        n_left = deal(self.route_of(parent), self.entries_of(parent, part), span.count,
                      out + span.start, self.spare[thread])
        memcpy(out + span.start + n_left, self.spare[thread], (span.count - n_left) * sizeof(Entry))
        self.span_of(parent.children, part)[0] = Span(span.start, n_left)
        self.span_of(parent.children + 1, part)[0] = Span(span.start + n_left, span.count - n_left)

    cdef void search_part(self, const Family* family, Py_ssize_t part, Split* best,
                          int thread) noexcept nogil:
        self.divide(family, part, thread)
        if family.small.open:
            self.scan(family.small, part, best, thread)
        if family.large != NULL and family.large.open:
            self.scan(family.large, part, best + 1, thread)

    cdef void search_alone(self, Family* family, int thread, int nesting) noexcept nogil:
        cdef Split best[2]
        cdef Py_ssize_t part
        start_search(family, best)
        for part in range(PARTS):
            if family.parent.count > 4096 and self.team.should_stop(thread):
                return
            self.search_part(family, part, best, thread)
        family.small.split, family.large.split = best[0], best[1]

    cdef void scan(self, const Bud* bud, Py_ssize_t part, Split* best, int thread) noexcept nogil:
        cdef const Entry* entries = self.entries_of(bud, part)
        cdef const Entry* end = entries + self.span_of(bud, part).count
        cdef int feature = <int>self.first_features[part]
        cdef Py_ssize_t count
        while entries < end:
            while entries.code >= self.first_codes[feature + 1]:
                feature += 1
            count = leading(entries, end - entries, self.first_codes[feature + 1])
            if not (self.in_use[feature] and may_use(bud, feature)):
                pass
            elif takes_sets(self.coded.book.rulers + feature):
                self.search_cells(bud, feature, self.cells_of(bud, feature, thread), best, thread)
            else:
                self.scan_run(bud, feature, entries, count, best, thread)
            entries += count

    cdef void scan_run(self, const Bud* bud, int feature, const Entry* entries, Py_ssize_t count,
                       Split* best, int thread) noexcept nogil:
        """Scan one feature, as a histogram that has only the cells that hold rows."""
        cdef Search search = self.search_of(bud, feature)
        cdef const Sums* sums = <const Sums*>self.gradients.rows
        cdef Sums* cells = self.spaces[thread].gathered
        cdef uint32_t* codes = self.codes[thread]
        cdef uint32_t zero = self.first_codes[feature] + self.coded.book.zero_codes[feature]
        cdef Py_ssize_t below = leading(entries, count, zero), zero_at
        cdef Py_ssize_t at = <Py_ssize_t>search.first_code - 1  # the last cell so far
        cdef Py_ssize_t above = below + leading(entries + below, count - below, zero + 1)
        cells[0], codes[0] = Sums(0, 0), self.first_codes[feature]
        at = gather(entries, below, sums, at, cells, codes)
        cdef bint has_zeros = bud.count > below + count - above
        zero_at = at = at + has_zeros
        if has_zeros:
            cells[at], codes[at] = Sums(0, 0), zero
        at = gather(entries + above, count - above, sums, at, cells, codes)
        kernels.accumulate(cells, at + 1, zero_at if has_zeros else at, bud.total)
        search.n_codes = search.n_rows = at + 1
        kernels.scan_cells(&search, cells, best)
        if best.feature == feature and best.orders:
            best.above = codes[best.cut + 1] - self.first_codes[feature]
            best.cut = codes[best.cut] - self.first_codes[feature]
        elif best.feature == feature:
            best.cut = self.coded.book.n_codes(feature) - 1

    cdef const Sums* cells_of(self, const Bud* bud, int feature, int thread) noexcept nogil:
        cdef Py_ssize_t i, part = 0
        while self.first_features[part + 1] <= feature:
            part += 1
        cdef const Entry* entries = self.entries_of(bud, part)
        cdef Py_ssize_t count = self.span_of(bud, part).count
        cdef Sums* cells = self.spaces[thread].gathered
        cdef Py_ssize_t n_codes = self.coded.book.n_codes(feature)
        cdef Sums* cell
        cdef Sums row
        memset(cells, 0, n_codes * sizeof(Sums))
        for i in range(leading(entries, count, self.first_codes[feature]),
                       leading(entries, count, self.first_codes[feature + 1])):
            row = (<const Sums*>self.gradients.rows)[entries[i].row]
            cell = cells + (entries[i].code - self.first_codes[feature])
            cell[0] = Sums(cell.grad + row.grad, cell.hess + row.hess)
        kernels.accumulate(cells, n_codes, self.coded.book.zero_codes[feature], bud.total)
        return cells


cdef inline Py_ssize_t leading(const Entry* entries, Py_ssize_t count,
                               uint32_t limit) noexcept nogil:
    """How many entries have a code below the limit. It is quick where they are few."""
    cdef Py_ssize_t low = 0, high = 1, middle
    while high <= count and entries[high - 1].code < limit:
        low, high = high, 2 * high
    high = min(high - 1, count)
    while low < high:
        middle = (low + high) // 2
        if entries[middle].code < limit:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline Py_ssize_t gather(const Entry* entries, Py_ssize_t count, const Sums* sums,
                              Py_ssize_t at, Sums* cells, uint32_t* codes) noexcept nogil:
    """Sum entries into the cells from `at` on, one for each code. Return the last cell used."""
    cdef Sums row, cell = cells[max(at, 0)]
    cdef uint32_t code = codes[at] if at >= 0 else <uint32_t>-1
    cdef Py_ssize_t i, same
    for i in range(count):
        prefetch(sums + entries[i + AHEAD].row)
        row, same = sums[entries[i].row], entries[i].code == code
        cell = Sums((cell.grad & -same) + row.grad, (cell.hess & -same) + row.hess)
        at, code = at + 1 - same, entries[i].code
        cells[at], codes[at] = cell, code
    return at


cdef Py_ssize_t deal(Route route, const Entry* entries, Py_ssize_t count, Entry* left,
                     Entry* right) noexcept nogil:
    """Part the entries by their rows' sides, and count the left. `left` may be `entries`."""
    cdef Py_ssize_t i, n_left = 0
    cdef Entry entry
    for i in range(count):
        entry = entries[i]
        left[n_left] = right[i - n_left] = entry
        n_left += goes_left(route, code_at(route.codes, route.width, entry.row))
    return n_left


cdef void sort_task(void* context, Py_ssize_t part, int thread) noexcept nogil:
    (<SparseFinder>context).sort(part, thread)

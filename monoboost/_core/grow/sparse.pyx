"""Split finding in time that follows the non-zeros, where histograms would be mostly empty."""

from libc.stdint cimport int8_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from monoboost._core.binning.bin_mapper cimport bin_at, takes_sets
from monoboost._core.binning.binned_matrix cimport BinnedMatrix, Listing
from monoboost._core.binning.sorting cimport sort_bins
from monoboost._core.grow.finder cimport (
    GrowNode,
    Siblings,
    Span,
    SplitFinder,
    may_use,
    start_search,
)
from monoboost._core.runtime.dispatch cimport kernels
from monoboost._kernels.partition cimport goes_left
from monoboost._kernels.prefetch cimport prefetch
from monoboost._kernels.structs cimport Entry, Route, Split, SplitContext, Sums

cdef enum:
    PARTS = 32  # ranges of features, with about equally many non-zeros
    AHEAD = 24  # entries between a prefetch and its use


cdef class SparseFinder(SplitFinder):
    """Each node keeps its non-zeros in order of feature and bin, by stable partitioning.

    An entry's `bin` counts on through all the features. The rows at zero are what remains of the
    node's total. The splits are those of the dense finders, bit for bit.
    """

    cdef Entry* sorted
    cdef Entry* entries
    cdef uint32_t* first_bins  # of each feature, then their total
    cdef Py_ssize_t first_features[PARTS + 1]
    cdef Py_ssize_t first_entries[PARTS + 1]
    cdef Span* spans  # for each node, each part's entries, counted from the part's first
    cdef const GrowNode* root
    cdef uint8_t* drawn  # whether each row is in this tree
    cdef Entry** spare  # for each thread
    cdef uint32_t** bins  # for each thread: the bin of each cell that it has gathered

    def __init__(self, BinnedMatrix binned, const int8_t[::1] directions, int max_depth):
        SplitFinder.__init__(self, binned, directions)
        cdef Py_ssize_t j
        cdef Py_ssize_t part = 1
        cdef Py_ssize_t seen = 0
        cdef Py_ssize_t largest = 0
        cdef Py_ssize_t total = binned.columns.n_stored
        cdef Py_ssize_t n_features = binned.mapper.n_columns
        if total + 3 * n_features + sum([binned.mapper.n_bins(j) for j in range(n_features)]) >> 32:
            raise ValueError(f"X has {total} non-zeros, which is too many for sparse input")
        self.first_bins = <uint32_t*>self.arena.take_zeros(n_features + 1, sizeof(uint32_t))
        for j in range(n_features):
            self.first_bins[j + 1] = self.first_bins[j] + binned.mapper.n_bins(j)
            seen += binned.listings[j].count
            while part <= PARTS and (seen * PARTS >= total * part if part < PARTS
                                     else j == n_features - 1):
                self.first_features[part] = j + 1
                self.first_entries[part] = seen
                largest = max(largest, seen - self.first_entries[part - 1])
                part = part + 1
        self.sorted = <Entry*>self.arena.take_zeros(total + AHEAD, sizeof(Entry))
        self.entries = <Entry*>self.arena.take_zeros(total + AHEAD, sizeof(Entry))
        self.spans = <Span*>self.arena.take(min(2 << <object>max_depth, 2 * binned.n_rows) * PARTS,
                                            sizeof(Span))
        self.drawn = <uint8_t*>self.arena.take(binned.n_rows, 1)
        self.spare = <Entry**>self.arena.take(self.pool.size, sizeof(Entry*))
        self.bins = <uint32_t**>self.arena.take(self.pool.size, sizeof(uint32_t*))
        for j in range(self.pool.size):
            self.spare[j] = <Entry*>self.arena.take(largest + 1, sizeof(Entry))
            self.bins[j] = <uint32_t*>self.arena.take(binned.mapper.max_bins + 2, sizeof(uint32_t))
        self.n_parts = PARTS
        self.choose_shards(self.pool.size)
        with nogil:
            self.pool.run(sort_task, <void*>self, PARTS, 10.0 * total)

    cdef void sort(self, Py_ssize_t part, int thread) noexcept nogil:
        cdef Entry* out = self.sorted + self.first_entries[part]
        cdef Py_ssize_t feature
        cdef Listing listing
        for feature in range(self.first_features[part], self.first_features[part + 1]):
            listing = self.binned.listings[feature]
            sort_bins(listing.bins, self.binned.mapper.width, listing.rows, listing.count,
                      self.first_bins[feature], self.binned.mapper.n_bins(feature),
                      self.bins[thread], out)
            out += listing.count

    cdef double cost(self, const GrowNode* node) noexcept nogil:
        return 5.0 * self.first_entries[PARTS] * node.count / self.binned.n_rows

    cdef int start_tree(self, const GrowNode* root) except -1 nogil:
        cdef Py_ssize_t i
        self.root = root
        if root.count < self.binned.n_rows:
            memset(self.drawn, 0, self.binned.n_rows)
            for i in range(root.count):
                self.drawn[root.rows[i]] = 1
        return 0

    cdef Span* span_of(self, const GrowNode* node, Py_ssize_t part) noexcept nogil:
        return self.spans + (node - self.root) * PARTS + part

    cdef const Entry* entries_of(self, const GrowNode* node, Py_ssize_t part) noexcept nogil:
        cdef Entry* entries = self.sorted if node.count == self.binned.n_rows else self.entries
        return entries + self.first_entries[part] + self.span_of(node, part).start

    cdef void divide(self, const Siblings* siblings, Py_ssize_t part, int thread) noexcept nogil:
        """Give the sibling pair's nodes their entries of one part."""
        cdef const GrowNode* parent = siblings.parent
        cdef Span span = Span(0, self.first_entries[part + 1] - self.first_entries[part])
        cdef Entry* out = self.entries + self.first_entries[part]
        cdef Py_ssize_t n_left
        if parent == NULL:
            if siblings.small.count < self.binned.n_rows:
                span.count = deal(Route(self.drawn, 1, 1, 1, NULL),
                                  self.sorted + self.first_entries[part], span.count, out,
                                  self.spare[thread])
            self.span_of(siblings.small, part)[0] = span
            return
        span = self.span_of(parent, part)[0]
        n_left = deal(self.route_of(parent), self.entries_of(parent, part), span.count,
                      out + span.start, self.spare[thread])
        memcpy(out + span.start + n_left, self.spare[thread], (span.count - n_left) * sizeof(Entry))
        self.span_of(parent.children, part)[0] = Span(span.start, n_left)
        self.span_of(parent.children + 1, part)[0] = Span(span.start + n_left, span.count - n_left)

    cdef void search_part(self, const Siblings* siblings, Py_ssize_t part, Split* best,
                          int thread) noexcept nogil:
        self.divide(siblings, part, thread)
        if siblings.small.open:
            self.scan(siblings.small, part, best, thread)
        if siblings.large != NULL and siblings.large.open:
            self.scan(siblings.large, part, best + 1, thread)

    cdef void search_serial(self, Siblings* siblings, int thread, int nesting) noexcept nogil:
        cdef Split best[2]
        cdef Py_ssize_t part
        start_search(siblings, best)
        for part in range(PARTS):
            if siblings.parent.count > 4096 and self.pool.should_stop(thread):
                return
            self.search_part(siblings, part, best, thread)
        siblings.small.split = best[0]
        siblings.large.split = best[1]

    cdef void scan(self, const GrowNode* node, Py_ssize_t part, Split* best,
                   int thread) noexcept nogil:
        cdef const Entry* entries = self.entries_of(node, part)
        cdef const Entry* end = entries + self.span_of(node, part).count
        cdef int feature = <int>self.first_features[part]
        cdef Py_ssize_t count
        while entries < end:
            while entries.bin >= self.first_bins[feature + 1]:
                feature += 1
            count = leading(entries, end - entries, self.first_bins[feature + 1])
            if not (self.in_use[feature] and may_use(node, feature)):
                pass
            elif takes_sets(self.binned.mapper.lookups + feature):
                self.search_cells(node, feature, self.cells_of(node, feature, thread), best, thread)
            else:
                self.scan_run(node, feature, entries, count, best, thread)
            entries += count

    cdef void scan_run(self, const GrowNode* node, int feature, const Entry* entries,
                       Py_ssize_t count, Split* best, int thread) noexcept nogil:
        """Scan one feature, as a histogram that has only the cells that hold rows."""
        cdef SplitContext search = self.search_of(node, feature)
        cdef const Sums* sums = <const Sums*>self.gradients.rows
        cdef Sums* cells = self.spaces[thread].gathered
        cdef uint32_t* bins = self.bins[thread]
        cdef uint32_t zero = self.first_bins[feature] + self.binned.mapper.zero_bins[feature]
        cdef Py_ssize_t zero_at
        cdef Py_ssize_t below = leading(entries, count, zero)
        cdef Py_ssize_t at = <Py_ssize_t>search.first_bin - 1  # the last cell so far
        cdef Py_ssize_t above = below + leading(entries + below, count - below, zero + 1)
        cells[0] = Sums(0, 0)
        bins[0] = self.first_bins[feature]
        at = gather(entries, below, sums, at, cells, bins)
        cdef bint has_zeros = node.count > below + count - above
        zero_at = at = at + has_zeros
        if has_zeros:
            cells[at] = Sums(0, 0)
            bins[at] = zero
        at = gather(entries + above, count - above, sums, at, cells, bins)
        kernels.accumulate(cells, at + 1, zero_at if has_zeros else at, node.total)
        search.n_bins = search.n_rows = at + 1
        kernels.scan_cells(&search, cells, best)
        if best.feature == feature and best.orders:
            best.above = bins[best.cut + 1] - self.first_bins[feature]
            best.cut = bins[best.cut] - self.first_bins[feature]
        elif best.feature == feature:
            best.cut = self.binned.mapper.n_bins(feature) - 1

    cdef const Sums* cells_of(self, const GrowNode* node, int feature, int thread) noexcept nogil:
        cdef Py_ssize_t i
        cdef Py_ssize_t part = 0
        while self.first_features[part + 1] <= feature:
            part += 1
        cdef const Entry* entries = self.entries_of(node, part)
        cdef Py_ssize_t count = self.span_of(node, part).count
        cdef Sums* cells = self.spaces[thread].gathered
        cdef Py_ssize_t n_bins = self.binned.mapper.n_bins(feature)
        cdef Sums* cell
        cdef Sums row
        memset(cells, 0, n_bins * sizeof(Sums))
        for i in range(leading(entries, count, self.first_bins[feature]),
                       leading(entries, count, self.first_bins[feature + 1])):
            row = (<const Sums*>self.gradients.rows)[entries[i].row]
            cell = cells + (entries[i].bin - self.first_bins[feature])
            cell[0] = Sums(cell.grad + row.grad, cell.hess + row.hess)
        kernels.accumulate(cells, n_bins, self.binned.mapper.zero_bins[feature], node.total)
        return cells


cdef inline Py_ssize_t leading(const Entry* entries, Py_ssize_t count,
                               uint32_t limit) noexcept nogil:
    """How many entries have a bin below the limit. It is quick where they are few."""
    cdef Py_ssize_t middle
    cdef Py_ssize_t low = 0
    cdef Py_ssize_t high = 1
    while high <= count and entries[high - 1].bin < limit:
        low = high
        high = 2 * high
    high = min(high - 1, count)
    while low < high:
        middle = (low + high) // 2
        if entries[middle].bin < limit:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline Py_ssize_t gather(const Entry* entries, Py_ssize_t count, const Sums* sums,
                              Py_ssize_t at, Sums* cells, uint32_t* bins) noexcept nogil:
    """Sum entries into the cells from `at` on, one for each bin. Return the last cell used."""
    cdef Sums row
    cdef Sums cell = cells[max(at, 0)]
    cdef uint32_t bin = bins[at] if at >= 0 else <uint32_t>-1
    cdef Py_ssize_t i, same
    for i in range(count):
        prefetch(sums + entries[i + AHEAD].row)
        row = sums[entries[i].row]
        same = entries[i].bin == bin
        cell = Sums((cell.grad & -same) + row.grad, (cell.hess & -same) + row.hess)
        at = at + 1 - same
        bin = entries[i].bin
        cells[at] = cell
        bins[at] = bin
    return at


cdef Py_ssize_t deal(Route route, const Entry* entries, Py_ssize_t count, Entry* left,
                     Entry* right) noexcept nogil:
    """Part the entries by their rows' sides, and count the left. `left` may be `entries`."""
    cdef Py_ssize_t i
    cdef Py_ssize_t n_left = 0
    cdef Entry entry
    for i in range(count):
        entry = entries[i]
        left[n_left] = right[i - n_left] = entry
        n_left += goes_left(route, bin_at(route.bins, route.width, entry.row))
    return n_left


cdef void sort_task(void* context, Py_ssize_t part, int thread) noexcept nogil:
    (<SparseFinder>context).sort(part, thread)

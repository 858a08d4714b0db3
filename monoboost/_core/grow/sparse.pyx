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
from monoboost._kernels.structs cimport Route, RowEntry, Split, SplitContext, Sums

cdef enum:
    PARTS = 32  # ranges of features, with about equally many non-zeros
    AHEAD = 24  # entries between a prefetch and its use


cdef class SparseFinder(SplitFinder):
    """Each node keeps its non-zeros in order of feature and bin, by stable partitioning.

    An entry's `bin` counts on through all the features. The rows at zero are what remains of the
    node's total. The splits are those of the dense finders, bit for bit.
    """

    cdef RowEntry* sorted
    cdef RowEntry* entries
    cdef uint32_t* first_bins  # of each feature, then their total
    cdef Py_ssize_t first_features[PARTS + 1]
    cdef Py_ssize_t first_entries[PARTS + 1]
    cdef Span* spans  # for each node, each part's entries, counted from the part's first
    cdef const GrowNode* root
    cdef uint8_t* in_sample  # whether each row is in this tree
    cdef RowEntry** spare  # for each thread
    cdef uint32_t** bins  # for each thread: the bin of each cell that it has gathered

    def __init__(self, BinnedMatrix binned, const int8_t[::1] directions, int max_depth):
        SplitFinder.__init__(self, binned, directions)
        cdef Py_ssize_t j
        cdef Py_ssize_t total = binned.n_stored
        cdef Py_ssize_t n_features = binned.mapper.n_columns
        n_bins = sum([binned.mapper.n_bins(j) for j in range(n_features)])
        if total + 3 * n_features + n_bins >= 1 << 32:  # entries and bins are counted in 32 bits
            raise ValueError(f"X has {total} non-zeros, which is too many for sparse input")
        self.first_bins = <uint32_t*>self.arena.take_zeros(n_features + 1, sizeof(uint32_t))
        for j in range(n_features):
            self.first_bins[j + 1] = self.first_bins[j] + binned.mapper.n_bins(j)
        cdef Py_ssize_t largest = self.choose_parts()
        self.sorted = <RowEntry*>self.arena.take_zeros(total + AHEAD, sizeof(RowEntry))
        self.entries = <RowEntry*>self.arena.take_zeros(total + AHEAD, sizeof(RowEntry))
        self.spans = <Span*>self.arena.take(min(2 << <object>max_depth, 2 * binned.n_rows) * PARTS,
                                            sizeof(Span))
        self.in_sample = <uint8_t*>self.arena.take(binned.n_rows, 1)
        self.spare = <RowEntry**>self.arena.take(self.pool.size, sizeof(RowEntry*))
        self.bins = <uint32_t**>self.arena.take(self.pool.size, sizeof(uint32_t*))
        for j in range(self.pool.size):
            self.spare[j] = <RowEntry*>self.arena.take(largest + 1, sizeof(RowEntry))
            self.bins[j] = <uint32_t*>self.arena.take(binned.mapper.max_bins + 2, sizeof(uint32_t))
        self.n_parts = PARTS
        self.choose_shards(self.pool.size)
        with nogil:
            self.pool.run(sort_task, <void*>self, PARTS, 10.0 * total)

    cdef Py_ssize_t choose_parts(self) noexcept:
        """Cut the features into PARTS ranges, and return the most non-zeros in any of them."""
        cdef Py_ssize_t j
        cdef Py_ssize_t part = 1
        cdef Py_ssize_t seen = 0
        cdef Py_ssize_t largest = 0
        cdef Py_ssize_t total = self.binned.n_stored
        cdef Py_ssize_t n_features = self.binned.mapper.n_columns
        for j in range(n_features):
            seen += self.binned.listings[j].count
            while part <= PARTS:
                if part < PARTS and seen * PARTS < total * part:
                    break  # this part does not have its share yet
                if part == PARTS and j < n_features - 1:
                    break  # the last part takes all the remaining features
                self.first_features[part] = j + 1
                self.first_entries[part] = seen
                largest = max(largest, seen - self.first_entries[part - 1])
                part += 1
        return largest

    cdef void sort(self, Py_ssize_t part, int thread) noexcept nogil:
        cdef RowEntry* out = self.sorted + self.first_entries[part]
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
            memset(self.in_sample, 0, self.binned.n_rows)
            for i in range(root.count):
                self.in_sample[root.rows[i]] = 1
        return 0

    cdef Span* span_of(self, const GrowNode* node, Py_ssize_t part) noexcept nogil:
        return self.spans + (node - self.root) * PARTS + part

    cdef const RowEntry* entries_of(self, const GrowNode* node, Py_ssize_t part) noexcept nogil:
        cdef RowEntry* entries = self.sorted if node.count == self.binned.n_rows else self.entries
        return entries + self.first_entries[part] + self.span_of(node, part).start

    cdef void partition_part(self, const Siblings* siblings, Py_ssize_t part,
                             int thread) noexcept nogil:
        """Give the sibling pair's nodes their entries of one part."""
        cdef const GrowNode* parent = siblings.parent
        cdef Span span = Span(0, self.first_entries[part + 1] - self.first_entries[part])
        cdef RowEntry* out = self.entries + self.first_entries[part]
        cdef Py_ssize_t n_left
        if parent == NULL:
            if siblings.small.count < self.binned.n_rows:
                # As a column of bins, `in_sample` sends the sampled rows left.
                span.count = partition_by_route(Route(self.in_sample, 1, 1, 1, NULL),
                                                self.sorted + self.first_entries[part], span.count,
                                                out, self.spare[thread])
            self.span_of(siblings.small, part)[0] = span
            return
        span = self.span_of(parent, part)[0]
        n_left = partition_by_route(self.route_of(parent), self.entries_of(parent, part),
                                    span.count, out + span.start, self.spare[thread])
        memcpy(out + span.start + n_left, self.spare[thread],
               (span.count - n_left) * sizeof(RowEntry))
        self.span_of(parent.children, part)[0] = Span(span.start, n_left)
        self.span_of(parent.children + 1, part)[0] = Span(span.start + n_left, span.count - n_left)

    cdef void search_part(self, const Siblings* siblings, Py_ssize_t part, Split* best,
                          int thread) noexcept nogil:
        self.partition_part(siblings, part, thread)
        if siblings.small.open:
            self.scan_part(siblings.small, part, best, thread)
        if siblings.large != NULL and siblings.large.open:
            self.scan_part(siblings.large, part, best + 1, thread)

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

    cdef void scan_part(self, const GrowNode* node, Py_ssize_t part, Split* best,
                        int thread) noexcept nogil:
        """Improve `best` from each feature of one part that has any entries at the node."""
        cdef const RowEntry* entries = self.entries_of(node, part)
        cdef const RowEntry* end = entries + self.span_of(node, part).count
        cdef int feature = <int>self.first_features[part]
        cdef const Sums* cells
        cdef Py_ssize_t count
        while entries < end:
            while entries.bin >= self.first_bins[feature + 1]:
                feature += 1
            count = count_below(entries, end - entries, self.first_bins[feature + 1])
            if self.in_use[feature] and may_use(node, feature):
                if takes_sets(self.binned.mapper.lookups + feature):
                    cells = self.cells_of(node, feature, thread)
                    self.search_cells(node, feature, cells, best, thread)
                else:
                    self.scan_feature(node, feature, entries, count, best, thread)
            entries += count

    cdef void scan_feature(self, const GrowNode* node, int feature, const RowEntry* entries,
                           Py_ssize_t count, Split* best, int thread) noexcept nogil:
        """Scan one feature, as a histogram that has only the cells that hold rows."""
        cdef SplitContext context = self.context_of(node, feature)
        cdef const Sums* sums = <const Sums*>self.gradients.rows
        cdef Sums* cells = self.spaces[thread].gathered
        cdef uint32_t* bins = self.bins[thread]
        cdef uint32_t zero_bin = self.first_bins[feature] + self.binned.mapper.zero_bins[feature]
        cdef Py_ssize_t zero_cell
        cdef Py_ssize_t below = count_below(entries, count, zero_bin)
        cdef Py_ssize_t last = <Py_ssize_t>context.first_bin - 1  # the last cell so far
        cdef Py_ssize_t above = below + count_below(entries + below, count - below, zero_bin + 1)
        cells[0] = Sums(0, 0)
        bins[0] = self.first_bins[feature]
        last = gather(entries, below, sums, last, cells, bins)
        cdef bint has_zeros = node.count > below + count - above
        zero_cell = last + has_zeros
        if has_zeros:  # `accumulate` fills in this cell from the node's total
            last = zero_cell
            cells[last] = Sums(0, 0)
            bins[last] = zero_bin
        last = gather(entries + above, count - above, sums, last, cells, bins)
        kernels.accumulate(cells, last + 1, zero_cell if has_zeros else last, node.total)
        context.n_bins = last + 1
        context.n_rows = last + 1
        kernels.scan_cells(&context, cells, best)
        # The kernel numbers only the gathered cells, so turn its cut back into the feature's bins.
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
        cdef const RowEntry* entries = self.entries_of(node, part)
        cdef Py_ssize_t count = self.span_of(node, part).count
        cdef Sums* cells = self.spaces[thread].gathered
        cdef Py_ssize_t n_bins = self.binned.mapper.n_bins(feature)
        cdef Sums* cell
        cdef Sums row
        memset(cells, 0, n_bins * sizeof(Sums))
        for i in range(count_below(entries, count, self.first_bins[feature]),
                       count_below(entries, count, self.first_bins[feature + 1])):
            row = (<const Sums*>self.gradients.rows)[entries[i].row]
            cell = cells + (entries[i].bin - self.first_bins[feature])
            cell[0] = Sums(cell.grad + row.grad, cell.hess + row.hess)
        kernels.accumulate(cells, n_bins, self.binned.mapper.zero_bins[feature], node.total)
        return cells


cdef inline Py_ssize_t count_below(const RowEntry* entries, Py_ssize_t count,
                                   uint32_t limit) noexcept nogil:
    """Return how many entries have a bin below the limit.

    The range doubles before it is bisected, so the time follows the log of the answer.
    """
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


cdef inline Py_ssize_t gather(const RowEntry* entries, Py_ssize_t count, const Sums* sums,
                              Py_ssize_t at, Sums* cells, uint32_t* bins) noexcept nogil:
    """Sum entries into the cells from `at` on, one for each bin. Return the last cell used."""
    cdef Sums row
    cdef Sums cell = cells[max(at, 0)]
    cdef uint32_t bin = bins[at] if at >= 0 else <uint32_t>-1
    cdef Py_ssize_t i, same
    for i in range(count):
        prefetch(sums + entries[i + AHEAD].row)
        row = sums[entries[i].row]
        # Without a branch: -same is all ones within a bin, and at a new bin it clears the sums.
        same = entries[i].bin == bin
        cell = Sums((cell.grad & -same) + row.grad, (cell.hess & -same) + row.hess)
        at = at + 1 - same
        bin = entries[i].bin
        cells[at] = cell
        bins[at] = bin
    return at


cdef Py_ssize_t partition_by_route(Route route, const RowEntry* entries, Py_ssize_t count,
                                   RowEntry* left, RowEntry* right) noexcept nogil:
    """Partition the entries stably, and return the number on the left. `left` may be `entries`."""
    cdef Py_ssize_t i
    cdef Py_ssize_t n_left = 0
    cdef RowEntry entry
    for i in range(count):
        entry = entries[i]
        # Writing to both sides takes no branch. A later entry overwrites the wrong copy.
        right[i - n_left] = entry
        left[n_left] = entry
        n_left += goes_left(route, bin_at(route.bins, route.width, entry.row))
    return n_left


cdef void sort_task(void* context, Py_ssize_t part, int thread) noexcept nogil:
    (<SparseFinder>context).sort(part, thread)

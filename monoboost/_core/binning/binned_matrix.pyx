"""Rows as small integer bins, column by column, and trees applied to those."""

from libc.string cimport memcpy

import numpy as np

from monoboost._core.binning.bin_mapper cimport bin_at, fill_bins, set_bin
from monoboost._core.binning.binned_tree cimport translate
from monoboost._core.binning.columns cimport ColumnView, TableView, read_stored
from monoboost._core.runtime.dispatch cimport kernels
from monoboost._core.runtime.memory cimport address, start_of
from monoboost._core.runtime.thread_pool cimport pieces
from monoboost._core.tree.packed_tree cimport PackedTree
from monoboost._kernels.structs cimport BLOCK_ROWS, ROW_ALIGN

cdef enum:
    TASK_BLOCKS = 4
    TASK_ROWS = TASK_BLOCKS * BLOCK_ROWS
    TREES_AT_ONCE = 4  # few, since each sparse column that they use is made dense


cdef struct RowsJob:
    # One pass over the rows. Exactly one of `source`, `raw` and `leaves` is set.
    void* binned
    const TableView* source  # values to bin
    const BinnedTree* trees
    Py_ssize_t n_trees
    double* raw  # scores to add the trees to
    int32_t* leaves  # where to write each row's leaf in the one tree


cdef void bin_rows(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef RowsJob* job = <RowsJob*>context
    each_block(<BinnedMatrix>job.binned, job, task, 1)


cdef void route_rows(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef RowsJob* job = <RowsJob*>context
    each_block(<BinnedMatrix>job.binned, job, task * TASK_BLOCKS, TASK_BLOCKS)


cdef void each_block(BinnedMatrix binned, const RowsJob* job, Py_ssize_t first,
                     int n_blocks) noexcept nogil:
    cdef Py_ssize_t block, start
    cdef int count
    cdef int width = binned.mapper.width
    cdef char* bins
    for block in range(first, min(first + n_blocks, pieces(binned.n_rows, BLOCK_ROWS))):
        start = block * BLOCK_ROWS
        count = min(BLOCK_ROWS, binned.n_rows - start)
        bins = binned.bins + start * width
        if job.source != NULL:
            binned.mapper.encode(job.source[0], start, count, bins, binned.stride)
        elif job.raw != NULL:
            kernels.add_trees(job.trees, job.n_trees, bins, width, count, job.raw + start)
        else:
            kernels.find_leaves(job.trees, bins, width, count, job.leaves + start)


cdef void bin_listing(BinnedMatrix binned, Py_ssize_t feature) noexcept nogil:
    """Bin the stored values of one sparse feature."""
    cdef const ColumnView* column = binned.columns.source.columns + binned.mapper.features[feature]
    cdef double values[BLOCK_ROWS]
    cdef Py_ssize_t start = 0
    cdef int count
    cdef int width = binned.mapper.width
    while start < column.n_stored:
        count = min(BLOCK_ROWS, column.n_stored - start)
        read_stored(column, start, count, values)
        kernels.encode(binned.mapper.lookups + feature, values, count,
                       binned.listings[feature].bins + start * width, width)
        start += count


cdef void listing_task(void* context, Py_ssize_t feature, int thread) noexcept nogil:
    bin_listing(<BinnedMatrix>context, feature)


cdef int apply_trees(BinnedMatrix binned, list trees, double* raw, int32_t* leaves) except -1:
    cdef Arena arena = Arena()
    cdef RowsJob job = RowsJob(binned=<void*>binned, source=NULL,
                               trees=binned.restate(trees, arena), n_trees=len(trees), raw=raw,
                               leaves=leaves)
    with nogil:
        binned.pool.run(route_rows, &job, pieces(binned.n_rows, TASK_ROWS),
                        2.0 * job.n_trees * binned.n_rows)
    return 0


cdef Py_ssize_t stride_for(Py_ssize_t n_rows) noexcept:
    """Round up to an odd multiple of ROW_ALIGN, so that columns do not collide in the cache."""
    return (pieces(n_rows, ROW_ALIGN) | 1) * ROW_ALIGN


cdef class BinnedMatrix:
    """Every feature of some rows, as bins."""

    def __init__(self, Columns columns, BinMapper mapper, ThreadPool pool):
        self.allocate(mapper, columns.n_rows, pool, columns.sparse)
        if columns.sparse:
            self.columns = columns
            self.list_bins()
            return
        cdef RowsJob job = RowsJob(binned=<void*>self, source=&columns.source, trees=NULL,
                                   n_trees=0, raw=NULL, leaves=NULL)
        with nogil:
            pool.run(bin_rows, &job, pieces(self.n_rows, BLOCK_ROWS),
                     3.0 * self.n_rows * mapper.n_columns)

    cdef int allocate(self, BinMapper mapper, Py_ssize_t n_rows, ThreadPool pool,
                      bint is_sparse) except -1:
        """Make room for dense bins, or for empty listings."""
        cdef Py_ssize_t j
        self.arena = Arena()
        self.mapper = mapper
        self.pool = pool
        self.n_rows = n_rows
        self.stride = stride_for(n_rows)
        self.offsets = <Py_ssize_t*>self.arena.take(mapper.n_columns, sizeof(Py_ssize_t))
        if is_sparse:
            # A BinnedNode that is a leaf still reads column 0, so there must be one.
            self.bins = <char*>self.arena.take_zeros(self.stride, mapper.width)
            self.listings = <Listing*>self.arena.take(mapper.n_columns, sizeof(Listing))
            return 0
        for j in range(mapper.n_columns):
            self.offsets[j] = j * self.stride
        self.bins = <char*>self.arena.take(mapper.n_columns * self.stride, mapper.width)
        return 0

    @staticmethod
    def side_by_side(BinMapper mapper, list parts):
        """Join the results of `array` for several sets of rows, into an array for `over`."""
        bins = BinnedMatrix.room(mapper, sum([piece.shape[1] for piece in parts]))
        start = 0
        for piece in parts:
            bins[:, start:start + piece.shape[1]] = piece
            start += piece.shape[1]
        return bins

    @staticmethod
    def room(BinMapper mapper, Py_ssize_t n_rows):
        """Allocate an array that `over` can use, with a row for each feature."""
        return np.empty((mapper.n_columns, stride_for(n_rows)), f"u{mapper.width}")

    @staticmethod
    def over(bins, Py_ssize_t n_rows, BinMapper mapper, ThreadPool pool):
        """Wrap the bins in an array from `room`, without copying them."""
        cdef BinnedMatrix binned = BinnedMatrix.__new__(BinnedMatrix)
        binned.arena = Arena()
        binned.mapper = mapper
        binned.pool = pool
        binned.n_rows = n_rows
        offsets = np.arange(mapper.n_columns, dtype=np.intp) * bins.shape[1]
        binned.arena.buffers += [bins, offsets]
        binned.bins = <char*>address(bins)
        binned.stride = bins.shape[1]
        binned.offsets = <Py_ssize_t*>address(offsets)
        return binned

    def array(self):
        """A copy of the dense bins, with a row for each feature."""
        bins = BinnedMatrix.room(self.mapper, self.n_rows)
        memcpy(address(bins), self.bins, bins.nbytes)
        return bins[:, :self.n_rows]

    def with_pool(self, ThreadPool pool):
        """The same dense bins, for other threads to work on at the same time."""
        cdef BinnedMatrix other = BinnedMatrix.__new__(BinnedMatrix)
        other.arena = self.arena
        other.pool = pool
        other.mapper = self.mapper
        other.n_rows = self.n_rows
        other.bins = self.bins
        other.stride = self.stride
        other.offsets = self.offsets
        return other

    cdef int list_bins(self) except -1:
        """Bin sparse features. Only their stored values get a bin."""
        cdef Py_ssize_t j
        cdef Py_ssize_t n_features = self.mapper.n_columns
        cdef const ColumnView* column
        self.n_stored = self.columns.n_stored
        cdef char* bins = <char*>self.arena.take(self.n_stored, self.mapper.width)
        for j in range(n_features):
            column = self.columns.source.columns + self.mapper.features[j]
            self.listings[j] = Listing(column.indices, bins, column.n_stored)
            bins += column.n_stored * self.mapper.width
        with nogil:
            self.pool.run(listing_task, <void*>self, n_features, 5.0 * self.n_stored)
        return 0

    cdef const char* column(self, Py_ssize_t feature) noexcept nogil:
        """Return a feature's bins. Like `bin`, this is for dense features only."""
        return self.bins + feature * self.stride * self.mapper.width

    cdef uint32_t bin(self, Py_ssize_t feature, Py_ssize_t row) noexcept nogil:
        return bin_at(self.column(feature), self.mapper.width, row)

    cdef void spread(self, Py_ssize_t feature, char* out) noexcept nogil:
        """Write out a sparse feature's bin for every row."""
        cdef Listing listing = self.listings[feature]
        cdef int width = self.mapper.width
        cdef Py_ssize_t i
        fill_bins(out, width, self.n_rows, self.mapper.zero_bins[feature])
        for i in range(listing.count):
            set_bin(out, width, listing.rows[i], bin_at(listing.bins, width, i))

    cdef const BinnedTree* restate(self, list trees, Arena arena) except NULL:
        """Translate the trees to compare these bins. The result is valid while `arena` lives.

        Any sparse features that they split on are made dense, in that arena too.
        """
        cdef BinnedTree* binned = <BinnedTree*>arena.take(len(trees), sizeof(BinnedTree))
        cdef PackedTree tree
        cdef Py_ssize_t i, t, feature
        cdef char* column
        if self.listings != NULL:
            used = {self.mapper.column_of(tree.at[i].feature) for tree in trees
                    for i in range(tree.count) if tree.at[i].left >= 0}
            column = <char*>arena.take(len(used) * self.stride, self.mapper.width)
            for feature in used:
                self.spread(feature, column)
                self.offsets[feature] = (column - self.bins) // self.mapper.width
                column += self.stride * self.mapper.width
        for t, tree in enumerate(trees):
            translate(self.mapper, tree, NULL, self.offsets, arena, binned + t)
        return binned

    def add_trees(self, list trees, double[::1] raw):
        """Add the trees' leaf values to the rows' scores."""
        for first in range(0, len(trees), <object>TREES_AT_ONCE):
            apply_trees(self, trees[first:first + TREES_AT_ONCE], start_of(raw), NULL)

    def find_leaves(self, PackedTree tree):
        """The node that each row ends in."""
        leaves = np.empty(self.n_rows, np.int32)
        cdef int32_t[::1] out = leaves
        apply_trees(self, [tree], NULL, start_of(out))
        return leaves

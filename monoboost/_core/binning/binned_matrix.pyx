"""Rows as small integer codes, column by column, and trees applied to those."""

from libc.string cimport memcpy

import numpy as np

from monoboost._core.binning.bin_mapper cimport code_at, fill_codes, set_code
from monoboost._core.binning.binned_tree cimport translate
from monoboost._core.binning.columns cimport Column, Source, read_stored
from monoboost._core.runtime.dispatch cimport kernels
from monoboost._core.runtime.memory cimport address, start_of
from monoboost._core.runtime.thread_pool cimport pieces
from monoboost._core.tree.packed_tree cimport PackedTree
from monoboost._kernels.structs cimport BLOCK_ROWS, ROW_ALIGN

cdef enum:
    TASK_BLOCKS = 4
    TASK_ROWS = TASK_BLOCKS * BLOCK_ROWS
    TREES_AT_ONCE = 4  # few, since their sparse columns are spread out


cdef struct Pass:
    void* coded
    const Source* source
    const CodedTree* trees
    Py_ssize_t n_trees
    double* raw
    int32_t* leaves


cdef void code_rows(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef Pass* job = <Pass*>context
    each_block(<Coded>job.coded, job, task, 1)


cdef void route_rows(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef Pass* job = <Pass*>context
    each_block(<Coded>job.coded, job, task * TASK_BLOCKS, TASK_BLOCKS)


cdef void each_block(Coded coded, const Pass* job, Py_ssize_t first, int n_blocks) noexcept nogil:
    cdef Py_ssize_t block, start
    cdef int count, width = coded.book.width
    cdef char* codes
    for block in range(first, min(first + n_blocks, pieces(coded.n_rows, BLOCK_ROWS))):
        start = block * BLOCK_ROWS
        count, codes = min(BLOCK_ROWS, coded.n_rows - start), coded.codes + start * width
        if job.source != NULL:
            coded.book.encode(job.source[0], start, count, codes, coded.stride)
        elif job.raw != NULL:
            kernels.add_trees(job.trees, job.n_trees, codes, width, count, job.raw + start)
        else:
            kernels.find_leaves(job.trees, codes, width, count, job.leaves + start)


cdef void code_listing(Coded coded, Py_ssize_t feature) noexcept nogil:
    cdef const Column* column = coded.columns.source.columns + coded.book.features[feature]
    cdef double values[BLOCK_ROWS]
    cdef Py_ssize_t start = 0
    cdef int count, width = coded.book.width
    while start < column.n_stored:
        count = min(BLOCK_ROWS, column.n_stored - start)
        read_stored(column, start, count, values)
        kernels.encode(coded.book.rulers + feature, values, count,
                       coded.listings[feature].codes + start * width, width)
        start += count


cdef void listing_task(void* context, Py_ssize_t feature, int thread) noexcept nogil:
    code_listing(<Coded>context, feature)


cdef int route(Coded coded, list trees, double* raw, int32_t* leaves) except -1:
    cdef Arena arena = Arena()
    cdef Pass job = Pass(<void*>coded, NULL, coded.restate(trees, arena), len(trees), raw, leaves)
    with nogil:
        coded.team.run(route_rows, &job, pieces(coded.n_rows, TASK_ROWS),
                       2.0 * job.n_trees * coded.n_rows)
    return 0


cdef Py_ssize_t stride_for(Py_ssize_t n_rows) noexcept:
    """An odd multiple, so that the same rows of different columns share no cache set."""
    return (pieces(n_rows, ROW_ALIGN) | 1) * ROW_ALIGN


cdef class Coded:
    """Every feature of some rows, as codes."""

    def __init__(self, Columns columns, Codebook book, Team team):
        cdef Py_ssize_t j
        self.arena, self.book, self.team, self.n_rows = Arena(), book, team, columns.n_rows
        self.stride = stride_for(self.n_rows)
        self.offsets = <Py_ssize_t*>self.arena.take(book.n_columns, sizeof(Py_ssize_t))
        if columns.sparse:
            self.columns = columns
            self.list_codes()
            return
        for j in range(book.n_columns):
            self.offsets[j] = j * self.stride
        self.codes = <char*>self.arena.take(book.n_columns * self.stride, book.width)
        cdef Pass job = Pass(<void*>self, &columns.source, NULL, 0, NULL, NULL)
        with nogil:
            team.run(code_rows, &job, pieces(self.n_rows, BLOCK_ROWS),
                     3.0 * self.n_rows * book.n_columns)

    @staticmethod
    def room(Codebook book, Py_ssize_t n_rows):
        """An array for `over`, with a row for each feature."""
        return np.empty((book.n_columns, stride_for(n_rows)), f"u{book.width}")

    @staticmethod
    def over(codes, Py_ssize_t n_rows, Codebook book, Team team):
        """The rows whose codes are in an array from `room`. It is not copied."""
        cdef Coded coded = Coded.__new__(Coded)
        coded.arena, coded.book, coded.team, coded.n_rows = Arena(), book, team, n_rows
        offsets = np.arange(book.n_columns, dtype=np.intp) * codes.shape[1]
        coded.arena.buffers += [codes, offsets]
        coded.codes, coded.stride = <char*>address(codes), codes.shape[1]
        coded.offsets = <Py_ssize_t*>address(offsets)
        return coded

    def array(self):
        """A copy of the dense codes, with a row for each feature."""
        codes = Coded.room(self.book, self.n_rows)
        memcpy(address(codes), self.codes, codes.nbytes)
        return codes[:, :self.n_rows]

    def with_team(self, Team team):
        """The same dense codes, for other threads to work on at the same time."""
        cdef Coded other = Coded.__new__(Coded)
        other.arena, other.team, other.book, other.n_rows = self.arena, team, self.book, self.n_rows
        other.codes, other.stride, other.offsets = self.codes, self.stride, self.offsets
        return other

    cdef int list_codes(self) except -1:
        cdef Py_ssize_t j, n_features = self.book.n_columns
        cdef const Column* column
        cdef char* codes = <char*>self.arena.take(self.columns.n_stored, self.book.width)
        self.codes = <char*>self.arena.take_zeros(self.stride, self.book.width)  # a leaf reads this
        self.listings = <Listing*>self.arena.take(n_features, sizeof(Listing))
        for j in range(n_features):
            column = self.columns.source.columns + self.book.features[j]
            self.listings[j] = Listing(column.indices, codes, column.n_stored)
            codes += column.n_stored * self.book.width
        with nogil:
            self.team.run(listing_task, <void*>self, n_features, 5.0 * self.columns.n_stored)
        return 0

    cdef const char* column(self, Py_ssize_t feature) noexcept nogil:
        """Of dense features only, as is `code`."""
        return self.codes + feature * self.stride * self.book.width

    cdef uint32_t code(self, Py_ssize_t feature, Py_ssize_t row) noexcept nogil:
        return code_at(self.column(feature), self.book.width, row)

    cdef void spread(self, Py_ssize_t feature, char* out) noexcept nogil:
        """Write out a sparse feature's code for every row."""
        cdef Listing listing = self.listings[feature]
        cdef int width = self.book.width
        cdef Py_ssize_t i
        fill_codes(out, width, self.n_rows, self.book.zero_codes[feature])
        for i in range(listing.count):
            set_code(out, width, listing.rows[i], code_at(listing.codes, width, i))

    cdef const CodedTree* restate(self, list trees, Arena arena) except NULL:
        """The trees for these codes, valid while `arena` lives."""
        cdef CodedTree* coded = <CodedTree*>arena.take(len(trees), sizeof(CodedTree))
        cdef PackedTree tree
        cdef Py_ssize_t i, t, feature
        cdef char* column
        if self.listings != NULL:
            used = {self.book.column_of(tree.at[i].feature) for tree in trees
                    for i in range(tree.count) if tree.at[i].left >= 0}
            column = <char*>arena.take(len(used) * self.stride, self.book.width)
            for feature in used:
                self.spread(feature, column)
                self.offsets[feature] = (column - self.codes) // self.book.width
                column += self.stride * self.book.width
        for t, tree in enumerate(trees):
            translate(self.book, tree, NULL, self.offsets, arena, coded + t)
        return coded

    def add_trees(self, list trees, double[::1] raw):
        """Add the trees' leaf values to the rows' scores."""
        for first in range(0, len(trees), <object>TREES_AT_ONCE):
            route(self, trees[first:first + TREES_AT_ONCE], start_of(raw), NULL)

    def find_leaves(self, PackedTree tree):
        """The node that each row ends in."""
        leaves = np.empty(self.n_rows, np.int32)
        cdef int32_t[::1] out = leaves
        route(self, [tree], NULL, start_of(out))
        return leaves

"""A model's trees, laid out for prediction: one row by walking, many rows as byte codes."""

from cpython.buffer cimport PyBUF_FORMAT, PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, strcmp

import numpy as np

from monoboost._core.columns cimport Column, Columns, read
from monoboost._core.dispatch cimport kernels
from monoboost._core.memory cimport address
from monoboost._core.team cimport Team, pieces
from monoboost._core.tree cimport PackedTree
from monoboost._kernels.structs cimport BLOCK_ROWS, LOCKSTEP, ROW_ALIGN, Members, Node, Step

from monoboost._core.codebook import Scale

cdef enum:
    COLUMN_EDGES = 254  # with the code above them and the one for missing, a byte's worth
    STRIDE = BLOCK_ROWS + ROW_ALIGN
    FEW_ROWS = 32  # fewer than this are quicker walked one by one

cdef object ndarray = np.ndarray


cdef struct Batch:
    void* forest
    Source source
    char* scratch
    Py_ssize_t scratch_size  # for each thread
    double* raw


cdef void score_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef Batch* job = <Batch*>context
    (<Forest>job.forest).score_block(job.source, task * BLOCK_ROWS,
                                     job.scratch + thread * job.scratch_size, job.raw)


cdef tuple byte_columns(nodes, list scales):
    """A codebook of the model's thresholds, and each node's column in it.

    A feature's thresholds take as many columns as they need for their codes to fit a byte. Its sets
    take one more.
    """
    splits = np.flatnonzero(nodes["left"] >= 0)
    keys = 2 * nodes["feature"][splits].astype(np.int64) + (nodes["n_members"][splits] > 0)
    order = np.argsort(keys, kind="stable")
    used, firsts = np.unique(keys[order], return_index=True)
    columns, chosen = np.zeros(len(nodes), np.intp), []
    for key, own in zip(used.tolist(), np.split(splits[order], firsts[1:])):
        columns[own] = len(chosen)
        if key % 2:
            chosen.append(scales[key // 2])
            continue
        thresholds, ranks = np.unique(nodes["threshold"][own], return_inverse=True)
        columns[own] += ranks // COLUMN_EDGES
        for first in range(0, len(thresholds), COLUMN_EDGES):
            chosen.append(Scale(key // 2, thresholds[first:first + COLUMN_EDGES]))
    return Codebook(chosen), columns


cdef bint read_array(row, double* out, Py_ssize_t n_features) except -1:
    cdef Py_buffer view
    cdef Py_ssize_t j
    PyObject_GetBuffer(row, &view, PyBUF_STRIDES | PyBUF_FORMAT)
    cdef bint fits = view.ndim == 1 and view.shape[0] <= n_features
    cdef bint doubles = strcmp(view.format, "d") == 0, floats = strcmp(view.format, "f") == 0
    for j in range(view.shape[0] if fits and (doubles or floats) else 0):
        if doubles:
            memcpy(out + j, <char*>view.buf + j * view.strides[0], 8)
        else:
            out[j] = (<float*>(<char*>view.buf + j * view.strides[0]))[0]
    PyBuffer_Release(&view)
    return fits and (doubles or floats)


cdef bint read_row(row, double* out, Py_ssize_t n_features) except -1:
    """Copy the commonest kinds of row, padded with NaN. Return false for any other."""
    cdef Py_ssize_t j
    for j in range(n_features):
        out[j] = NAN
    if type(row) is ndarray:
        return row.dtype.kind == "f" and read_array(row, out, n_features)
    if (type(row) is not list and type(row) is not tuple) or len(row) > n_features:
        return False
    for j, value in enumerate(tuple(row)[:n_features]):
        if isinstance(value, float) or isinstance(value, int) and -2 ** 63 < value < 2 ** 63:
            out[j] = value
        elif value is not None:
            return False
    return True


cdef class Forest:
    """Takes valid StoredTrees, and for each feature a Scale of its levels or special codes."""

    def __init__(self, stored, list scales, double base_score):
        cdef const Node[::1] source = stored.nodes
        cdef const int64_t[::1] first = stored.starts
        cdef Py_ssize_t n_features = len(scales)
        cdef Py_ssize_t t, i, level_end, end = source.shape[0], n_trees = first.shape[0] - 1
        cdef Py_ssize_t groups = pieces(n_trees, LOCKSTEP)
        cdef Arena arena = Arena()
        cdef Step* steps = <Step*>arena.take(end + 1, sizeof(Step))
        cdef uint8_t* default_right = <uint8_t*>arena.take_zeros(end + 1, 1)
        cdef double* values = <double*>arena.take(end + 1, sizeof(double))
        cdef uint32_t* roots = <uint32_t*>arena.take(groups * LOCKSTEP, sizeof(uint32_t))
        cdef int32_t* depths = <int32_t*>arena.take_zeros(groups, sizeof(int32_t))
        cdef int32_t depth
        steps[end], values[end] = Step(INFINITY, 0, end), -0.0  # a tree that adds nothing
        for t in range(groups * LOCKSTEP):
            roots[t] = first[min(t, n_trees)]
        for t in range(n_trees):
            depth, level_end = 0, first[t]
            for i in range(first[t], first[t + 1]):
                steps[i], values[i] = Step(INFINITY, 0, i), source[i].value
                if source[i].left >= 0:
                    steps[i] = Step(source[i].threshold, source[i].feature,
                                    first[t] + source[i].left)
                    default_right[i] = not source[i].default_left
                    if i >= level_end:
                        depth, level_end = depth + 1, steps[i].left
            depths[t // LOCKSTEP] = max(depths[t // LOCKSTEP], depth)
            self.row_cost += 0.5 + 0.25 * depth
        self.arena, self.stored, self.scales = arena, stored, scales
        self.row_cost += 2 * n_features
        self.walk = Walk(steps, default_right, values, roots, depths, n_trees, n_features,
                         base_score, NULL)
        if len(stored.members):
            self.list_members()

    cdef int list_members(self) except -1:
        cdef const Node[::1] nodes = self.stored.nodes
        cdef const double* values = <const double*>address(self.stored.members)
        cdef Members* members = <Members*>self.arena.take_zeros(nodes.shape[0] + 1, sizeof(Members))
        cdef Py_ssize_t i
        for i in range(nodes.shape[0]):
            if nodes[i].n_members:
                members[i] = Members(values, nodes[i].n_members,
                                     self.scales[nodes[i].feature].n_levels)
                values += nodes[i].n_members
        self.walk.members = members
        return 0

    cdef int prepare_batches(self) except -1:
        if self.book is not None:
            return 0
        cdef Codebook book
        book, node_columns = byte_columns(self.stored.nodes, self.scales)
        cdef const Py_ssize_t* columns = <const Py_ssize_t*>address(node_columns)
        offsets = STRIDE * np.arange(book.n_columns, dtype=np.intp)
        cdef CodedTree* trees = <CodedTree*>self.arena.take(self.walk.n_trees, sizeof(CodedTree))
        cdef PackedTree tree
        cdef Py_ssize_t t
        for t, tree in enumerate(self.stored.split()):
            book.translate(tree, columns, <const Py_ssize_t*>address(offsets), self.arena,
                           trees + t)
            columns += tree.count
        if self.book is None:  # another thread may have got here first, and be using its own
            self.book, self.trees = book, trees
        return 0

    cdef Py_ssize_t scratch_size(self) noexcept nogil:
        """The bytes for one row of values or one block of codes, in whole cache lines."""
        return max(pieces(self.walk.n_features, 8) * 64,
                   0 if self.book is None else (self.book.n_columns + 1) * STRIDE * self.book.width)

    cdef void score_block(self, Source source, Py_ssize_t start, char* scratch,
                          double* raw) noexcept nogil:
        cdef Py_ssize_t i, j, count = min(BLOCK_ROWS, source.n_rows - start)
        if count >= FEW_ROWS:
            for i in range(start, start + count):
                raw[i] = self.walk.base_score
            self.book.encode(source, start, count, scratch, STRIDE)
            kernels.add_trees(self.trees, self.walk.n_trees, scratch, self.book.width, count,
                              raw + start)
            return
        for i in range(start, start + count):
            for j in range(self.walk.n_features):
                read(source, j, i, 1, <double*>scratch + j)
            raw[i] = kernels.walk_row(&self.walk, <double*>scratch, self.walk.n_features)

    cdef void score_matrix(self, const double* rows, Py_ssize_t n_rows, Py_ssize_t length,
                           double* raw) noexcept nogil:
        """Score consecutive rows of `length` values on this thread, after `prepare_batches`."""
        cdef Py_ssize_t i, width = self.walk.n_features
        cdef double missing = NAN
        cdef Column* columns = NULL
        if n_rows >= FEW_ROWS:
            columns = <Column*>malloc(width * sizeof(Column) + self.scratch_size())
        if columns == NULL:
            for i in range(n_rows):
                raw[i] = kernels.walk_row(&self.walk, rows + i * length, length)
            return
        for i in range(width):
            columns[i] = (Column(<const char*>(rows + i), 8 * length, b"f", 8, NULL, 0)
                          if i < length else Column(<const char*>&missing, 0, b"f", 8, NULL, 0))
        for i in range(pieces(n_rows, BLOCK_ROWS)):
            self.score_block(Source(columns, NULL, n_rows), i * BLOCK_ROWS,
                             <char*>(columns + width), raw)
        free(columns)

    def raw_scores(self, Columns columns, int threads):
        """The raw score of each row. The columns must be the model's features."""
        scores = np.empty(columns.n_rows)
        cdef double[::1] raw = scores
        cdef Team team = Team(threads)
        cdef Arena arena = Arena()
        if columns.n_rows >= FEW_ROWS:
            self.prepare_batches()
        cdef Py_ssize_t size = self.scratch_size()
        cdef Batch job = Batch(<void*>self, columns.source, <char*>arena.take(team.size, size),
                               size, &raw[0])
        with nogil:
            team.run(score_task, &job, pieces(columns.n_rows, BLOCK_ROWS),
                     columns.n_rows * self.row_cost)
        return scores

    def raw_score(self, row):
        """The raw score of a list or tuple of plain numbers, or of a float array; else None."""
        cdef double* values = <double*>PyMem_Malloc(self.walk.n_features * sizeof(double))
        if values == NULL:
            raise MemoryError
        try:
            if read_row(row, values, self.walk.n_features):
                return kernels.walk_row(&self.walk, values, self.walk.n_features)
        finally:
            PyMem_Free(values)

"""Rows as small integer codes, column by column, and trees applied to those."""

from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t

import numpy as np

from monoboost._core.columns cimport Columns, read
from monoboost._core.dispatch cimport kernels
from monoboost._core.team cimport pieces
from monoboost._kernels.encode cimport bucket_of
from monoboost._kernels.structs cimport BLOCK_ROWS, FEW_EDGES, ROW_ALIGN

cdef enum:
    LEVEL_FORKS = 40  # more cost as much as walking
    TASK_BLOCKS = 4
    TASK_ROWS = TASK_BLOCKS * BLOCK_ROWS


cdef Ruler make_ruler(const double[::1] edges, bint missing, Arena arena) except *:
    cdef Py_ssize_t k, count = edges.shape[0], first = 0, last = count - 1
    cdef Py_ssize_t buckets = min(16 * count + 1, max(count, 1024))
    cdef Ruler ruler = Ruler(NULL, NULL, 0, 0, buckets - 1, 2, count + 1, missing)
    cdef uint32_t* starts = <uint32_t*>arena.take_zeros(buckets + 1, sizeof(uint32_t))
    while first < last and not isfinite(edges[first]):
        first += 1
    while first < last and not isfinite(edges[last]):
        last -= 1
    if first < last:
        ruler.origin, ruler.scale = edges[first], (buckets - 1) / (edges[last] - edges[first])
    for k in range(count):
        starts[bucket_of(&ruler, edges[k]) + 1] += 1
    for k in range(buckets):
        while ruler.window <= starts[k + 1]:
            ruler.window *= 2
        starts[k + 1] += starts[k]
    cdef double* uppers = <double*>arena.take(count + ruler.window + FEW_EDGES, sizeof(double))
    for k in range(count + ruler.window + FEW_EDGES):
        uppers[k] = edges[k] if k < count else INFINITY
    ruler.uppers, ruler.starts = uppers, starts
    return ruler


cdef uint32_t last_code_within(const Ruler* ruler, double threshold) noexcept nogil:
    cdef uint32_t low = 0, high = ruler.n_uppers, middle
    while high - low > 1:
        middle = (low + high) // 2
        if ruler.uppers[middle] <= threshold:
            low = middle
        else:
            high = middle
    return low + ruler.first_code


cdef Py_ssize_t next_level_end(const Node* nodes, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Py_ssize_t i, end = stop
    for i in range(start, stop):
        end += 2 * (nodes[i].left >= 0)
    return end


cdef void plan_descent(const Node* nodes, Py_ssize_t count, CodedTree* tree) noexcept nogil:
    """Sweep two levels at a time while nodes' numbers fit a byte and are few; walk the rest."""
    cdef Py_ssize_t i, start = 0, stop = 1, middle, end
    tree.n_forks = tree.steps = 0
    while stop < count:
        middle = next_level_end(nodes, start, stop)
        end = next_level_end(nodes, stop, middle)
        if tree.steps or end > 256 or middle - stop > 2 * LEVEL_FORKS:
            tree.steps, start, stop = tree.steps + 1, stop, middle
            continue
        for i in range(start, stop):
            if nodes[i].left >= 0:
                tree.forks[tree.n_forks] = <uint8_t>i
                tree.n_forks += 1
        start, stop = middle, end


cdef class Codebook:
    """For each column of codes: the feature that it reads, and the edges between its codes.

    A tree can run on the codes if each of its thresholds lies between codes, at or above an edge.
    """

    def __init__(self, list edges, list missing, features):
        cdef Py_ssize_t j
        cdef uint32_t most = 0
        self.arena, self.edges, self.n_columns = Arena(), edges, len(edges)
        self.rulers = <Ruler*>self.arena.take(self.n_columns, sizeof(Ruler))
        self.features = <Py_ssize_t*>self.arena.take(self.n_columns, sizeof(Py_ssize_t))
        for j in range(self.n_columns):
            self.rulers[j] = make_ruler(edges[j], missing[j], self.arena)
            self.features[j] = features[j]
            most = max(most, self.n_codes(j))
        self.width = 1 if most <= 1 << 8 else 2 if most <= 1 << 16 else 4

    cdef uint32_t n_codes(self, Py_ssize_t column) noexcept nogil:
        return self.rulers[column].n_uppers + self.rulers[column].first_code

    cdef void encode(self, Source source, Py_ssize_t start, int count, char* out,
                     Py_ssize_t stride) noexcept nogil:
        """Code up to BLOCK_ROWS rows into columns that lie `stride` codes apart."""
        cdef double values[BLOCK_ROWS]
        cdef Py_ssize_t j
        for j in range(self.n_columns):
            if j == 0 or self.features[j] != self.features[j - 1]:
                read(source, self.features[j], start, count, values)
            kernels.encode(self.rulers + j, values, count, out + j * stride * self.width,
                           self.width)

    cdef void translate(self, const Node* nodes, Py_ssize_t count, const Py_ssize_t* columns,
                        Py_ssize_t stride, CodedNode* out, double* values,
                        CodedTree* tree) noexcept nogil:
        """Restate a tree for the codes. `columns` gives each node's, if it is not the feature."""
        cdef uint32_t sign = 1U << (8 * self.width - 1), shift, cut
        cdef Py_ssize_t i, column
        tree.nodes, tree.values = out, values
        plan_descent(nodes, count, tree)
        for i in range(count):
            values[i] = nodes[i].value
            if nodes[i].left < 0:
                out[i] = CodedNode(0, 0, sign - 1, <int32_t>i)
                continue
            column = nodes[i].feature if columns == NULL else columns[i]
            # Subtracting 1 wraps missing, code 0, round to the top.
            shift = sign - (0 if nodes[i].default_left else self.rulers[column].first_code)
            cut = last_code_within(self.rulers + column, nodes[i].threshold)
            out[i] = CodedNode(column * stride, shift, cut + shift, nodes[i].left)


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


cdef int route(Coded coded, list trees, double* raw, int32_t* leaves) except -1:
    cdef Arena arena = Arena()
    cdef Pass job = Pass(<void*>coded, NULL, coded.translate(trees, arena), len(trees), raw, leaves)
    with nogil:
        coded.team.run(route_rows, &job, pieces(coded.n_rows, TASK_ROWS),
                       2.0 * job.n_trees * coded.n_rows)
    return 0


cdef class Coded:
    """Every feature of some rows, as codes."""

    def __init__(self, Columns columns, Codebook book, Team team):
        self.arena, self.book, self.team, self.n_rows = Arena(), book, team, columns.n_rows
        # An odd multiple, so that the same rows of different columns share no cache set.
        self.stride = (pieces(self.n_rows, ROW_ALIGN) | 1) * ROW_ALIGN
        self.codes = <char*>self.arena.take(book.n_columns * self.stride, book.width)
        cdef Pass job = Pass(<void*>self, &columns.source, NULL, 0, NULL, NULL)
        with nogil:
            team.run(code_rows, &job, pieces(self.n_rows, BLOCK_ROWS),
                     3.0 * self.n_rows * book.n_columns)

    cdef const char* column(self, Py_ssize_t feature) noexcept nogil:
        return self.codes + feature * self.stride * self.book.width

    cdef uint32_t code(self, Py_ssize_t feature, Py_ssize_t row) noexcept nogil:
        if self.book.width == 1:
            return (<const uint8_t*>self.column(feature))[row]
        if self.book.width == 2:
            return (<const uint16_t*>self.column(feature))[row]
        return (<const uint32_t*>self.column(feature))[row]

    cdef const CodedTree* translate(self, list trees, Arena arena) except NULL:
        cdef Py_ssize_t t, count, total = sum(map(len, trees))
        cdef CodedTree* coded = <CodedTree*>arena.take(
            len(trees) * sizeof(CodedTree) + total * (sizeof(CodedNode) + sizeof(double)), 1)
        cdef CodedNode* tests = <CodedNode*>(coded + len(trees))
        cdef double* values = <double*>(tests + total)
        for t in range(len(trees)):
            count = len(trees[t])
            self.book.translate(nodes_of(trees[t]), count, NULL, self.stride, tests, values,
                                coded + t)
            tests, values = tests + count, values + count
        return coded

    def add_trees(self, list trees, double[::1] raw):
        """Add the trees' leaf values to the rows' scores."""
        route(self, trees, &raw[0], NULL)

    def find_leaves(self, tree):
        """The node that each row ends in."""
        leaves = np.empty(self.n_rows, np.int32)
        cdef int32_t[::1] out = leaves
        route(self, [tree], NULL, &out[0])
        return leaves

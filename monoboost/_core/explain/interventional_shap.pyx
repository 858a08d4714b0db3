"""Shapley values against a reference population.

A row *fails* a feature if a split on it turns the row off the path to a leaf. The leaf's part
depends only on which features a row fails, and which a reference row fails. So both are grouped by
that pattern, and only the patterns are paired. A pair reaches the leaf if no feature fails in both.
Then the a features that need the row each gain (a - 1)! b! / (a + b)! of the leaf's value. The b
that need the reference each lose a! (b - 1)! / (a + b)!.
"""

cimport cython
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memset

import numpy as np

from monoboost._core.binning.columns cimport Columns, TableView
from monoboost._core.explain.shapley cimport Explainer
from monoboost._core.runtime.memory cimport Arena, address
from monoboost._core.runtime.thread_pool cimport ThreadPool, pieces
from monoboost._kernels.shapley cimport send_right
from monoboost._kernels.structs cimport Node

cdef enum:
    MAX_WIDTH = 64  # features on the way to a leaf
    MIN_ROWS = 2048  # in a task. It takes no fewer than the reference has, which it reads again

cdef double[MAX_WIDTH + 1][MAX_WIDTH + 1] GAINS  # (a - 1)! b! / (a + b)!
cdef int a, b
for a in range(1, MAX_WIDTH + 1):
    GAINS[a][0] = 1.0 / a
    for b in range(1, MAX_WIDTH + 1):
        GAINS[a][b] = GAINS[a][b - 1] * b / (a + b)


cdef struct PatternGroups:
    # The distinct patterns of some rows, found through a hash table.
    int32_t* table  # of groups, counted from 1. It is all 0 between uses
    int bits
    uint64_t* patterns
    int32_t* places  # each group's in the table
    int32_t* group_of  # each row's
    double* sizes
    Py_ssize_t count


cdef void make_groups(PatternGroups* groups, const uint64_t* patterns, Py_ssize_t n_rows,
                      int width) noexcept nogil:
    """Group the rows by their patterns of `width` bits. The groups' sizes are left at 0."""
    cdef Py_ssize_t i, place
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t mask = (1LL << groups.bits) - 1
    cdef int32_t* table = groups.table
    cdef bint direct = width <= groups.bits  # then a pattern is its own place in the table
    for i in range(n_rows):
        if direct:
            place = patterns[i]
        else:  # a multiplicative hash, and linear probing
            place = (patterns[i] * 0x9E3779B97F4A7C15ULL) >> (64 - groups.bits)
            while table[place] and groups.patterns[table[place] - 1] != patterns[i]:
                place = (place + 1) & mask
        if not table[place]:
            groups.patterns[count] = patterns[i]
            groups.places[count] = <int32_t>place
            groups.sizes[count] = 0
            count = count + 1
            table[place] = <int32_t>count
        groups.group_of[i] = table[place] - 1
    for i in range(count):
        table[groups.places[i]] = 0
    groups.count = count


cdef inline int count_bits(uint64_t x) noexcept nogil:
    """Count the set bits, by adding them in pairs, then in fours, then by bytes."""
    x -= (x >> 1) & 0x5555555555555555ULL
    x = (x & 0x3333333333333333ULL) + ((x >> 2) & 0x3333333333333333ULL)
    return <int>(((x + (x >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL >> 56)


@cython.final
@cython.internal
cdef class Worker:
    """One thread's buffers. In each array over rows, the reference comes first."""

    cdef Arena arena
    cdef Explainer model
    cdef ThreadPool pool
    cdef int thread
    cdef Py_ssize_t n_reference
    cdef Py_ssize_t count  # of the rows that are being explained
    cdef Py_ssize_t stride
    cdef double* values  # for each slot and row
    cdef double* shapley
    cdef double* rights  # for each depth and row
    cdef uint64_t* failed  # for each depth and row, a bit for each feature on the path
    cdef int32_t path[MAX_WIDTH]  # the slot of each bit
    cdef PatternGroups groups[2]  # of the reference, and of the rows
    cdef double* parts  # for each bit and group of the rows

    def __init__(self, Explainer model, ThreadPool pool, int thread, Columns reference,
                 Py_ssize_t max_rows):
        cdef Arena arena = Arena()
        cdef Py_ssize_t k, size
        cdef Py_ssize_t stride = reference.n_rows + max_rows
        self.arena = arena
        self.model = model
        self.pool = pool
        self.thread = thread
        self.n_reference = reference.n_rows
        self.stride = stride
        self.values = <double*>arena.take(model.used.shape[0] * stride, sizeof(double))
        self.shapley = <double*>arena.take(model.used.shape[0] * stride, sizeof(double))
        self.rights = <double*>arena.take(model.deepest * stride, sizeof(double))
        self.failed = <uint64_t*>arena.take_zeros((model.deepest + 1) * stride, sizeof(uint64_t))
        self.parts = <double*>arena.take(model.widest * max_rows, sizeof(double))
        for k, size in enumerate((reference.n_rows, max_rows)):
            bits = max(10, int(size).bit_length() + 1)
            self.groups[k] = PatternGroups(
                table=<int32_t*>arena.take_zeros(1 << bits, sizeof(int32_t)),
                bits=bits,
                patterns=<uint64_t*>arena.take(size, sizeof(uint64_t)),
                places=<int32_t*>arena.take(size, sizeof(int32_t)),
                group_of=<int32_t*>arena.take(size, sizeof(int32_t)),
                sizes=<double*>arena.take(size, sizeof(double)),
                count=0,
            )
        model.read_rows(reference.source, 0, reference.n_rows, stride, self.values)

    cdef void explain(self, TableView source, Py_ssize_t start, double* out) noexcept nogil:
        cdef Py_ssize_t k, t
        cdef Py_ssize_t n_outputs = self.model.forest.n_outputs
        self.count = min(self.stride - self.n_reference, source.n_rows - start)
        self.model.read_rows(source, start, self.count, self.stride, self.values + self.n_reference)
        for k in range(n_outputs):
            memset(self.shapley, 0, self.model.used.shape[0] * self.stride * sizeof(double))
            for t in range(self.model.forest.walks.n_trees):
                self.visit(self.model.starts[t * n_outputs + k], 0, 0)
            self.model.write_rows(self.shapley, start, self.count, self.stride, k, out)

    cdef void visit(self, Py_ssize_t at, int depth, int width) noexcept nogil:
        """Credit every leaf under a node, whose path so far has `width` different features."""
        cdef const Node* node = self.model.nodes + at
        cdef uint64_t* failed = self.failed + depth * self.stride
        if node.left < 0:
            self.credit_leaf(node.value / self.n_reference, failed, width)
            return
        cdef Py_ssize_t i
        cdef Py_ssize_t stride = self.stride
        cdef Py_ssize_t count = self.n_reference + self.count
        cdef Py_ssize_t left = self.model.forest.walks.steps[at].left
        cdef double* right = self.rights + depth * stride
        cdef int side
        cdef int bit = 0
        cdef int slot = self.model.slots[node.feature]
        while bit < width and self.path[bit] != slot:
            bit += 1
        self.path[bit] = slot
        send_right(self.model.forest.walks, at, self.values + slot * stride, count, right)
        if self.pool.should_stop(self.thread):
            return
        for side in range(2):
            for i in range(count):
                failed[stride + i] = failed[i] | (1ULL << bit if right[i] != side else 0)
            self.visit(left + side, depth + 1, max(width, bit + 1))

    cdef void credit_leaf(self, double value, const uint64_t* failed, int width) noexcept nogil:
        """Add one leaf's parts to the Shapley values of the rows."""
        cdef PatternGroups* others = self.groups
        cdef PatternGroups* row_groups = self.groups + 1
        cdef Py_ssize_t i, g
        cdef Py_ssize_t count = self.count
        cdef double* shapley
        cdef const double* parts
        cdef int bit
        make_groups(others, failed, self.n_reference, width)
        make_groups(row_groups, failed + self.n_reference, count, width)
        for i in range(self.n_reference):
            others.sizes[others.group_of[i]] += 1
        for g in range(row_groups.count):
            self.pair_with_reference(row_groups.patterns[g], value, width, self.parts + g,
                                     row_groups.count)
        for bit in range(width):
            shapley = self.shapley + self.path[bit] * self.stride
            parts = self.parts + bit * row_groups.count
            for i in range(count):
                shapley[i] += parts[row_groups.group_of[i]]

    cdef void pair_with_reference(self, uint64_t pattern, double value, int width, double* parts,
                                  Py_ssize_t stride) noexcept nogil:
        """Write each feature's part for the rows of one pattern."""
        cdef const PatternGroups* others = self.groups
        cdef double gains[MAX_WIDTH]
        cdef double gain
        cdef double loss = 0
        cdef int bit, needed
        cdef int lacking = count_bits(pattern)
        cdef Py_ssize_t g
        memset(gains, 0, width * sizeof(double))
        for g in range(others.count):
            if others.patterns[g] & pattern:
                continue
            needed = count_bits(others.patterns[g])
            gain = others.sizes[g] * GAINS[needed][lacking]
            loss += others.sizes[g] * GAINS[lacking][needed]
            for bit in range(width):
                gains[bit] += gain * <int>(others.patterns[g] >> bit & 1)
        for bit in range(width):
            parts[bit * stride] = value * (-loss if pattern >> bit & 1 else gains[bit])


cdef struct ReferenceJob:
    void** workers
    TableView source
    Py_ssize_t rows  # in a task
    double* out


cdef void rows_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const ReferenceJob* call = <const ReferenceJob*>context
    (<Worker>call.workers[thread]).explain(call.source, task * call.rows, call.out)


def against_reference(Explainer explainer, Columns columns, Columns reference, int threads):
    """Each row's value of each feature. The reference must have a row."""
    if explainer.widest > MAX_WIDTH:
        raise ValueError(f"a branch of the model has {explainer.widest} features, and the limit "
                         f"with a reference is {<int>MAX_WIDTH}")
    values = np.zeros((columns.n_rows, explainer.forest.n_features) + explainer.forest.row_shape)
    if columns.n_rows == 0:
        return values
    # Each thread reads the whole reference, so a few rows are not worth many threads.
    cdef Py_ssize_t useful_threads = pieces(4 * columns.n_rows, max(reference.n_rows, 64))
    cdef ThreadPool pool = ThreadPool(min(threads, useful_threads))
    cdef Py_ssize_t k
    cdef Py_ssize_t max_rows = max(MIN_ROWS, reference.n_rows)
    cdef Py_ssize_t tasks = pool.size * pieces(columns.n_rows, pool.size * max_rows)
    cdef Py_ssize_t rows = pieces(columns.n_rows, tasks)
    workers = [Worker(explainer, pool, k, reference, rows) for k in range(pool.size)]
    cdef Arena arena = Arena()
    cdef ReferenceJob call = ReferenceJob(<void**>arena.take(pool.size, sizeof(void*)),
                                          columns.source, rows, <double*>address(values))
    for k in range(pool.size):
        call.workers[k] = <void*>workers[k]
    with nogil:
        pool.run(rows_task, &call, pieces(columns.n_rows, rows), 1e9)
    return values

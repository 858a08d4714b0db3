"""From values to small integer codes, and from trees on values to trees on codes."""

from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, memset

from collections import namedtuple

import numpy as np

from monoboost._core.columns cimport Column, first_stored, read, read_stored
from monoboost._core.dispatch cimport kernels
from monoboost._core.memory cimport address
from monoboost._core.team cimport pieces
from monoboost._kernels.encode cimport bucket_of
from monoboost._kernels.structs cimport (
    BLOCK_ROWS, FEW_EDGES, MOST_RUNS, NO_CUT, SPECIAL, CodedNode, CodedSet, Node,
)

cdef enum:
    LEVEL_FORKS = 40  # more cost as much as walking
    ALL_BUCKETS = 1 << 20  # shared between the columns of a very wide book

# How one column of codes is made. With `n_levels`, the feature is a category and has no edges.
# `by_value` says that the edges are the feature's own values, and not yet thresholds.
Scale = namedtuple("Scale", "feature edges missing by_value n_levels special",
                   defaults=(True, False, 0, ()))


cdef Ruler edge_ruler(const double[::1] edges, Py_ssize_t most_buckets, Arena arena) except *:
    cdef Py_ssize_t k, count = edges.shape[0], first = 0, last = count - 1
    cdef Py_ssize_t buckets = min(16 * count + 1, max(count, most_buckets))
    cdef Ruler ruler = Ruler(NULL, NULL, 0, 0, buckets - 1, 2, count + 1, 0, False, False, NULL)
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


cdef Ruler make_ruler(scale, Py_ssize_t most_buckets, Arena arena) except *:
    if scale.n_levels:
        return Ruler(NULL, NULL, 0, 0, 0, 0, scale.n_levels, 1, True, False, NULL)
    edges, special = scale.edges, np.array(scale.special, np.float64)
    if len(special):  # each has a code to itself, at its place among the numbers
        edges = np.unique(np.concatenate([edges, special, np.nextafter(special, -np.inf)]))
    cdef Ruler ruler = edge_ruler(edges, most_buckets, arena)
    ruler.first_code, ruler.by_value = scale.missing, scale.by_value
    if len(special):
        roles = np.zeros(ruler.first_code + ruler.n_uppers, np.uint8)
        roles[ruler.first_code:len(roles) - 1] = (SPECIAL * np.isin(edges, special)
                                                  + NO_CUT * ~np.isin(edges, scale.edges))
        ruler.roles = <uint8_t*>memcpy(arena.take(len(roles), 1), address(roles), len(roles))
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


cdef void send_left(CodedSet* coded, uint8_t* bits, uint32_t code) noexcept nogil:
    """Codes must come in ascending order."""
    cdef int last = coded.n_runs - 1
    bits[code >> 3] &= ~(1 << (code & 7))
    if 0 <= last < MOST_RUNS and code == coded.runs[last][0] + coded.runs[last][1] + 1:
        coded.runs[last][1] += 1
        return
    coded.n_runs += 1
    if coded.n_runs <= MOST_RUNS:
        coded.runs[last + 1][0], coded.runs[last + 1][1] = code, 0


cdef void translate_set(const Ruler* ruler, const Node* node, const double* members, uint8_t* bits,
                        CodedSet* out) noexcept nogil:
    cdef Py_ssize_t k
    out.bits, out.n_runs = bits, 0
    memset(bits, 0xFF, pieces(ruler.first_code + ruler.n_uppers, 8))
    if ruler.first_code and node.default_left:
        send_left(out, bits, 0)
    for k in range(node.n_members):
        send_left(out, bits, 1 + <uint32_t>members[k] if ruler.is_category
                  else last_code_within(ruler, members[k]))


cdef class Codebook:
    """A Scale for each column of codes.

    A tree can run on the codes if each of its thresholds lies between codes, at or above an edge.
    """

    def __init__(self, list scales):
        cdef Py_ssize_t j
        cdef double zero = 0
        self.arena, self.scales, self.n_columns = Arena(), scales, len(scales)
        self.rulers = <Ruler*>self.arena.take(self.n_columns, sizeof(Ruler))
        self.features = <Py_ssize_t*>self.arena.take(self.n_columns, sizeof(Py_ssize_t))
        self.zero_codes = <uint32_t*>self.arena.take(self.n_columns, sizeof(uint32_t))
        for j, scale in enumerate(scales):
            self.rulers[j] = make_ruler(scale, min(1024, ALL_BUCKETS // self.n_columns + 1),
                                        self.arena)
            self.features[j] = scale.feature
            kernels.encode(self.rulers + j, &zero, 1, self.zero_codes + j, 4)
            self.most_codes = max(self.most_codes, self.n_codes(j))
            self.has_sets |= takes_sets(self.rulers + j)
        self.width = 1 if self.most_codes <= 1 << 8 else 2 if self.most_codes <= 1 << 16 else 4

    cdef uint32_t n_codes(self, Py_ssize_t column) noexcept nogil:
        return self.rulers[column].n_uppers + self.rulers[column].first_code

    cdef void encode(self, Source source, Py_ssize_t start, int count, char* out,
                     Py_ssize_t stride) noexcept nogil:
        """Code up to BLOCK_ROWS rows into columns that lie `stride` codes apart."""
        cdef double values[BLOCK_ROWS]
        cdef uint32_t codes[BLOCK_ROWS]
        cdef const Column* column
        cdef Py_ssize_t i, j, first, stored
        for j in range(self.n_columns):
            column = source.columns + self.features[j]
            if column.indices == NULL:
                if j == 0 or self.features[j] != self.features[j - 1]:
                    read(source, self.features[j], start, count, values)
                kernels.encode(self.rulers + j, values, count, out, self.width)
            else:
                first = first_stored(column.indices, column.n_stored, start)
                stored = first_stored(column.indices + first, min(count, column.n_stored - first),
                                      start + count)
                fill_codes(out, self.width, count, self.zero_codes[j])
                if stored:
                    read_stored(column, first, stored, values)
                    kernels.encode(self.rulers + j, values, <int>stored, codes, 4)
                for i in range(stored):
                    set_code(out, self.width, column.indices[first + i] - start, codes[i])
            out += stride * self.width

    cdef int translate(self, PackedTree tree, const Py_ssize_t* columns, const Py_ssize_t* offsets,
                       Arena arena, CodedTree* out) except -1:
        """Restate a tree for the codes, in memory from `arena`.

        `columns` gives each node's column, if that is not its feature. `offsets` says where each
        column starts, in codes.
        """
        cdef uint32_t sign = 1U << (8 * self.width - 1), shift, cut
        cdef Py_ssize_t i, column, n_sets = 0, n_bytes = 0
        cdef const Node* nodes = tree.at
        cdef const double* members = tree.member_values
        for i in range(tree.count):
            if nodes[i].n_members:
                n_sets += 1
                column = nodes[i].feature if columns == NULL else columns[i]
                n_bytes += pieces(self.n_codes(column), 8)
        cdef CodedNode* coded = <CodedNode*>arena.take(
            tree.count * (sizeof(CodedNode) + sizeof(double)) + n_sets * sizeof(CodedSet)
            + n_bytes, 1)
        cdef double* values = <double*>(coded + tree.count)
        cdef CodedSet* sets = <CodedSet*>(values + tree.count)
        cdef uint8_t* bits = <uint8_t*>(sets + n_sets)
        out.nodes, out.values, out.sets, n_sets = coded, values, sets if n_sets else NULL, 0
        plan_descent(nodes, tree.count, out)
        for i in range(tree.count):
            values[i] = nodes[i].value
            if nodes[i].left < 0:
                coded[i] = CodedNode(0, 0, sign - 1, <int32_t>i, -1)
                continue
            column = nodes[i].feature if columns == NULL else columns[i]
            if nodes[i].n_members:
                translate_set(self.rulers + column, nodes + i, members, bits, sets + n_sets)
                coded[i] = CodedNode(offsets[column], 0, 0, nodes[i].left, <int32_t>n_sets)
                members, bits = members + nodes[i].n_members, bits + pieces(self.n_codes(column), 8)
                n_sets += 1
                continue
            # Subtracting 1 wraps missing, code 0, round to the top.
            shift = sign - (0 if nodes[i].default_left else self.rulers[column].first_code)
            cut = last_code_within(self.rulers + column, nodes[i].threshold)
            coded[i] = CodedNode(offsets[column], shift, cut + shift, nodes[i].left, -1)
        return 0

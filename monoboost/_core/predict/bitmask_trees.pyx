"""Trees on byte bins, restated as gates on masks of rows."""

from libc.stdint cimport uint8_t

from monoboost._core.runtime.dispatch cimport kernels
from monoboost._kernels.bitmask_trees cimport (
    BOUNDARIES,
    EVERY_ROW,
    LOW,
    MAX_LEAVES,
    MISSING,
    NO_ROW,
    SPARE,
    boundary_place,
    high_place,
)
from monoboost._kernels.prefetch cimport prefetch_span
from monoboost._kernels.structs cimport BLOCK_ROWS, BinnedNode, Gate
from monoboost._kernels.traverse cimport bit_at


cdef struct GateWriter:
    # Where a tree's gates go. While `values` is NULL, they are only counted.
    const BinnedTree* tree
    Gate* gates
    double* values
    int n_gates
    int n_bits  # as in BitmaskTree


cdef void add_gate(GateWriter* writer, Gate gate) noexcept:
    """Append a gate, turning its positions in the array of masks into byte offsets."""
    cdef uint32_t size = sizeof(Mask)
    if writer.values != NULL:
        writer.gates[writer.n_gates] = Gate(gate.above * size, gate.level * size,
                                            gate.within * size, gate.yes * size, gate.no * size,
                                            gate.out * size)
    writer.n_gates += 1


cdef Gate test_of(BitmaskTrees self, Py_ssize_t column, uint32_t cut, bint or_missing) noexcept:
    """A gate that holds for the bins above a cut."""
    cdef uint32_t first = self.first_mask(column)
    cdef uint32_t half = cut >> 4
    cdef Gate gate = Gate(first + high_place(half, or_missing), EVERY_ROW,
                          first + LOW + (cut & 15), NO_ROW, NO_ROW, SPARE)
    if half:
        gate.level = first + high_place(half - 1, False)
    if not or_missing and self.mapper.n_bins(column) <= 16:
        gate.above = NO_ROW
    return gate


cdef Gate split_test(BitmaskTrees self, GateWriter* writer, BinnedNode node) noexcept:
    """Return a gate that holds for the rows that go right.

    For a set, one gate is first appended for each bin at which the side changes.
    """
    cdef Py_ssize_t column = node.column // self.stride
    cdef bint missing_goes_right = <uint8_t>node.shift != 0x80  # as `translate` shifts them
    if node.set < 0:
        return test_of(self, column, <uint8_t>(node.cut - node.shift), missing_goes_right)
    cdef const uint8_t* bits = writer.tree.sets[node.set].bits
    cdef uint32_t bin
    cdef uint32_t right = EVERY_ROW if bit_at(bits, 0) else NO_ROW
    cdef Gate gate
    for bin in range(1, self.mapper.n_bins(column)):
        if bit_at(bits, bin) != bit_at(bits, bin - 1):
            gate = test_of(self, column, bin - 1, False)
            gate.yes = EVERY_ROW if bit_at(bits, bin) else NO_ROW
            gate.no = right
            right = SPARE
            add_gate(writer, gate)
    return Gate(right, NO_ROW, NO_ROW, NO_ROW, NO_ROW, SPARE)


cdef void write_gates(BitmaskTrees self, GateWriter* writer, Py_ssize_t count) noexcept:
    """Write the gates of a tree of `count` nodes, and its leaf values from left to right."""
    cdef const BinnedNode* nodes = writer.tree.nodes
    cdef int n_leaves[2 * MAX_LEAVES]  # under each node
    cdef int first_leaf[2 * MAX_LEAVES]  # the number of the leftmost of those
    cdef Py_ssize_t i, left, end
    cdef int n_bits = writer.n_bits
    cdef Gate gate
    for i in reversed(range(count)):
        left = nodes[i].left
        if left == i:  # a leaf leads to itself
            n_leaves[i] = 1
        else:
            n_leaves[i] = n_leaves[left] + n_leaves[left + 1]
    first_leaf[0] = 0
    writer.n_gates = 0
    for i in range(count):
        left = nodes[i].left
        end = first_leaf[i] + n_leaves[i]
        if left != i:
            first_leaf[left] = first_leaf[i]
            first_leaf[left + 1] = first_leaf[i] + n_leaves[left]
            gate = split_test(self, writer, nodes[i])
            gate.yes = boundary_place(first_leaf[i], n_bits) if first_leaf[i] else EVERY_ROW
            gate.no = boundary_place(end, n_bits) if end < n_leaves[0] else NO_ROW
            gate.out = boundary_place(first_leaf[left + 1], n_bits)
            add_gate(writer, gate)
        elif writer.values != NULL:
            writer.values[first_leaf[i]] = writer.tree.values[i]


cdef int leaf_bits(Py_ssize_t n_nodes) except -1:
    """Return the bits in the greatest number of a leaf, counting from 0."""
    return int(n_nodes // 2).bit_length()


cdef class BitmaskTrees:
    """Serves trees of up to MAX_LEAVES leaves, on byte columns that lie `stride` apart."""

    def __init__(self, BinMapper mapper, Py_ssize_t stride, Py_ssize_t n_trees,
                 Py_ssize_t max_nodes):
        self.arena = Arena()
        self.mapper = mapper
        self.stride = stride
        self.trees = <BitmaskTree*>self.arena.take(n_trees, sizeof(BitmaskTree))
        self.firsts = <uint32_t*>self.arena.take_zeros(mapper.n_columns, sizeof(uint32_t))
        self.n_masks = BOUNDARIES + (1 << leaf_bits(max_nodes))

    cdef uint32_t first_mask(self, Py_ssize_t column) noexcept:
        """Return where a column's masks start. It gets them when a split first uses it."""
        cdef uint32_t n_bins = self.mapper.n_bins(column)
        if self.firsts[column] == 0:
            self.firsts[column] = self.n_masks
            self.n_used += 1
            if n_bins <= 16:
                self.n_masks += MISSING + 1
            else:
                self.n_masks += high_place((n_bins + 15) // 16, True)
        return self.firsts[column]

    cdef int add(self, Py_ssize_t position, const BinnedTree* tree, Py_ssize_t count) except -1:
        """Restate a tree of `count` nodes."""
        cdef GateWriter writer = GateWriter(tree, NULL, NULL, count // 2, leaf_bits(count))
        if tree.sets != NULL:  # a set takes several gates, so count them first
            write_gates(self, &writer, count)
        writer.gates = <Gate*>self.arena.take(
            writer.n_gates * sizeof(Gate) + (count // 2 + 1) * sizeof(double), 1)
        writer.values = <double*>(writer.gates + writer.n_gates)
        write_gates(self, &writer, count)
        self.trees[position] = BitmaskTree(writer.gates, writer.values, writer.n_gates,
                                           count // 2 + 1, writer.n_bits)
        return 0

    cdef void write_masks(self, const char* bins, Mask* masks) noexcept nogil:
        """Write the masks of a block's columns."""
        cdef const char* next_block
        cdef Py_ssize_t j
        for j in range(self.mapper.n_columns):
            if self.firsts[j]:
                # In a whole matrix of bins, the next block follows in the same column.
                next_block = bins + j * self.stride + BLOCK_ROWS
                prefetch_span(next_block, next_block + BLOCK_ROWS)
                # Where no bin is missing, no gate reads the masks for it, so any bin will do.
                kernels.slice_column(bins + j * self.stride, self.mapper.n_bins(j),
                                     max(self.mapper.lookups[j].first_bin, 1),
                                     masks + self.firsts[j])

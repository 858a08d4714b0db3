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
from monoboost._kernels.structs cimport BinnedNode, Gate
from monoboost._kernels.traverse cimport bit_at


cdef struct Draft:
    # A tree on its way to gates. Without `values`, they are only counted.
    const BinnedTree* tree
    Gate* gates
    double* values
    int n_gates


cdef void add_gate(Draft* draft, Gate gate) noexcept:
    """It comes in places of masks."""
    cdef uint32_t size = sizeof(Mask)
    if draft.values != NULL:
        draft.gates[draft.n_gates] = Gate(gate.above * size, gate.level * size, gate.within * size,
                                          gate.yes * size, gate.no * size, gate.out * size)
    draft.n_gates += 1


cdef Gate test_of(BitmaskTrees self, Py_ssize_t column, uint32_t cut, bint or_missing) noexcept:
    """A gate that holds for the bins above a cut."""
    cdef uint32_t first = self.firsts[column]
    cdef uint32_t half = cut >> 4
    cdef Gate gate = Gate(first + high_place(half, or_missing), EVERY_ROW,
                          first + LOW + (cut & 15), NO_ROW, NO_ROW, SPARE)
    if half:
        gate.level = first + high_place(half - 1, False)
    if not or_missing and self.mapper.n_bins(column) <= 16:
        gate.above = NO_ROW
    return gate


cdef Gate split_test(BitmaskTrees self, Draft* draft, BinnedNode node) noexcept:
    """A gate that holds for the rows that go right. A set first takes one for each end of a run."""
    cdef Py_ssize_t column = node.column // self.stride
    cdef bint missing_goes_right = <uint8_t>node.shift != 0x80  # as `translate` shifts them
    if node.set < 0:
        return test_of(self, column, <uint8_t>(node.cut - node.shift), missing_goes_right)
    cdef const uint8_t* bits = draft.tree.sets[node.set].bits
    cdef uint32_t bin
    cdef uint32_t right = EVERY_ROW if bit_at(bits, 0) else NO_ROW
    cdef Gate gate
    for bin in range(1, self.mapper.n_bins(column)):
        if bit_at(bits, bin) != bit_at(bits, bin - 1):
            gate = test_of(self, column, bin - 1, False)
            gate.yes = EVERY_ROW if bit_at(bits, bin) else NO_ROW
            gate.no = right
            right = SPARE
            add_gate(draft, gate)
    return Gate(right, NO_ROW, NO_ROW, NO_ROW, NO_ROW, SPARE)


cdef void restate(BitmaskTrees self, Draft* draft, Py_ssize_t count) noexcept:
    cdef const BinnedNode* nodes = draft.tree.nodes
    cdef int leaves[2 * MAX_LEAVES]  # under each node
    cdef int firsts[2 * MAX_LEAVES]  # of those
    cdef Py_ssize_t i, left, end
    cdef Gate gate
    for i in reversed(range(count)):
        leaves[i] = 1 if nodes[i].left == i else leaves[nodes[i].left] + leaves[nodes[i].left + 1]
    firsts[0] = draft.n_gates = 0
    for i in range(count):
        left = nodes[i].left
        end = firsts[i] + leaves[i]
        if left != i:
            firsts[left], firsts[left + 1] = firsts[i], firsts[i] + leaves[left]
            gate = split_test(self, draft, nodes[i])
            gate.yes = boundary_place(firsts[i]) if firsts[i] else EVERY_ROW
            gate.no = boundary_place(end) if end < leaves[0] else NO_ROW
            gate.out = boundary_place(firsts[left + 1])
            add_gate(draft, gate)
        elif draft.values != NULL:
            draft.values[firsts[i]] = draft.tree.values[i]


cdef class BitmaskTrees:
    """Serves trees of up to MAX_LEAVES leaves, on byte columns that lie `stride` apart."""

    def __init__(self, BinMapper mapper, Py_ssize_t stride, Py_ssize_t n_trees):
        cdef Py_ssize_t j
        self.arena = Arena()
        self.mapper = mapper
        self.stride = stride
        self.trees = <BitmaskTree*>self.arena.take(n_trees, sizeof(BitmaskTree))
        self.firsts = <uint32_t*>self.arena.take(mapper.n_columns, sizeof(uint32_t))
        self.n_masks = BOUNDARIES + MAX_LEAVES
        for j in range(mapper.n_columns):
            self.firsts[j] = self.n_masks
            self.n_masks += (MISSING + 1 if mapper.n_bins(j) <= 16
                             else high_place((mapper.n_bins(j) + 15) // 16, True))

    cdef int add(self, Py_ssize_t position, const BinnedTree* tree, Py_ssize_t count) except -1:
        """Restate a tree of `count` nodes."""
        cdef Draft draft = Draft(tree, NULL, NULL, count // 2)
        if tree.sets != NULL:
            restate(self, &draft, count)
        draft.gates = <Gate*>self.arena.take(
            draft.n_gates * sizeof(Gate) + (count // 2 + 1) * sizeof(double), 1)
        draft.values = <double*>(draft.gates + draft.n_gates)
        restate(self, &draft, count)
        self.trees[position] = BitmaskTree(draft.gates, draft.values, draft.n_gates, count // 2 + 1)
        return 0

    cdef void cut_up(self, const char* bins, Mask* masks) noexcept nogil:
        """Write the masks of a block's columns."""
        cdef Py_ssize_t j
        for j in range(self.mapper.n_columns):
            kernels.slice_column(bins + j * self.stride, self.mapper.n_bins(j),
                                 self.mapper.lookups[j].first_bin, masks + self.firsts[j])

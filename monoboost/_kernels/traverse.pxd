# From a block of binned rows to their leaves.

from libc.stdint cimport int8_t, int16_t, int32_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

from monoboost._kernels.structs cimport (
    BLOCK_ROWS,
    MAX_RUNS,
    ROW_ALIGN,
    BinnedNode,
    BinnedSet,
    BinnedTree,
)

ctypedef fused signed_bin:
    int8_t
    int16_t
    int32_t

ctypedef fused leaf_number:
    uint8_t
    uint16_t
    int32_t


cdef inline bint goes_right(signed_bin bin, int32_t shift, int32_t cut) noexcept nogil:
    """Compare as in BinnedNode. It is signed because SSE and AVX2 have no unsigned comparison."""
    return <signed_bin>(<uint32_t>bin + <uint32_t>shift) > <signed_bin>cut


cdef inline uint32_t unsigned_bin(signed_bin bin) noexcept nogil:
    if signed_bin is int8_t:
        return <uint8_t>bin
    elif signed_bin is int16_t:
        return <uint16_t>bin
    else:
        return bin


cdef inline bint bit_at(const uint8_t* bits, uint32_t bin) noexcept nogil:
    return (bits[bin >> 3] >> (bin & 7)) & 1


cdef inline const signed_bin* column_to_compare(const BinnedTree* tree, int32_t number,
                                                const signed_bin* bins, int count,
                                                signed_bin* sides) noexcept nogil:
    """The column that a node compares. For a set, that is each row's side, written to `sides`."""
    if number < 0:
        return bins
    cdef const BinnedSet* members = tree.sets + number
    cdef const uint8_t* bits = members.bits
    cdef uint32_t shift, cut
    cdef uint32_t sign = 1U << (8 * sizeof(signed_bin) - 1)
    cdef Py_ssize_t i, k
    cdef Py_ssize_t padded = (count + ROW_ALIGN - 1) & -ROW_ALIGN
    for i in range(padded):
        sides[i] = 1
    if members.n_runs > MAX_RUNS:
        for i in range(count):
            sides[i] = bit_at(bits, unsigned_bin(bins[i]))
        return sides
    # The shift takes the run's first bin to the lowest number, so one comparison tests both ends.
    for k in range(members.n_runs):
        shift = sign - members.runs[k][0]
        cut = sign + members.runs[k][1]
        for i in range(padded):
            sides[i] &= -<signed_bin>goes_right(bins[i], shift, cut)
    return sides


cdef inline void sweep(const BinnedTree* tree, const signed_bin* bins, int count, bint sets,
                       uint8_t* at) noexcept nogil:
    """Move every row that stands on a fork two levels down. `at` holds each row's node.

    Each fork is computed for all the rows, with selects and no branch, so the loop vectorises.
    """
    cdef BinnedNode top, left, right
    cdef signed_bin sides[3][BLOCK_ROWS]
    cdef const signed_bin* tops
    cdef const signed_bin* lefts
    cdef const signed_bin* rights
    cdef uint8_t here, low, high, moved
    cdef Py_ssize_t k, i
    cdef Py_ssize_t padded = (count + ROW_ALIGN - 1) & -ROW_ALIGN
    memset(at, 0, padded)
    for k in range(tree.n_forks):
        here = tree.forks[k]
        top = tree.nodes[here]
        left = tree.nodes[top.left]
        right = tree.nodes[top.left + 1]
        tops = bins + top.column
        lefts = bins + left.column
        rights = bins + right.column
        if sets:
            tops = column_to_compare(tree, top.set, tops, count, &sides[0][0])
            lefts = column_to_compare(tree, left.set, lefts, count, &sides[1][0])
            rights = column_to_compare(tree, right.set, rights, count, &sides[2][0])
        for i in range(padded):
            low = left.left + goes_right(lefts[i], left.shift, left.cut)
            high = right.left + goes_right(rights[i], right.shift, right.cut)
            moved = high if goes_right(tops[i], top.shift, top.cut) else low
            at[i] = moved if at[i] == here else at[i]


cdef inline void descend(const BinnedTree* tree, const signed_bin* bins, int count,
                         int32_t* leaves) noexcept nogil:
    """Sweep the top of the tree, and then walk each row down the remaining levels."""
    cdef uint8_t at[BLOCK_ROWS]
    cdef const BinnedNode* nodes = tree.nodes
    cdef const BinnedNode* node
    cdef const BinnedSet* sets = tree.sets
    cdef signed_bin bin
    cdef int i, _
    if sets == NULL:
        sweep(tree, bins, count, False, at)
    else:
        sweep(tree, bins, count, True, at)
    for i in range(count):
        leaves[i] = at[i]
    for _ in range(tree.steps):
        for i in range(count):
            node = nodes + leaves[i]
            bin = bins[node.column + i]
            if sets != NULL and node.set >= 0:
                leaves[i] = node.left + bit_at(sets[node.set].bits, unsigned_bin(bin))
            else:
                leaves[i] = node.left + goes_right(bin, node.shift, node.cut)


cdef inline void find_leaves(const BinnedTree* tree, const void* bins, int width, int count,
                             int32_t* leaves) noexcept nogil:
    """Write the node that each of up to BLOCK_ROWS rows ends in."""
    if width == 1:
        descend(tree, <const int8_t*>bins, count, leaves)
    elif width == 2:
        descend(tree, <const int16_t*>bins, count, leaves)
    else:
        descend(tree, <const int32_t*>bins, count, leaves)


cdef inline void add_leaves(const double** values, const leaf_number* leaves, Py_ssize_t n_trees,
                            int count, double* raw) noexcept nogil:
    """Add the values of one tree or of four. Four at once load and store each score less often."""
    cdef const leaf_number* later = leaves + 2 * BLOCK_ROWS
    cdef double total
    cdef Py_ssize_t i
    if n_trees == 1:
        for i in range(count):
            raw[i] += values[0][leaves[i]]
        return
    for i in range(count):
        total = (raw[i] + values[0][leaves[i]]) + values[1][leaves[BLOCK_ROWS + i]]
        raw[i] = (total + values[2][later[i]]) + values[3][later[BLOCK_ROWS + i]]


cdef inline void add_trees(const BinnedTree* trees, Py_ssize_t n_trees, const void* bins,
                           int width, int count, double* raw) noexcept nogil:
    """Add the trees' leaf values, in order, to the scores of up to BLOCK_ROWS rows."""
    cdef int32_t leaves[4][BLOCK_ROWS]
    cdef const double* values[4]
    cdef Py_ssize_t k, together
    cdef Py_ssize_t t = 0
    while t < n_trees:
        together = 4 if t + 4 <= n_trees else 1
        for k in range(together):
            find_leaves(trees + t + k, bins, width, count, leaves[k])
            values[k] = trees[t + k].values
        add_leaves(values, &leaves[0][0], together, count, raw)
        t += together

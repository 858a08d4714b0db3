"""From trees on values to trees on bins."""

from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memset

from monoboost._core.runtime.thread_pool cimport pieces
from monoboost._kernels.structs cimport MAX_RUNS, BinLookup, BinnedNode, BinnedSet, Node

cdef enum:
    LEVEL_FORKS = 40  # sweeping more splits in one level costs as much as walking it


cdef uint32_t last_bin_within(const BinLookup* lookup, double threshold) noexcept nogil:
    """Return the last bin whose values are all at or below the threshold."""
    cdef uint32_t middle
    cdef uint32_t low = 0
    cdef uint32_t high = lookup.n_uppers
    while high - low > 1:
        middle = (low + high) // 2
        if lookup.uppers[middle] <= threshold:
            low = middle
        else:
            high = middle
    return low + lookup.first_bin


cdef Py_ssize_t next_level_end(const Node* nodes, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Return where the level ends that follows the nodes from `start` to `stop`."""
    cdef Py_ssize_t i
    cdef Py_ssize_t end = stop
    for i in range(start, stop):
        end += 2 * (nodes[i].left >= 0)
    return end


cdef void plan_descent(const Node* nodes, Py_ssize_t count, BinnedTree* tree) noexcept nogil:
    """Choose the forks, and count the levels that are left to walk.

    A *fork* is a split that a sweep applies along with its two children, to all rows at once.
    Levels are swept in pairs while the nodes' numbers fit a byte and the splits are few.
    """
    cdef Py_ssize_t i, middle, end
    cdef Py_ssize_t start = 0
    cdef Py_ssize_t stop = 1
    tree.n_forks = 0
    tree.steps = 0
    while stop < count:
        middle = next_level_end(nodes, start, stop)
        end = next_level_end(nodes, stop, middle)
        if tree.steps or end > 256 or middle - stop > 2 * LEVEL_FORKS:
            tree.steps = tree.steps + 1
            start = stop
            stop = middle
            continue
        for i in range(start, stop):
            if nodes[i].left >= 0:
                tree.forks[tree.n_forks] = <uint8_t>i
                tree.n_forks += 1
        start = middle
        stop = end


cdef void send_left(BinnedSet* binned, uint8_t* bits, uint32_t first, uint32_t last) noexcept nogil:
    """Send a range of bins left. Ranges must come in ascending order."""
    cdef int run = binned.n_runs - 1  # the last so far
    cdef uint32_t bin
    for bin in range(first, last + 1):
        bits[bin >> 3] &= ~(1 << (bin & 7))
    if 0 <= run < MAX_RUNS and first == binned.runs[run][0] + binned.runs[run][1] + 1:
        binned.runs[run][1] += last - first + 1  # the range continues that run
        return
    binned.n_runs += 1
    if binned.n_runs <= MAX_RUNS:
        binned.runs[run + 1][0] = first
        binned.runs[run + 1][1] = last - first


cdef void translate_set(const BinLookup* lookup, const Node* node, const double* members,
                        uint8_t* bits, BinnedSet* out) noexcept nogil:
    """Write a split on levels or special codes as a bit for each bin, and as runs of bins."""
    cdef uint32_t k
    cdef uint32_t position = 0
    out.bits = bits
    out.n_runs = 0
    memset(bits, 0xFF, pieces(lookup.first_bin + lookup.n_uppers, 8))
    if node.default_left:
        send_left(out, bits, 0, 0)
    for k in range(node.n_members):
        if lookup.is_category:
            position = <uint32_t>members[k]
        else:
            while lookup.special[position] != members[k]:
                position += 1
        send_left(out, bits, 1 + position, 1 + position)
    if not node.is_set:
        send_left(out, bits, lookup.first_bin, last_bin_within(lookup, node.threshold))


cdef inline bint needs_set(const BinLookup* lookup, const Node* node) noexcept nogil:
    """Whether one comparison cannot decide a split. It can if all special codes follow missing."""
    cdef uint32_t n_with_missing = lookup.n_special if node.default_left else 0
    return node.is_set or node.n_members != n_with_missing


cdef int translate(BinMapper mapper, PackedTree tree, const Py_ssize_t* columns,
                   const Py_ssize_t* offsets, Arena arena, BinnedTree* out) except -1:
    """Restate a tree for the bins, in memory from `arena`.

    `columns` gives each node's column, if a feature may have several. `offsets` says where each
    column starts, in bins.
    """
    cdef uint32_t shift, cut
    cdef uint32_t sign = 1U << (8 * mapper.width - 1)
    cdef Py_ssize_t i, column
    cdef Py_ssize_t n_sets = 0
    cdef Py_ssize_t n_bytes = 0
    cdef const Node* nodes = tree.at
    cdef const double* members = tree.member_values
    for i in range(tree.count):
        if nodes[i].left < 0:
            continue
        column = mapper.column_of(nodes[i].feature) if columns == NULL else columns[i]
        if needs_set(mapper.lookups + column, nodes + i):
            n_sets += 1
            n_bytes += pieces(mapper.n_bins(column), 8)
    # One allocation holds the nodes, the values, the sets and their bits, in that order.
    cdef BinnedNode* binned = <BinnedNode*>arena.take(
        tree.count * (sizeof(BinnedNode) + sizeof(double)) + n_sets * sizeof(BinnedSet)
        + n_bytes, 1)
    cdef double* values = <double*>(binned + tree.count)
    cdef BinnedSet* sets = <BinnedSet*>(values + tree.count)
    cdef uint8_t* bits = <uint8_t*>(sets + n_sets)
    out.nodes = binned
    out.values = values
    out.sets = sets if n_sets else NULL
    n_sets = 0
    plan_descent(nodes, tree.count, out)
    for i in range(tree.count):
        values[i] = nodes[i].value
        if nodes[i].left < 0:
            # No bin is above this cut, so a row that has reached the leaf stays there.
            binned[i] = BinnedNode(column=0, shift=0, cut=sign - 1, left=<int32_t>i, set=-1)
            continue
        column = mapper.column_of(nodes[i].feature) if columns == NULL else columns[i]
        members += nodes[i].n_members
        if needs_set(mapper.lookups + column, nodes + i):
            translate_set(mapper.lookups + column, nodes + i, members - nodes[i].n_members, bits,
                          sets + n_sets)
            binned[i] = BinnedNode(offsets[column], 0, 0, nodes[i].left, <int32_t>n_sets)
            bits += pieces(mapper.n_bins(column), 8)
            n_sets += 1
            continue
        # Adding `sign` makes a signed comparison order unsigned bins. If missing goes right,
        # subtracting first_bin also wraps it and the special codes round to the top.
        shift = sign
        if not nodes[i].default_left:
            shift -= mapper.lookups[column].first_bin
        cut = last_bin_within(mapper.lookups + column, nodes[i].threshold)
        binned[i] = BinnedNode(offsets[column], shift, cut + shift, nodes[i].left, -1)
    return 0

"""From trees on values to trees on codes."""

from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memset

from monoboost._core.runtime.thread_pool cimport pieces
from monoboost._kernels.structs cimport MOST_RUNS, CodedNode, CodedSet, Node, Ruler

cdef enum:
    LEVEL_FORKS = 40  # more cost as much as walking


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


cdef void send_left(CodedSet* coded, uint8_t* bits, uint32_t first, uint32_t last) noexcept nogil:
    """Send a range of codes left. Ranges must come in ascending order."""
    cdef int run = coded.n_runs - 1
    cdef uint32_t code
    for code in range(first, last + 1):
        bits[code >> 3] &= ~(1 << (code & 7))
    if 0 <= run < MOST_RUNS and first == coded.runs[run][0] + coded.runs[run][1] + 1:
        coded.runs[run][1] += last - first + 1
        return
    coded.n_runs += 1
    if coded.n_runs <= MOST_RUNS:
        coded.runs[run + 1][0], coded.runs[run + 1][1] = first, last - first


cdef void translate_set(const Ruler* ruler, const Node* node, const double* members, uint8_t* bits,
                        CodedSet* out) noexcept nogil:
    cdef uint32_t k, position = 0
    out.bits, out.n_runs = bits, 0
    memset(bits, 0xFF, pieces(ruler.first_code + ruler.n_uppers, 8))
    if node.default_left:
        send_left(out, bits, 0, 0)
    for k in range(node.n_members):
        if ruler.is_category:
            position = <uint32_t>members[k]
        else:
            while ruler.special[position] != members[k]:
                position += 1
        send_left(out, bits, 1 + position, 1 + position)
    if not node.is_set:
        send_left(out, bits, ruler.first_code, last_code_within(ruler, node.threshold))


cdef inline bint needs_set(const Ruler* ruler, const Node* node) noexcept nogil:
    """Whether one comparison cannot decide a split. It can if all special codes follow missing."""
    return node.is_set or node.n_members != (ruler.n_special if node.default_left else 0)


cdef int translate(Codebook book, PackedTree tree, const Py_ssize_t* columns,
                   const Py_ssize_t* offsets, Arena arena, CodedTree* out) except -1:
    """Restate a tree for the codes, in memory from `arena`.

    `columns` gives each node's column, if a feature may have several. `offsets` says where each
    column starts, in codes.
    """
    cdef uint32_t sign = 1U << (8 * book.width - 1), shift, cut
    cdef Py_ssize_t i, column, n_sets = 0, n_bytes = 0
    cdef const Node* nodes = tree.at
    cdef const double* members = tree.member_values
    for i in range(tree.count):
        if nodes[i].left < 0:
            continue
        column = book.column_of(nodes[i].feature) if columns == NULL else columns[i]
        if needs_set(book.rulers + column, nodes + i):
            n_sets += 1
            n_bytes += pieces(book.n_codes(column), 8)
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
        column = book.column_of(nodes[i].feature) if columns == NULL else columns[i]
        members += nodes[i].n_members
        if needs_set(book.rulers + column, nodes + i):
            translate_set(book.rulers + column, nodes + i, members - nodes[i].n_members, bits,
                          sets + n_sets)
            coded[i] = CodedNode(offsets[column], 0, 0, nodes[i].left, <int32_t>n_sets)
            bits += pieces(book.n_codes(column), 8)
            n_sets += 1
            continue
        # Subtracting wraps the codes that are outside the order round to the top.
        shift = sign - (0 if nodes[i].default_left else book.rulers[column].first_code)
        cut = last_code_within(book.rulers + column, nodes[i].threshold)
        coded[i] = CodedNode(offsets[column], shift, cut + shift, nodes[i].left, -1)
    return 0

"""A model's trees, laid out for prediction: one row by walking, many rows as bins of one byte."""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.stdlib cimport free, malloc

import numpy as np

from monoboost._core.binning.binned_tree cimport translate
from monoboost._core.binning.columns cimport ColumnView, Columns, read
from monoboost._core.predict.row cimport read_row
from monoboost._core.runtime.dispatch cimport kernels
from monoboost._core.runtime.memory cimport address
from monoboost._core.runtime.thread_pool cimport ThreadPool, pieces
from monoboost._core.tree.packed_tree cimport PackedTree
from monoboost._kernels.bitmask_trees cimport MAX_LEAVES
from monoboost._kernels.structs cimport BLOCK_ROWS, LOCKSTEP, ROW_ALIGN, Mask, Node, WalkStep
from monoboost._kernels.walk cimport is_among

cdef enum:
    COLUMN_EDGES = 254  # with the bin above them and the one for missing, a byte's worth
    STRIDE = BLOCK_ROWS + ROW_ALIGN
    MIN_BATCH = 32  # fewer than this are quicker walked one by one
    MIN_BITMASK_ROWS = 160  # fewer do not pay for whole masks
    COLUMN_NODES = 64  # nor does a model with fewer nodes for each column

cdef object ndarray = np.ndarray


cdef struct BatchJob:
    void* forest
    TableView source
    char* scratch
    Py_ssize_t scratch_size  # for each thread
    double* raw
    bint has_rounding


cdef void score_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef BatchJob* job = <BatchJob*>context
    (<Forest>job.forest).score_block(job.source, task * BLOCK_ROWS,
                                     job.scratch + thread * job.scratch_size, job.raw)
    if (<Forest>job.forest).block_has_rounding(job.source, task * BLOCK_ROWS):
        job.has_rounding = True


cdef tuple byte_columns(nodes, dict bin_specs):
    """A bin mapper of the model's thresholds, and each node's column in it.

    A feature's thresholds take as many columns as they need for their bins to fit a byte. Each
    column has bins for the special codes too. A category takes one column.
    """
    splits = np.flatnonzero(nodes["left"] >= 0)
    splits = splits[np.argsort(nodes["feature"][splits], kind="stable")]
    used, firsts = np.unique(nodes["feature"][splits], return_index=True)
    columns = np.zeros(len(nodes), np.intp)
    chosen = []
    for feature, feature_splits in zip(used.tolist(), np.split(splits, firsts[1:])):
        bin_spec = bin_specs[feature]
        columns[feature_splits] = len(chosen)
        if bin_spec.n_levels:
            chosen.append(bin_spec)
            continue
        # A set split's threshold of 0 takes a bin too, which does no harm.
        thresholds, ranks = np.unique(nodes["threshold"][feature_splits], return_inverse=True)
        room = COLUMN_EDGES - len(bin_spec.special)
        columns[feature_splits] += ranks // room
        for first in range(0, len(thresholds), room):
            chosen.append(bin_spec._replace(edges=thresholds[first:first + room], missing=True))
    return BinMapper(chosen), columns


cdef int32_t write_steps(const Node* nodes, Py_ssize_t root, Py_ssize_t stop,
                         WalkStep* steps) noexcept:
    """Write one tree's steps, and return its depth."""
    cdef Py_ssize_t i
    cdef Py_ssize_t level_end = root
    cdef int32_t depth = 0
    cdef double threshold
    for i in range(root, stop):
        steps[i] = WalkStep(INFINITY, 0, i)
        if nodes[i].left >= 0:
            threshold = NAN if nodes[i].is_set else nodes[i].threshold
            steps[i] = WalkStep(threshold, nodes[i].feature, root + nodes[i].left)
            if i >= level_end:  # the first split of a new level
                depth = depth + 1
                level_end = steps[i].left
    return depth


cdef Exceptions misplaced_codes(const Node* split, const double* special_left, codes, double* room):
    """List the special codes whose side is not the one that the threshold gives a number."""
    cdef const double* ascending = <const double*>address(codes)
    cdef uint32_t count = 0
    cdef Py_ssize_t k
    for k in range(len(codes)):
        if (ascending[k] <= split.threshold) != is_among(special_left, split.n_members,
                                                         ascending[k]):
            room[count] = ascending[k]
            count += 1
    return Exceptions(room, count)


cdef class Forest:
    """Takes valid StoredTrees, and the Schema of their features.

    With a tuple of base scores there are as many outputs, and the trees serve them in turn.
    """

    def __init__(self, stored, schema, base_score):
        self.arena = Arena()
        self.stored = stored
        used = np.flatnonzero(np.bincount(stored.nodes["feature"] + 1)[1:]).tolist()
        self.bin_specs = dict(zip(used, schema.bin_specs(used)))
        self.n_features = schema.n_features
        self.n_outputs = np.size(base_score)
        self.min_length = 0 if schema.names is None else self.n_features
        self.list_roundings(schema.roundings)
        self.row_shape = np.shape(base_score)
        self.row_cost = 2 * self.n_features
        self.build_walks(base_score)

    cdef int build_walks(self, base_score) except -1:
        """Lay out the trees for single rows. The outputs share one array of steps."""
        cdef const Node[::1] source = self.stored.nodes
        cdef const int64_t[::1] first = self.stored.starts
        cdef Py_ssize_t k, t, i
        cdef Py_ssize_t end = source.shape[0]
        cdef Py_ssize_t n_trees = (first.shape[0] - 1) // self.n_outputs
        cdef Py_ssize_t groups = pieces(n_trees, LOCKSTEP)
        cdef WalkStep* steps = <WalkStep*>self.arena.take(end + 1, sizeof(WalkStep))
        cdef uint8_t* default_right = <uint8_t*>self.arena.take_zeros(end + 1, 1)
        cdef double* values = <double*>self.arena.take(end + 1, sizeof(double))
        cdef const Unordered* unordered = self.list_unordered()
        cdef const Exceptions* exceptions = NULL if unordered == NULL else self.list_exceptions()
        cdef uint32_t* roots
        cdef int32_t* depths
        cdef int32_t depth
        for i in range(end):
            values[i] = source[i].value
            default_right[i] = not source[i].default_left
            default_right[i] &= source[i].left >= 0
        # A tree of one leaf pads the last group. Adding its -0.0 changes no score, not even -0.0.
        steps[end] = WalkStep(INFINITY, 0, end)
        values[end] = -0.0
        self.walks = <Walk*>self.arena.take(self.n_outputs, sizeof(Walk))
        for k, base in enumerate(np.atleast_1d(base_score)):
            roots = <uint32_t*>self.arena.take(groups * LOCKSTEP, sizeof(uint32_t))
            depths = <int32_t*>self.arena.take_zeros(groups, sizeof(int32_t))
            for t in range(groups * LOCKSTEP):
                roots[t] = first[t * self.n_outputs + k] if t < n_trees else end
            for t in range(n_trees):
                depth = write_steps(&source[0], roots[t], first[t * self.n_outputs + k + 1], steps)
                depths[t // LOCKSTEP] = max(depths[t // LOCKSTEP], depth)
                self.row_cost += 0.5 + 0.25 * depth
            self.walks[k] = Walk(steps, default_right, values, roots, depths, n_trees,
                                 self.n_features, base, exceptions, unordered)
        return 0

    cdef const Exceptions* list_exceptions(self) except NULL:
        """For each node, list the levels or special codes that its threshold would misplace."""
        cdef const Node[::1] nodes = self.stored.nodes
        cdef const double* members = <const double*>address(self.stored.members)
        cdef Exceptions* listed = <Exceptions*>self.arena.take_zeros(nodes.shape[0] + 1,
                                                                     sizeof(Exceptions))
        cdef dict special = {j: np.array(bin_spec.special, np.float64)
                             for j, bin_spec in self.bin_specs.items() if bin_spec.special}
        cdef Py_ssize_t i
        cdef Py_ssize_t n_codes = max([len(codes) for codes in special.values()], default=0)
        cdef double* room = <double*>self.arena.take(nodes.shape[0] // 2 * n_codes, sizeof(double))
        for i in range(nodes.shape[0]):
            if nodes[i].is_set:
                listed[i] = Exceptions(members, nodes[i].n_members)
            elif nodes[i].feature in special:
                listed[i] = misplaced_codes(&nodes[i], members, special[nodes[i].feature], room)
                room += listed[i].count
            members += nodes[i].n_members
        return listed

    cdef const Unordered* list_unordered(self) except? NULL:
        """For each feature that has splits, its levels or special codes. NULL if none has any."""
        if not any([bin_spec.n_levels or bin_spec.special for bin_spec in self.bin_specs.values()]):
            return NULL
        cdef Unordered* features = <Unordered*>self.arena.take(self.n_features, sizeof(Unordered))
        cdef Py_ssize_t j
        for j in range(self.n_features):
            features[j] = Unordered(INFINITY, -INFINITY, 0)
        for j, bin_spec in self.bin_specs.items():
            if bin_spec.n_levels:
                features[j] = Unordered(-INFINITY, INFINITY, bin_spec.n_levels)
            elif bin_spec.special:
                features[j] = Unordered(min(bin_spec.special), max(bin_spec.special), 0)
        return features

    cdef int list_roundings(self, dict roundings) except -1:
        pairs = [(feature, value) for feature, values in roundings.items() for value in values]
        self.n_roundings = len(pairs)
        self.roundings = <Rounding*>self.arena.take(self.n_roundings, sizeof(Rounding))
        for k, (feature, value) in enumerate(pairs):
            self.roundings[<Py_ssize_t>k] = Rounding(feature, value)
        return 0

    cdef bint block_has_rounding(self, TableView source, Py_ssize_t start) noexcept nogil:
        """Whether any row of a block holds one of the `roundings`.

        Looking while the block is in the cache is much quicker than a separate pass.
        """
        cdef Py_ssize_t k
        cdef Py_ssize_t count = min(BLOCK_ROWS, source.n_rows - start)
        cdef double values[BLOCK_ROWS]
        for k in range(self.n_roundings):
            if k == 0 or self.roundings[k].feature != self.roundings[k - 1].feature:
                read(source, self.roundings[k].feature, start, count, values)
            if kernels.holds_value(values, count, self.roundings[k].value):
                return True
        return False

    cdef int prepare_batches(self) except -1:
        """Translate the trees for binned rows, the first time that a batch is scored."""
        if self.mapper is not None:
            return 0
        cdef BinMapper mapper
        mapper, node_columns = byte_columns(self.stored.nodes, self.bin_specs)
        cdef const Py_ssize_t* columns = <const Py_ssize_t*>address(node_columns)
        offsets = STRIDE * np.arange(mapper.n_columns, dtype=np.intp)
        cdef Py_ssize_t t
        cdef Py_ssize_t trees_per_output = self.walks.n_trees
        cdef BinnedTree* trees = <BinnedTree*>self.arena.take(trees_per_output * self.n_outputs,
                                                              sizeof(BinnedTree))
        cdef PackedTree tree
        cdef BitmaskTrees bitmasks = None
        cdef Py_ssize_t place
        cdef Py_ssize_t max_nodes = np.diff(self.stored.starts).max(initial=0)
        if (mapper.width == 1 and max_nodes < 2 * MAX_LEAVES
                and len(node_columns) > COLUMN_NODES * mapper.n_columns):
            bitmasks = BitmaskTrees(mapper, STRIDE, trees_per_output * self.n_outputs, max_nodes)
        for t, tree in enumerate(self.stored.split()):
            place = t % self.n_outputs * trees_per_output + t // self.n_outputs
            translate(mapper, tree, columns, <const Py_ssize_t*>address(offsets), self.arena,
                      trees + place)
            if bitmasks is not None:
                bitmasks.add(place, trees + place, tree.count)
            columns += tree.count
        if self.mapper is None:  # another thread may have got here first, and be using its own
            self.trees = trees
            self.bitmasks = bitmasks
            self.mapper = mapper
        return 0

    cdef Py_ssize_t bins_size(self) noexcept nogil:
        """The bytes for a block of bins."""
        if self.mapper is None:
            return 0
        return (self.mapper.n_columns + 1) * STRIDE * self.mapper.width

    cdef Py_ssize_t scratch_size(self) noexcept nogil:
        """The bytes for one row of values, or a block of bins and masks, in whole cache lines."""
        cdef Py_ssize_t row_size = pieces(self.n_features, 8) * 64
        cdef Py_ssize_t block_size = self.bins_size()
        if self.bitmasks is not None:
            block_size += self.bitmasks.n_masks * sizeof(Mask)
        return max(row_size, block_size)

    cdef void score_row(self, const double* row, Py_ssize_t length, double* raw) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.n_outputs):
            raw[k] = kernels.walk_row(self.walks + k, row, length)

    cdef void score_block(self, TableView source, Py_ssize_t start, char* scratch,
                          double* raw) noexcept nogil:
        """Score up to BLOCK_ROWS rows by walking, by sweeps or by masks, whichever is quickest."""
        cdef Py_ssize_t i, j, k
        cdef Py_ssize_t count = min(BLOCK_ROWS, source.n_rows - start)
        cdef Py_ssize_t trees_per_output = self.walks.n_trees
        cdef Py_ssize_t n_outputs = self.n_outputs
        cdef double scores[BLOCK_ROWS]
        if count < MIN_BATCH:
            for i in range(start, start + count):
                for j in range(self.n_features):
                    read(source, j, i, 1, <double*>scratch + j)
                self.score_row(<double*>scratch, self.n_features, raw + i * n_outputs)
            return
        self.mapper.encode(source, start, count, scratch, STRIDE)
        cdef bint use_bitmasks = self.bitmasks is not None and count >= MIN_BITMASK_ROWS
        cdef Mask* masks = <Mask*>(scratch + self.bins_size())
        if use_bitmasks:
            self.bitmasks.write_masks(scratch, masks)
        for k in range(n_outputs):
            for i in range(count):
                scores[i] = self.walks[k].base_score
            if use_bitmasks:
                kernels.add_bitmask_trees(self.bitmasks.trees + k * trees_per_output,
                                          trees_per_output, masks, count, scores)
            else:
                kernels.add_trees(self.trees + k * trees_per_output, trees_per_output, scratch,
                                  self.mapper.width, count, scores)
            for i in range(count):
                raw[(start + i) * n_outputs + k] = scores[i]

    cdef void score_matrix(self, const double* rows, Py_ssize_t n_rows, Py_ssize_t length,
                           double* raw) noexcept nogil:
        """Score consecutive rows of `length` values on this thread, after `prepare_batches`."""
        cdef Py_ssize_t i
        cdef Py_ssize_t width = self.n_features
        cdef double missing = NAN
        cdef ColumnView* columns = NULL
        if n_rows >= MIN_BATCH:
            columns = <ColumnView*>malloc(width * sizeof(ColumnView) + 64 + self.scratch_size())
        if columns == NULL:  # too few rows, or no memory: walking needs none
            for i in range(n_rows):
                self.score_row(rows + i * length, length, raw + i * self.n_outputs)
            return
        for i in range(width):
            if i < length:
                columns[i] = ColumnView(<const char*>(rows + i), 8 * length, b"f", 8, NULL, 0)
            else:  # a stride of 0 repeats one NaN
                columns[i] = ColumnView(<const char*>&missing, 0, b"f", 8, NULL, 0)
        # The scratch space follows the columns, from the next cache line on.
        cdef char* scratch = <char*>((<size_t>(columns + width) + 63) & ~<size_t>63)
        for i in range(pieces(n_rows, BLOCK_ROWS)):
            self.score_block(TableView(columns, NULL, n_rows), i * BLOCK_ROWS, scratch, raw)
        free(columns)

    def raw_scores(self, Columns columns, int threads):
        """The raw scores of each row. The columns must be the model's features."""
        return self.scores_and_doubt(columns, threads)[0]

    def scores_and_doubt(self, Columns columns, int threads):
        """The raw scores, and whether any row holds one of the schema's roundings."""
        scores = np.empty((columns.n_rows,) + self.row_shape)
        cdef ThreadPool pool = ThreadPool(threads)
        cdef Arena arena = Arena()
        if columns.n_rows >= MIN_BATCH:
            self.prepare_batches()
        cdef Py_ssize_t size = self.scratch_size()
        cdef BatchJob job = BatchJob(<void*>self, columns.source,
                                     <char*>arena.take(pool.size, size), size,
                                     <double*>address(scores), False)
        pool.record = self.record  # one call is too short to learn that the machine is busy
        with nogil:
            pool.run(score_task, &job, pieces(columns.n_rows, BLOCK_ROWS),
                     columns.n_rows * self.row_cost)
        self.record = pool.record
        return scores, job.has_rounding

    def raw_score(self, row):
        """The raw scores of a list or tuple of plain numbers, or of a float array.

        It is None for any other row, and for one that the schema must look at first.
        """
        cdef Py_ssize_t k
        cdef double* values = <double*>PyMem_Malloc(self.n_features * sizeof(double))
        if values == NULL:
            raise MemoryError
        try:
            if not read_row(row, values, self.n_features, ndarray) or len(row) < self.min_length:
                return None
            for k in range(self.n_roundings):
                if values[self.roundings[k].feature] == self.roundings[k].value:
                    return None
            if not self.row_shape:
                return kernels.walk_row(self.walks, values, self.n_features)
            scores = np.empty(self.n_outputs)
            self.score_row(values, self.n_features, <double*>address(scores))
            return scores
        finally:
            PyMem_Free(values)

"""Many trees on the training rows' bins, by the masks that batch prediction uses."""

from monoboost._core.binning.binned_matrix cimport BinnedMatrix
from monoboost._core.predict.bitmask_trees cimport BitmaskTrees
from monoboost._core.runtime.dispatch cimport kernels
from monoboost._core.runtime.memory cimport Arena, start_of
from monoboost._core.runtime.thread_pool cimport pieces
from monoboost._core.tree.packed_tree cimport PackedTree
from monoboost._kernels.bitmask_trees cimport MAX_LEAVES
from monoboost._kernels.structs cimport BLOCK_ROWS, BinnedTree, Mask

cdef enum:
    TASK_BLOCKS = 4
    COLUMN_NODES = 24  # fewer nodes for each column do not pay for its masks


cdef struct ScoresJob:
    void* binned
    void* bitmasks
    const BinnedTree* trees
    Py_ssize_t n_trees
    Mask* masks  # for each thread
    double* raw


def add_many_trees(BinnedMatrix binned, list trees, double[::1] raw):
    """As `BinnedMatrix.add_trees`, with the same bits, but quicker for a dozen trees or more."""
    cdef PackedTree tree
    sizes = [tree.count for tree in trees]
    max_nodes = max(sizes, default=0)
    is_byte_matrix = binned.listings == NULL and binned.mapper.width == 1
    if not is_byte_matrix or max_nodes >= 2 * MAX_LEAVES:
        binned.add_trees(trees, raw)
        return
    cdef Arena arena = Arena()
    cdef const BinnedTree* restated = binned.restate(trees, arena)
    cdef BitmaskTrees bitmasks = BitmaskTrees(binned.mapper, binned.stride, len(trees), max_nodes)
    cdef Py_ssize_t t
    for t, tree in enumerate(trees):
        bitmasks.add(t, restated + t, tree.count)
    if sum(sizes) <= COLUMN_NODES * bitmasks.n_used:
        binned.add_trees(trees, raw)
        return
    cdef Mask* masks = <Mask*>arena.take(binned.pool.size * bitmasks.n_masks, sizeof(Mask))
    cdef ScoresJob job = ScoresJob(<void*>binned, <void*>bitmasks, restated, len(trees), masks,
                                   start_of(raw))
    with nogil:
        binned.pool.run(scores_task, &job, pieces(binned.n_rows, TASK_BLOCKS * BLOCK_ROWS),
                        0.5 * job.n_trees * binned.n_rows)


cdef void score_blocks(BinnedMatrix binned, BitmaskTrees bitmasks, const ScoresJob* job,
                       Py_ssize_t task, int thread) noexcept nogil:
    cdef Mask* masks = job.masks + thread * bitmasks.n_masks
    cdef Py_ssize_t start = task * TASK_BLOCKS * BLOCK_ROWS
    cdef Py_ssize_t stop = min(start + TASK_BLOCKS * BLOCK_ROWS, binned.n_rows)
    while start + BLOCK_ROWS <= stop:
        bitmasks.write_masks(binned.bins + start, masks)
        kernels.add_bitmask_trees(bitmasks.trees, job.n_trees, masks, BLOCK_ROWS, job.raw + start)
        start += BLOCK_ROWS
    if start < stop:  # masks are made of whole blocks, and a column ends before that
        kernels.add_trees(job.trees, job.n_trees, binned.bins + start, 1, <int>(stop - start),
                          job.raw + start)


cdef void scores_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const ScoresJob* job = <const ScoresJob*>context
    score_blocks(<BinnedMatrix>job.binned, <BitmaskTrees>job.bitmasks, job, task, thread)

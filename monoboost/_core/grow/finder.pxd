from libc.stdint cimport int8_t, uint8_t, uint32_t

from monoboost._core.binning.binned_matrix cimport BinnedMatrix
from monoboost._core.grow.categorical cimport Workspace
from monoboost._core.grow.level_priors cimport LevelPrior
from monoboost._core.loss.gradients cimport Gradients
from monoboost._core.runtime.memory cimport Arena
from monoboost._core.runtime.thread_pool cimport ThreadPool
from monoboost._kernels.structs cimport Envelope, Route, Split, SplitContext, SplitParams, Sums

cdef enum:
    MAX_SIBLING_PAIRS = 4096  # in one level


cdef struct Span:
    # A range of positions in a list.
    uint32_t start
    uint32_t count


cdef struct GrowNode:
    # A node of the tree that is growing.
    Sums total
    Envelope envelope
    double value
    double unsplit  # its score as a leaf, which a split's score is measured from
    Split split  # the best so far
    bint open  # whether it may split
    int depth
    uint32_t key  # for its random draws, from its way down from the root
    GrowNode* parent
    GrowNode* children  # left, then right; NULL in a leaf
    uint32_t* rows
    Span* spans  # of a parallel node: each shard's part of `rows`
    Py_ssize_t start  # of its rows, if all the tree's stood in the order of the leaves
    Py_ssize_t count  # of its rows
    Sums* cells  # its histogram, if the finder keeps one
    # From malloc, or NULL.
    uint8_t* eligible  # until it is searched: whether it may split on each feature
    uint8_t* sides  # of a split on levels or special codes: 1 for each bin that goes right
    char* column  # the bins of the split's feature, if that is sparse


cdef struct Siblings:
    # Siblings, searched together. For the root, only `small` is set.
    GrowNode* parent
    GrowNode* small
    GrowNode* large
    int n_partials
    Sums** partials  # each shard's histogram of small; the first is small.cells


cdef class SplitFinder:
    cdef Arena arena
    cdef ThreadPool pool
    cdef BinnedMatrix binned
    cdef Gradients gradients
    cdef SplitParams split_params
    cdef const int8_t[::1] directions
    cdef uint8_t* in_use  # for each column: whether this tree may split on it
    cdef Py_ssize_t n_parts
    cdef int n_shards
    cdef Split* found  # two for each task of a level
    cdef Workspace* spaces  # one for each thread
    cdef LevelPrior* priors  # for each column, in the tree that is growing
    cdef double root_hess
    cdef readonly bint may_pack  # whether it can read gradients that are packed with a row count

    # Each way to find splits overrides these.
    cdef double cost(self, const GrowNode* node) noexcept nogil
    cdef int start_tree(self, const GrowNode* root) except -1 nogil
    cdef int prepare_level(self, Siblings* sibling_pairs, Py_ssize_t count) except -1 nogil
    cdef void search_part(self, const Siblings* siblings, Py_ssize_t part, Split* best,
                          int thread) noexcept nogil
    cdef void end_level(self, Siblings* sibling_pairs, Py_ssize_t count) noexcept nogil
    cdef void search_serial(self, Siblings* siblings, int thread, int nesting) noexcept nogil
    cdef void release(self, GrowNode* node) noexcept nogil
    cdef const Sums* cells_of(self, const GrowNode* node, int feature, int thread) noexcept nogil

    # These are common to all.
    cdef void choose_shards(self, int wanted) noexcept
    cdef int search_level(self, Siblings* sibling_pairs, Py_ssize_t count) except -1 nogil
    cdef SplitContext context_of(self, const GrowNode* node, int feature) noexcept nogil
    cdef SplitContext set_context_of(self, const GrowNode* node, int feature) noexcept nogil
    cdef void search_cells(self, const GrowNode* node, int feature, const Sums* cells, Split* best,
                           int thread) noexcept nogil
    cdef bint prepare_route(self, GrowNode* node, bint needs_partition, int thread) noexcept nogil
    cdef Route route_of(self, const GrowNode* node) noexcept nogil
    cdef double threshold(self, const Split* split) noexcept nogil
    cdef int make_workspaces(self) except -1


cdef inline void start_search(const Siblings* siblings, Split* best) noexcept nogil:
    """Start best[0] for the small sibling and best[1] for the large one, at "no split"."""
    best[0] = siblings.small.split
    if siblings.large == NULL:
        best[1] = siblings.small.split
    else:
        best[1] = siblings.large.split


cdef inline bint may_use(const GrowNode* node, int feature) noexcept nogil:
    return node.open and (node.eligible == NULL or node.eligible[feature])

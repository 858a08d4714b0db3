from libc.stdint cimport int8_t, uint8_t, uint32_t

from monoboost._core.binning.binned_matrix cimport Coded
from monoboost._core.grow.categorical cimport Workspace
from monoboost._core.grow.level_priors cimport LevelPrior
from monoboost._core.loss.gradients cimport Gradients
from monoboost._core.runtime.memory cimport Arena
from monoboost._core.runtime.thread_pool cimport Team
from monoboost._kernels.structs cimport Envelope, Route, Rules, Search, Split, Sums

cdef enum:
    MOST_FAMILIES = 4096  # in one level


cdef struct Span:
    uint32_t start
    uint32_t count


cdef struct Bud:
    # A node of the tree that is growing.
    Sums total
    Envelope envelope
    double value
    double unsplit  # its score as a leaf
    Split split
    bint open  # whether it may split
    int depth
    uint32_t key  # for its random draws, from its way down from the root
    Bud* parent
    Bud* children  # left, then right; NULL in a leaf
    uint32_t* rows
    Span* spans  # while the team shares the node: each shard's part of `rows`
    Py_ssize_t start  # of its rows, if all the tree's stood in the order of the leaves
    Py_ssize_t count
    Sums* cells
    # From malloc, or NULL.
    uint8_t* eligible  # until it is searched: whether it may split on each feature
    uint8_t* sides  # of a split on levels or special codes: 1 for each code that goes right
    char* column  # the codes of the split's feature, if that is sparse


cdef struct Family:
    # Siblings, searched together. For the root, only `small` is set.
    Bud* parent
    Bud* small
    Bud* large
    int n_partials
    Sums** partials  # each shard's histogram of small; the first is small.cells


cdef class SplitFinder:
    cdef Arena arena
    cdef Team team
    cdef Coded coded
    cdef Gradients gradients
    cdef Rules rules
    cdef const int8_t[::1] directions
    cdef uint8_t* in_use
    cdef Py_ssize_t n_parts
    cdef int n_shards
    cdef Split* found  # two for each task of a level
    cdef Workspace* spaces  # one for each thread
    cdef const LevelPrior* priors  # for each column, in the tree that is growing
    cdef double root_hess
    cdef readonly bint may_pack

    cdef double cost(self, const Bud* bud) noexcept nogil
    cdef int start_tree(self, const Bud* root) except -1 nogil
    cdef int prepare_level(self, Family* families, Py_ssize_t count) except -1 nogil
    cdef void search_part(self, const Family* family, Py_ssize_t part, Split* best,
                          int thread) noexcept nogil
    cdef void end_level(self, Family* families, Py_ssize_t count) noexcept nogil
    cdef void search_alone(self, Family* family, int thread, int nesting) noexcept nogil
    cdef void release(self, Bud* bud) noexcept nogil
    cdef const Sums* cells_of(self, const Bud* bud, int feature, int thread) noexcept nogil

    cdef void choose_shards(self, int wanted) noexcept
    cdef int search_level(self, Family* families, Py_ssize_t count) except -1 nogil
    cdef Search search_of(self, const Bud* bud, int feature) noexcept nogil
    cdef Search set_search_of(self, const Bud* bud, int feature) noexcept nogil
    cdef void search_cells(self, const Bud* bud, int feature, const Sums* cells, Split* best,
                           int thread) noexcept nogil
    cdef bint prepare_route(self, Bud* bud, bint divides, int thread) noexcept nogil
    cdef Route route_of(self, const Bud* bud) noexcept nogil
    cdef double threshold(self, const Split* split) noexcept nogil
    cdef int make_workspaces(self) except -1


cdef inline void start_search(const Family* family, Split* best) noexcept nogil:
    best[0] = family.small.split
    best[1] = family.small.split if family.large == NULL else family.large.split


cdef inline bint may_use(const Bud* bud, int feature) noexcept nogil:
    return bud.open and (bud.eligible == NULL or bud.eligible[feature])

# From one row of values to its score.

from libc.math cimport NAN
from libc.stdint cimport int32_t, uint32_t

from monoboost._kernels.prefetch cimport prefetch
from monoboost._kernels.structs cimport LOCKSTEP, Exceptions, Unordered, Walk, WalkStep

cdef enum:
    MAX_GROUPS = 10  # of LOCKSTEP trees each, that are walked at once in a large model
    CACHED_STEPS = 1 << 17  # a model with more needs more loads in flight

# The step that each of some trees has reached. The two types give two versions of the loop.
cdef struct OneGroup:
    uint32_t at[LOCKSTEP]

cdef struct ManyGroups:
    uint32_t at[MAX_GROUPS * LOCKSTEP]

ctypedef fused positions:
    OneGroup
    ManyGroups


cdef inline bint is_among(const double* ascending, uint32_t count, double x) noexcept nogil:
    """Whether x is one of some sorted values. It bisects without branches."""
    cdef uint32_t half
    if count == 0:
        return False
    while count > 1:
        half = count // 2
        ascending = ascending + (half & -<uint32_t>(ascending[half] <= x))
        count = count - half
    return ascending[0] == x


cdef inline bint may_be_exception(const Walk* walk, Py_ssize_t at, double x) noexcept nogil:
    """A quick test that passes each of a split's exceptions, and few ordinary values."""
    cdef const Unordered* feature = walk.unordered + walk.steps[at].feature
    return (walk.exceptions[at].count != 0) & (feature.low <= x) & (x <= feature.high)


cdef inline bint unordered_goes_right(const Walk* walk, Py_ssize_t at, double x) noexcept nogil:
    """Where a split sends a value that may be a level or a special code, and is not NaN."""
    cdef const Exceptions* exceptions = walk.exceptions + at
    cdef uint32_t n_levels = walk.unordered[walk.steps[at].feature].n_levels
    if n_levels and not (0 <= x < n_levels and <int32_t>x == x):
        return walk.default_right[at]
    # An exception goes the other way than the threshold would send it.
    return (x <= walk.steps[at].threshold) == is_among(exceptions.values, exceptions.count, x)


cdef inline double walk_groups(const Walk* walk, const double* row, Py_ssize_t length, bint missing,
                               bint sets, positions* trees) noexcept nogil:
    """Return a row's raw score. Several trees are walked at once, so that their loads overlap.

    `missing` says whether the row has any missing value, and `sets` whether the model splits on
    levels or special codes. Both are constants at each call, so the usual case pays for neither.
    """
    cdef uint32_t* at = &trees.at[0]
    cdef const WalkStep* steps = walk.steps
    cdef const WalkStep* step
    cdef double x
    cdef double raw = walk.base_score
    cdef Py_ssize_t k
    cdef Py_ssize_t group = 0
    cdef Py_ssize_t groups = (walk.n_trees + LOCKSTEP - 1) // LOCKSTEP
    cdef Py_ssize_t count = 1
    cdef int depth, _
    cdef bint right
    while group < groups:
        depth = walk.depths[group]
        if positions is ManyGroups:
            count = min(<Py_ssize_t>MAX_GROUPS, groups - group)
            for k in range(1, count):
                depth = max(depth, walk.depths[group + k])
        for k in range(count * LOCKSTEP):
            at[k] = walk.roots[group * LOCKSTEP + k]
        for _ in range(depth):
            for k in range(count * LOCKSTEP):
                step = steps + at[k]
                x = row[step.feature] if not missing or step.feature < length else NAN
                right = not x <= step.threshold
                if missing:
                    right &= (x == x) | walk.default_right[at[k]]  # NaN takes the default side
                if sets and may_be_exception(walk, at[k], x):
                    right = unordered_goes_right(walk, at[k], x)
                at[k] = step.left + right
                if positions is ManyGroups:
                    prefetch(steps + at[k])
        for k in range(count * LOCKSTEP):
            raw += walk.values[at[k]]
        group += count
    return raw


cdef inline double walk_trees(const Walk* walk, const double* row, Py_ssize_t length,
                              positions* trees) noexcept nogil:
    cdef int missing = length < walk.n_features
    cdef Py_ssize_t j
    for j in range(length):
        missing |= row[j] != row[j]
    if walk.unordered != NULL and missing:
        return walk_groups(walk, row, length, True, True, trees)
    if walk.unordered != NULL:
        return walk_groups(walk, row, length, False, True, trees)
    if missing:
        return walk_groups(walk, row, length, True, False, trees)
    return walk_groups(walk, row, length, False, False, trees)


cdef inline double walk_row(const Walk* walk, const double* row, Py_ssize_t length) noexcept nogil:
    """The raw score of one row, which is missing past `length`."""
    cdef OneGroup group
    cdef ManyGroups many
    if walk.n_trees and walk.roots[walk.n_trees - 1] > CACHED_STEPS:
        return walk_trees(walk, row, length, &many)
    return walk_trees(walk, row, length, &group)

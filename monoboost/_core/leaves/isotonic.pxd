from libc.stdint cimport int32_t

from monoboost._core.leaves.leaf_order cimport Pair


cdef struct Point:
    double target
    double weight
    # The rest is scratch space.
    double excess  # its pull above the group's mean, less what has flowed out
    int32_t distance  # at most the arcs to a point that is short of flow
    int32_t first_arc
    int32_t next_arc
    int32_t end_arc


cdef struct Arc:
    int32_t other
    int32_t pair  # its number if flow may leave this way without limit, else the complement


cdef struct IsotonicProblem:
    Point* points
    Py_ssize_t n_points
    const Pair* pairs
    Py_ssize_t n_pairs
    int32_t* scratch  # two for each point
    Arc* arcs  # two for each pair
    double* flows  # one for each pair


cdef void regress(const IsotonicProblem* problem, double* values) noexcept nogil

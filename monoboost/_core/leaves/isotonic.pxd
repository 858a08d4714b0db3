from libc.stdint cimport int32_t

from monoboost._core.leaves.leaf_order cimport Pair


cdef struct Point:
    # One value to fit: a node of the flow network.
    double target
    double weight
    # The rest is scratch space.
    double excess  # weight * (target - the group's mean), less the net flow out of it
    int32_t distance  # a lower bound on the arcs to a point with negative excess
    int32_t first_arc  # its arcs are those from first_arc up to end_arc
    int32_t next_arc  # the next one to try
    int32_t end_arc


cdef struct Arc:
    # A pair has two arcs. The one from low to high has no limit, and the other can only send back
    # what has flowed.
    int32_t other  # the point that it leads to
    int32_t pair  # the pair's number p for the arc from low to high, and ~p for the other


cdef struct IsotonicProblem:
    Point* points
    Py_ssize_t n_points
    const Pair* pairs
    Py_ssize_t n_pairs
    int32_t* scratch  # two for each point
    Arc* arcs  # two for each pair
    double* flows  # one for each pair


cdef void regress(const IsotonicProblem* problem, double* values) noexcept nogil

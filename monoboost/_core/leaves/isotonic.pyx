"""Weighted isotonic regression on any set of ordered pairs.

The points that end above a group's mean are the set that gains most by rising, among those that
can rise in order. That set is one side of a minimum cut: each point offers weight * (target - mean)
as flow, which may run without limit from the low point of a pair to the high one. The two sides are
then solved apart, and a group that no cut divides takes its mean.
"""

cdef enum:
    STUCK = 1 << 30  # the distance of a point whose excess can go nowhere


cdef struct PointGroup:
    # Some of the points, with no pair between them and the rest.
    Point* points
    Arc* arcs
    double* flows
    int32_t* members
    int32_t* queue
    int32_t size


cdef void list_arcs(const IsotonicProblem* problem) noexcept nogil:
    """Store the arcs point by point, with a counting sort."""
    cdef Point* points = problem.points
    cdef int32_t i
    cdef int32_t start = 0
    cdef Pair pair
    for i in range(problem.n_points):
        points[i].end_arc = 0
    for i in range(problem.n_pairs):
        points[problem.pairs[i].low].end_arc += 1
        points[problem.pairs[i].high].end_arc += 1
    for i in range(problem.n_points):
        points[i].first_arc = start
        start += points[i].end_arc
        points[i].end_arc = points[i].first_arc
    for i in range(problem.n_pairs):
        pair = problem.pairs[i]
        problem.arcs[points[pair.low].end_arc] = Arc(pair.high, i)
        problem.arcs[points[pair.high].end_arc] = Arc(pair.low, ~i)
        points[pair.low].end_arc += 1
        points[pair.high].end_arc += 1


cdef int32_t measure_distances(const PointGroup* group) noexcept nogil:
    """Make every distance exact, by a breadth-first search back from the points that lack flow.

    Then queue the points whose excess can reach one of those, and return how many there are.
    """
    cdef int32_t i, k
    cdef int32_t active = 0
    cdef int32_t reached = 0
    cdef int32_t done = 0
    cdef Point* point
    cdef Arc arc
    for i in range(group.size):
        point = group.points + group.members[i]
        point.distance = 0 if point.excess < 0 else <int32_t>STUCK
        point.next_arc = point.first_arc
        group.queue[reached] = group.members[i]
        reached += point.excess < 0
    while done < reached < group.size:
        point = group.points + group.queue[done]
        done = done + 1
        for k in range(point.first_arc, point.end_arc):
            arc = group.arcs[k]
            # The search runs backwards, so it is the opposite arc that must have capacity.
            if group.points[arc.other].distance != STUCK:
                continue
            if arc.pair < 0 or group.flows[arc.pair] > 0:
                group.points[arc.other].distance = point.distance + 1
                group.queue[reached] = arc.other
                reached += 1
    for i in range(reached):
        group.queue[active] = group.queue[i]
        active += group.points[group.queue[i]].excess > 0
    for i in range(active // 2):  # the farthest first, so that flows join on their way
        group.queue[i], group.queue[active - 1 - i] = group.queue[active - 1 - i], group.queue[i]
    return active


cdef void push_flow(const PointGroup* group) noexcept nogil:
    """Find a maximum flow by push-relabel. The points that end as STUCK are one side of the cut.

    The queue is a ring. After as many relabels as there are points, all the distances are measured
    afresh.
    """
    cdef int32_t head, budget
    cdef Point* point
    cdef int32_t waiting = measure_distances(group)
    while waiting:
        head = 0
        budget = group.size
        while waiting and budget > 0:
            point = group.points + group.queue[head]
            head += 1
            waiting -= 1
            budget -= discharge(group, point, head, &waiting)
            if head == group.size:
                head = 0
        waiting = measure_distances(group)


cdef int32_t discharge(const PointGroup* group, Point* point, int32_t head,
                       int32_t* waiting) noexcept nogil:
    """Push a point's excess to nearer points, and return the number of relabels.

    A point that gains an excess joins the queue, which holds `waiting` points from `head` on.
    """
    cdef int32_t tail
    cdef int32_t relabels = 0
    cdef double amount
    cdef Point* other
    cdef Arc arc
    while point.excess > 0 and point.distance < group.size:
        if point.next_arc == point.end_arc:
            relabel(group, point)
            relabels += 1
            continue
        arc = group.arcs[point.next_arc]
        other = group.points + arc.other
        if other.distance >= point.distance or (arc.pair < 0 and group.flows[~arc.pair] == 0):
            point.next_arc += 1
            continue
        amount = point.excess
        if arc.pair < 0:
            amount = min(amount, group.flows[~arc.pair])
        if other.excess < 0:
            amount = min(amount, -other.excess)
        if arc.pair >= 0:
            group.flows[arc.pair] += amount
        else:
            group.flows[~arc.pair] -= amount
        if other.excess == 0:
            tail = head + waiting[0]
            if tail >= group.size:
                tail -= group.size
            group.queue[tail] = arc.other
            waiting[0] += 1
        point.excess -= amount
        other.excess += amount
        if other.excess == 0:  # it is no longer short
            relabel(group, other)
            relabels += 1
    return relabels


cdef void relabel(const PointGroup* group, Point* point) noexcept nogil:
    """Set the point's distance to one more than the least of those that it can send flow to."""
    cdef int32_t k
    cdef int32_t nearest = STUCK - 1
    cdef Arc arc
    for k in range(point.first_arc, point.end_arc):
        arc = group.arcs[k]
        if arc.pair >= 0 or group.flows[~arc.pair] > 0:
            nearest = min(nearest, group.points[arc.other].distance)
    point.distance = nearest + 1
    point.next_arc = point.first_arc


cdef int32_t separate(const PointGroup* group) noexcept nogil:
    """Divide the group at the cut, and return the number of points on the low side.

    The STUCK points, which end above the mean, move to the back. Arcs across the cut are dropped.
    """
    cdef int32_t i, k, kept
    cdef int32_t n_low = 0
    cdef Point* point
    cdef bint rises
    for i in range(group.size):
        point = group.points + group.members[i]
        rises = point.distance == STUCK
        kept = point.first_arc
        for k in range(point.first_arc, point.end_arc):
            group.arcs[kept] = group.arcs[k]
            kept += (group.points[group.arcs[k].other].distance == STUCK) == rises
        point.end_arc = kept
        if not rises:
            group.members[n_low], group.members[i] = group.members[i], group.members[n_low]
            n_low += 1
    return n_low


cdef void move_to_mean(PointGroup* group, double* values) noexcept nogil:
    """Set the group's values to its weighted mean, and update each excess to match.

    A point with no pair left is free: it takes its target, and leaves the group.
    """
    cdef double mean
    cdef double total = 0
    cdef double weight = 0
    cdef int32_t i, member
    cdef int32_t kept = 0
    cdef Point* point
    for i in range(group.size):
        member = group.members[i]
        point = group.points + member
        if point.first_arc == point.end_arc:
            values[member] = point.target
            point.excess = 0
        else:
            total = total + point.weight * point.target
            weight = weight + point.weight
            group.members[kept] = member
            kept += 1
    group.size = kept
    mean = total / weight
    for i in range(kept):
        member = group.members[i]
        group.points[member].excess += group.points[member].weight * (values[member] - mean)
        values[member] = mean


cdef void solve(PointGroup group, double* values) noexcept nogil:
    """Cut the group in two until no cut is left. Only the smaller side recurses, to save stack."""
    cdef PointGroup small
    cdef int32_t n_low
    while True:
        move_to_mean(&group, values)
        push_flow(&group)
        n_low = separate(&group)
        small = group
        if n_low == 0 or n_low == group.size:
            return
        if 2 * n_low < group.size:
            small.size = n_low
            group.members = group.members + n_low
        else:
            small.size = group.size - n_low
            small.members = group.members + n_low
        group.size -= small.size
        solve(small, values)


cdef void regress(const IsotonicProblem* problem, double* values) noexcept nogil:
    """Write the values nearest to the targets that keep every pair in order, up to rounding."""
    cdef int32_t i
    cdef int32_t size = <int32_t>problem.n_points
    list_arcs(problem)
    for i in range(size):
        problem.scratch[i] = i
    cdef PointGroup everything = PointGroup(points=problem.points, arcs=problem.arcs,
                                            flows=problem.flows, members=problem.scratch,
                                            queue=problem.scratch + size, size=size)
    solve(everything, values)

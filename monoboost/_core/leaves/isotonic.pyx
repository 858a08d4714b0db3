"""Weighted isotonic regression on any set of ordered pairs.

The points that end above a group's mean are the set that gains most by rising, among those that
can rise in order. That set is one side of a minimum cut: each point offers weight * (target - mean)
as flow, which may run without limit from the low point of a pair to the high one. The two sides are
then solved apart, and a group that no cut divides takes its mean.
"""

cdef enum:
    STUCK = 1 << 30  # the distance of a point whose excess can go nowhere


cdef struct Group:
    Point* points
    Arc* arcs
    double* flows
    int32_t* members
    int32_t* queue
    int32_t size


cdef void list_arcs(const IsotonicProblem* problem) noexcept nogil:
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


cdef int32_t measure_distances(const Group* group) noexcept nogil:
    """Make every distance exact. Queue the points with excess that can move; return how many."""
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
            if group.points[arc.other].distance == STUCK and (arc.pair < 0
                                                              or group.flows[arc.pair] > 0):
                group.points[arc.other].distance = point.distance + 1
                group.queue[reached] = arc.other
                reached += 1
    for i in range(reached):
        group.queue[active] = group.queue[i]
        active += group.points[group.queue[i]].excess > 0
    for i in range(active // 2):  # the farthest first, so that flows join on their way
        group.queue[i], group.queue[active - 1 - i] = group.queue[active - 1 - i], group.queue[i]
    return active


cdef void push_flow(const Group* group) noexcept nogil:
    """Push and relabel, until every point with excess is STUCK and every distance is exact."""
    cdef int32_t head, budget
    cdef int32_t waiting = measure_distances(group)
    while waiting:
        head = 0
        budget = group.size
        while waiting and budget > 0:
            head = head + 1
            waiting = waiting - 1
            budget -= discharge(group, group.points + group.queue[head - 1], head, &waiting)
            head = 0 if head == group.size else head
        waiting = measure_distances(group)


cdef int32_t discharge(const Group* group, Point* point, int32_t head,
                       int32_t* waiting) noexcept nogil:
    """Send a point's excess downhill, and queue the points that then have some."""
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
        amount = point.excess if arc.pair >= 0 else min(point.excess, group.flows[~arc.pair])
        if other.excess < 0:
            amount = min(amount, -other.excess)
        if arc.pair >= 0:
            group.flows[arc.pair] += amount
        else:
            group.flows[~arc.pair] -= amount
        if other.excess == 0:
            tail = head + waiting[0]
            group.queue[tail - group.size if tail >= group.size else tail] = arc.other
            waiting[0] += 1
        point.excess -= amount
        other.excess += amount
        if other.excess == 0:  # it is no longer short
            relabel(group, other)
            relabels += 1
    return relabels


cdef void relabel(const Group* group, Point* point) noexcept nogil:
    cdef int32_t k
    cdef int32_t nearest = STUCK - 1
    cdef Arc arc
    for k in range(point.first_arc, point.end_arc):
        arc = group.arcs[k]
        if arc.pair >= 0 or group.flows[~arc.pair] > 0:
            nearest = min(nearest, group.points[arc.other].distance)
    point.distance = nearest + 1
    point.next_arc = point.first_arc


cdef int32_t separate(const Group* group) noexcept nogil:
    """Move the STUCK points, which rise, to the end; drop the arcs between the two sides."""
    cdef int32_t i, k, kept
    cdef int32_t low = 0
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
            group.members[low], group.members[i] = group.members[i], group.members[low]
            low += 1
    return low


cdef void level(Group* group, double* values) noexcept nogil:
    """Let go of the points that have no pair left, and move the rest to their mean."""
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


cdef void solve(Group group, double* values) noexcept nogil:
    """Only the smaller side of a cut recurses, so the stack stays shallow."""
    cdef Group small
    cdef int32_t low
    while True:
        level(&group, values)
        push_flow(&group)
        low = separate(&group)
        small = group
        if low == 0 or low == group.size:
            return
        if 2 * low < group.size:
            small.size = low
            group.members = group.members + low
        else:
            small.size = group.size - low
            small.members = group.members + low
        group.size -= small.size
        solve(small, values)


cdef void regress(const IsotonicProblem* problem, double* values) noexcept nogil:
    """Write the values nearest to the targets that keep every pair in order, up to rounding."""
    cdef int32_t i
    cdef int32_t size = <int32_t>problem.n_points
    list_arcs(problem)
    for i in range(size):
        problem.scratch[i] = i
    solve(Group(problem.points, problem.arcs, problem.flows, problem.scratch,
                problem.scratch + size, size), values)

"""The values that a refit aims at: a tree's leaves, drawn together where the evidence is weak.

Both functions work in place, on a target and a weight for each node.
"""

cdef double MIN_TRUST = 0.1  # so that learning slows down, but never stops
cdef double SHARED_RIDGE = 3  # a move of a whole subtree pays this many times a leaf's ridge


cdef inline double share(double part, double rest) noexcept nogil:
    return part / (part + rest) if part > 0 else 0


cdef inline void merge(Point* parent, const Point* children, double left,
                       double right) noexcept nogil:
    """Give the parent the mean of its children's targets, with these weights."""
    parent.weight = left + right
    parent.target = (share(left, right) * children[0].target
                     + share(right, left) * children[1].target)


cdef void doubt_splits(const Node* nodes, Py_ssize_t count, double noise, double chance,
                       Point* points) noexcept nogil:
    """Keep less of each split's step, the more it looks like the best of many chance splits.

    `noise` is the standard error of a leaf of weight 1. A split whose sides lie t standard errors
    apart keeps about half of its step at t^2 = `chance`, and nearly all of it well beyond.
    """
    cdef Py_ssize_t at
    cdef Point* children
    cdef double score, trust
    cdef int side
    for at in reversed(range(count)):
        if nodes[at].left >= 0:
            children = points + nodes[at].left
            merge(points + at, children, children[0].weight, children[1].weight)
    for at in range(count):
        if nodes[at].left < 0:
            continue
        children = points + nodes[at].left
        score = (children[0].target - children[1].target) / noise
        score *= score * children[0].weight * share(children[1].weight, children[0].weight) / chance
        trust = 1 - (1 - MIN_TRUST) / (1 + score * score) if score >= 0 else 1
        for side in range(2):
            children[side].target = trust * children[side].target + (1 - trust) * points[at].target


cdef inline double ridge_at(const Node* node, double ridge) noexcept nogil:
    return ridge if node.left < 0 else SHARED_RIDGE * ridge


cdef inline double passed_up(const Node* node, const Point* point, double ridge) noexcept nogil:
    """The weight with which a node pulls on its parent, once it has moved by itself."""
    return ridge_at(node, ridge) * share(point.weight, ridge_at(node, ridge))


cdef void share_ridge(const Node* nodes, Py_ssize_t count, double ridge,
                      Point* points) noexcept nogil:
    """Turn the moves that the leaves want into those of least weighted error plus ridge.

    Every node may move all the leaves below it, and pays a ridge on its own move. So a small leaf
    follows its neighbours, where a ridge on leaves alone would hold it still.
    """
    cdef Py_ssize_t at, left, child
    cdef double own_share
    for at in reversed(range(count)):
        left = nodes[at].left
        if left >= 0:
            merge(points + at, points + left, passed_up(nodes + left, points + left, ridge),
                  passed_up(nodes + left + 1, points + left + 1, ridge))
    points.target *= share(points.weight, ridge_at(nodes, ridge))
    for at in range(count):
        if nodes[at].left < 0:
            points[at].weight += ridge
            continue
        for child in range(nodes[at].left, nodes[at].left + 2):
            own_share = share(points[child].weight, ridge_at(nodes + child, ridge))
            points[child].target = own_share * points[child].target + (
                1 - own_share
            ) * points[at].target

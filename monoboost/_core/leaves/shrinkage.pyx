"""The targets of a refit: a tree's leaves, shrunk towards each other where the evidence is weak.

Both functions work in place, on a target and a weight for each node. Children come after their
parents, so a loop in reverse runs from the leaves up.
"""

cdef double MIN_TRUST = 0.1  # so that learning slows down, but never stops
cdef double SHARED_RIDGE = 3  # a move of a whole subtree pays this many times a leaf's ridge


cdef inline double share(double part, double rest) noexcept nogil:
    return part / (part + rest) if part > 0 else 0


cdef inline void set_to_mean(Point* parent, const Point* children, double left,
                             double right) noexcept nogil:
    """Give the parent the mean of its children's targets, with these weights."""
    parent.weight = left + right
    parent.target = (share(left, right) * children[0].target
                     + share(right, left) * children[1].target)


cdef void shrink_weak_splits(const Node* nodes, Py_ssize_t count, double noise, double chance,
                             Point* points) noexcept nogil:
    """Pull each split's children towards their parent, the more so the weaker the split.

    `noise` is the standard error of a leaf of weight 1. If the children's means lie t standard
    errors apart, each keeps this share of its distance from the parent:

        trust = 1 - (1 - MIN_TRUST) / (1 + (t^2 / chance)^2).

    That is about a half at t^2 = `chance`, and nearly 1 well beyond.
    """
    cdef Py_ssize_t i
    cdef Point* children
    cdef double gap, right_share, score, trust
    cdef int side
    for i in reversed(range(count)):
        if nodes[i].left >= 0:
            children = points + nodes[i].left
            set_to_mean(points + i, children, children[0].weight, children[1].weight)
    for i in range(count):
        if nodes[i].left < 0:
            continue
        children = points + nodes[i].left
        # t^2 = gap^2 * w0 w1 / (w0 + w1)
        gap = (children[0].target - children[1].target) / noise
        right_share = share(children[1].weight, children[0].weight)
        score = gap * (gap * children[0].weight * right_share / chance)
        trust = 1  # if the score is NaN, as it can be without noise
        if score >= 0:
            trust = 1 - (1 - MIN_TRUST) / (1 + score * score)
        for side in range(2):
            children[side].target = trust * children[side].target + (1 - trust) * points[i].target


cdef inline double ridge_at(const Node* node, double ridge) noexcept nogil:
    return ridge if node.left < 0 else SHARED_RIDGE * ridge


cdef inline double passed_up(const Node* node, const Point* point, double ridge) noexcept nogil:
    """Return w r / (w + r): a node's weight for its parent, given that it can move by itself."""
    return ridge_at(node, ridge) * share(point.weight, ridge_at(node, ridge))


cdef void apply_tree_ridge(const Node* nodes, Py_ssize_t count, double ridge,
                           Point* points) noexcept nogil:
    """Shrink the leaves' moves by a hierarchical ridge.

    Each node has a move m, which applies to all the leaves below it. This minimises

        sum over leaves of weight * (target - the sum of m on its path)^2 + sum of ridge * m^2,

    with one pass up the tree and one down. So a small leaf follows its neighbours, where a ridge on
    leaves alone would hold it still.
    """
    cdef Py_ssize_t i, left, child
    cdef double kept
    for i in reversed(range(count)):
        left = nodes[i].left
        if left >= 0:
            set_to_mean(points + i, points + left, passed_up(nodes + left, points + left, ridge),
                        passed_up(nodes + left + 1, points + left + 1, ridge))
    points[0].target *= share(points[0].weight, ridge_at(nodes, ridge))
    for i in range(count):
        if nodes[i].left < 0:
            points[i].weight += ridge
            continue
        for child in range(nodes[i].left, nodes[i].left + 2):
            kept = share(points[child].weight, ridge_at(nodes + child, ridge))
            points[child].target = kept * points[child].target + (1 - kept) * points[i].target

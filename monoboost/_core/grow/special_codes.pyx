"""Threshold splits on a feature that has special codes.

The codes have no place among the numbers, so a threshold does not say which way they go. They and
missing fall into two groups: those whose mean gradient is above that of the node's ordinary values,
and the rest. Each group is tried on each side. A code that the node lacks goes with missing.
"""

from libc.stdint cimport uint32_t

from monoboost._core.runtime.dispatch cimport kernels
from monoboost._kernels.cells cimport cell_at, minus, plus
from monoboost._kernels.scan cimport differ


cdef inline double gradient_gap(Sums a, Sums b) noexcept nogil:
    """Return a number with the sign of a.grad / a.hess - b.grad / b.hess, without dividing."""
    return <double>a.grad * b.hess - <double>b.grad * a.hess


cdef inline int group_of(Sums cell, Sums ordinary) noexcept nogil:
    """0 or 1: the bit of Split.left_groups that decides where this cell goes."""
    return gradient_gap(cell, ordinary) > 0


cdef inline bint goes_left(const Split* split, Sums cell, Sums ordinary) noexcept nogil:
    """Whether the split sends this cell's group left."""
    return (split.left_groups >> group_of(cell, ordinary)) & 1


cdef Py_ssize_t list_cuts(const SplitContext* context, const Sums* cells,
                          const Workspace* space) noexcept nogil:
    """List the ordinary values' sums to the left of each allowed cut, and the cut's bin.

    The ordinary values must slope the right way by themselves. A code's effect would otherwise
    carry a step into a feature whose data oppose its direction.
    """
    cdef Sums left, right
    cdef bint holds_rows, slopes_right_way
    cdef Sums unordered = cells[context.first_bin - 1]  # missing and all the special codes
    cdef Py_ssize_t count = 0
    cdef uint32_t bin
    for bin in range(context.first_bin, context.n_bins - 1):
        left = minus(cells[bin], unordered)
        right = minus(context.total, cells[bin])
        space.sums[count] = left
        space.levels[count].index = bin
        # The entry is kept by counting it, which takes no branch.
        holds_rows = differ(cells[bin], cells[bin - 1])
        slopes_right_way = context.direction * gradient_gap(left, right) >= 0
        count += holds_rows & (right.hess > 0) & slopes_right_way
    return count


cdef void scan_thresholds(const SplitContext* context, const Sums* cells, const Workspace* space,
                          Split* best) noexcept nogil:
    """Improve `best` from the feature's running sums."""
    cdef Py_ssize_t k
    cdef Py_ssize_t count = list_cuts(context, cells, space)
    if count == 0:
        return
    cdef Sums ordinary = minus(context.total, cells[context.first_bin - 1])
    cdef Sums[2] groups = [Sums(0, 0), Sums(0, 0)]
    cdef int group, left_groups
    cdef int held_groups = 0
    for k in range(context.first_bin):
        if differ(cell_at(cells, k), Sums(0, 0)):
            group = group_of(cell_at(cells, k), ordinary)
            groups[group] = plus(groups[group], cell_at(cells, k))
            held_groups |= 1 << group

    # To the kernel, the listed cuts are a feature without missing values.
    cdef SplitContext listed = context[0]
    listed.first_bin = 0
    listed.n_bins = count + 1
    listed.n_rows = count + 1
    cdef Sums change
    cdef Sums added = Sums(0, 0)  # what the listed sums now hold of the two groups
    cdef Split before
    for left_groups in range(4):  # a bit for each group that goes left
        if left_groups & ~held_groups:  # moving an empty group changes nothing
            continue
        change = minus(Sums(0, 0), added)
        for group in range(2):
            if left_groups >> group & 1:
                change = plus(change, groups[group])
        added = plus(added, change)
        for k in range(count):
            space.sums[k] = plus(space.sums[k], change)
        before = best[0]
        kernels.scan_cells(&listed, space.sums, best)
        if best.score != before.score or best.feature != before.feature or best.cut != before.cut:
            best.left_groups = left_groups

    if best.feature == context.feature:
        best.cut = space.levels[best.cut].index  # from its place in the list to its bin
        if differ(cells[0], Sums(0, 0)):
            best.default_left = goes_left(best, cells[0], ordinary)


cdef void write_threshold_sides(const SplitContext* context, const Sums* cells, const Split* split,
                                uint8_t* sides) noexcept nogil:
    """For each bin, write 1 if a split that was found in these cells sends it right."""
    cdef Sums ordinary = minus(context.total, cells[context.first_bin - 1])
    cdef uint32_t bin
    for bin in range(context.n_bins):
        if bin >= context.first_bin:
            sides[bin] = bin > split.cut
        elif bin == 0 or not differ(cell_at(cells, bin), Sums(0, 0)):
            sides[bin] = not split.default_left
        else:
            sides[bin] = not goes_left(split, cell_at(cells, bin), ordinary)

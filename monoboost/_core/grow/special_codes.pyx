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
    """A number with the sign of a's mean gradient less b's."""
    return <double>a.grad * b.hess - <double>b.grad * a.hess


cdef inline int group_of(Sums cell, Sums ordinary) noexcept nogil:
    """0 or 1: the bit of Split.left_groups that decides where this cell goes."""
    return gradient_gap(cell, ordinary) > 0


cdef Py_ssize_t list_cuts(const SplitContext* search, const Sums* cells,
                          const Workspace* space) noexcept nogil:
    """List the ordinary values' sums to the left of each allowed cut, and the cut's bin.

    The ordinary values must slope the right way by themselves. A code's effect would otherwise
    carry a step into a feature whose data oppose its direction.
    """
    cdef Sums left, right
    cdef Sums outside = cells[search.first_bin - 1]
    cdef Py_ssize_t count = 0
    cdef uint32_t bin
    for bin in range(search.first_bin, search.n_bins - 1):
        left = minus(cells[bin], outside)
        right = minus(search.total, cells[bin])
        space.sums[count] = left
        space.levels[count].index = bin
        count += (differ(cells[bin], cells[bin - 1]) & (right.hess > 0)
                  & (search.direction * gradient_gap(left, right) >= 0))
    return count


cdef void scan_thresholds(const SplitContext* search, const Sums* cells, const Workspace* space,
                          Split* best) noexcept nogil:
    """Improve `best` from the feature's running sums."""
    cdef Py_ssize_t k
    cdef Py_ssize_t count = list_cuts(search, cells, space)
    if count == 0:
        return
    cdef Sums ordinary = minus(search.total, cells[search.first_bin - 1])
    cdef Sums[2] groups = [Sums(0, 0), Sums(0, 0)]
    cdef int group, left_groups
    cdef int held_groups = 0
    for k in range(search.first_bin):
        if differ(cell_at(cells, k), Sums(0, 0)):
            group = group_of(cell_at(cells, k), ordinary)
            groups[group] = plus(groups[group], cell_at(cells, k))
            held_groups |= 1 << group

    # To the kernel, the listed cuts are a feature without missing values.
    cdef SplitContext listed = search[0]
    listed.first_bin = 0
    listed.n_bins = listed.n_rows = count + 1
    cdef Sums change
    cdef Sums added = Sums(0, 0)
    cdef Split before
    for left_groups in range(4):
        if left_groups & ~held_groups:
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

    if best.feature == search.feature:
        best.cut = space.levels[best.cut].index
        if differ(cells[0], Sums(0, 0)):
            best.default_left = best.left_groups >> group_of(cells[0], ordinary) & 1


cdef void write_threshold_sides(const SplitContext* search, const Sums* cells, const Split* split,
                                uint8_t* sides) noexcept nogil:
    """For each bin, write 1 if a split that was found in these cells sends it right."""
    cdef Sums ordinary = minus(search.total, cells[search.first_bin - 1])
    cdef uint32_t bin
    for bin in range(search.n_bins):
        if bin >= search.first_bin:
            sides[bin] = bin > split.cut
        elif bin == 0 or not differ(cell_at(cells, bin), Sums(0, 0)):
            sides[bin] = not split.default_left
        else:
            sides[bin] = not split.left_groups >> group_of(cell_at(cells, bin), ordinary) & 1

# LambdaMART: a logistic loss for each pair, weighted by what swapping the two does to the DCG.
#
# For cells i and j, with i scored no lower, let
#
#     swap = |gain_i - gain_j| * (the mean difference between their discounts),
#     upset = e^score_j / (e^score_i + e^score_j).
#
# The pair adds pull = swap * ([gain_j > gain_i] - upset) to the gradient of i and takes it from
# that of j. It adds bend = swap * upset * (1 - upset) to both hessians.

from libc.math cimport fabs

from monoboost._kernels.arithmetic cimport exp
from monoboost._kernels.structs cimport QueryCells


cdef inline double pull_pairs(QueryCells cells, Py_ssize_t n_top, Py_ssize_t count) noexcept nogil:
    """Set the derivatives from the pairs that hold one of the first `n_top` cells.

    Return the sum of the pulls' sizes, over all the rows.
    """
    cdef Py_ssize_t i, j, k
    cdef double score, gain, odds, discount, spread, rows, swap, upset
    cdef double total = 0
    cdef double sums[3][4]
    for j in range(count):
        cells.odds[j] = exp(max(cells.score[j] - cells.score[0], -300.0))
    for j in range(count + 4):
        cells.grad[j] = 0
        cells.hess[j] = 0
        cells.pull[j] = 0
        cells.bend[j] = 0
    for i in range(n_top):
        score = cells.score[i]
        gain = cells.gain[i]
        odds = cells.odds[i]
        rows = cells.rows[i]
        discount = cells.discount[i]
        spread = cells.spread[i]
        for j in range(i + 1, count):  # three short loops, so that each vectorises
            swap = spread if cells.score[j] == score else discount - cells.discount[j]
            cells.bend[j] = swap * fabs(gain - cells.gain[j])
        for j in range(i + 1, count):
            swap = cells.bend[j]
            upset = cells.odds[j] / (odds + cells.odds[j])
            cells.pull[j] = swap * ((1.0 if cells.gain[j] > gain else 0.0) - upset)
            cells.bend[j] = swap * (upset * (1 - upset))
        for j in range(i + 1, count):
            cells.grad[j] -= rows * cells.pull[j]
            cells.hess[j] += rows * cells.bend[j]
        # Four running sums of each, on any CPU, so that a vector adds them in the same order.
        for k in range(4):
            sums[0][k] = sums[1][k] = sums[2][k] = 0
        for j in range(i + 1, count, 4):
            for k in range(4):
                sums[0][k] += cells.rows[j + k] * cells.pull[j + k]
                sums[1][k] += cells.rows[j + k] * cells.bend[j + k]
                sums[2][k] += cells.rows[j + k] * fabs(cells.pull[j + k])
        cells.grad[i] += (sums[0][0] + sums[0][1]) + (sums[0][2] + sums[0][3])
        cells.hess[i] += (sums[1][0] + sums[1][1]) + (sums[1][2] + sums[1][3])
        total += 2 * rows * ((sums[2][0] + sums[2][1]) + (sums[2][2] + sums[2][3]))
    return total

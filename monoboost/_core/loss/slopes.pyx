"""How strongly the gradients slope along a feature."""

from libc.math cimport ldexp, sqrt
from libc.stdint cimport uint32_t

from monoboost._core.binning.binned_matrix cimport BinnedMatrix
from monoboost._core.loss.bin_sums cimport sums_by_bin
from monoboost._core.loss.gradients cimport Gradients
from monoboost._core.runtime.memory cimport Arena
from monoboost._kernels.structs cimport Sums


def rise_along(BinnedMatrix binned, Gradients gradients, Py_ssize_t feature):
    """The slope of the residuals on a feature's rank, in standard errors for weights of 1.

    It is positive where the labels rise with the feature by more than the scores do. Only
    ordinary values count. `gradients.finds_noise` must be set.
    """
    cdef Py_ssize_t column = binned.mapper.column_of(feature)
    if binned.mapper.features[column] != feature:  # it is all 0
        return 0.0
    cdef uint32_t bin
    cdef uint32_t n_bins = binned.mapper.n_bins(column)
    cdef uint32_t first = binned.mapper.lookups[column].first_bin
    cdef Arena arena = Arena()
    cdef const Sums* cells = sums_by_bin(binned, gradients, column, arena)
    cdef double rank
    cdef double total = 0
    cdef double below = 0
    cdef double covariance = 0
    cdef double variance = 0
    for bin in range(first, n_bins):
        total += cells[bin].hess
    if total == 0:
        return 0.0
    for bin in range(first, n_bins):
        rank = (below + 0.5 * cells[bin].hess) / total - 0.5  # its mean over the rows is 0
        covariance += rank * cells[bin].grad
        variance += rank * rank * cells[bin].hess
        below += cells[bin].hess
    cdef double error = gradients.noise * sqrt(ldexp(variance, -gradients.hess_exponent))
    return -ldexp(covariance, -gradients.grad_exponent) / error if error else 0.0

"""How strongly the gradients slope along a feature."""

from libc.math cimport ldexp, sqrt
from libc.stdint cimport uint32_t

from monoboost._core.binning.binned_matrix cimport Coded
from monoboost._core.loss.bin_sums cimport sums_by_code
from monoboost._core.loss.gradients cimport Gradients
from monoboost._core.runtime.memory cimport Arena
from monoboost._kernels.structs cimport Sums


def rise_along(Coded coded, Gradients gradients, Py_ssize_t feature):
    """The slope of the residuals on a feature's rank, in standard errors for weights of 1.

    It is positive where the labels rise with the feature by more than the scores do. Only
    ordinary values count. `gradients` must find their noise.
    """
    cdef Py_ssize_t column = coded.book.column_of(feature)
    if coded.book.features[column] != feature:  # it is all 0
        return 0.0
    cdef uint32_t code, n_codes = coded.book.n_codes(column)
    cdef uint32_t first = coded.book.rulers[column].first_code
    cdef Arena arena = Arena()
    cdef const Sums* cells = sums_by_code(coded, gradients, column, arena)
    cdef double total = 0, below = 0, covariance = 0, variance = 0, rank
    for code in range(first, n_codes):
        total += cells[code].hess
    for code in range(first, n_codes if total else 0):
        rank = (below + 0.5 * cells[code].hess) / total - 0.5  # its mean over the rows is 0
        covariance += rank * cells[code].grad
        variance += rank * rank * cells[code].hess
        below += cells[code].hess
    cdef double error = gradients.noise * sqrt(ldexp(variance, -gradients.hess_exponent))
    return -ldexp(covariance, -gradients.grad_exponent) / error if error else 0.0

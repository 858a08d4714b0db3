"""Means and quantiles that depend neither on the order of the rows nor on the CPU.

On a cluster, they are those of all the workers' rows.
"""

from libc.math cimport frexp, isfinite, ldexp
from libc.stdint cimport int64_t

import numpy as np

from monoboost._core.runtime.dispatch cimport kernels
from monoboost._core.runtime.memory cimport start_of
from monoboost._kernels.arithmetic cimport rounder
from monoboost._kernels.structs cimport Weights

from monoboost._core.numeric.condensing import Weighted, condensed
from monoboost._core.runtime.collective import allgather, allreduce_sum, is_distributed

cdef double MAX_REPEATS = 2 ** 28  # beyond this, whole weights would leave a row too few bits


cdef int exponent_to_fill(double largest, int bits) noexcept nogil:
    """The greatest k with largest * 2^k < 2^bits, short of overflowing 2^k itself."""
    cdef int exponent
    frexp(largest, &exponent)
    return min(bits - exponent, 1000)


cdef class RowWeights:
    """Non-negative weights, or None for all ones, and the bits that they leave for each row."""

    def __init__(self, const double[::1] values, Py_ssize_t n_rows):
        cdef double total = 0
        cdef Py_ssize_t i
        cdef int fractional = 0
        cdef int uneven = 0
        self.values = values
        self.probabilities = None
        self.units = n_rows
        if values is not None:
            if values.shape[0] != n_rows:
                raise ValueError(f"there are {values.shape[0]} weights for {n_rows} rows")
            for i in range(n_rows):
                total += values[i]
                fractional |= (values[i] + rounder()) - rounder() != values[i]
                uneven |= values[i] != 1.0
        if is_distributed():
            whole_total = 0 if fractional else min(total, 2 * MAX_REPEATS)
            local = np.array([n_rows, whole_total, fractional, uneven], np.int64)
            self.units, total, fractional, uneven = allreduce_sum(local).tolist()
        if uneven and (fractional or total > MAX_REPEATS):
            self.weights.fractional = start_of(values)
        elif uneven:
            self.weights.whole = start_of(values)
            self.units = <int64_t>total
        self.bits = min(50, 62 - int(self.units).bit_length())

    @staticmethod
    def of_sample(const double[::1] values, const double[::1] probabilities, double unit_weight):
        """The weights of drawn rows, which have been divided by their `probabilities`.

        They never count repeats. `unit_weight` is what one observation is then worth.
        """
        cdef RowWeights weights = RowWeights(None, values.shape[0])
        weights.values = values
        weights.weights.fractional = start_of(values)
        weights.probabilities = probabilities
        weights.sample_unit_weight = unit_weight
        return weights

    cdef Weights starting_at(self, Py_ssize_t row) noexcept nogil:
        cdef Weights weights = self.weights
        if weights.whole != NULL:
            weights.whole += row
        if weights.fractional != NULL:
            weights.fractional += row
        return weights

    @property
    def are_whole(self):
        """Whether the weights count repeats."""
        return self.weights.fractional == NULL

    def unit_weight(self):
        """The weight of one observation: whole weights count repeats, and others only compare."""
        if self.probabilities is not None:
            return self.sample_unit_weight
        return 1.0 if self.weights.fractional == NULL else mean(self.values, None)

    def integers(self, Py_ssize_t n_rows):
        """The weights in proportion, as int64 whose sum a double holds exactly."""
        integers = np.ones(n_rows, np.int64)
        cdef int64_t[::1] out = integers
        cdef double scale = 1
        if self.weights.fractional != NULL:
            scale = ldexp(1, exponent_to_fill(largest(self.values), self.bits - 10))
        if self.weights.fractional != NULL or self.weights.whole != NULL:
            kernels.round_values(start_of(self.values), Weights(NULL, NULL), scale, True, n_rows,
                                 start_of(out))
        return integers


def largest(const double[::1] values):
    """The greatest size of any value, or NaN if there is one."""
    return greatest(kernels.largest(start_of(values), NULL, values.shape[0]))


cdef double greatest(double local) except? -1:
    return np.max(allgather(local)) if is_distributed() else local


cdef tuple scaled_sum(const double* values, Py_ssize_t count, Weights weights, int bits):
    """The weighted sum as (integer, power of two); a float in place of the integer if infinite."""
    cdef int64_t limbs[2]
    cdef double top = greatest(kernels.largest(values, weights.fractional, count))
    cdef int exponent = exponent_to_fill(top, bits)
    if not isfinite(top):
        return top, 0
    with nogil:
        kernels.add_limbs(values, weights, ldexp(1, exponent), ldexp(1, bits), count, limbs)
    return allreduce_sum((<object>limbs[0] << bits) + limbs[1]), -exponent - bits


def mean(const double[::1] values, const double[::1] weight):
    """The weighted mean, from sums that keep about 80 bits of the largest value."""
    cdef Py_ssize_t count = values.shape[0]
    cdef RowWeights rows = RowWeights(weight, count)
    total, shift = scaled_sum(start_of(values), count, rows.weights, rows.bits)
    units = rows.units
    unit_shift = 0
    if rows.weights.fractional != NULL:
        units, unit_shift = scaled_sum(start_of(weight), count, Weights(NULL, NULL), rows.bits)
    return ldexp(total / units, shift - unit_shift)


def total(const double[::1] values, const double[::1] weight):
    """The weighted sum, as exact as the mean."""
    cdef RowWeights rows = RowWeights(weight, values.shape[0])
    whole, shift = scaled_sum(start_of(values), values.shape[0], rows.weights, rows.bits)
    return ldexp(whole, shift)


def quantile(values, const double[::1] weight, double alpha):
    """The least value with a share alpha of the weight at or below it.

    Where that share is met exactly, the middle between this value and the next.
    """
    spare = np.array(values, np.float64)
    integers = RowWeights(weight, len(spare)).integers(len(spare))
    [found] = group_quantiles([Weighted(spare, integers)], alpha)
    return found


def group_quantiles(list groups, double alpha):
    """Return the quantile of each `Weighted`, or 0 for one without values. They are overwritten."""
    cdef double[::1] values
    cdef int64_t[::1] weights
    cdef double one
    if is_distributed():
        groups = condensed(groups, alpha)
    found = []
    for values, weights in groups:
        one = 0
        if values.shape[0]:
            with nogil:
                one = kernels.select(start_of(values), start_of(weights), values.shape[0], alpha, 0)
        found.append(one)
    return found

"""The residuals of a tree's rows, leaf by leaf."""

from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memcpy

import numpy as np

from monoboost._core.binning.binned_matrix cimport BinnedMatrix
from monoboost._core.runtime.dispatch cimport kernels
from monoboost._core.runtime.memory cimport Arena, address, start_of
from monoboost._core.runtime.thread_pool cimport pieces
from monoboost._core.tree.packed_tree cimport PackedTree

from monoboost._core.numeric.condensing import Weighted
from monoboost._core.numeric.statistics import RowWeights, group_quantiles
from monoboost._core.runtime.collective import is_distributed

cdef enum:
    SHARD_ROWS = 1 << 14  # so that a shard's residuals stay in the cache while it is sorted
    MAX_SHARDS = 64


cdef class Residuals:
    """Each shard of the rows sorts its residuals by leaf, and a leaf then gathers from them all."""

    cdef Arena arena
    cdef BinnedMatrix binned
    cdef const double[::1] y
    cdef object weight
    cdef const int64_t[::1] units  # the weights as integers
    cdef double* by_shard  # the residuals, by shard and then by leaf
    cdef double* gathered  # the same, by leaf
    cdef uint32_t* rows_by_shard  # these two only if there are weights
    cdef int64_t* gathered_units
    # The current tree.
    cdef const int32_t[::1] leaves
    cdef const double[::1] raw
    cdef const uint32_t* sample
    cdef Py_ssize_t count
    cdef int64_t[:, ::1] starts  # for each shard, of each node's residuals, and then their end
    cdef double alpha
    cdef double* found

    def __init__(self, BinnedMatrix binned, const double[::1] y, weight):
        self.arena = Arena()
        self.binned = binned
        self.y = y
        self.weight = weight
        self.by_shard = <double*>self.arena.take(binned.n_rows, sizeof(double))
        self.gathered = <double*>self.arena.take(binned.n_rows, sizeof(double))
        if weight is not None:
            self.units = RowWeights(weight, binned.n_rows).integers(binned.n_rows)
            self.rows_by_shard = <uint32_t*>self.arena.take(binned.n_rows, sizeof(uint32_t))
            self.gathered_units = <int64_t*>self.arena.take(binned.n_rows, sizeof(int64_t))

    def group(self, PackedTree tree, const double[::1] raw, const uint32_t[::1] sample):
        """Sort the residuals by the leaves of a tree. `sample` is its rows, or None for all."""
        self.leaves = self.binned.find_leaves(tree)
        self.raw = raw
        self.sample = NULL if sample is None else start_of(sample)
        self.count = self.binned.n_rows if sample is None else sample.shape[0]
        cdef Py_ssize_t size = self.binned.pool.size
        cdef Py_ssize_t shards = min(size * pieces(self.count, size * SHARD_ROWS), MAX_SHARDS)
        self.starts = np.zeros((shards, tree.count + 2), np.int64)
        with nogil:
            self.binned.pool.run(sort_task, <void*>self, shards, 3.0 * self.count)

    cdef void sort_shard(self, Py_ssize_t shard) noexcept nogil:
        """A counting sort of one shard's residuals, by leaf."""
        cdef Py_ssize_t i, row, place
        cdef Py_ssize_t first = self.count * shard // self.starts.shape[0]
        cdef Py_ssize_t stop = self.count * (shard + 1) // self.starts.shape[0]
        cdef int64_t* starts = &self.starts[shard, 0]
        cdef const int32_t* leaves = &self.leaves[0]
        cdef const uint32_t* sample = self.sample
        cdef const double* y = &self.y[0]
        cdef const double* raw = &self.raw[0]
        cdef double* by_shard = self.by_shard
        cdef uint32_t* rows_by_shard = self.rows_by_shard
        for i in range(first, stop):
            # Two places on: the running total and then the placing each move it back by one.
            starts[leaves[i if sample == NULL else sample[i]] + 2] += 1
        starts[0] = first
        for i in range(1, self.starts.shape[1]):
            starts[i] += starts[i - 1]
        for i in range(first, stop):
            row = i if sample == NULL else sample[i]
            place = starts[leaves[row] + 1]
            starts[leaves[row] + 1] = place + 1
            by_shard[place] = y[row] - raw[row]
            if rows_by_shard != NULL:
                rows_by_shard[place] = <uint32_t>row

    def of(self, Py_ssize_t leaf):
        """One leaf's residuals and weights."""
        residuals, rows = self.rows_of(leaf)
        return residuals, np.ones(len(rows)) if self.weight is None else self.weight[rows]

    cdef tuple rows_of(self, Py_ssize_t leaf):
        """One leaf's residuals, and their rows if there are weights."""
        cdef Py_ssize_t shard, i
        cdef Py_ssize_t done = 0
        cdef Py_ssize_t count = self.rows_before(leaf + 1) - self.rows_before(leaf)
        residual_array = np.empty(count)
        row_array = np.zeros(count, np.int64)
        cdef double[::1] residuals = residual_array
        cdef int64_t[::1] rows = row_array
        for shard in range(self.starts.shape[0]):
            for i in range(self.starts[shard, leaf], self.starts[shard, leaf + 1]):
                residuals[done] = self.by_shard[i]
                if self.rows_by_shard != NULL:
                    rows[done] = self.rows_by_shard[i]
                done += 1
        return residual_array, row_array

    def quantiles(self, double alpha):
        """Each leaf's weighted quantile, and 0 for any other node."""
        if is_distributed():
            return self.quantiles_across_workers(alpha)
        found = np.zeros(self.starts.shape[1] - 2)
        self.alpha = alpha
        self.found = <double*>address(found)
        with nogil:
            self.binned.pool.run(select_task, <void*>self, self.starts.shape[1] - 2,
                                 3.0 * self.count)
        return found

    cdef quantiles_across_workers(self, double alpha):
        groups = []
        for node in range(self.starts.shape[1] - 2):
            residuals, rows = self.rows_of(node)
            if self.weight is None:
                groups.append(Weighted(residuals, np.ones(len(rows), np.int64)))
            else:
                groups.append(Weighted(residuals, np.asarray(self.units)[rows]))
        return np.array(group_quantiles(groups, alpha))

    cdef Py_ssize_t rows_before(self, Py_ssize_t node) noexcept nogil:
        """The number of rows in earlier nodes."""
        cdef Py_ssize_t shard
        cdef Py_ssize_t count = 0
        for shard in range(self.starts.shape[0]):
            count += self.starts[shard, node] - self.starts[shard, 0]
        return count

    cdef void select(self, Py_ssize_t node) noexcept nogil:
        """Gather one node's residuals from the shards, and find their quantile."""
        cdef Py_ssize_t shard, i, start, size
        cdef Py_ssize_t count = 0
        cdef Py_ssize_t place = self.rows_before(node)
        cdef int64_t* units = NULL if self.rows_by_shard == NULL else self.gathered_units + place
        for shard in range(self.starts.shape[0]):
            start = self.starts[shard, node]
            size = self.starts[shard, node + 1] - start
            memcpy(self.gathered + place + count, self.by_shard + start, size * sizeof(double))
            if units != NULL:
                for i in range(size):
                    units[count + i] = self.units[self.rows_by_shard[start + i]]
            count += size
        if count:
            self.found[node] = kernels.select(self.gathered + place, units, count, self.alpha, 0)


cdef void sort_task(void* context, Py_ssize_t shard, int thread) noexcept nogil:
    (<Residuals>context).sort_shard(shard)


cdef void select_task(void* context, Py_ssize_t node, int thread) noexcept nogil:
    (<Residuals>context).select(node)

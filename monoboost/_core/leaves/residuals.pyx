"""The residuals of a tree's rows, leaf by leaf."""

from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memcpy

import numpy as np

from monoboost._core.binning.binned_matrix cimport BinnedMatrix
from monoboost._core.runtime.dispatch cimport kernels
from monoboost._core.runtime.memory cimport Arena, address
from monoboost._core.runtime.thread_pool cimport pieces
from monoboost._core.tree.packed_tree cimport PackedTree

from monoboost._core.numeric.statistics import RowWeights

cdef enum:
    SHARD_ROWS = 1 << 14  # so that a shard's residuals stay in the cache while they are dealt
    MAX_SHARDS = 64


cdef class Residuals:
    """Each shard of the rows groups its own by leaf, and a leaf then gathers from them all."""

    cdef Arena arena
    cdef BinnedMatrix binned
    cdef const double[::1] y
    cdef object weight
    cdef const int64_t[::1] units  # the weights as integers
    cdef double* dealt
    cdef double* gathered
    cdef uint32_t* dealt_rows  # these two only if there are weights
    cdef int64_t* gathered_units
    # The tree in hand.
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
        self.dealt = <double*>self.arena.take(binned.n_rows, sizeof(double))
        self.gathered = <double*>self.arena.take(binned.n_rows, sizeof(double))
        if weight is not None:
            self.units = RowWeights(weight, binned.n_rows).integers(binned.n_rows)
            self.dealt_rows = <uint32_t*>self.arena.take(binned.n_rows, sizeof(uint32_t))
            self.gathered_units = <int64_t*>self.arena.take(binned.n_rows, sizeof(int64_t))

    def group(self, PackedTree tree, const double[::1] raw, const uint32_t[::1] sample):
        """Take up a tree, with the rows that it was grown on; None means all."""
        self.leaves = self.binned.find_leaves(tree)
        self.raw = raw
        self.sample = NULL if sample is None else &sample[0]
        self.count = self.binned.n_rows if sample is None else sample.shape[0]
        cdef Py_ssize_t size = self.binned.pool.size
        cdef Py_ssize_t shards = min(size * pieces(self.count, size * SHARD_ROWS), MAX_SHARDS)
        self.starts = np.zeros((shards, tree.count + 2), np.int64)
        with nogil:
            self.binned.pool.run(deal_task, <void*>self, shards, 3.0 * self.count)

    cdef void deal(self, Py_ssize_t shard) noexcept nogil:
        cdef Py_ssize_t i, row, place
        cdef Py_ssize_t first = self.count * shard // self.starts.shape[0]
        cdef Py_ssize_t stop = self.count * (shard + 1) // self.starts.shape[0]
        cdef int64_t* starts = &self.starts[shard, 0]
        cdef const int32_t* leaves = &self.leaves[0]
        cdef const uint32_t* sample = self.sample
        cdef const double* y = &self.y[0]
        cdef const double* raw = &self.raw[0]
        cdef double* dealt = self.dealt
        cdef uint32_t* dealt_rows = self.dealt_rows
        for i in range(first, stop):
            starts[leaves[i if sample == NULL else sample[i]] + 2] += 1
        starts[0] = first
        for i in range(1, self.starts.shape[1]):
            starts[i] += starts[i - 1]
        for i in range(first, stop):
            row = i if sample == NULL else sample[i]
            place = starts[leaves[row] + 1]
            starts[leaves[row] + 1] = place + 1
            dealt[place] = y[row] - raw[row]
            if dealt_rows != NULL:
                dealt_rows[place] = <uint32_t>row

    def of(self, Py_ssize_t leaf):
        """One leaf's residuals and weights."""
        cdef Py_ssize_t shard, i
        cdef Py_ssize_t done = 0
        cdef Py_ssize_t count = self.before(leaf + 1) - self.before(leaf)
        arrays = np.empty(count), np.zeros(count, np.int64)
        cdef double[::1] residuals = arrays[0]
        cdef int64_t[::1] rows = arrays[1]
        for shard in range(self.starts.shape[0]):
            for i in range(self.starts[shard, leaf], self.starts[shard, leaf + 1]):
                residuals[done] = self.dealt[i]
                rows[done] = 0 if self.dealt_rows == NULL else self.dealt_rows[i]
                done = done + 1
        return arrays[0], np.ones(count) if self.weight is None else self.weight[arrays[1]]

    def quantiles(self, double alpha):
        """Each leaf's weighted quantile, and 0 for any other node."""
        found = np.zeros(self.starts.shape[1] - 2)
        self.alpha = alpha
        self.found = <double*>address(found)
        with nogil:
            self.binned.pool.run(select_task, <void*>self, self.starts.shape[1] - 2,
                                 3.0 * self.count)
        return found

    cdef Py_ssize_t before(self, Py_ssize_t node) noexcept nogil:
        """The number of rows in earlier nodes."""
        cdef Py_ssize_t shard
        cdef Py_ssize_t count = 0
        for shard in range(self.starts.shape[0]):
            count += self.starts[shard, node] - self.starts[shard, 0]
        return count

    cdef void select(self, Py_ssize_t node) noexcept nogil:
        cdef Py_ssize_t shard, i, start, size
        cdef Py_ssize_t count = 0
        cdef Py_ssize_t place = self.before(node)
        cdef int64_t* units = NULL if self.dealt_rows == NULL else self.gathered_units + place
        for shard in range(self.starts.shape[0]):
            start = self.starts[shard, node]
            size = self.starts[shard, node + 1] - start
            memcpy(self.gathered + place + count, self.dealt + start, size * sizeof(double))
            for i in range(0 if units == NULL else size):
                units[count + i] = self.units[self.dealt_rows[start + i]]
            count += size
        if count:
            self.found[node] = kernels.select(self.gathered + place, units, count, self.alpha, 0)


cdef void deal_task(void* context, Py_ssize_t shard, int thread) noexcept nogil:
    (<Residuals>context).deal(shard)


cdef void select_task(void* context, Py_ssize_t node, int thread) noexcept nogil:
    (<Residuals>context).select(node)

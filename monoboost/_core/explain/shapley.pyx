"""Shapley values by the trees' cover, and what those against a reference share with them."""

from libc.string cimport memset

import numpy as np

from monoboost._core.binning.columns cimport Columns, read
from monoboost._core.runtime.dispatch cimport kernels
from monoboost._core.runtime.memory cimport Arena, address
from monoboost._core.runtime.thread_pool cimport ThreadPool, pieces
from monoboost._kernels.shapley cimport cover_share, room_size
from monoboost._kernels.structs cimport ShapleyJob

cdef enum:
    BLOCK = 64  # rows, so that a tree's working set stays in the L1 cache


cdef struct CoverJob:
    void* explainer
    void* pool
    TableView source
    double* out
    double* scratch
    Py_ssize_t scratch_size  # for each thread
    Py_ssize_t stride


cdef class Explainer:
    """What explaining one model needs, worked out once. Any number of threads may share it."""

    def __init__(self, Forest forest):
        self.forest = forest
        self.starts = forest.stored.starts
        self.nodes = <const Node*>address(forest.stored.nodes)
        used = np.bincount(forest.stored.nodes["feature"] + 1, minlength=forest.n_features + 1)[1:]
        self.used = np.flatnonzero(used).astype(np.int32)
        self.slots = (np.cumsum(used > 0) - 1).astype(np.int32)
        self.widths = np.zeros(len(self.starts), np.int32)
        cdef int32_t[::1] visits = np.zeros(forest.n_features, np.int32)
        cdef Py_ssize_t t
        means = [forest.walks[t].base_score for t in range(forest.n_outputs)]
        for t in range(len(self.starts) - 1):
            means[t % forest.n_outputs] += self.measure_subtree(t, self.starts[t], 0, 0, &visits[0])
        self.means = np.reshape(means, forest.row_shape)
        self.widest = np.max(self.widths)
        # n Gauss points are exact up to degree 2n - 1. A path of w features has the degree w - 1.
        rules = np.zeros((self.widest // 2 + 2, 2, self.widest // 2 + 1))
        for count in {(width + 1) // 2 for width in self.widths} - {0}:
            points, weights = np.polynomial.legendre.leggauss(count)
            rules[count, :, :count] = (points + 1) / 2, weights / 2  # from [-1, 1] to [0, 1]
        self.rules = rules

    cdef double measure_subtree(self, Py_ssize_t tree, Py_ssize_t at, int depth, int width,
                                int32_t* visits) noexcept:
        """Update `widths` and `deepest` from a subtree, and return its mean value by cover.

        `visits` counts each feature's splits on the path, and `width` the features that have any.
        """
        cdef const Node* node = self.nodes + at
        if node.left < 0:
            self.widths[tree] = max(self.widths[tree], width)
            self.deepest = max(self.deepest, depth)
            return node.value
        cdef Py_ssize_t side
        cdef Py_ssize_t left = self.starts[tree] + node.left
        cdef double mean = 0
        width += visits[node.feature] == 0
        visits[node.feature] += 1
        for side in range(2):
            mean += (cover_share(self.nodes + left + side, self.nodes + left + 1 - side)
                     * self.measure_subtree(tree, left + side, depth + 1, width, visits))
        visits[node.feature] -= 1
        return mean

    cdef void read_rows(self, TableView source, Py_ssize_t start, Py_ssize_t count,
                        Py_ssize_t stride, double* values) noexcept nogil:
        cdef Py_ssize_t slot
        for slot in range(self.used.shape[0]):
            read(source, self.used[slot], start, count, values + slot * stride)

    cdef void write_rows(self, const double* shapley, Py_ssize_t start, Py_ssize_t count,
                         Py_ssize_t stride, Py_ssize_t output, double* out) noexcept nogil:
        """Move values from slots by rows, to rows by features by outputs."""
        cdef Py_ssize_t i, slot, cell
        cdef Py_ssize_t n_features = self.forest.n_features
        for i in range(count):
            for slot in range(self.used.shape[0]):
                cell = (start + i) * n_features + self.used[slot]
                out[cell * self.forest.n_outputs + output] = shapley[slot * stride + i]

    def by_cover(self, Columns columns, int threads):
        """Each row's value of each feature."""
        values = np.zeros((columns.n_rows, self.forest.n_features) + self.forest.row_shape)
        cdef ThreadPool pool = ThreadPool(threads)
        cdef Arena arena = Arena()
        cdef Py_ssize_t stride = BLOCK if columns.n_rows > 8 else 8
        cdef Py_ssize_t size = ((2 * stride + 8) * self.used.shape[0]
                                + (self.deepest + 1) * room_size(self.widest // 2 + 1, stride))
        cdef CoverJob call = CoverJob(<void*>self, <void*>pool, columns.source,
                                      <double*>address(values),
                                      <double*>arena.take(pool.size * size, sizeof(double)), size,
                                      stride)
        with nogil:
            pool.run(block_task, &call, pieces(columns.n_rows, stride),
                     columns.n_rows * self.starts[self.starts.shape[0] - 1])
        return values


cdef void explain_block(Explainer self, const CoverJob* call, Py_ssize_t start,
                        int thread) noexcept nogil:
    """Write the Shapley values of one block of rows."""
    cdef Py_ssize_t i, k, t, round_
    cdef Py_ssize_t stride = call.stride
    cdef Py_ssize_t n_slots = self.used.shape[0]
    cdef double* values = call.scratch + thread * call.scratch_size
    cdef double* shares = values + 2 * n_slots * stride
    cdef double* ones = shares + 8 * n_slots
    cdef double* products = ones + stride
    cdef ShapleyJob job = ShapleyJob(
        walk=self.forest.walks,
        nodes=self.nodes,
        slots=&self.slots[0],
        values=values,
        shapley=values + n_slots * stride,
        shares=shares,
        met=<const double**>(shares + n_slots),
        points=NULL,  # these three are set for each tree
        weights=NULL,
        n_points=0,
        count=<int>min(stride, call.source.n_rows - start),
        stride=stride,
    )
    self.read_rows(call.source, start, job.count, stride, values)
    for i in range(stride):
        ones[i] = 1
    for i in range(n_slots):
        job.shares[i] = 1
        job.met[i] = ones
    for k in range(self.forest.n_outputs):
        memset(job.shapley, 0, n_slots * stride * sizeof(double))
        for round_ in range(self.forest.walks.n_trees):
            t = round_ * self.forest.n_outputs + k
            job.n_points = (self.widths[t] + 1) // 2
            if job.n_points == 0 or (<ThreadPool>call.pool).should_stop(thread):
                continue
            job.points = &self.rules[job.n_points, 0, 0]
            job.weights = &self.rules[job.n_points, 1, 0]
            for i in range(2 * job.n_points * stride):
                products[i] = 1
            kernels.unfold(&job, self.starts[t], products, ones + room_size(job.n_points, stride))
        self.write_rows(job.shapley, start, job.count, stride, k, call.out)


cdef void block_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const CoverJob* call = <const CoverJob*>context
    explain_block(<Explainer>call.explainer, call, task * call.stride, thread)

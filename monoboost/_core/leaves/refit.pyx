"""New leaf values for trees whose splits stay as they are."""

from libc.math cimport ldexp
from libc.stdint cimport int8_t, int32_t

from monoboost._core.binning.binned_matrix cimport BinnedMatrix
from monoboost._core.leaves.isotonic cimport Point
from monoboost._core.leaves.projection cimport Projection
from monoboost._core.leaves.shrinkage cimport apply_tree_ridge, shrink_weak_splits
from monoboost._core.loss.gradients cimport Gradients
from monoboost._core.runtime.dispatch cimport kernels
from monoboost._core.runtime.memory cimport Arena, address
from monoboost._core.runtime.thread_pool cimport ThreadPool, pieces
from monoboost._core.tree.packed_tree cimport PackedTree
from monoboost._kernels.arithmetic cimport clamp, shrunk
from monoboost._kernels.histogram cimport TREES_TOGETHER
from monoboost._kernels.structs cimport BLOCK_ROWS, BinnedTree, Node, Sums

cdef enum:
    TASK_ROWS = 4 * BLOCK_ROWS
    MIN_PARALLEL_NODES = 256  # smaller trees are projected sooner than threads can trade the GIL

cdef double NODE_COST = 2000  # nanoseconds to project one node of a large tree


cdef class Refitter:
    """Refits trees to the current values of `gradients`. Every tree that it returns is monotone.

    Attributes:
        ridge: The L2 penalty on a leaf's distance from its first value.
        release: The share of its value that a leaf gives up, for later trees to fit again.
        unit: The leaf value that a Newton step of 1 stands for, in a new tree.
        max_value: The greatest size of a leaf.
        max_step: The greatest size of a leaf's Newton step.
        damping: The outputs share one error, so each takes 1 / damping of its step.
    """

    cdef BinnedMatrix binned
    cdef Gradients gradients
    cdef list projections  # one for each thread
    cdef double learning_rate
    cdef double reg_lambda
    cdef double reg_alpha
    cdef public double max_value
    cdef public double max_step
    cdef public double damping
    cdef public double ridge
    cdef public double release
    cdef public double unit
    # The arguments of the current call to `revise`, for its tasks.
    cdef list trees
    cdef list originals
    cdef list steps
    cdef const BinnedTree* binned_trees
    cdef Py_ssize_t n_trees
    cdef Sums* sums  # for each thread and tree, `stride` nodes
    cdef Py_ssize_t stride

    def __init__(self, BinnedMatrix binned, Gradients gradients, const int8_t[::1] directions,
                 options):
        self.binned = binned
        self.gradients = gradients
        self.unit = 1
        gradients.finds_noise = True
        self.learning_rate = options.learning_rate
        self.reg_lambda = options.reg_lambda
        self.reg_alpha = options.reg_alpha
        self.projections = [Projection(directions, binned.mapper.bin_specs)
                            for _ in range(binned.pool.size)]

    def temper(self, PackedTree tree, double chance):
        """Shrink the splits of a new tree that may be due to chance, and restore its order.

        The tree is changed in place. `chance` is as in `shrink_weak_splits`.
        """
        cdef Projection projection = self.projections[0]
        cdef Node* nodes = tree.at
        cdef Py_ssize_t i
        cdef Py_ssize_t count = tree.count
        cdef Point* points = projection.points_for(count)
        cdef double leaf_noise = self.learning_rate * self.unit * self.gradients.noise
        with nogil:
            for i in range(count):
                points[i].target = nodes[i].value
                points[i].weight = nodes[i].cover
            shrink_weak_splits(nodes, count, leaf_noise, chance, points)
            projection.solve(tree)

    def revise(self, list trees, list originals, list steps):
        """Return copies of the trees, after each has taken one step on the same gradients.

        `originals` are the same trees as they first were, to which the ridge pulls them. `steps`
        has the full step of each tree's nodes, or is None for Newton steps.
        """
        cdef Arena arena = Arena()
        self.trees = trees
        self.originals = originals
        self.steps = steps
        self.n_trees = len(trees)
        self.stride = 4 * pieces(max([len(tree.nodes) for tree in trees]), 4)  # whole cache lines
        if steps is None:
            self.sum_leaves(arena)
        cost = 0  # which keeps the work on this thread
        if self.stride > MIN_PARALLEL_NODES:
            cost = NODE_COST * self.n_trees * self.stride
        return self.binned.pool.map(self._step, self.n_trees, cost)

    cdef int sum_leaves(self, Arena arena) except -1:
        """Sum the gradients by tree and leaf, over all rows, into the first thread's `sums`."""
        cdef ThreadPool pool = self.binned.pool
        cdef Py_ssize_t thread
        cdef Py_ssize_t cells = self.n_trees * self.stride
        self.binned_trees = self.binned.restate(self.trees, arena)
        self.sums = <Sums*>arena.take_zeros(pool.size * cells, sizeof(Sums))
        with nogil:
            pool.run(sum_task, <void*>self, pieces(self.binned.n_rows, TASK_ROWS),
                     2.0 * self.n_trees * self.binned.n_rows)
            for thread in range(1, pool.size):
                kernels.add_cells(self.sums, self.sums + thread * cells, cells)
            self.gradients.allreduce(&self.sums.grad, 2 * cells)
        return 0

    cdef void sum_rows(self, Py_ssize_t task, int thread) noexcept nogil:
        """Add one task's rows to this thread's sums. All the trees use a block while it is cached.
        """
        cdef int32_t leaves[TREES_TOGETHER][BLOCK_ROWS]
        cdef Py_ssize_t t, k
        cdef int together
        cdef Py_ssize_t start = task * TASK_ROWS
        cdef Py_ssize_t stop = min(start + TASK_ROWS, self.binned.n_rows)
        cdef int count
        cdef int width = self.binned.mapper.width
        while start < stop:
            count = min(BLOCK_ROWS, stop - start)
            t = 0
            while t < self.n_trees:
                together = TREES_TOGETHER if t + TREES_TOGETHER <= self.n_trees else 1
                for k in range(together):
                    kernels.find_leaves(self.binned_trees + t + k, self.binned.bins + start * width,
                                        width, count, leaves[k])
                kernels.sum_by_leaf(leaves[0], together, self.gradients.rows, self.gradients.packed,
                                    start, count,
                                    self.sums + (thread * self.n_trees + t) * self.stride,
                                    self.stride)
                t += together
            start += count

    def _step(self, Py_ssize_t t, int thread):
        """Return tree `t` after its step, projected back into monotone order."""
        cdef Projection projection = self.projections[thread]
        cdef PackedTree tree = (<PackedTree>self.trees[t]).copy()
        cdef PackedTree original = self.originals[t]
        cdef Point* points = projection.points_for(tree.count)
        cdef const double* steps = NULL
        if self.steps is not None:
            steps = <double*>address(self.steps[t])
        with nogil:
            self.set_targets(tree.at, original.at, tree.count, self.sums + t * self.stride, steps,
                             points)
            projection.solve(tree)
        tree.adjust(0, self.max_value)
        return tree

    cdef void set_targets(self, const Node* nodes, const Node* original, Py_ssize_t count,
                          const Sums* sums, const double* steps, Point* points) noexcept nogil:
        """Write each leaf's target and weight for the projection.

        With v a leaf's value and v0 its original one, the move that it wants from v0 is

            (1 - release) v - v0 - G / (damping H + lambda),

        and the ridge then shrinks that move.
        """
        cdef double grad, hess, step
        # These trees and the new one all step on the same gradients. Their steps must add up to
        # less than twice a full one, or the scores would oscillate and diverge.
        cdef double damping = self.damping * max(1.0,
                                                 self.n_trees / (1.8
                                                                 - min(self.learning_rate, 1.0)))
        cdef Py_ssize_t i
        for i in range(count):
            if steps == NULL:
                grad = shrunk(ldexp(sums[i].grad, -self.gradients.grad_exponent), self.reg_alpha)
                hess = ldexp(sums[i].hess, -self.gradients.hess_exponent)
            else:
                grad = -steps[i] * nodes[i].cover
                hess = nodes[i].cover
            points[i].weight = damping * hess + self.reg_lambda
            points[i].target = (1 - self.release) * nodes[i].value - original[i].value
            if hess > 0:
                step = -grad / points[i].weight
                points[i].target += clamp(step, -self.max_step, self.max_step)
        if steps == NULL:
            apply_tree_ridge(nodes, count, self.ridge, points)
        else:
            # One leaf's scale may dwarf its neighbour's, so each has a ridge to itself.
            for i in range(count):
                points[i].target *= points[i].weight / (points[i].weight + self.ridge or 1)
                points[i].weight += self.ridge
        for i in range(count):
            points[i].target += original[i].value


cdef void sum_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    (<Refitter>context).sum_rows(task, thread)

"""New leaf values for trees whose splits stay as they are."""

from libc.math cimport ldexp
from libc.stdint cimport int8_t, int32_t

from monoboost._core.binning.binned_matrix cimport BinnedMatrix
from monoboost._core.leaves.isotonic cimport Point
from monoboost._core.leaves.projection cimport Projection
from monoboost._core.leaves.shrinkage cimport doubt_splits, share_ridge
from monoboost._core.loss.gradients cimport Gradients
from monoboost._core.runtime.dispatch cimport kernels
from monoboost._core.runtime.memory cimport Arena, address
from monoboost._core.runtime.thread_pool cimport ThreadPool, pieces
from monoboost._core.tree.packed_tree cimport PackedTree
from monoboost._kernels.arithmetic cimport clamp, shrunk
from monoboost._kernels.structs cimport BLOCK_ROWS, BinnedTree, Node, Sums

cdef enum:
    TASK_ROWS = 4 * BLOCK_ROWS
    SHARED_NODES = 256  # smaller trees are projected sooner than threads can trade the GIL

cdef double NODE_COST = 2000  # nanoseconds to project one node of a large tree


cdef class Refitter:
    """Works from the current gradients. Every tree that it returns is monotone.

    Attributes:
        ridge: The penalty on a leaf's distance from its first value.
        release: The share of its value that a leaf hands back, for later trees to fit again.
        unit: The leaf value that a Newton step of 1 stands for, in a new tree.
        max_value: The greatest size of a leaf.
        max_step: The greatest size of a leaf's Newton step.
        damping: The outputs share one error, so each takes 1 / damping of its step.
    """

    cdef BinnedMatrix binned
    cdef Gradients gradients
    cdef list projections  # one for each thread
    cdef double rate
    cdef double reg_lambda
    cdef double reg_alpha
    cdef public double max_value
    cdef public double max_step
    cdef public double damping
    cdef public double ridge
    cdef public double release
    cdef public double unit
    # The trees in hand.
    cdef list trees
    cdef list firsts
    cdef list steps
    cdef const BinnedTree* binned_trees
    cdef Py_ssize_t n_trees
    cdef Sums* sums  # for each thread and tree, `stride` nodes
    cdef Py_ssize_t stride

    def __init__(self, BinnedMatrix binned, Gradients gradients, const int8_t[::1] directions,
                 params):
        self.binned = binned
        self.gradients = gradients
        self.unit = 1
        gradients.finds_noise = True
        self.rate, self.reg_lambda = params.learning_rate, params.reg_lambda
        self.reg_alpha = params.reg_alpha
        self.projections = [Projection(directions, binned.mapper.bin_specs)
                            for _ in range(binned.pool.size)]

    def temper(self, PackedTree tree, double chance):
        """Shrink the splits of a new tree that may be chance, in place."""
        cdef Projection projection = self.projections[0]
        cdef Node* nodes = tree.at
        cdef Py_ssize_t at
        cdef Py_ssize_t count = tree.count
        cdef Point* points = projection.points_for(count)
        with nogil:
            for at in range(count):
                points[at].target = nodes[at].value
                points[at].weight = nodes[at].cover
            doubt_splits(nodes, count, self.rate * self.unit * self.gradients.noise, chance, points)
            projection.solve(tree)

    def revise(self, list trees, list firsts, list steps):
        """Return the trees after a step together. `firsts` are the ridge's centres.

        `steps` has the full step of each tree's nodes, or is None for Newton's.
        """
        cdef Arena arena = Arena()
        self.trees = trees
        self.firsts = firsts
        self.steps = steps
        self.n_trees = len(trees)
        self.stride = 4 * pieces(max([len(tree.nodes) for tree in trees]), 4)  # whole cache lines
        if steps is None:
            self.sum_leaves(arena)
        cost = NODE_COST * self.n_trees * self.stride if self.stride > SHARED_NODES else 0
        return self.binned.pool.map(self._step, self.n_trees, cost)

    cdef int sum_leaves(self, Arena arena) except -1:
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
            self.gradients.share(&self.sums.grad, 2 * cells)
        return 0

    cdef void sum_rows(self, Py_ssize_t task, int thread) noexcept nogil:
        cdef int32_t leaves[BLOCK_ROWS]
        cdef Py_ssize_t t
        cdef Py_ssize_t start = task * TASK_ROWS
        cdef Py_ssize_t stop = min(start + TASK_ROWS, self.binned.n_rows)
        cdef int count
        cdef int width = self.binned.mapper.width
        while start < stop:
            count = min(BLOCK_ROWS, stop - start)
            for t in range(self.n_trees):
                kernels.find_leaves(self.binned_trees + t, self.binned.bins + start * width, width,
                                    count, leaves)
                kernels.sum_by_leaf(leaves, self.gradients.rows, self.gradients.packed, start,
                                    count, self.sums + (thread * self.n_trees + t) * self.stride)
            start += count

    def _step(self, Py_ssize_t t, int thread):
        cdef Projection projection = self.projections[thread]
        cdef PackedTree tree = (<PackedTree>self.trees[t]).copy()
        cdef PackedTree first = self.firsts[t]
        cdef Point* points = projection.points_for(tree.count)
        cdef const double* steps = NULL if self.steps is None else <double*>address(self.steps[t])
        with nogil:
            self.aim(tree.at, first.at, tree.count, self.sums + t * self.stride, steps, points)
            projection.solve(tree)
        tree.adjust(0, self.max_value)
        return tree

    cdef void aim(self, const Node* nodes, const Node* first, Py_ssize_t count, const Sums* sums,
                  const double* steps, Point* points) noexcept nogil:
        cdef double grad, hess, step
        # The trees in hand and the new one all answer the same gradients. Their steps must add up
        # to less than twice a full one, or the scores would swing ever wider.
        cdef double damping = self.damping * max(1.0, self.n_trees / (1.8 - min(self.rate, 1.0)))
        cdef Py_ssize_t at
        for at in range(count):
            if steps == NULL:
                grad = shrunk(ldexp(sums[at].grad, -self.gradients.grad_exponent), self.reg_alpha)
                hess = ldexp(sums[at].hess, -self.gradients.hess_exponent)
            else:
                grad = -steps[at] * nodes[at].cover
                hess = nodes[at].cover
            points[at].weight = damping * hess + self.reg_lambda
            points[at].target = (1 - self.release) * nodes[at].value - first[at].value
            if hess > 0:
                step = -grad / points[at].weight
                points[at].target += clamp(step, -self.max_step, self.max_step)
        if steps == NULL:
            share_ridge(nodes, count, self.ridge, points)
        for at in range(count):
            if steps != NULL:  # one leaf's scale may dwarf its neighbour's, so each moves alone
                points[at].target *= points[at].weight / (points[at].weight + self.ridge or 1)
                points[at].weight += self.ridge
            points[at].target += first[at].value


cdef void sum_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    (<Refitter>context).sum_rows(task, thread)

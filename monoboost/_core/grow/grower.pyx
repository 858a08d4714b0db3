"""Grows one tree: level by level on the whole pool near the root, then a subtree a thread.

On a cluster it goes level by level all the way, since the workers must add up every histogram.
"""

from libc.math cimport ceil, fabs, ldexp
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

import numpy as np

from monoboost._core.grow.feature_mask cimport FeatureMask
from monoboost._core.grow.finder cimport MAX_SIBLING_PAIRS, GrowNode, Siblings, Span, SplitFinder
from monoboost._core.grow.level_priors cimport LevelPriors
from monoboost._core.grow.to_tree cimport write_nodes
from monoboost._core.loss.gradients cimport Gradients
from monoboost._core.runtime.dispatch cimport kernels
from monoboost._core.runtime.memory cimport Arena, address, start_of
from monoboost._core.runtime.thread_pool cimport ThreadPool, fetch_add
from monoboost._core.tree.envelope cimport divide
from monoboost._core.tree.packed_tree cimport PackedTree
from monoboost._kernels.arithmetic cimport clamp, shrunk
from monoboost._kernels.scan cimport lasso_grad, score
from monoboost._kernels.selection cimport mix
from monoboost._kernels.structs cimport SMOOTHING_ROWS, Envelope, Node, Split, SplitParams, Sums

from monoboost._core.runtime.collective import allreduce_sum
from monoboost._core.tree.packed_tree import NODE

cdef enum:
    MIN_PARALLEL_ROWS = 8192  # in fewer, swapping histograms between cores costs too much
    MAX_SERIAL_ROWS = 1 << 21  # so that Ctrl-C is seen soon
    PEER_FAMILIES = 64  # in one exchange

cdef double NOISE = 2.0 ** -46  # a gain below this share of the node's score is rounding error

# On pure noise, the best of n sets scores about log(n) times the noise's variance.
cdef double CHANCE = 1


cdef class Grower:
    """`max_step` bounds each leaf before the learning rate.

    Attributes:
        observed_share: As in `BoundLoss`.
    """

    cdef Arena arena
    cdef ThreadPool pool
    cdef SplitFinder finder
    cdef Gradients gradients
    cdef FeatureMask feature_mask
    cdef object options  # a GrowOptions
    cdef public double observed_share
    cdef int max_depth
    cdef int shares  # the pool shares no node with under 1 / shares of the rows
    cdef uint32_t* every_row
    # A partition reads a node's rows from one list and writes them to the other.
    cdef uint32_t* orders[2]  # the pool's pair, in which each shard keeps to its range
    cdef uint32_t* own_orders  # each thread's pair, of max_serial_rows each
    cdef Py_ssize_t max_serial_rows
    cdef Span* spans
    cdef Py_ssize_t n_spans
    cdef GrowNode* grow_nodes
    cdef long long n_grow_nodes
    # Nodes that have a split and whose children may too: for the pool, or for one thread.
    cdef GrowNode** shared
    cdef Py_ssize_t n_shared
    cdef GrowNode** level  # those of them that are being divided
    cdef Py_ssize_t level_size
    cdef GrowNode** serial
    cdef Py_ssize_t n_serial
    cdef long long next_serial
    cdef Siblings* sibling_pairs
    cdef bint out_of_memory
    cdef double unit_weight

    def __init__(self, SplitFinder finder, Gradients gradients, FeatureMask feature_mask, options):
        cdef Py_ssize_t i
        cdef Py_ssize_t n_rows = finder.binned.n_rows
        cdef Py_ssize_t most = min(2 << options.max_depth, 2 * allreduce_sum(n_rows))
        self.arena = Arena()
        self.pool = finder.pool
        self.finder = finder
        self.gradients = gradients
        self.options = options
        self.max_depth = options.max_depth
        finder.gradients = gradients
        self.feature_mask = feature_mask
        gradients.finds_noise |= finder.binned.mapper.has_sets
        self.unit_weight = gradients.weights.unit_weight()
        self.every_row = <uint32_t*>self.arena.take(3 * n_rows, sizeof(uint32_t))
        self.orders[0] = self.every_row + n_rows
        self.orders[1] = self.every_row + 2 * n_rows
        for i in range(n_rows):
            self.every_row[i] = <uint32_t>i
        self.grow_nodes = <GrowNode*>self.arena.take(most, sizeof(GrowNode))
        self.shared = <GrowNode**>self.arena.take(
            MAX_SIBLING_PAIRS + PEER_FAMILIES * self.max_depth,
            sizeof(GrowNode*),
        )
        self.serial = <GrowNode**>self.arena.take(3 * MAX_SIBLING_PAIRS, sizeof(GrowNode*))
        self.sibling_pairs = <Siblings*>self.arena.take(MAX_SIBLING_PAIRS, sizeof(Siblings))
        self.shares = max(32, 4 * self.pool.size)
        self.max_serial_rows = max(self.serial_limit(n_rows), 0)
        self.own_orders = <uint32_t*>self.arena.take(2 * self.pool.size * self.max_serial_rows,
                                                     sizeof(uint32_t))
        if not gradients.shared:
            most = min(most, 2 * self.max_depth * (self.shares + n_rows // MAX_SERIAL_ROWS) + 1)
        self.spans = <Span*>self.arena.take(most * finder.n_shards, sizeof(Span))

    cdef Py_ssize_t serial_limit(self, Py_ssize_t n_rows) noexcept nogil:
        """The most rows in a node that is left to one thread."""
        cdef Py_ssize_t worth_sharing = max(MIN_PARALLEL_ROWS, n_rows // self.shares)
        if self.gradients.shared:
            return -1
        if self.pool.size == 1:
            return min(n_rows, MAX_SERIAL_ROWS)
        return min(n_rows // self.pool.size, worth_sharing, MAX_SERIAL_ROWS)

    def grow(self, const uint32_t[::1] rows, const uint32_t[::1] features, uint32_t key,
             LevelPriors priors):
        """Grow a tree on the current gradients of these rows and features; None means all."""
        cdef GrowNode* root = self.grow_nodes
        cdef Py_ssize_t j
        memset(self.finder.in_use, features is None, self.finder.binned.mapper.n_columns)
        for j in range(0 if features is None else features.shape[0]):
            self.finder.in_use[features[j]] = 1
        root.rows = self.every_row if rows is None else start_of(rows)
        root.start = 0
        root.count = self.finder.binned.n_rows if rows is None else rows.shape[0]
        root.key = key
        root.parent = NULL
        root.envelope.high = ldexp(self.options.max_step,
                                   self.gradients.grad_exponent - self.gradients.hess_exponent)
        root.envelope.low = -root.envelope.high
        self.finder.split_params = self.scaled_split_params()
        self.finder.priors = priors.by_column
        cdef Sums total = self.gradients.total
        if rows is not None:
            total = self.gradients.total_of(root.rows, root.count)
        self.finder.root_hess = total.hess
        try:
            with nogil:
                self.grow_from(root, total)
            if self.out_of_memory:
                raise MemoryError
            return self.to_tree()
        finally:
            for j in range(self.n_grow_nodes):
                free(self.grow_nodes[j].eligible)
                free(self.grow_nodes[j].sides)
                free(self.grow_nodes[j].column)

    cdef PackedTree to_tree(self):
        """Return the tree that has just been grown."""
        nodes = np.zeros(self.n_grow_nodes, NODE)
        members = write_nodes(self.finder, self.grow_nodes, self.n_grow_nodes,
                              self.options.learning_rate, <Node*>address(nodes))
        return PackedTree(nodes, np.array(members, np.float64))

    cdef SplitParams scaled_split_params(self) except *:
        cdef int grad = self.gradients.grad_exponent
        cdef int hess = self.gradients.hess_exponent
        cdef double noise = ldexp(self.gradients.noise, grad)
        # One claim may pass for one. The slack is for the rounding of the gradients.
        cdef bint counts_claims = self.observed_share and self.options.min_child_weight > 1
        cdef double min_expected = ldexp(self.options.min_child_weight, hess) * (1 - 1e-4)
        return SplitParams(
            min(ldexp(self.options.reg_lambda, hess), 2.0 ** 300),
            min(ldexp(self.options.reg_alpha, grad), 2.0 ** 300),
            ldexp(2 * self.options.min_split_gain, 2 * grad - hess),
            <int64_t>clamp(ceil(ldexp(self.options.min_child_weight, hess)), 1, 2.0 ** 62),
            ldexp(self.observed_share, hess - grad),
            min_expected if counts_claims else 0,
            CHANCE * ldexp(self.unit_weight, -hess) * noise * noise,
            1,
            <double>SMOOTHING_ROWS * self.gradients.total.hess / self.gradients.weights.units,
        )

    cdef int grow_from(self, GrowNode* root, Sums total) except -1 nogil:
        cdef Py_ssize_t shard, start
        cdef Py_ssize_t n_shards = self.finder.n_shards
        self.n_grow_nodes = 1
        self.n_shared = 0
        self.n_serial = 0
        self.n_spans = n_shards
        root.spans = self.spans
        for shard in range(n_shards):
            start = root.count * shard // n_shards
            root.spans[shard] = Span(start, root.count * (shard + 1) // n_shards - start)
        self.init_node(root, total, 0)
        if not root.open:
            return 0
        self.finder.start_tree(root)
        self.sibling_pairs[0] = Siblings(NULL, root, NULL, 0, NULL)
        self.finder.search_level(self.sibling_pairs, 1)
        self.enqueue(root)
        while self.n_shared or self.n_serial:
            if self.n_shared and self.n_serial < self.shares:
                self.grow_level()
            else:
                self.grow_subtrees()
        return 0

    cdef double newton(self, Sums sums, Envelope envelope) noexcept nogil:
        cdef double curvature = sums.hess + self.finder.split_params.reg_lambda
        cdef double grad = shrunk(sums.grad, self.finder.split_params.reg_alpha)
        return clamp(-grad / curvature if curvature else 0, envelope.low, envelope.high)

    cdef void init_node(self, GrowNode* node, Sums total, int depth) noexcept nogil:
        """Start a node that has its envelope as a leaf."""
        cdef SplitParams split_params = self.finder.split_params
        cdef double curvature = total.hess + split_params.reg_lambda
        node.total = total
        node.depth = depth
        node.children = NULL
        node.eligible = NULL
        node.sides = NULL
        node.column = NULL
        node.value = self.newton(total, node.envelope)
        cdef double step = -curvature * node.value
        cdef double grad = lasso_grad(total.grad, step, split_params.reg_alpha)
        node.unsplit = score(grad, step, 1) / curvature if curvature else 0
        node.split = Split(split_params.min_score + NOISE * fabs(node.unsplit), Sums(0, 0), -1, 0,
                           0, False, False, False, 0, 0)
        node.open = depth < self.max_depth and total.hess // 2 >= split_params.min_hess
        if node.open and self.feature_mask.is_limited:
            node.eligible = <uint8_t*>malloc(self.feature_mask.n_features)
            if node.eligible == NULL:
                self.out_of_memory = True
                node.open = False
            else:
                self.feature_mask.mark(node, self.finder.in_use, self.grow_nodes.key)

    cdef bint apply_split(self, GrowNode* node, int thread) noexcept nogil:
        """Make the node's split, if it has one. Return whether a child may split in turn."""
        free(node.eligible)
        node.eligible = NULL
        if node.split.feature < 0:
            return False
        cdef Sums left = node.split.left
        cdef Sums right = Sums(node.total.grad - left.grad, node.total.hess - left.hess)
        cdef double middle = 0.5 * (self.newton(left, node.envelope)
                                    + self.newton(right, node.envelope))
        cdef GrowNode* children = self.grow_nodes + fetch_add(&self.n_grow_nodes, 2)
        divide(node.envelope, self.finder.directions[node.split.feature] * node.split.orders,
               middle, &children[0].envelope, &children[1].envelope)
        children[0].parent = children[1].parent = node
        children[0].key = mix(node.key + 1)
        children[1].key = mix(~node.key)
        self.init_node(children, left, node.depth + 1)
        self.init_node(children + 1, right, node.depth + 1)
        node.children = children
        cdef bint divides = children[0].open or children[1].open
        if not self.finder.prepare_route(node, divides, thread):
            self.out_of_memory = True
            divides = False
        return divides

    cdef void grow_serial(self, GrowNode* node, uint32_t* spare, int thread,
                          int nesting) noexcept nogil:
        """Finish a branched node's subtree. Only small siblings recurse, so it stays shallow."""
        cdef Siblings siblings
        cdef uint32_t* dealt
        while not self.pool.should_stop(thread):
            dealt = spare
            spare = node.rows
            siblings = settle(node, kernels.partition_rows(
                self.finder.route_of(node), node.rows, node.count, dealt), False)
            node.children[0].rows, node.children[1].rows = dealt, dealt + node.children[0].count
            self.finder.search_serial(&siblings, thread, nesting)
            drop_column(node)
            if self.apply_split(siblings.small, thread):
                self.grow_serial(siblings.small, spare + (siblings.small.rows - dealt), thread,
                                 nesting + 1)
            node = siblings.large
            spare = spare + (siblings.large.rows - dealt)
            if not self.apply_split(node, thread):
                return

    cdef void grow_next_subtree(self, int thread) noexcept nogil:
        cdef GrowNode* node = self.serial[fetch_add(&self.next_serial, 1)]
        cdef uint32_t* rows = self.own_orders + 2 * thread * self.max_serial_rows
        cdef Py_ssize_t shard
        cdef Py_ssize_t count = 0
        for shard in range(self.finder.n_shards):
            memcpy(rows + count, node.rows + node.spans[shard].start,
                   node.spans[shard].count * sizeof(uint32_t))
            count += node.spans[shard].count
        node.rows = rows
        self.grow_serial(node, rows + self.max_serial_rows, thread, 0)

    cdef int grow_subtrees(self) except -1 nogil:
        cdef Py_ssize_t i, j
        cdef double cost = 0
        for i in range(self.n_serial):  # the largest first, so that threads finish together
            cost += self.finder.cost(self.serial[i]) + 10.0 * self.serial[i].count
            j = i
            while j > 0 and self.serial[j - 1].count < self.serial[j].count:
                self.serial[j - 1], self.serial[j] = self.serial[j], self.serial[j - 1]
                j -= 1
        self.next_serial = 0
        self.pool.run(subtree_task, <void*>self, self.n_serial, cost)
        for i in range(self.n_serial):
            self.finder.release(self.serial[i])
        self.n_serial = 0
        return 0

    cdef void enqueue(self, GrowNode* node) noexcept nogil:
        if not self.apply_split(node, 0):
            self.finder.release(node)
        elif node.count > self.serial_limit(self.grow_nodes.count):
            self.shared[self.n_shared] = node
            self.n_shared += 1
        else:
            self.serial[self.n_serial] = node
            self.n_serial += 1

    cdef int grow_level(self) except -1 nogil:
        cdef Py_ssize_t f
        cdef Py_ssize_t count = self.n_shared
        if self.gradients.shared:  # the deepest nodes first, so that few histograms wait
            count = min(count, PEER_FAMILIES)
        self.n_shared -= count
        self.level = self.shared + self.n_shared
        self.level_size = count
        self.partition_level()
        self.finder.search_level(self.sibling_pairs, count)
        for f in range(count):
            drop_column(self.sibling_pairs[f].parent)
            self.enqueue(self.sibling_pairs[f].small)
            self.enqueue(self.sibling_pairs[f].large)
        return 0

    cdef int partition_level(self) except -1 nogil:
        """Partition the parallel nodes, each shard on its own, and fill `sibling_pairs`."""
        cdef Py_ssize_t f, side, shard, n_left
        cdef Py_ssize_t rows = 0
        cdef Py_ssize_t n_shards = self.finder.n_shards
        cdef GrowNode* node
        for f in range(self.level_size):
            node = self.level[f]
            rows += node.count
            for side in range(2):
                node.children[side].rows = self.orders[node.depth % 2]
                node.children[side].spans = self.spans + self.n_spans
                self.n_spans += n_shards
        self.pool.run(partition_task, <void*>self, n_shards * self.level_size, 1.5 * rows)
        for f in range(self.level_size):
            node = self.level[f]
            n_left = 0
            for shard in range(n_shards):
                n_left += node.children[0].spans[shard].count
            self.sibling_pairs[f] = settle(node, n_left, self.gradients.shared)
        return 0

    cdef void partition_shard(self, Py_ssize_t task) noexcept nogil:
        cdef GrowNode* node = self.level[task % self.level_size]
        cdef Py_ssize_t shard = task // self.level_size
        cdef Span span = node.spans[shard]
        cdef uint32_t n_left = kernels.partition_rows(
            self.finder.route_of(node), node.rows + span.start, span.count,
            node.children.rows + span.start)
        node.children[0].spans[shard] = Span(span.start, n_left)
        node.children[1].spans[shard] = Span(span.start + n_left, span.count - n_left)


cdef void drop_column(GrowNode* node) noexcept nogil:
    free(node.column)
    node.column = NULL


cdef Siblings settle(GrowNode* node, Py_ssize_t n_left, bint by_cover) noexcept nogil:
    """Tell the children how many rows they have. Peers can agree on the smaller only by cover."""
    cdef GrowNode* left = node.children
    cdef GrowNode* right = left + 1
    left.start = node.start
    left.count = n_left
    right.start = node.start + n_left
    right.count = node.count - n_left
    if left.total.hess <= right.total.hess if by_cover else left.count <= right.count:
        return Siblings(node, left, right, 0, NULL)
    return Siblings(node, right, left, 0, NULL)


cdef void subtree_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    (<Grower>context).grow_next_subtree(thread)


cdef void partition_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    (<Grower>context).partition_shard(task)

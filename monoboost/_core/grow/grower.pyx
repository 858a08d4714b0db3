"""Grows one tree.

Near the root, nodes are *parallel*: the whole thread pool works on them, level by level. Smaller
nodes are *serial*: one thread grows the whole subtree, depth first. On a cluster every node is
parallel, since the workers must add up every histogram.
"""

from libc.math cimport ceil, fabs, ldexp
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

import numpy as np

from monoboost._core.binning.bin_mapper cimport BinMapper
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
from monoboost._kernels.structs cimport (
    OWN_BITS,
    SMOOTHING_ROWS,
    Envelope,
    Node,
    Split,
    SplitParams,
    Sums,
)

from monoboost._core.runtime.collective import allreduce_sum

cdef object NODE  # a C global, so that the import below adds no name to this module
from monoboost._core.tree.packed_tree import NODE

cdef enum:
    MIN_PARALLEL_ROWS = 8192  # in fewer, swapping histograms between cores costs too much
    MAX_SERIAL_ROWS = 1 << 21  # so that Ctrl-C is seen soon
    PAIRS_PER_EXCHANGE = 64  # sibling pairs whose histograms the workers add up at once

cdef double ROUNDING_ERROR = 2.0 ** -46  # a gain below this share of the node's score is none

# On pure noise, the best of n sets scores about log(n) times the noise's variance.
cdef double CHANCE = 1


cdef class Grower:
    """Grows trees on the current values of `gradients`, with the splits that `finder` finds.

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
    cdef int min_subtrees  # serial nodes to wait for, so that every thread has work
    cdef uint32_t* every_row  # 0, 1, 2 and so on: the root's rows when none are left out
    # A partition reads a node's rows from one list and writes them to the other.
    cdef uint32_t* orders[2]  # the pool's pair, in which each shard keeps to its range
    cdef uint32_t* serial_orders  # each thread's pair, of max_serial_rows each
    cdef Py_ssize_t max_serial_rows
    cdef Span* spans  # n_shards of them for each parallel node and its children
    cdef Py_ssize_t n_spans
    cdef GrowNode* grow_nodes
    cdef long long n_grow_nodes
    # The queues of nodes that have been split, and whose children have yet to be searched.
    cdef GrowNode** parallel
    cdef Py_ssize_t n_parallel
    cdef GrowNode** level  # the parallel nodes that are being partitioned now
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
        cdef Py_ssize_t max_nodes = min(2 << options.max_depth, 2 * allreduce_sum(n_rows))
        self.arena = Arena()
        self.pool = finder.pool
        self.finder = finder
        self.gradients = gradients
        self.options = options
        self.max_depth = options.max_depth
        finder.gradients = gradients
        self.feature_mask = feature_mask
        gradients.finds_noise |= finder.binned.mapper.has_sets  # for a set split's penalty
        self.unit_weight = gradients.weights.unit_weight()
        self.every_row = <uint32_t*>self.arena.take(3 * n_rows, sizeof(uint32_t))
        self.orders[0] = self.every_row + n_rows
        self.orders[1] = self.every_row + 2 * n_rows
        for i in range(n_rows):
            self.every_row[i] = <uint32_t>i
        self.grow_nodes = <GrowNode*>self.arena.take(max_nodes, sizeof(GrowNode))
        self.parallel = <GrowNode**>self.arena.take(
            MAX_SIBLING_PAIRS + PAIRS_PER_EXCHANGE * self.max_depth,
            sizeof(GrowNode*),
        )
        self.serial = <GrowNode**>self.arena.take(3 * MAX_SIBLING_PAIRS, sizeof(GrowNode*))
        self.sibling_pairs = <Siblings*>self.arena.take(MAX_SIBLING_PAIRS, sizeof(Siblings))
        self.min_subtrees = max(32, 4 * self.pool.size)
        self.max_serial_rows = max(self.serial_limit(n_rows), 0)
        self.serial_orders = <uint32_t*>self.arena.take(2 * self.pool.size * self.max_serial_rows,
                                                        sizeof(uint32_t))
        cdef Py_ssize_t max_with_spans = max_nodes
        cdef Py_ssize_t parallel_per_level = self.min_subtrees + n_rows // MAX_SERIAL_ROWS
        if not gradients.is_distributed:
            max_with_spans = min(max_nodes, 2 * self.max_depth * parallel_per_level + 1)
        self.spans = <Span*>self.arena.take(max_with_spans * finder.n_shards, sizeof(Span))

    cdef Py_ssize_t serial_limit(self, Py_ssize_t n_rows) noexcept nogil:
        """Return the most rows that a serial node may have, or -1 if no node may be serial."""
        cdef Py_ssize_t worth_sharing = max(MIN_PARALLEL_ROWS, n_rows // self.min_subtrees)
        if self.gradients.is_distributed:
            return -1
        if self.pool.size == 1:
            return min(n_rows, MAX_SERIAL_ROWS)
        return min(n_rows // self.pool.size, worth_sharing, MAX_SERIAL_ROWS)

    def grow(self, const uint32_t[::1] rows, const uint32_t[::1] features, uint32_t key,
             LevelPriors priors):
        """Grow a tree on these rows and features, where None means all.

        `key` seeds the draws of features for each level and node.
        """
        cdef GrowNode* root = self.grow_nodes
        cdef Py_ssize_t j
        self.use_features(features)
        cdef Sums total = self.start_root(rows, key)
        self.finder.split_params = self.scaled_split_params()
        self.use_priors(priors)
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

    cdef int use_features(self, const uint32_t[::1] features) except -1:
        """Tell the finder which features this tree may split on."""
        cdef Py_ssize_t j
        cdef Py_ssize_t n_columns = self.finder.binned.mapper.n_columns
        if features is None:
            memset(self.finder.in_use, 1, n_columns)
            return 0
        memset(self.finder.in_use, 0, n_columns)
        for j in range(features.shape[0]):
            self.finder.in_use[features[j]] = 1
        return 0

    cdef void use_priors(self, LevelPriors priors) noexcept:
        """Give the finder the priors of its own columns, which may be only some of them."""
        cdef Py_ssize_t j, column
        cdef BinMapper mapper = self.finder.binned.mapper
        if mapper.has_sets:
            for j in range(mapper.n_columns):
                column = priors.mapper.column_of(mapper.features[j])
                self.finder.priors[j] = priors.by_column[column]

    cdef Sums start_root(self, const uint32_t[::1] rows, uint32_t key) except *:
        """Give the root its rows and its envelope, and return the sums of those rows."""
        cdef GrowNode* root = self.grow_nodes
        # A value is -G / H, so it is scaled by the ratio of the two scales.
        cdef int value_exponent = self.gradients.grad_exponent - self.gradients.hess_exponent
        cdef double max_value = ldexp(self.options.max_step, value_exponent)
        root.envelope = Envelope(-max_value, max_value)
        root.key = key
        root.parent = NULL
        root.start = 0
        if rows is None:
            root.rows = self.every_row
            root.count = self.finder.binned.n_rows
            return self.gradients.total
        root.rows = start_of(rows)
        root.count = rows.shape[0]
        return self.gradients.total_of(root.rows, root.count)

    cdef PackedTree to_tree(self):
        """Return the tree that has just been grown."""
        nodes = np.zeros(self.n_grow_nodes, NODE)
        members = write_nodes(self.finder, self.grow_nodes, self.n_grow_nodes,
                              self.options.learning_rate, <Node*>address(nodes))
        return PackedTree(nodes, np.array(members, np.float64))

    cdef SplitParams scaled_split_params(self) except *:
        """Return the regularisation in the units of this round's integer sums."""
        cdef int grad_exponent = self.gradients.grad_exponent
        cdef int hess_exponent = self.gradients.hess_exponent
        cdef double noise = ldexp(self.gradients.noise, grad_exponent)
        cdef double min_child_weight = ldexp(self.options.min_child_weight, hess_exponent)
        cdef double total_hess = self.gradients.total.hess
        cdef SplitParams scaled
        # The cap keeps the products in a split's score finite.
        scaled.reg_lambda = min(ldexp(self.options.reg_lambda, hess_exponent), 2.0 ** 300)
        scaled.reg_alpha = min(ldexp(self.options.reg_alpha, grad_exponent), 2.0 ** 300)
        # A score is twice a gain, in the units of G^2 / H.
        scaled.min_score = ldexp(2 * self.options.min_split_gain, 2 * grad_exponent - hess_exponent)
        scaled.min_hess = <int64_t>clamp(ceil(min_child_weight), 1, 2.0 ** 62)
        scaled.observed_share = ldexp(self.observed_share, hess_exponent - grad_exponent)
        # Expected claims are checked only when a child must hold more than one claim.
        scaled.min_expected = 0
        if self.observed_share and self.options.min_child_weight > 1:
            scaled.min_expected = min_child_weight * (1 - 1e-4)  # allows for rounded gradients
        scaled.min_own_hess = 0
        if self.gradients.weights.probabilities is not None:
            scaled.min_own_hess = <int64_t>min(ceil(ldexp(min_child_weight, -OWN_BITS)), 2.0 ** 62)
            # A leaf round one drawn row also holds the undrawn rows on either side of it.
            scaled.reg_lambda += 2 * self.gradients.undrawn_hess() / self.gradients.n_rows
        scaled.chance = CHANCE * ldexp(self.unit_weight, -hess_exponent) * noise * noise
        scaled.doubt = 1  # `set_context_of` gives each category its value
        scaled.smoothing = SMOOTHING_ROWS * total_hess / self.gradients.weights.units
        return scaled

    cdef int grow_from(self, GrowNode* root, Sums total) except -1 nogil:
        """Search the root, then work through both queues until they are empty."""
        cdef Py_ssize_t shard, start, stop
        cdef Py_ssize_t n_shards = self.finder.n_shards
        self.n_grow_nodes = 1
        self.n_parallel = 0
        self.n_serial = 0
        self.n_spans = n_shards
        root.spans = self.spans
        for shard in range(n_shards):
            start = root.count * shard // n_shards
            stop = root.count * (shard + 1) // n_shards
            root.spans[shard] = Span(start, stop - start)
        self.init_node(root, total, 0)
        if not root.open:
            return 0
        self.finder.start_tree(root)
        self.sibling_pairs[0] = Siblings(parent=NULL, small=root, large=NULL, n_partials=0,
                                         partials=NULL)
        self.finder.search_level(self.sibling_pairs, 1)
        self.enqueue(root)
        while self.n_parallel or self.n_serial:
            if self.n_parallel and self.n_serial < self.min_subtrees:
                self.grow_level()
            else:
                self.grow_subtrees()
        return 0

    cdef double leaf_value(self, Sums sums, Envelope envelope) noexcept nogil:
        """Return the Newton value -G / (H + lambda), clamped to the envelope.

        The L1 penalty first moves G towards 0 by alpha.
        """
        cdef double curvature = sums.hess + self.finder.split_params.reg_lambda
        cdef double grad = shrunk(sums.grad, self.finder.split_params.reg_alpha)
        cdef double value = -grad / curvature if curvature else 0
        return clamp(value, envelope.low, envelope.high)

    cdef void init_node(self, GrowNode* node, Sums total, int depth) noexcept nogil:
        """Make a node a leaf, ready to be searched. Its envelope must already be set."""
        cdef SplitParams split_params = self.finder.split_params
        cdef double curvature = total.hess + split_params.reg_lambda
        node.total = total
        node.depth = depth
        node.children = NULL
        node.eligible = NULL
        node.sides = NULL
        node.column = NULL
        node.value = self.leaf_value(total, node.envelope)
        cdef double step = -curvature * node.value
        cdef double grad = lasso_grad(total.grad, step, split_params.reg_alpha)
        node.unsplit = score(grad, step, 1) / curvature if curvature else 0
        # "No split" starts as the best, with the score that a real split must beat.
        node.split = Split(score=split_params.min_score + ROUNDING_ERROR * fabs(node.unsplit),
                           left=Sums(0, 0), feature=-1, cut=0, above=0, default_left=False,
                           orders=False, is_set=False, penalty=0, left_groups=0)
        cdef bint is_heavy_enough = total.hess // 2 >= split_params.min_hess
        node.open = depth < self.max_depth and is_heavy_enough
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
        cdef GrowNode* children = self.grow_nodes + fetch_add(&self.n_grow_nodes, 2)
        # On a constrained feature the children's envelopes meet halfway between their values, so
        # that no later split can put the two sides out of order.
        cdef double left_value = self.leaf_value(left, node.envelope)
        cdef double right_value = self.leaf_value(right, node.envelope)
        cdef double middle = 0.5 * (left_value + right_value)
        cdef int direction = self.finder.directions[node.split.feature] * node.split.orders
        divide(node.envelope, direction, middle, &children[0].envelope, &children[1].envelope)
        children[0].parent = node
        children[1].parent = node
        # A key depends only on the path from the root, and not on which thread came first.
        children[0].key = mix(node.key + 1)
        children[1].key = mix(~node.key)
        self.init_node(children, left, node.depth + 1)
        self.init_node(children + 1, right, node.depth + 1)
        node.children = children
        cdef bint needs_partition = children[0].open or children[1].open
        if not self.finder.prepare_route(node, needs_partition, thread):
            self.out_of_memory = True
            needs_partition = False
        return needs_partition

    cdef void grow_serial(self, GrowNode* node, uint32_t* spare, int thread,
                          int nesting) noexcept nogil:
        """Grow the subtree under a node that has been split, on one thread.

        `spare` has room for the node's rows. Only the small sibling recurses and the large one
        continues the loop, so the stack is at most log2(rows) deep.
        """
        cdef Siblings siblings
        cdef uint32_t* partitioned
        cdef uint32_t* small_spare
        cdef Py_ssize_t n_left
        while not self.pool.should_stop(thread):
            # The rows move to the spare list, and the list that they leave becomes the spare.
            partitioned = spare
            spare = node.rows
            n_left = kernels.partition_rows(self.finder.route_of(node), node.rows, node.count,
                                            partitioned)
            siblings = make_siblings(node, n_left, False)
            node.children[0].rows = partitioned
            node.children[1].rows = partitioned + n_left
            self.finder.search_serial(&siblings, thread, nesting)
            drop_column(node)
            if self.apply_split(siblings.small, thread):
                small_spare = spare + (siblings.small.rows - partitioned)
                self.grow_serial(siblings.small, small_spare, thread, nesting + 1)
            node = siblings.large
            spare = spare + (siblings.large.rows - partitioned)
            if not self.apply_split(node, thread):
                return

    cdef void grow_next_subtree(self, int thread) noexcept nogil:
        """Take a serial node from the queue, gather its rows from the shards, and grow it."""
        cdef GrowNode* node = self.serial[fetch_add(&self.next_serial, 1)]
        cdef uint32_t* rows = self.serial_orders + 2 * thread * self.max_serial_rows
        cdef Py_ssize_t shard
        cdef Py_ssize_t count = 0
        for shard in range(self.finder.n_shards):
            memcpy(rows + count, node.rows + node.spans[shard].start,
                   node.spans[shard].count * sizeof(uint32_t))
            count += node.spans[shard].count
        node.rows = rows
        self.grow_serial(node, rows + self.max_serial_rows, thread, 0)

    cdef int grow_subtrees(self) except -1 nogil:
        """Grow all the serial nodes to the end, each on one thread."""
        cdef Py_ssize_t i, j
        cdef double cost = 0
        # An insertion sort puts the largest first, so that the threads finish together.
        for i in range(self.n_serial):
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
        """Apply a searched node's split, and queue the node if its children need a search."""
        if not self.apply_split(node, 0):
            self.finder.release(node)
        elif node.count > self.serial_limit(self.grow_nodes.count):
            self.parallel[self.n_parallel] = node
            self.n_parallel += 1
        else:
            self.serial[self.n_serial] = node
            self.n_serial += 1

    cdef int grow_level(self) except -1 nogil:
        """Partition the queued parallel nodes, search their children, and queue those."""
        cdef Py_ssize_t pair
        cdef Py_ssize_t count = self.n_parallel
        if self.gradients.is_distributed:  # the deepest nodes first, so that few histograms wait
            count = min(count, PAIRS_PER_EXCHANGE)
        self.n_parallel -= count
        self.level = self.parallel + self.n_parallel
        self.level_size = count
        self.partition_level()
        self.finder.search_level(self.sibling_pairs, count)
        for pair in range(count):
            drop_column(self.sibling_pairs[pair].parent)
            self.enqueue(self.sibling_pairs[pair].small)
            self.enqueue(self.sibling_pairs[pair].large)
        return 0

    cdef int partition_level(self) except -1 nogil:
        """Partition the parallel nodes, each shard on its own, and fill `sibling_pairs`."""
        cdef Py_ssize_t pair, side, shard, n_left
        cdef Py_ssize_t n_rows = 0
        cdef Py_ssize_t n_shards = self.finder.n_shards
        cdef GrowNode* node
        for pair in range(self.level_size):
            node = self.level[pair]
            n_rows += node.count
            for side in range(2):
                node.children[side].rows = self.orders[node.depth % 2]
                node.children[side].spans = self.spans + self.n_spans
                self.n_spans += n_shards
        self.pool.run(partition_task, <void*>self, n_shards * self.level_size, 1.5 * n_rows)
        for pair in range(self.level_size):
            node = self.level[pair]
            n_left = 0
            for shard in range(n_shards):
                n_left += node.children[0].spans[shard].count
            self.sibling_pairs[pair] = make_siblings(node, n_left, self.gradients.is_distributed)
        return 0

    cdef void partition_shard(self, Py_ssize_t task) noexcept nogil:
        """Partition one shard of one node. The children's rows stay within the shard's span."""
        cdef GrowNode* node = self.level[task % self.level_size]
        cdef Py_ssize_t shard = task // self.level_size
        cdef Span span = node.spans[shard]
        cdef const uint32_t* rows = node.rows + span.start
        cdef uint32_t* out = node.children[0].rows + span.start  # both children use one list
        cdef uint32_t n_left = kernels.partition_rows(self.finder.route_of(node), rows, span.count,
                                                      out)
        node.children[0].spans[shard] = Span(span.start, n_left)
        node.children[1].spans[shard] = Span(span.start + n_left, span.count - n_left)


cdef void drop_column(GrowNode* node) noexcept nogil:
    """Free the dense copy of a sparse feature, once the node has been partitioned by it."""
    free(node.column)
    node.column = NULL


cdef Siblings make_siblings(GrowNode* node, Py_ssize_t n_left, bint by_cover) noexcept nogil:
    """Give the children their ranges of rows, and return them as the small and the large one.

    Workers on a cluster hold different rows but must agree on which is small, so they compare
    `by_cover`, which they all know.
    """
    cdef GrowNode* left = node.children
    cdef GrowNode* right = left + 1
    left.start = node.start
    left.count = n_left
    right.start = node.start + n_left
    right.count = node.count - n_left
    cdef bint left_is_small
    if by_cover:
        left_is_small = left.total.hess <= right.total.hess
    else:
        left_is_small = left.count <= right.count
    if left_is_small:
        return Siblings(node, left, right, 0, NULL)
    return Siblings(node, right, left, 0, NULL)


cdef void subtree_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    (<Grower>context).grow_next_subtree(thread)


cdef void partition_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    (<Grower>context).partition_shard(task)

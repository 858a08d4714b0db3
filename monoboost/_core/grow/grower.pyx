"""Grows one tree: level by level on the whole team near the root, then a subtree a thread.

Among peers it goes level by level all the way, since every histogram must be added up with theirs.
"""

from libc.math cimport ceil, fabs, ldexp
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

from monoboost._core.grow.feature_mask cimport Eligibility
from monoboost._core.grow.finder cimport MOST_FAMILIES, Bud, Family, Span, SplitFinder
from monoboost._core.grow.level_priors cimport LevelPriors
from monoboost._core.grow.to_tree cimport harvest
from monoboost._core.loss.gradients cimport Gradients
from monoboost._core.runtime.dispatch cimport kernels
from monoboost._core.runtime.memory cimport Arena, start_of
from monoboost._core.runtime.thread_pool cimport Team, fetch_add
from monoboost._core.tree.envelope cimport divide
from monoboost._kernels.arithmetic cimport clamp, shrunk
from monoboost._kernels.scan cimport lasso_grad, score
from monoboost._kernels.selection cimport mix
from monoboost._kernels.structs cimport SMOOTHING_ROWS, Envelope, Rules, Split, Sums

from monoboost._core.runtime.collective import summed

cdef enum:
    LEAST_SHARED_ROWS = 8192  # in fewer, swapping histograms between cores costs too much
    MOST_LONE_ROWS = 1 << 21  # so that Ctrl-C is seen soon
    PEER_FAMILIES = 64  # in one exchange

cdef double NOISE = 2.0 ** -46  # a gain below this share of the node's score is rounding error

# On pure noise, the best of n sets scores about log(n) times the noise's variance.
cdef double CHANCE = 1


cdef class Grower:
    """`most_step` bounds each leaf before the learning rate.

    Attributes:
        observed_share: As in `Descent`.
    """

    cdef Arena arena
    cdef Team team
    cdef SplitFinder finder
    cdef Gradients gradients
    cdef Eligibility eligibility
    cdef object params
    cdef double most_step
    cdef public double observed_share
    cdef int max_depth
    cdef int shares  # the team shares no node with under 1 / shares of the rows
    cdef uint32_t* every_row
    # A partition reads a node's rows from one list and writes them to the other.
    cdef uint32_t* orders[2]  # the team's pair, in which each shard keeps to its range
    cdef uint32_t* own_orders  # each thread's pair, of most_lone_rows each
    cdef Py_ssize_t most_lone_rows
    cdef Span* spans
    cdef Py_ssize_t n_spans
    cdef Bud* buds
    cdef long long n_buds
    # Nodes that have a split and whose children may too: for the team, or for one thread.
    cdef Bud** shared
    cdef Py_ssize_t n_shared
    cdef Bud** level  # those of them that are being divided
    cdef Py_ssize_t level_size
    cdef Bud** lone
    cdef Py_ssize_t n_lone
    cdef long long next_lone
    cdef Family* families
    cdef bint out_of_memory
    cdef double grain

    def __init__(self, SplitFinder finder, Gradients gradients, Eligibility eligibility, params,
                 double most_step):
        cdef Py_ssize_t i, n_rows = finder.coded.n_rows
        cdef Py_ssize_t most = min(2 << params.max_depth, 2 * summed(n_rows))
        self.arena, self.team, self.finder, self.gradients = Arena(), finder.team, finder, gradients
        self.params, self.max_depth, finder.gradients = params, params.max_depth, gradients
        self.eligibility, self.most_step = eligibility, most_step
        gradients.finds_noise |= finder.coded.book.has_sets
        self.grain = gradients.weights.grain()
        self.every_row = <uint32_t*>self.arena.take(3 * n_rows, sizeof(uint32_t))
        self.orders[0], self.orders[1] = self.every_row + n_rows, self.every_row + 2 * n_rows
        for i in range(n_rows):
            self.every_row[i] = <uint32_t>i
        self.buds = <Bud*>self.arena.take(most, sizeof(Bud))
        self.shared = <Bud**>self.arena.take(MOST_FAMILIES + PEER_FAMILIES * self.max_depth,
                                             sizeof(Bud*))
        self.lone = <Bud**>self.arena.take(3 * MOST_FAMILIES, sizeof(Bud*))
        self.families = <Family*>self.arena.take(MOST_FAMILIES, sizeof(Family))
        self.shares = max(32, 4 * self.team.size)
        self.most_lone_rows = max(self.lone_limit(n_rows), 0)
        self.own_orders = <uint32_t*>self.arena.take(2 * self.team.size * self.most_lone_rows,
                                                     sizeof(uint32_t))
        if not gradients.shared:
            most = min(most, 2 * self.max_depth * (self.shares + n_rows // MOST_LONE_ROWS) + 1)
        self.spans = <Span*>self.arena.take(most * finder.n_shards, sizeof(Span))

    cdef Py_ssize_t lone_limit(self, Py_ssize_t n_rows) noexcept nogil:
        """The most rows in a node that is left to one thread."""
        cdef Py_ssize_t worth_sharing = max(LEAST_SHARED_ROWS, n_rows // self.shares)
        if self.gradients.shared:
            return -1
        if self.team.size == 1:
            return min(n_rows, MOST_LONE_ROWS)
        return min(n_rows // self.team.size, worth_sharing, MOST_LONE_ROWS)

    def grow(self, const uint32_t[::1] rows, const uint32_t[::1] features, uint32_t key,
             LevelPriors priors):
        """Grow a tree on the current gradients of these rows and features; None means all."""
        cdef Bud* root = self.buds
        cdef Py_ssize_t j
        memset(self.finder.in_use, features is None, self.finder.coded.book.n_columns)
        for j in range(0 if features is None else features.shape[0]):
            self.finder.in_use[features[j]] = 1
        root.rows = self.every_row if rows is None else start_of(rows)
        root.start, root.count = 0, self.finder.coded.n_rows if rows is None else rows.shape[0]
        root.key, root.parent = key, NULL
        root.envelope.high = ldexp(self.most_step,
                                   self.gradients.grad_exponent - self.gradients.hess_exponent)
        root.envelope.low = -root.envelope.high
        self.finder.rules, self.finder.priors = self.scaled_rules(), priors.by_column
        cdef Sums total = self.gradients.total
        if rows is not None:
            total = self.gradients.total_of(root.rows, root.count)
        self.finder.root_hess = total.hess
        try:
            with nogil:
                self.grow_from(root, total)
            if self.out_of_memory:
                raise MemoryError
            return harvest(self.finder, self.buds, self.n_buds, self.params.learning_rate)
        finally:
            for j in range(self.n_buds):
                free(self.buds[j].eligible)
                free(self.buds[j].sides)
                free(self.buds[j].column)

    cdef Rules scaled_rules(self) except *:
        cdef int grad = self.gradients.grad_exponent, hess = self.gradients.hess_exponent
        cdef double noise = ldexp(self.gradients.noise, grad)
        # One claim may pass for one. The slack is for the rounding of the gradients.
        cdef bint counts_claims = self.observed_share and self.params.min_child_weight > 1
        cdef double min_expected = ldexp(self.params.min_child_weight, hess) * (1 - 1e-4)
        return Rules(
            min(ldexp(self.params.reg_lambda, hess), 2.0 ** 300),
            min(ldexp(self.params.reg_alpha, grad), 2.0 ** 300),
            ldexp(2 * self.params.min_split_gain, 2 * grad - hess),
            <int64_t>clamp(ceil(ldexp(self.params.min_child_weight, hess)), 1, 2.0 ** 62),
            ldexp(self.observed_share, hess - grad),
            min_expected if counts_claims else 0,
            CHANCE * ldexp(self.grain, -hess) * noise * noise,
            1,
            <double>SMOOTHING_ROWS * self.gradients.total.hess / self.gradients.weights.units,
        )

    cdef int grow_from(self, Bud* root, Sums total) except -1 nogil:
        cdef Py_ssize_t shard, start, n_shards = self.finder.n_shards
        self.n_buds, self.n_shared, self.n_lone, self.n_spans = 1, 0, 0, n_shards
        root.spans = self.spans
        for shard in range(n_shards):
            start = root.count * shard // n_shards
            root.spans[shard] = Span(start, root.count * (shard + 1) // n_shards - start)
        self.plant(root, total, 0)
        if not root.open:
            return 0
        self.finder.start_tree(root)
        self.families[0] = Family(NULL, root, NULL, 0, NULL)
        self.finder.search_level(self.families, 1)
        self.enqueue(root)
        while self.n_shared or self.n_lone:
            if self.n_shared and self.n_lone < self.shares:
                self.grow_level()
            else:
                self.grow_subtrees()
        return 0

    cdef double newton(self, Sums sums, Envelope envelope) noexcept nogil:
        cdef double curvature = sums.hess + self.finder.rules.reg_lambda
        cdef double grad = shrunk(sums.grad, self.finder.rules.reg_alpha)
        return clamp(-grad / curvature if curvature else 0, envelope.low, envelope.high)

    cdef void plant(self, Bud* bud, Sums total, int depth) noexcept nogil:
        """Start a node that has its envelope as a leaf."""
        cdef Rules rules = self.finder.rules
        cdef double curvature = total.hess + rules.reg_lambda
        bud.total, bud.depth, bud.children = total, depth, NULL
        bud.eligible, bud.sides, bud.column = NULL, NULL, NULL
        bud.value = self.newton(total, bud.envelope)
        cdef double step = -curvature * bud.value
        cdef double grad = lasso_grad(total.grad, step, rules.reg_alpha)
        bud.unsplit = score(grad, step, 1) / curvature if curvature else 0
        bud.split = Split(rules.min_score + NOISE * fabs(bud.unsplit), Sums(0, 0), -1, 0, 0, False,
                          False, False, 0, 0)
        bud.open = depth < self.max_depth and total.hess // 2 >= rules.min_hess
        if bud.open and self.eligibility.is_limited:
            bud.eligible = <uint8_t*>malloc(self.eligibility.n_features)
            if bud.eligible == NULL:
                self.out_of_memory, bud.open = True, False
            else:
                self.eligibility.mark(bud, self.finder.in_use, self.buds.key)

    cdef bint branch(self, Bud* bud, int thread) noexcept nogil:
        """Make the node's split, if it has one. Return whether a child may split in turn."""
        free(bud.eligible)
        bud.eligible = NULL
        if bud.split.feature < 0:
            return False
        cdef Sums left = bud.split.left
        cdef Sums right = Sums(bud.total.grad - left.grad, bud.total.hess - left.hess)
        cdef double middle = 0.5 * (self.newton(left, bud.envelope)
                                    + self.newton(right, bud.envelope))
        cdef Bud* children = self.buds + fetch_add(&self.n_buds, 2)
        divide(bud.envelope, self.finder.directions[bud.split.feature] * bud.split.orders, middle,
               &children[0].envelope, &children[1].envelope)
        children[0].parent = children[1].parent = bud
        children[0].key, children[1].key = mix(bud.key + 1), mix(~bud.key)
        self.plant(children, left, bud.depth + 1)
        self.plant(children + 1, right, bud.depth + 1)
        bud.children = children
        cdef bint divides = children[0].open or children[1].open
        if not self.finder.prepare_route(bud, divides, thread):
            self.out_of_memory, divides = True, False
        return divides

    cdef void grow_alone(self, Bud* bud, uint32_t* spare, int thread, int nesting) noexcept nogil:
        """Finish a branched node's subtree. Only small siblings recurse, so it stays shallow."""
        cdef Family family
        cdef uint32_t* dealt
        while not self.team.should_stop(thread):
            dealt, spare = spare, bud.rows
            family = settle(bud, kernels.partition_rows(
                self.finder.route_of(bud), bud.rows, bud.count, dealt), False)
            bud.children[0].rows, bud.children[1].rows = dealt, dealt + bud.children[0].count
            self.finder.search_alone(&family, thread, nesting)
            drop_column(bud)
            if self.branch(family.small, thread):
                self.grow_alone(family.small, spare + (family.small.rows - dealt), thread,
                                nesting + 1)
            bud, spare = family.large, spare + (family.large.rows - dealt)
            if not self.branch(bud, thread):
                return

    cdef void grow_next_subtree(self, int thread) noexcept nogil:
        cdef Bud* bud = self.lone[fetch_add(&self.next_lone, 1)]
        cdef uint32_t* rows = self.own_orders + 2 * thread * self.most_lone_rows
        cdef Py_ssize_t shard, count = 0
        for shard in range(self.finder.n_shards):
            memcpy(rows + count, bud.rows + bud.spans[shard].start,
                   bud.spans[shard].count * sizeof(uint32_t))
            count += bud.spans[shard].count
        bud.rows = rows
        self.grow_alone(bud, rows + self.most_lone_rows, thread, 0)

    cdef int grow_subtrees(self) except -1 nogil:
        cdef Py_ssize_t i, j
        cdef double cost = 0
        for i in range(self.n_lone):  # the largest first, so that threads finish together
            cost += self.finder.cost(self.lone[i]) + 10.0 * self.lone[i].count
            j = i
            while j > 0 and self.lone[j - 1].count < self.lone[j].count:
                self.lone[j - 1], self.lone[j] = self.lone[j], self.lone[j - 1]
                j -= 1
        self.next_lone = 0
        self.team.run(subtree_task, <void*>self, self.n_lone, cost)
        for i in range(self.n_lone):
            self.finder.release(self.lone[i])
        self.n_lone = 0
        return 0

    cdef void enqueue(self, Bud* bud) noexcept nogil:
        if not self.branch(bud, 0):
            self.finder.release(bud)
        elif bud.count > self.lone_limit(self.buds.count):
            self.shared[self.n_shared] = bud
            self.n_shared += 1
        else:
            self.lone[self.n_lone] = bud
            self.n_lone += 1

    cdef int grow_level(self) except -1 nogil:
        cdef Py_ssize_t f, count = self.n_shared
        if self.gradients.shared:  # the deepest nodes first, so that few histograms wait
            count = min(count, PEER_FAMILIES)
        self.n_shared -= count
        self.level, self.level_size = self.shared + self.n_shared, count
        self.partition_level()
        self.finder.search_level(self.families, count)
        for f in range(count):
            drop_column(self.families[f].parent)
            self.enqueue(self.families[f].small)
            self.enqueue(self.families[f].large)
        return 0

    cdef int partition_level(self) except -1 nogil:
        """Partition the shared nodes, each shard on its own, and fill `families`."""
        cdef Py_ssize_t f, side, shard, n_left, rows = 0, n_shards = self.finder.n_shards
        cdef Bud* bud
        for f in range(self.level_size):
            bud = self.level[f]
            rows += bud.count
            for side in range(2):
                bud.children[side].rows = self.orders[bud.depth % 2]
                bud.children[side].spans = self.spans + self.n_spans
                self.n_spans += n_shards
        self.team.run(partition_task, <void*>self, n_shards * self.level_size, 1.5 * rows)
        for f in range(self.level_size):
            bud, n_left = self.level[f], 0
            for shard in range(n_shards):
                n_left += bud.children[0].spans[shard].count
            self.families[f] = settle(bud, n_left, self.gradients.shared)
        return 0

    cdef void partition_shard(self, Py_ssize_t task) noexcept nogil:
        cdef Bud* bud = self.level[task % self.level_size]
        cdef Py_ssize_t shard = task // self.level_size
        cdef Span span = bud.spans[shard]
        cdef uint32_t n_left = kernels.partition_rows(
            self.finder.route_of(bud), bud.rows + span.start, span.count,
            bud.children.rows + span.start)
        bud.children[0].spans[shard] = Span(span.start, n_left)
        bud.children[1].spans[shard] = Span(span.start + n_left, span.count - n_left)


cdef void drop_column(Bud* bud) noexcept nogil:
    free(bud.column)
    bud.column = NULL


cdef Family settle(Bud* bud, Py_ssize_t n_left, bint by_cover) noexcept nogil:
    """Tell the children how many rows they have. Peers can agree on the smaller only by cover."""
    cdef Bud* left = bud.children
    cdef Bud* right = left + 1
    left.start, left.count = bud.start, n_left
    right.start, right.count = bud.start + n_left, bud.count - n_left
    if left.total.hess <= right.total.hess if by_cover else left.count <= right.count:
        return Family(bud, left, right, 0, NULL)
    return Family(bud, right, left, 0, NULL)


cdef void subtree_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    (<Grower>context).grow_next_subtree(thread)


cdef void partition_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    (<Grower>context).partition_shard(task)

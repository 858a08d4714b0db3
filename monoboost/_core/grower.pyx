"""Grows one tree: level by level on the whole team near the root, then a subtree a thread."""

from libc.math cimport INFINITY, ceil, fabs, ldexp
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcpy, memset

import numpy as np

from monoboost._core.dispatch cimport kernels
from monoboost._core.envelope cimport divide
from monoboost._core.finder cimport MOST_TASKS, Bud, Family, SplitFinder
from monoboost._core.gradients cimport Gradients
from monoboost._core.memory cimport Arena
from monoboost._core.team cimport Team, fetch_add, pieces
from monoboost._kernels.arithmetic cimport clamp
from monoboost._kernels.scan cimport score
from monoboost._kernels.structs cimport Envelope, Node, Rules, Split, Sums

cdef enum:
    SHARES = 4  # a node is shared if it holds over 1 / (SHARES * threads) of the rows
    LONE_ROWS = 1 << 21  # or more than this, so that Ctrl-C is seen soon
    LEAST_CHUNK_ROWS = 8192

cdef double NOISE = 2.0 ** -46  # a gain below this share of the node's score is rounding error

NODE = np.dtype(
    [("threshold", "f8"), ("value", "f8"), ("gain", "f8"), ("cover", "f8"),
     ("feature", "i4"), ("left", "i4"), ("default_left", "u1")],
    align=True,
)


cdef struct Chunk:
    # Part of a node's rows, partitioned on its own, and where its two sides then belong.
    Bud* bud
    Py_ssize_t start
    Py_ssize_t count
    Py_ssize_t n_left
    Py_ssize_t left_at
    Py_ssize_t right_at


cdef class Grower:
    cdef Arena arena
    cdef Team team
    cdef SplitFinder finder
    cdef Gradients gradients
    cdef object params
    cdef int max_depth
    cdef uint32_t* every_row
    cdef uint32_t* orders[2]  # a partition reads a node's rows from one and writes the other
    cdef Bud* buds
    cdef long long n_buds
    cdef Bud** queue
    cdef Py_ssize_t shared_rows
    # Nodes that have a split and whose children may too: for the team, or for one thread.
    cdef Bud** shared
    cdef Py_ssize_t n_shared
    cdef Bud** lone
    cdef Py_ssize_t n_lone
    cdef Family* families
    cdef Chunk* chunks

    def __init__(self, SplitFinder finder, Gradients gradients, params):
        cdef Py_ssize_t i, n_rows = finder.coded.n_rows
        cdef Py_ssize_t most = min(2 << params.max_depth, 2 * n_rows)
        self.arena, self.team, self.finder, self.gradients = Arena(), finder.team, finder, gradients
        self.params, self.max_depth, finder.gradients = params, params.max_depth, gradients
        self.every_row = <uint32_t*>self.arena.take(3 * n_rows, sizeof(uint32_t))
        self.orders[0], self.orders[1] = self.every_row + n_rows, self.every_row + 2 * n_rows
        for i in range(n_rows):
            self.every_row[i] = <uint32_t>i
        self.buds = <Bud*>self.arena.take(most, sizeof(Bud))
        self.queue = <Bud**>self.arena.take(most, sizeof(Bud*))
        self.shared = <Bud**>self.arena.take(MOST_TASKS, sizeof(Bud*))
        self.lone = <Bud**>self.arena.take(3 * MOST_TASKS, sizeof(Bud*))
        self.families = <Family*>self.arena.take(MOST_TASKS, sizeof(Family))
        self.chunks = <Chunk*>self.arena.take(2 * MOST_TASKS, sizeof(Chunk))

    def grow(self, const uint32_t[::1] rows, const uint32_t[::1] features):
        """Grow a tree on the current gradients of these rows and features; None means all."""
        cdef Bud* root = self.buds
        cdef Py_ssize_t j
        memset(self.finder.in_use, features is None, self.finder.coded.book.n_columns)
        for j in range(0 if features is None else features.shape[0]):
            self.finder.in_use[features[j]] = 1
        root.rows = self.every_row if rows is None else <uint32_t*>&rows[0]
        root.start, root.count = 0, self.finder.coded.n_rows if rows is None else rows.shape[0]
        self.finder.rules = self.scaled_rules()
        with nogil:
            self.grow_from(root)
        return self.harvest()

    cdef Rules scaled_rules(self) except *:
        cdef int grad = self.gradients.grad_exponent, hess = self.gradients.hess_exponent
        return Rules(
            min(ldexp(self.params.reg_lambda, hess), 2.0 ** 300),
            ldexp(2 * self.params.min_split_gain, 2 * grad - hess),
            <int64_t>clamp(ceil(ldexp(self.params.min_child_weight, hess)), 1, 2.0 ** 62),
        )

    cdef int grow_from(self, Bud* root) except -1 nogil:
        self.n_buds, self.n_shared, self.n_lone = 1, 0, 0
        self.shared_rows = LONE_ROWS
        if self.team.size > 1:
            self.shared_rows = min(LONE_ROWS, root.count // (SHARES * self.team.size))
        root.envelope = Envelope(-INFINITY, INFINITY)
        self.plant(root, self.gradients.total_of(root.rows, root.count), 0)
        if not root.open:
            return 0
        self.finder.start_tree(root)
        self.families[0] = Family(NULL, root, NULL, 0, NULL)
        self.finder.search_level(self.families, 1)
        self.enqueue(root)
        while self.n_shared or self.n_lone:
            if self.n_shared and self.n_lone < 4 * SHARES * self.team.size:
                self.grow_level()
            else:
                self.grow_subtrees()
        return 0

    cdef double newton(self, Sums sums, Envelope envelope) noexcept nogil:
        cdef double curvature = sums.hess + self.finder.rules.reg_lambda
        return clamp(-sums.grad / curvature if curvature else 0, envelope.low, envelope.high)

    cdef void plant(self, Bud* bud, Sums total, int depth) noexcept nogil:
        """Start a node that has its envelope as a leaf."""
        cdef Rules rules = self.finder.rules
        bud.total, bud.depth, bud.children = total, depth, NULL
        bud.value = self.newton(total, bud.envelope)
        bud.unsplit = score(total.grad, total.hess + rules.reg_lambda, bud.value)
        bud.split = Split(rules.min_score + NOISE * fabs(bud.unsplit), Sums(0, 0), -1, 0, 0, 0, 0)
        bud.open = depth < self.max_depth and total.hess // 2 >= rules.min_hess

    cdef bint branch(self, Bud* bud) noexcept nogil:
        """Make the node's split, if it has one. Return whether a child may split in turn."""
        if bud.split.feature < 0:
            return False
        cdef Sums left = bud.split.left
        cdef Sums right = Sums(bud.total.grad - left.grad, bud.total.hess - left.hess)
        cdef double middle = 0.5 * (self.newton(left, bud.envelope)
                                    + self.newton(right, bud.envelope))
        cdef Bud* children = self.buds + fetch_add(&self.n_buds, 2)
        divide(bud.envelope, self.finder.directions[bud.split.feature] * bud.split.orders, middle,
               &children[0].envelope, &children[1].envelope)
        self.plant(children, left, bud.depth + 1)
        self.plant(children + 1, right, bud.depth + 1)
        bud.children = children
        return children[0].open or children[1].open

    cdef uint32_t* other_order(self, const Bud* bud) noexcept nogil:
        return self.orders[bud.rows == self.orders[0] + bud.start] + bud.start

    cdef Family settle(self, Bud* bud, uint32_t* rows, Py_ssize_t n_left) noexcept nogil:
        """Tell the children where their rows are."""
        cdef Bud* left = bud.children
        cdef Bud* right = left + 1
        left.rows, left.start, left.count = rows, bud.start, n_left
        right.rows, right.start, right.count = rows + n_left, bud.start + n_left, bud.count - n_left
        if left.count <= right.count:
            return Family(bud, left, right, 0, NULL)
        return Family(bud, right, left, 0, NULL)

    cdef void grow_alone(self, Bud* bud, int thread, int nesting) noexcept nogil:
        """Finish a branched node's subtree. Only small siblings recurse, so it stays shallow."""
        cdef Family family
        cdef uint32_t* rows
        while not self.team.should_stop(thread):
            rows = self.other_order(bud)
            family = self.settle(bud, rows, kernels.partition_rows(
                self.finder.route_of(&bud.split), bud.rows, bud.count, rows))
            self.finder.search_alone(&family, thread, nesting)
            if self.branch(family.small):
                self.grow_alone(family.small, thread, nesting + 1)
            bud = family.large
            if not self.branch(bud):
                return

    cdef int grow_subtrees(self) except -1 nogil:
        cdef Py_ssize_t i, j
        cdef double cost = 0
        for i in range(self.n_lone):  # the largest first, so that threads finish together
            cost += self.finder.cost(self.lone[i]) + 10.0 * self.lone[i].count
            j = i
            while j > 0 and self.lone[j - 1].count < self.lone[j].count:
                self.lone[j - 1], self.lone[j] = self.lone[j], self.lone[j - 1]
                j -= 1
        self.team.run(subtree_task, <void*>self, self.n_lone, cost)
        for i in range(self.n_lone):
            self.finder.release(self.lone[i])
        self.n_lone = 0
        return 0

    cdef void enqueue(self, Bud* bud) noexcept nogil:
        if not self.branch(bud):
            self.finder.release(bud)
        elif bud.count > self.shared_rows:
            self.shared[self.n_shared] = bud
            self.n_shared += 1
        else:
            self.lone[self.n_lone] = bud
            self.n_lone += 1

    cdef int grow_level(self) except -1 nogil:
        cdef Py_ssize_t f, count = self.n_shared
        self.partition_level()
        self.finder.search_level(self.families, count)
        self.n_shared = 0
        for f in range(count):
            self.enqueue(self.families[f].small)
            self.enqueue(self.families[f].large)
        return 0

    cdef int partition_level(self) except -1 nogil:
        """Partition the shared nodes in chunks, join each one's sides, and fill `families`."""
        cdef Py_ssize_t f, k, start, size, rows = 0, n_chunks = 0, first = 0
        cdef Bud* bud
        for f in range(self.n_shared):
            rows += self.shared[f].count
        size = min(max(pieces(rows, 2 * self.team.size), LEAST_CHUNK_ROWS), LONE_ROWS)
        for f in range(self.n_shared):
            bud = self.shared[f]
            for k in range(pieces(bud.count, size)):
                start = bud.count * k // pieces(bud.count, size)
                self.chunks[n_chunks] = Chunk(
                    bud, start, bud.count * (k + 1) // pieces(bud.count, size) - start, 0, 0, 0)
                n_chunks += 1
        self.team.run(partition_task, <void*>self, n_chunks, 1.5 * rows)
        rows = 0
        for f in range(self.n_shared):
            k = pieces(self.shared[f].count, size)
            self.families[f] = self.plan_join(self.chunks + first, k)
            first, rows = first + k, rows + (self.shared[f].count if k > 1 else 0)
        return self.team.run(join_task, <void*>self, n_chunks, 0.5 * rows)

    cdef Family plan_join(self, Chunk* chunks, Py_ssize_t count) noexcept nogil:
        cdef Bud* bud = chunks[0].bud
        cdef Py_ssize_t k, n_left = 0
        if count == 1:
            return self.settle(bud, self.other_order(bud), chunks[0].n_left)
        for k in range(count):
            chunks[k].left_at = n_left
            n_left += chunks[k].n_left
        for k in range(count):
            chunks[k].right_at = n_left + chunks[k].start - chunks[k].left_at
        # The root's own rows are not ours to overwrite.
        return self.settle(bud, bud.rows if bud.depth else self.orders[1], n_left)

    cdef void partition_chunk(self, Py_ssize_t task) noexcept nogil:
        cdef Chunk* chunk = self.chunks + task
        chunk.n_left = kernels.partition_rows(
            self.finder.route_of(&chunk.bud.split), chunk.bud.rows + chunk.start, chunk.count,
            self.other_order(chunk.bud) + chunk.start)

    cdef void join_chunk(self, Py_ssize_t task) noexcept nogil:
        cdef Chunk chunk = self.chunks[task]
        cdef const uint32_t* dealt = self.other_order(chunk.bud) + chunk.start
        cdef uint32_t* rows = chunk.bud.children.rows
        if chunk.count < chunk.bud.count:
            memcpy(rows + chunk.left_at, dealt, 4 * chunk.n_left)
            memcpy(rows + chunk.right_at, dealt + chunk.n_left, 4 * (chunk.count - chunk.n_left))

    cdef harvest(self):
        """The tree in breadth-first order, back in the user's units."""
        cdef int grad = self.gradients.grad_exponent, hess = self.gradients.hess_exponent
        cdef double rate = self.params.learning_rate
        tree = np.zeros(self.n_buds, NODE)
        cdef Node[::1] nodes = tree
        cdef Py_ssize_t i, queued = 1
        cdef const Bud* bud
        self.queue[0] = self.buds
        for i in range(self.n_buds):
            bud = self.queue[i]
            nodes[i].cover = ldexp(bud.total.hess, -hess)
            if bud.children == NULL:
                nodes[i].feature = nodes[i].left = -1
                nodes[i].value = ldexp(bud.value, hess - grad) * rate + 0.0
                continue
            nodes[i].feature, nodes[i].left = bud.split.feature, <int>queued
            nodes[i].threshold = self.finder.threshold(&bud.split)
            nodes[i].default_left = bud.split.default_left
            nodes[i].gain = ldexp(bud.split.score, hess - 2 * grad - 1)
            self.queue[queued], self.queue[queued + 1] = bud.children, bud.children + 1
            queued += 2
        return tree


cdef void subtree_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    (<Grower>context).grow_alone((<Grower>context).lone[task], thread, 0)


cdef void partition_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    (<Grower>context).partition_chunk(task)


cdef void join_task(void* context, Py_ssize_t task, int thread) noexcept nogil:
    (<Grower>context).join_chunk(task)

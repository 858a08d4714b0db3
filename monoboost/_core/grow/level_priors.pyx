"""The strength of each category's signal, which scales the penalty on its set splits.

A set split pays a penalty for what it could gain by chance. In a small node, with a few rows for
each level and skewed labels, chance often beats that penalty. So each category is also tested over
the whole table, by an analysis of variance of its gradients.

With g and h a level's centred gradient and its hessian, Q = sum(g^2 / h) averages s^2 (m - 1) on m
levels of pure noise, where s^2 is the variance of a row. The category's *reliability* is the share
of Q beyond that, r = 1 - s^2 (m - 1) / Q, or 0 if the excess is within chance.

- In small nodes, the penalty is divided by r^3, up to a factor of MAX_DOUBT.
- At the root, where a split adds to each level's main effect, it is lowered by r^3 / 2.
- Levels are ranked with more smoothing where the true effects are small beside the noise.

The test is repeated as the trees take other features' effects out of s^2, and the highest r stands.
"""

from libc.math cimport ldexp, sqrt
from libc.stdint cimport uint32_t

from monoboost._core.loss.bin_sums cimport sums_by_bin
from monoboost._kernels.structs cimport SMOOTHING_ROWS, Sums

cdef enum:
    FEW_LEVELS = 6  # so few pay no penalty at all

cdef double SIGNIFICANT = 3  # standard deviations of Q on pure noise
cdef double MAX_DOUBT = 5
cdef double SETTLED = 0.98  # a reliability that further tests could hardly raise


cdef class LevelPriors:
    """The priors of one output's trees.

    `noise_shares` has a factor on the penalty for each category. It is under 1 where the rows
    cannot show what is noise, and then it stays as it is.
    """

    def __init__(self, BinMapper mapper, dict noise_shares):
        cdef Py_ssize_t column
        self.arena = Arena()
        self.mapper = mapper
        self.measured_columns = []
        self.by_column = <LevelPrior*>self.arena.take(mapper.n_columns, sizeof(LevelPrior))
        for column in range(mapper.n_columns):
            self.by_column[column] = LevelPrior(at_root=1, in_small_nodes=1, smoothing=1,
                                                reliability=0)
        for feature, share in sorted(noise_shares.items()):
            column = mapper.column_of(feature)
            is_binned = mapper.features[column] == feature
            if not is_binned or not mapper.lookups[column].is_category:
                continue
            if share == 1 and mapper.n_bins(column) > FEW_LEVELS:
                self.measured_columns.append(column)
                share = MAX_DOUBT  # until a test shows that it has a signal
            self.by_column[column] = LevelPrior(at_root=share, in_small_nodes=share, smoothing=1,
                                                reliability=0)

    def follow(self, BinnedMatrix binned, Gradients gradients):
        """Take the rows of the next tree. The tests grow rarer as the fit goes on."""
        if self.n_trees >= self.next_measured:
            self.next_measured += 2 + self.n_trees // 3
            for column in self.measured_columns:
                if self.by_column[<Py_ssize_t>column].reliability < SETTLED:
                    self.measure(binned, gradients, column)
        self.n_trees += 1

    cdef int measure(self, BinnedMatrix binned, Gradients gradients, Py_ssize_t column) except -1:
        """Test one category, and update its prior if it is more reliable than was known."""
        cdef Arena arena = Arena()
        cdef const Sums* cells = sums_by_bin(binned, gradients, column, arena)
        cdef double total = gradients.total.hess
        if not total > 0:
            return 0
        cdef double centred
        cdef double mean = gradients.total.grad / total
        cdef double between = 0  # Q
        cdef double freedom = -1  # m - 1
        cdef double spread = total  # H - sum(h^2) / H, the factor on the effects' variance in Q
        cdef uint32_t bin
        for bin in range(self.mapper.n_bins(column)):
            if cells[bin].hess:
                centred = cells[bin].grad - mean * cells[bin].hess
                between += centred * centred / cells[bin].hess
                spread -= cells[bin].hess / total * cells[bin].hess
                freedom += 1
        # The variance of a row, in the units of the sums.
        cdef double noise = ldexp(gradients.noise, gradients.grad_exponent)
        cdef double variance = ldexp(gradients.weights.unit_weight(), -gradients.hess_exponent)
        variance *= noise * noise
        # On pure noise Q / s^2 is chi-squared, with the mean m - 1 and the variance 2 (m - 1).
        if not (freedom > 0 and between > variance * (freedom + SIGNIFICANT * sqrt(2 * freedom))):
            return 0
        cdef double reliability = 1 - variance * freedom / between
        if reliability <= self.by_column[column].reliability:
            return 0
        # A level's best estimate is g / (h + ridge), with the ridge s^2 over the effects' variance.
        cdef double ridge = variance * spread / (reliability * between)
        cdef double ridge_rows = ridge * gradients.weights.units / total
        cdef double trust = reliability * reliability * reliability
        self.by_column[column] = LevelPrior(
            at_root=1 - trust / 2,
            in_small_nodes=min(1 / trust, MAX_DOUBT),
            smoothing=max(2 * ridge_rows / SMOOTHING_ROWS, 1.0),
            reliability=reliability,
        )
        return 0

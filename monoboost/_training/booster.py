"""One fit's state, and what happens in a round."""

import math
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from typing import NamedTuple

import numpy as np

from monoboost._core.grow.level_priors import LevelPriors
from monoboost._core.loss.slopes import rise_along
from monoboost._core.numeric.sampling import random_keys, sample
from monoboost._core.numeric.statistics import RowWeights
from monoboost._core.runtime.collective import allreduce_sum, alone, is_distributed
from monoboost._core.runtime.thread_pool import ThreadPool
from monoboost._core.tree.packed_tree import PackedTree
from monoboost._losses.protocol import Loss
from monoboost._params import Params
from monoboost._training.grow_context import GrowContext, GrowSettings
from monoboost._training.leaves.ensemble import Ensemble, TreeHistory
from monoboost._training.leaves.refit import Refit, averaging_rate, refit_count
from monoboost._training.leaves.renewal import Renewal, leaf_size
from monoboost._training.sampling.shortlist import NewTrees, Shortlist, suits_shortlist
from monoboost._training.sampling.size import working_budget
from monoboost._training.sampling.tickets import TICKETS
from monoboost._training.sampling.working_set import ActiveRows, WorkingSets
from monoboost._training.setup.binner import BinnedDataset
from monoboost._training.setup.fit_start import FitResult, FitStart
from monoboost._training.setup.split_method import SplitMethod
from monoboost._typing import Array

APART_VALUES = 500_000  # in a smaller table, threads gain little by sharing one tree
ROUND_COST = 1e6  # nanoseconds, which is always worth the threads


class Change(NamedTuple):
    """One output's part of a round: its new tree, and trees of how far the refit moved others."""

    tree: PackedTree
    moves: list[PackedTree]


class Round(NamedTuple):
    """What one round did to the model."""

    outputs: list[Change]
    averaging_rate: float
    loss: Loss


class Checkpoint(NamedTuple):
    """A fit after some round."""

    entries: list[list[TreeHistory]]
    loss: Loss


class Booster:
    """Grows the trees of one fit, one for each output in a round.

    Attributes
    ----------
    n_refits
        The older trees that each round refits, for each output.
    """

    def __init__(
        self, data: BinnedDataset, method: SplitMethod, fit_start: FitStart, params: Params
    ) -> None:
        spec = fit_start.spec
        loss = fit_start.loss
        self._fit_start = fit_start
        self._params = params
        self._bound_loss = loss._bind(data.targets, data.matrix.pool)
        self._first_round = self._round = fit_start.rounds_done()
        raw = data.targets.with_offset(fit_start.start(data))
        weights = RowWeights(data.targets.weight, data.n_rows)
        self._rows = ActiveRows(data, raw, weights)
        self._outputs = range(len(raw))

        self._n_all_rows = allreduce_sum(data.n_rows)
        budget = working_budget(params, loss, spec.schema, self._n_all_rows)
        self.n_refits = refit_count(params, loss, any(spec.monotone) or budget is not None)
        self._settings = GrowSettings(spec, params, method, refits=self.n_refits > 0)
        self._shortlist = None
        if suits_shortlist(params, spec.schema.n_features, weights.units):
            self._shortlist = Shortlist(spec.schema.n_features)

        self._ensembles = [Ensemble(averaging_rate(params.learning_rate)) for _ in self._outputs]
        self._priors = [LevelPriors(data.matrix.mapper, spec.noise_shares) for _ in self._outputs]
        self._renewals = list[Renewal]()
        if loss._renews_leaves:
            self._renewals = [self._make_renewal(output) for output in self._outputs]
        self._refits = list[Refit]()
        if self.n_refits:
            self._refits = [Refit(self.n_refits, weights, params) for _ in self._outputs]

        self._working_sets = None
        self._stand_in: BinnedDataset | None = None
        if budget is None:
            self._use(self._rows)
        else:
            self._working_sets = WorkingSets(self._rows, budget, params.random_state)
            self._draw_working_set()

    def _make_renewal(self, output: int) -> Renewal:
        loss = self._fit_start.loss._by_output()[output]
        targets = self._rows.data.targets.of_output(output)
        directions = np.array(self._fit_start.spec.monotone, np.int8)
        base_score = np.ravel(self._fit_start.base_score)[output].item()
        return Renewal(loss, targets, directions, base_score)

    def _draw_working_set(self) -> None:
        assert self._working_sets is not None
        self._contexts = list[GrowContext]()  # which frees the last set's buffers for this one's
        rows = self._working_sets.draw(self._round, self._bound_loss, self._latest_trees())
        self._bound_loss = self._bound_loss.on(rows.data.targets)
        self._stand_in = self._working_sets.first_draw
        if rows.tickets is None:  # sets only grow, so the fit now keeps to all the rows
            self._working_sets = None
        with self._scope():
            self._use(rows)

    def _scope(self) -> AbstractContextManager[None]:
        """Every worker of a cluster holds the whole working set, and grows the same trees on it."""
        return nullcontext() if self._working_sets is None else alone()

    def _use(self, rows: ActiveRows) -> None:
        """Grow on these rows from now on: in one context for the thread pool, or one a thread."""
        self._rows = rows
        self._positions = None
        if rows.tickets is None and self._params.subsample < 1:
            self._positions = rows.data.targets.positions()
        self._unit_weight = rows.weights.unit_weight()
        matrix = rows.data.matrix
        matrices = [matrix]
        if self._grows_trees_apart():
            matrices = [matrix.with_pool(ThreadPool(1)) for _ in range(matrix.pool.size)]
        self._contexts = [
            GrowContext(rows, matrix, self._settings, self._bound_loss) for matrix in matrices
        ]
        for context in self._contexts:
            context.gradients.finds_noise |= self._shortlist is not None

    def _grows_trees_apart(self) -> bool:
        """Tell whether each thread should grow whole trees, since they are too small to share."""
        data = self._rows.data
        return (
            not self.n_refits
            and len(self._outputs) >= data.matrix.pool.size
            and not is_distributed()
            and not self._settings.method.is_sparse
            and data.n_rows * self._fit_start.spec.schema.n_features < APART_VALUES
        )

    def next_round(self) -> Round:
        """Grow and refit the trees of one more round."""
        rounds_run = self._round - self._first_round
        if self._working_sets is not None and self._working_sets.is_due(rounds_run):
            self._draw_working_set()
        with self._scope():
            changes = self._grow_round()
        self._round += 1
        return Round(changes, self._ensembles[0].averaging_rate, self._bound_loss.loss)

    def scores(self) -> Array:
        """Return all the training rows' latest raw scores, in a row for each output."""
        if self._working_sets is None:
            return self._rows.raw
        return self._working_sets.catch_up(self._latest_trees())

    def stand_in(self) -> BinnedDataset | None:
        """Return weighted rows whose sums estimate those of all, if this fit draws any."""
        return self._stand_in

    def _latest_trees(self) -> list[list[PackedTree]]:
        return [[entry.latest for entry in ensemble.entries] for ensemble in self._ensembles]

    def checkpoint(self) -> Checkpoint:
        """Return what `fit` needs to go back to this round."""
        return Checkpoint(
            [ensemble.entries.copy() for ensemble in self._ensembles], self._bound_loss.loss
        )

    def fit(self, checkpoint: Checkpoint) -> FitResult:
        """Return the model as of a checkpoint."""
        by_output = map(Ensemble.model, self._ensembles, checkpoint.entries)
        trees = list(chain.from_iterable(zip(*by_output, strict=True)))
        return FitResult(self._fit_start._replace(loss=checkpoint.loss), trees)

    def _grow_round(self) -> list[Change]:
        raw = self._rows.raw
        rows = self._draw_rows()
        noises = [0.0] * len(self._outputs)
        self._bound_loss.refresh(raw)

        def advance(output: int, thread: int) -> Change:
            context = self._contexts[thread]
            tree = self._grow(context, output, rows)
            noises[output] = context.gradients.noise
            self._ensembles[output].append(tree)
            return Change(tree, self._settle(context, output, tree))

        if len(self._contexts) > 1:
            changes = self._rows.data.matrix.pool.map(advance, len(self._outputs), ROUND_COST)
        else:
            changes = [advance(output, 0) for output in self._outputs]
        self._bound_loss.end_round(raw, self._contexts[0].gradients, self._params.learning_rate)
        if self._shortlist is not None:
            variances = [noise * noise * self._unit_weight for noise in noises]
            new_trees = NewTrees([change.tree for change in changes], variances)
            self._shortlist.follow(new_trees, self._slopes)
        return changes

    def _slopes(self, features: list[int]) -> list[float]:
        """Return the slope of the latest gradients along some features, in standard errors."""
        context = self._contexts[0]
        self._bound_loss.refresh(self._rows.raw)
        self._bound_loss.load(context.gradients, len(self._outputs) // 2)
        scale = 1 / math.sqrt(self._unit_weight)
        return [scale * rise_along(context.binned, context.gradients, j) for j in features]

    def _grow(self, context: GrowContext, output: int, rows: Array | None) -> PackedTree:
        """Return one output's new tree, with its final leaf values for this round."""
        self._bound_loss.load(context.gradients, output)
        tree_number = self._round * len(self._outputs) + output
        shortlist = None if self._shortlist is None else self._shortlist.features
        tree = context.grow(tree_number, rows, shortlist, self._priors[output])

        leaf_unit = 1.0  # the size of the leaves, over that of Newton's
        if self._renewals:
            newton_size = leaf_size(tree) if self._refits else 0
            context.residuals.group(tree, self._rows.raw[output], rows)
            self._renewals[output].renew(tree, context.residuals, self._params.learning_rate)
            tree.adjust(0, self._settings.max_value)
            leaf_unit = leaf_size(tree) / newton_size if newton_size else 0.0
        if not np.isfinite(tree.nodes["value"]).all():
            raise ValueError(
                f"a leaf value overflowed in round {self._round}: scale down the labels, lower "
                "learning_rate or raise reg_lambda"
            )
        if self._refits:
            self._refits[output].admit(tree, context.refitter, context.gradients, leaf_unit)
        return tree

    def _settle(self, context: GrowContext, output: int, tree: PackedTree) -> list[PackedTree]:
        """Refit some older trees, and bring the scores up to date. Return the refit's moves."""
        ensemble = self._ensembles[output]
        raw = self._rows.raw
        unscored = [tree]  # what the raw scores still lack
        moves = list[PackedTree]()

        def renewed_steps(older: PackedTree) -> Array:
            context.residuals.group(older, raw[output], None)
            return self._renewals[output].steps(older, context.residuals)

        if self._refits:
            refit = self._refits[output]
            steps = renewed_steps if self._renewals else None
            for batch in refit.batches(len(ensemble.entries) - 1):
                if moves:  # only the first batch shares the gradients of the new tree
                    context.binned.add_trees(unscored, raw[output])
                    unscored = []
                    self._bound_loss.refresh(raw)
                    self._bound_loss.load(context.gradients, output)
                batch_moves = refit.revise(context.refitter, ensemble, batch, steps)
                unscored += batch_moves
                moves += batch_moves
        context.binned.add_trees(unscored, raw[output])
        return moves

    def _draw_rows(self) -> Array | None:
        """Return the rows of `subsample`, which all the round's trees share; None for all."""
        params = self._params
        if params.subsample == 1:
            return None
        key = ("rows", params.random_state, self._round)
        n_rows = self._rows.data.n_rows
        if self._rows.tickets is None:
            return sample(n_rows, params.subsample, key, self._positions)
        share = params.subsample * self._n_all_rows / n_rows
        if share >= 1:  # the working set is already a smaller sample
            return None
        # A working set is in no fixed order, so each of its rows is drawn by itself.
        keys = random_keys(n_rows, key, self._rows.tickets)
        return np.flatnonzero(keys < share * TICKETS).astype(np.uint32)

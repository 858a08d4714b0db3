"""One fit's state, and what happens in a round."""

import math
from itertools import chain
from typing import NamedTuple

import numpy as np

from monoboost._core.grow.level_priors import LevelPriors
from monoboost._core.leaves.refit import Refitter
from monoboost._core.numeric.sampling import random_keys, sample
from monoboost._core.runtime.collective import is_distributed
from monoboost._core.runtime.thread_pool import ThreadPool
from monoboost._core.tree.packed_tree import PackedTree
from monoboost._losses.protocol import Loss
from monoboost._params import Params
from monoboost._training.grow_context import GrowContext
from monoboost._training.leaves.ensemble import Ensemble, TreeHistory
from monoboost._training.leaves.refit import Refit, averaging_rate, refit_count, refit_options
from monoboost._training.leaves.renewal import Renewal, leaf_size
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
    """Grows the trees of one fit, one for each output in a round."""

    def __init__(
        self, data: BinnedDataset, method: SplitMethod, fit_start: FitStart, params: Params
    ) -> None:
        self._data = data
        self._method = method
        self._fit_start = fit_start
        self._params = params
        spec = fit_start.spec
        self._bound_loss = fit_start.loss._bind(data.targets, data.matrix.pool)
        self._raw = data.targets.with_offset(fit_start.start(data))
        self._n_outputs = len(self._raw)
        self._round = fit_start.rounds_done()
        self._positions = data.targets.positions() if params.subsample < 1 else None
        self._max_value = (params.max_delta_step or math.inf) * params.learning_rate
        self._directions = np.array(spec.monotone, np.int8)
        self._n_refits = refit_count(params, fit_start.loss, spec.monotone)

        self._contexts = self._make_contexts()
        outputs = range(self._n_outputs)
        self._ensembles = [Ensemble(averaging_rate(params.learning_rate)) for _ in outputs]
        self._priors = [LevelPriors(data.matrix, spec.noise_shares) for _ in outputs]
        self._renewals = list[Renewal]()
        if fit_start.loss._renews_leaves:
            self._renewals = [self._make_renewal(output) for output in outputs]
        self._refits = list[Refit]()
        if self._n_refits:
            self._refits = [self._make_refit() for _ in outputs]

    def _make_contexts(self) -> list[GrowContext]:
        """Return one context for the whole thread pool, or one for each thread."""
        params = self._params
        matrix = self._data.matrix
        matrices = [matrix]
        if self._grows_trees_apart():
            matrices = [matrix.with_pool(ThreadPool(1)) for _ in range(matrix.pool.size)]
        max_step = math.inf
        if self._n_refits:
            # A new leaf is bounded after the learning rate, so at usual rates it is all but free.
            max_step = self._bound_loss.max_step / min(params.learning_rate, 1)
        contexts = []
        for matrix in matrices:
            context = GrowContext(
                self._data.targets, matrix, self._method, self._fit_start.spec, params, max_step
            )
            context.grower.observed_share = self._bound_loss.observed_share
            contexts.append(context)
        return contexts

    def _grows_trees_apart(self) -> bool:
        """Tell whether each thread should grow whole trees, since they are too small to share."""
        n_values = self._data.n_rows * self._fit_start.spec.schema.n_features
        return (
            not self._n_refits
            and self._n_outputs >= self._data.matrix.pool.size
            and not is_distributed()
            and not self._method.is_sparse
            and n_values < APART_VALUES
        )

    def _make_renewal(self, output: int) -> Renewal:
        loss = self._fit_start.loss._by_output()[output]
        base_score = np.ravel(self._fit_start.base_score)[output].item()
        return Renewal(loss, self._data.targets.of_output(output), self._directions, base_score)

    def _make_refit(self) -> Refit:
        context = self._contexts[0]
        options = refit_options(self._params)
        refitter = Refitter(context.binned, context.gradients, self._directions, options)
        refitter.max_value = self._max_value
        refitter.damping = self._bound_loss.damping
        refitter.max_step = self._bound_loss.max_step
        return Refit(refitter, self._n_refits, context.weights, self._params)

    def next_round(self) -> Round:
        """Grow and refit the trees of one more round."""
        rows = self._draw_rows()
        self._bound_loss.refresh(self._raw)

        def advance(output: int, thread: int) -> Change:
            context = self._contexts[thread]
            tree = self._grow(context, output, rows)
            self._ensembles[output].append(tree)
            return Change(tree, self._settle(context, output, tree))

        if len(self._contexts) > 1:
            changes = self._data.matrix.pool.map(advance, self._n_outputs, ROUND_COST)
        else:
            changes = [advance(output, 0) for output in range(self._n_outputs)]
        gradients = self._contexts[0].gradients
        self._bound_loss.end_round(self._raw, gradients, self._params.learning_rate)
        self._round += 1
        return Round(changes, self._ensembles[0].averaging_rate, self._bound_loss.loss)

    def scores(self) -> Array:
        """Return the training rows' latest raw scores, in a row for each output."""
        return self._raw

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

    def _grow(self, context: GrowContext, output: int, rows: Array | None) -> PackedTree:
        """Return one output's new tree, with its final leaf values for this round."""
        params = self._params
        tree_number = self._round * self._n_outputs + output
        node_key = 0
        if params.colsample_bylevel < 1 or params.colsample_bynode < 1:
            node_key = random_keys(1, ("nodes", params.random_state, tree_number)).item()
        self._bound_loss.load(context.gradients, output)
        priors = self._priors[output]
        priors.follow(context.gradients)
        tree = context.grower.grow(rows, self._draw_features(tree_number), node_key, priors)

        leaf_unit = 1.0  # the size of the leaves, over that of Newton's
        if self._renewals:
            newton_size = leaf_size(tree) if self._refits else 0
            context.residuals.group(tree, self._raw[output], rows)
            self._renewals[output].renew(tree, context.residuals, params.learning_rate)
            tree.adjust(0, self._max_value)
            leaf_unit = leaf_size(tree) / newton_size if newton_size else 0.0
        if not np.isfinite(tree.nodes["value"]).all():
            raise ValueError(
                f"a leaf value overflowed in round {self._round}: scale down the labels, lower "
                "learning_rate or raise reg_lambda"
            )
        if self._refits:
            self._refits[output].admit(tree, context.gradients, leaf_unit)
        return tree

    def _settle(self, context: GrowContext, output: int, tree: PackedTree) -> list[PackedTree]:
        """Refit some older trees, and bring the scores up to date. Return the refit's moves."""
        ensemble = self._ensembles[output]
        unscored = [tree]  # what the raw scores still lack
        moves = list[PackedTree]()

        def renewed_steps(older: PackedTree) -> Array:
            context.residuals.group(older, self._raw[output], None)
            return self._renewals[output].steps(older, context.residuals)

        if self._refits:
            refit = self._refits[output]
            steps = renewed_steps if self._renewals else None
            for batch in refit.batches(len(ensemble.entries) - 1):
                if moves:  # only the first batch shares the gradients of the new tree
                    context.binned.add_trees(unscored, self._raw[output])
                    unscored = []
                    self._bound_loss.refresh(self._raw)
                    self._bound_loss.load(context.gradients, output)
                batch_moves = refit.revise(ensemble, batch, steps)
                unscored += batch_moves
                moves += batch_moves
        context.binned.add_trees(unscored, self._raw[output])
        return moves

    def _draw_rows(self) -> Array | None:
        """Return the rows of `subsample`, which all the round's trees share; None for all."""
        params = self._params
        if params.subsample == 1:
            return None
        key = ("rows", params.random_state, self._round)
        return sample(self._data.n_rows, params.subsample, key, self._positions)

    def _draw_features(self, tree_number: int) -> Array | None:
        """Return the columns of bins of `colsample_bytree`; None for all."""
        params = self._params
        if params.colsample_bytree == 1:
            return None
        n_features = self._fit_start.spec.schema.n_features
        key = ("features", params.random_state, tree_number)
        features = sample(n_features, params.colsample_bytree, key, None)
        if len(self._method.features) < n_features:
            return self._method.columns_of(features)
        return features

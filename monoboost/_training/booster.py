"""One fit's state, and what happens in a round."""

import math
from itertools import chain
from typing import NamedTuple

import numpy as np

from monoboost._core.binning.binned_matrix import BinnedMatrix
from monoboost._core.grow.level_priors import LevelPriors
from monoboost._core.leaves.refit import Refitter
from monoboost._core.numeric.sampling import random_keys, sample
from monoboost._core.runtime.collective import is_distributed
from monoboost._core.runtime.thread_pool import ThreadPool
from monoboost._core.tree.packed_tree import PackedTree
from monoboost._data.dataset import Dataset
from monoboost._losses.protocol import Loss
from monoboost._params import Params
from monoboost._training.grow_context import GrowContext
from monoboost._training.leaves.ensemble import Ensemble, Entry
from monoboost._training.leaves.refit import Refit, averaging_rate, refit_count
from monoboost._training.leaves.renewal import Renewal, leaf_size
from monoboost._training.setup.binner import Binner
from monoboost._training.setup.fit_start import FitResult, FitStart
from monoboost._typing import Array

APART_VALUES = 500_000  # in a smaller table, threads gain little by sharing one tree


class Round(NamedTuple):
    """For each output, a new tree and trees of how far the refit moved some older ones."""

    news: list[tuple[PackedTree, list[PackedTree]]]
    averaging_rate: float
    loss: Loss


class Checkpoint(NamedTuple):
    """A fit after some round."""

    entries: list[list[Entry]]
    loss: Loss


class Booster:
    """Grows the trees of one fit, one for each output in a round."""

    def __init__(
        self,
        rows: Dataset,
        binned: BinnedMatrix,
        binner: Binner,
        fit_start: FitStart,
        params: Params,
    ) -> None:
        self._columns = rows.columns
        self._fit_start = fit_start
        self._params = params
        self._binner = binner
        labels = rows.labels
        loss = fit_start.loss
        spec = fit_start.spec
        self._pool = binned.pool
        self._bound_loss = loss._bind(labels, binned.pool)
        self._raw = labels.with_offset(fit_start.start(rows))
        self._round = fit_start.rounds_done()
        self._positions = labels.positions() if params.subsample < 1 else None
        self._max_value = (params.max_delta_step or math.inf) * params.learning_rate
        self._ensembles = [Ensemble(averaging_rate(params.learning_rate)) for _ in self._raw]
        count = refit_count(params, loss, spec.monotone)
        directions = np.array(spec.monotone, np.int8)
        apart = not count and _suits_threads_apart(rows, len(self._raw), binned.pool.size)
        matrices = (
            [binned.with_pool(ThreadPool(1)) for _ in range(binned.pool.size)]
            if apart
            else [binned]
        )
        # A new leaf is bounded after the learning rate, so at the usual rates it is all but free.
        max_step = self._bound_loss.max_step / min(params.learning_rate, 1) if count else math.inf
        self._contexts = [
            GrowContext(labels, matrix, binner, spec, params, max_step) for matrix in matrices
        ]
        for context in self._contexts:
            context.grower.observed_share = self._bound_loss.observed_share
        self._priors = [LevelPriors(binned, spec.noise_shares) for _ in self._raw]
        self._renewals = list[Renewal]()
        self._refits = list[Refit]()
        context = self._contexts[0]
        if loss._renews_leaves:
            starts = zip(loss._by_output(), np.ravel(fit_start.base_score).tolist(), strict=True)
            for k, (output_loss, start) in enumerate(starts):
                self._renewals.append(Renewal(output_loss, labels.of_output(k), directions, start))
        if count == 0:
            return
        for _ in range(len(self._raw)):
            refitter = Refitter(binned, context.gradients, directions, params)
            refitter.max_value = self._max_value
            refitter.damping = self._bound_loss.damping
            refitter.max_step = self._bound_loss.max_step
            self._refits.append(Refit(refitter, count, context.weights, params))

    def next_round(self) -> Round:
        """Grow and refit the trees of one more round."""
        rows = self._draw("rows", self._columns.n_rows, self._params.subsample, self._round)
        self._bound_loss.refresh(self._raw)

        def advance(output: int, thread: int) -> tuple[PackedTree, list[PackedTree]]:
            tree = self._grow(self._contexts[thread], output, rows)
            self._ensembles[output].append(tree)
            return tree, self._settle(self._contexts[thread], output, tree)

        if len(self._contexts) > 1:
            news = self._pool.map(advance, len(self._raw), 1e6)
        else:
            news = [advance(output, 0) for output in range(len(self._raw))]
        self._bound_loss.end_round(
            self._raw, self._contexts[0].gradients, self._params.learning_rate
        )
        self._round += 1
        return Round(news, self._ensembles[0].averaging_rate, self._bound_loss.loss)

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
        params = self._params
        number = self._round * len(self._raw) + output
        key = 0
        features = self._draw("features", self._columns.n_features, params.colsample_bytree, number)
        if features is not None and len(self._binner.features) < self._columns.n_features:
            features = self._binner.columns_of(features)
        if params.colsample_bylevel < 1 or params.colsample_bynode < 1:
            key = random_keys(1, ("nodes", params.random_state, number)).item()
        self._bound_loss.load(context.gradients, output)
        priors = self._priors[output]
        priors.follow(context.gradients)
        tree = context.grower.grow(rows, features, key, priors)
        unit = 1.0
        if self._renewals:
            grown = leaf_size(tree) if self._refits else 0
            context.residuals.group(tree, self._raw[output], rows)
            self._renewals[output].renew(tree, context.residuals, params.learning_rate)
            tree.adjust(0, self._max_value)
            unit = leaf_size(tree) / grown if grown else 0.0
        if not np.isfinite(tree.nodes["value"]).all():
            raise ValueError(
                f"a leaf value overflowed in round {self._round}: scale down the labels, lower "
                "learning_rate or raise reg_lambda"
            )
        if self._refits:
            self._refits[output].admit(tree, context.gradients, unit)
        return tree

    def _settle(self, context: GrowContext, output: int, tree: PackedTree) -> list[PackedTree]:
        """Refit some older trees, and bring the scores up to date. Return the refit's moves."""
        ensemble = self._ensembles[output]
        waiting = [tree]
        moves = list[PackedTree]()

        def steps(older: PackedTree) -> Array:
            context.residuals.group(older, self._raw[output], None)
            return self._renewals[output].steps(older, context.residuals)

        if self._refits:
            for batch in self._refits[output].batches(len(ensemble.entries) - 1):
                if moves:  # only the first batch shares the gradients of the new tree
                    context.binned.add_trees(waiting, self._raw[output])
                    self._bound_loss.refresh(self._raw)
                    self._bound_loss.load(context.gradients, output)
                    waiting = []
                batch_moves = self._refits[output].revise(
                    ensemble, batch, steps if self._renewals else None
                )
                waiting = waiting + batch_moves
                moves = moves + batch_moves
        context.binned.add_trees(waiting, self._raw[output])
        return moves

    def _draw(self, what: str, count: int, share: float, number: int) -> Array | None:
        key = (what, self._params.random_state, number)
        return (
            None
            if share == 1
            else sample(count, share, key, self._positions if what == "rows" else None)
        )


def _suits_threads_apart(rows: Dataset, outputs: int, threads: int) -> bool:
    """Tell whether each thread should grow whole trees, since they are too small to share."""
    columns = rows.columns
    return (
        outputs >= threads
        and not is_distributed()
        and not columns.sparse
        and columns.n_rows * columns.n_features < APART_VALUES
    )

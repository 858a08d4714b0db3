"""One fit's state, and what happens in a round."""

import math
from itertools import chain
from typing import NamedTuple

import numpy as np

from monoboost._core.binning.binned_matrix import Coded
from monoboost._core.grow.level_priors import LevelPriors
from monoboost._core.leaves.refit import Refitter
from monoboost._core.numeric.sampling import random_keys, sample
from monoboost._core.runtime.collective import has_peers
from monoboost._core.runtime.thread_pool import Team
from monoboost._core.tree.packed_tree import PackedTree
from monoboost._losses.protocol import Loss, renews_leaves
from monoboost._losses.regression import output_losses
from monoboost._model.rows import Rows
from monoboost._params import Params
from monoboost._training.bound_loss import descent_for
from monoboost._training.grow_context import Workshop
from monoboost._training.leaves.ensemble import Ensemble, Entry
from monoboost._training.leaves.refit import Refit, pace, refit_count
from monoboost._training.leaves.renewal import Renewal, leaf_size
from monoboost._training.setup.binner import Coder
from monoboost._training.setup.fit_start import Fit, Objective
from monoboost._typing import Array

APART_VALUES = 500_000  # in a smaller table, threads gain little by sharing one tree


class Round(NamedTuple):
    """For each output, a new tree and trees of how far the refit moved some older ones."""

    news: list[tuple[PackedTree, list[PackedTree]]]
    pace: float
    loss: Loss


class State(NamedTuple):
    """A fit after some round."""

    entries: list[list[Entry]]
    loss: Loss


class Booster:
    """Grows the trees of one fit, one for each output in a round."""

    def __init__(
        self, rows: Rows, coded: Coded, coder: Coder, objective: Objective, params: Params
    ) -> None:
        self._columns, self._objective, self._params = rows.columns, objective, params
        self._coder = coder
        labels, loss, problem = rows.labels, objective.loss, objective.problem
        self._team, self._descent = coded.team, descent_for(loss, labels, coded.team)
        self._raw, self._round = labels.with_offset(objective.start(rows)), objective.rounds_done()
        self._positions = labels.positions() if params.subsample < 1 else None
        self._most_value = (params.max_delta_step or math.inf) * params.learning_rate
        self._ensembles = [Ensemble(pace(params.learning_rate)) for _ in self._raw]
        count = refit_count(params, loss, problem.monotone)
        directions = np.array(problem.monotone, np.int8)
        apart = not count and _suits_threads_apart(rows, len(self._raw), coded.team.size)
        codes = [coded.with_team(Team(1)) for _ in range(coded.team.size)] if apart else [coded]
        # A new leaf is bounded after the learning rate, so at the usual rates it is all but free.
        most_step = self._descent.most_step / min(params.learning_rate, 1) if count else math.inf
        self._shops = [Workshop(labels, own, coder, problem, params, most_step) for own in codes]
        for shop in self._shops:
            shop.grower.observed_share = self._descent.observed_share
        self._priors = [LevelPriors(coded, problem.noise_shares) for _ in self._raw]
        self._renewals, self._refits, shop = list[Renewal](), list[Refit](), self._shops[0]
        if renews_leaves(loss):
            starts = zip(output_losses(loss), np.ravel(objective.base_score).tolist(), strict=True)
            for k, (own, start) in enumerate(starts):
                self._renewals.append(Renewal(own, labels.of_output(k), directions, start))
        for _ in self._raw if count else ():
            refitter = Refitter(coded, shop.gradients, directions, params)
            refitter.most_value, refitter.overlap = self._most_value, self._descent.overlap
            refitter.most_step = self._descent.most_step
            self._refits.append(Refit(refitter, count, shop.weights, params))

    def next_round(self) -> Round:
        """Grow and refit the trees of one more round."""
        rows = self._draw("rows", self._columns.n_rows, self._params.subsample, self._round)
        self._descent.refresh(self._raw)

        def advance(output: int, thread: int) -> tuple[PackedTree, list[PackedTree]]:
            tree = self._grow(self._shops[thread], output, rows)
            self._ensembles[output].append(tree)
            return tree, self._settle(self._shops[thread], output, tree)

        if len(self._shops) > 1:
            news = self._team.map(advance, len(self._raw), 1e6)
        else:
            news = [advance(output, 0) for output in range(len(self._raw))]
        self._descent.end_round(self._raw, self._shops[0].gradients, self._params.learning_rate)
        self._round += 1
        return Round(news, self._ensembles[0].pace, self._descent.loss)

    def scores(self) -> Array:
        """Return the training rows' latest raw scores, in a row for each output."""
        return self._raw

    def state(self) -> State:
        """Return what `fit` needs to go back to this round."""
        return State([own.entries.copy() for own in self._ensembles], self._descent.loss)

    def fit(self, state: State) -> Fit:
        """Return the model as of a state."""
        by_output = map(Ensemble.model, self._ensembles, state.entries)
        trees = list(chain.from_iterable(zip(*by_output, strict=True)))
        return Fit(self._objective._replace(loss=state.loss), trees)

    def _grow(self, shop: Workshop, output: int, rows: Array | None) -> PackedTree:
        params, number, key = self._params, self._round * len(self._raw) + output, 0
        features = self._draw("features", self._columns.n_features, params.colsample_bytree, number)
        if features is not None and len(self._coder.features) < self._columns.n_features:
            features = self._coder.columns_of(features)
        if params.colsample_bylevel < 1 or params.colsample_bynode < 1:
            key = random_keys(1, ("nodes", params.random_state, number)).item()
        self._descent.load(shop.gradients, output)
        priors = self._priors[output]
        priors.follow(shop.gradients)
        tree, unit = shop.grower.grow(rows, features, key, priors), 1.0
        if self._renewals:
            grown = leaf_size(tree) if self._refits else 0
            shop.residuals.group(tree, self._raw[output], rows)
            self._renewals[output].renew(tree, shop.residuals, params.learning_rate)
            tree.adjust(0, self._most_value)
            unit = leaf_size(tree) / grown if grown else 0.0
        if not np.isfinite(tree.nodes["value"]).all():
            raise ValueError(
                f"a leaf value overflowed in round {self._round}: scale down the labels, lower "
                "learning_rate or raise reg_lambda"
            )
        if self._refits:
            self._refits[output].admit(tree, shop.gradients, unit)
        return tree

    def _settle(self, shop: Workshop, output: int, tree: PackedTree) -> list[PackedTree]:
        """Refit some older trees, and bring the scores up to date. Return the refit's moves."""
        ensemble, waiting, moves = self._ensembles[output], [tree], list[PackedTree]()

        def steps(older: PackedTree) -> Array:
            shop.residuals.group(older, self._raw[output], None)
            return self._renewals[output].steps(older, shop.residuals)

        if self._refits:
            for batch in self._refits[output].batches(len(ensemble.entries) - 1):
                if moves:  # only the first batch shares the gradients of the new tree
                    shop.coded.add_trees(waiting, self._raw[output])
                    self._descent.refresh(self._raw)
                    self._descent.load(shop.gradients, output)
                    waiting = []
                own = self._refits[output].revise(
                    ensemble, batch, steps if self._renewals else None
                )
                waiting, moves = waiting + own, moves + own
        shop.coded.add_trees(waiting, self._raw[output])
        return moves

    def _draw(self, what: str, count: int, share: float, number: int) -> Array | None:
        key = (what, self._params.random_state, number)
        return (
            None
            if share == 1
            else sample(count, share, key, self._positions if what == "rows" else None)
        )


def _suits_threads_apart(rows: Rows, outputs: int, threads: int) -> bool:
    """Tell whether each thread should grow whole trees, since they are too small to share."""
    columns = rows.columns
    return (
        outputs >= threads
        and not has_peers()
        and not columns.sparse
        and columns.n_rows * columns.n_features < APART_VALUES
    )

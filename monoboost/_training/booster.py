"""One fit's state, and what happens in a round."""

import numpy as np

from monoboost._core.coded import Coded
from monoboost._core.gradients import Gradients
from monoboost._core.grower import Grower
from monoboost._core.refit import Refitter
from monoboost._core.sampling import sample
from monoboost._core.statistics import RowWeights
from monoboost._core.tree import PackedTree
from monoboost._data.arrays import Array
from monoboost._losses.protocol import renews_leaves
from monoboost._params import Params
from monoboost._training.coder import Coder
from monoboost._training.ensemble import Ensemble
from monoboost._training.objective import Objective, set_gradients
from monoboost._training.refit import Refit, pace, refit_count
from monoboost._training.renewal import Renewal
from monoboost._training.rows import Rows


class Booster:
    """Grows the trees of one fit, one at a time."""

    def __init__(
        self, rows: Rows, coded: Coded, coder: Coder, objective: Objective, params: Params
    ) -> None:
        self._rows, self._loss, self._params = rows, objective.loss, params
        directions = np.array(objective.monotone, np.int8)
        finder = coder.finder(coded, objective.monotone, params.max_depth)
        weights = RowWeights(rows.weight, len(rows))
        self._gradients = Gradients(len(rows), weights, finder.may_pack, coded.team)
        self._grower = Grower(finder, self._gradients, params)
        self._coded, self._raw = coded, np.full(len(rows), objective.base_score)
        self._renewal = self._refit = None
        if renews_leaves(self._loss):
            self._renewal = Renewal(self._loss, rows, coded, directions, objective.base_score)
        if count := refit_count(params, objective):
            refitter = Refitter(coded, self._gradients, directions, params)
            self._refit = Refit(refitter, count, weights, params)
        self.ensemble = Ensemble(pace(params.learning_rate))

    def next_round(self) -> tuple[PackedTree, list[PackedTree]]:
        """Return a new tree, and trees of how far the refit moved some older ones."""
        refit, round_ = self._refit, len(self.ensemble.entries)
        tree = self._grow(round_)
        self.ensemble.append(tree)
        waiting, moves = [tree], list[PackedTree]()
        if refit is not None:
            for batch in refit.batches(round_):
                if moves:  # only the first batch shares the gradients of the new tree
                    self._coded.add_trees(waiting, self._raw)
                    set_gradients(self._gradients, self._loss, self._rows.y, self._raw)
                    waiting = []
                own = refit.revise(self.ensemble, batch)
                waiting, moves = waiting + own, moves + own
        self._coded.add_trees(waiting, self._raw)
        return tree, moves

    def _grow(self, round_: int) -> PackedTree:
        params, columns = self._params, self._rows.columns
        rows = self._draw("rows", columns.n_rows, params.subsample, round_)
        features = self._draw("features", columns.n_features, params.colsample_bytree, round_)
        set_gradients(self._gradients, self._loss, self._rows.y, self._raw)
        tree, unit = self._grower.grow(rows, features), 1.0
        if self._renewal is not None:
            unit = self._renewal.renew(tree, self._raw, rows, params.learning_rate)
        if not np.isfinite(tree.nodes["value"]).all():
            raise ValueError(
                f"a leaf value overflowed in round {round_}: scale down the labels, lower "
                "learning_rate or raise reg_lambda"
            )
        if self._refit is not None:
            self._refit.admit(tree, self._gradients, unit)
        return tree

    def _draw(self, what: str, count: int, share: float, round_: int) -> Array | None:
        key = (what, self._params.random_state, round_)
        return None if share == 1 else sample(count, share, key)

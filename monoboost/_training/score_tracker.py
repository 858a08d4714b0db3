"""The model's scores on some rows, as it grows."""

from functools import cached_property

import numpy as np

from monoboost._core.binning.binned_matrix import Coded
from monoboost._model.rows import Rows
from monoboost._training.booster import Round
from monoboost._training.setup.fit_start import Fit, Objective
from monoboost._typing import Array


class Scores:
    """Raw scores with the offset included, in a row for each output."""

    def __init__(self, rows: Rows, coded: Coded, objective: Objective) -> None:
        self.labels, self.team = rows.labels, coded.team
        self._rows, self._coded, self._objective = rows, coded, objective

    @cached_property
    def raw(self) -> Array:
        """The scores after the rounds that have been followed."""
        return self.labels.with_offset(self._objective.start(self._rows))

    @cached_property
    def _lag(self) -> Array:
        """The refit's moves that have yet to reach the model."""
        return np.zeros(self.raw.shape)

    def follow(self, round_: Round) -> None:
        """Add one round."""
        for output, (tree, moves) in enumerate(round_.news):
            self._coded.add_trees([tree], self.raw[output])
            if moves:
                self._coded.add_trees(moves, self._lag[output])
                self.raw[output] += round_.pace * self._lag[output]
                self._lag[output] *= 1 - round_.pace

    def of(self, fit: Fit) -> Array:
        """Return the scores of a whole model, added up as `predict` would."""
        raw = fit.objective.start(self._rows)
        for output, own in enumerate(raw):
            self._coded.add_trees(fit.trees[output :: len(raw)], own)
        return self.labels.with_offset(raw)

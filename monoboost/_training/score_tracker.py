"""The model's scores on some rows, as it grows."""

from functools import cached_property

import numpy as np

from monoboost._core.predict.binned_scores import add_many_trees
from monoboost._training.booster import Round
from monoboost._training.setup.binner import BinnedDataset
from monoboost._training.setup.fit_start import FitResult, FitStart
from monoboost._typing import Array


class ScoreTracker:
    """Raw scores with the offset included, in a row for each output."""

    def __init__(self, data: BinnedDataset, fit_start: FitStart) -> None:
        self.targets = data.targets
        self.pool = data.matrix.pool
        self._data = data
        self._binned = data.matrix
        self._fit_start = fit_start

    @cached_property
    def raw(self) -> Array:
        """The scores after the rounds that have been followed."""
        return self.targets.with_offset(self._fit_start.start(self._data))

    @cached_property
    def _lag(self) -> Array:
        """The refit's moves that have yet to reach the model."""
        return np.zeros(self.raw.shape)

    def follow(self, round_: Round) -> None:
        """Add one round."""
        for output, (tree, moves) in enumerate(round_.outputs):
            self._binned.add_trees([tree], self.raw[output])
            if moves:
                self._binned.add_trees(moves, self._lag[output])
                self.raw[output] += round_.averaging_rate * self._lag[output]
                self._lag[output] *= 1 - round_.averaging_rate

    def of(self, fit: FitResult) -> Array:
        """Return the scores of a whole model, added up as `predict` would."""
        raw = fit.fit_start.start(self._data)
        for output, scores in enumerate(raw):
            add_many_trees(self._binned, fit.trees[output :: len(raw)], scores)
        return self.targets.with_offset(raw)

"""Making a log-link model's predictions add up to the total of its labels."""

import math

from monoboost._core.loss.losses import exps, log
from monoboost._core.numeric.statistics import total
from monoboost._training.booster import Round
from monoboost._training.score_tracker import ScoreTracker
from monoboost._training.setup.binner import BinnedDataset
from monoboost._training.setup.fit_start import FitResult, FitStart
from monoboost._typing import Array


def is_balanced(fit_start: FitStart) -> bool:
    """Tell whether the model is to match its total."""
    return fit_start.loss._link.name == "exp" and fit_start.spec.params.balance


class TotalCalibration:
    """The shift of every raw score that matches the total over some rows; 0 for other losses."""

    def __init__(
        self, fit_start: FitStart, parts: list[ScoreTracker], stand_in: BinnedDataset | None = None
    ) -> None:
        """A `stand_in` is followed round by round in place of the first part, being far smaller."""
        self._parts = parts if is_balanced(fit_start) else []
        self._followed = self._parts
        self.is_estimated = False
        if self._parts and stand_in is not None:
            self.is_estimated = True
            self._followed = [ScoreTracker(stand_in, fit_start), *parts[1:]]
        self._observed = _total(self._parts, [part.targets.y for part in self._parts])

    def follow(self, round_: Round, up_to_date: ScoreTracker) -> float:
        """Return the shift after one more round, which `up_to_date` has already had."""
        for part in self._followed:
            if part is not up_to_date:
                part.follow(round_)
        return self._shift(self._followed, [part.raw for part in self._followed])

    def settle(self, fit: FitResult) -> FitResult:
        """Return the fit with its shift in the last tree; under a cap, in the base score."""
        fit_start = fit.fit_start
        shift = self._shift(self._parts, [part.of(fit) for part in self._parts])
        if shift and fit_start.spec.params.max_delta_step:
            assert isinstance(fit_start.base_score, float)
            return FitResult(fit_start._replace(base_score=fit_start.base_score + shift), fit.trees)
        fit.trees[-1].adjust(shift, math.inf)
        return fit

    def _shift(self, parts: list[ScoreTracker], raws: list[Array]) -> float:
        if not self._observed:
            return 0.0
        return log(self._observed) - log(_total(parts, [exps(raw[0]) for raw in raws]))


def _total(parts: list[ScoreTracker], values: list[Array]) -> float:
    each = zip(values, parts, strict=True)
    return sum(total(part.targets.exposed(array), part.targets.weight) for array, part in each)

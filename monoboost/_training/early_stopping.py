"""The validation metric, and early stopping on it."""

import math

from monoboost._losses.protocol import Loss
from monoboost._training.booster import Round
from monoboost._training.score_tracker import ScoreTracker
from monoboost._training.setup.fit_start import FitResult
from monoboost._training.total_calibration import TotalCalibration


class EarlyStopping:
    """Follows the validation metric, round by round."""

    def __init__(self, loss: Loss, scores: ScoreTracker, calibration: TotalCalibration) -> None:
        self._scores = scores
        self._calibration = calibration
        self._metric = loss._scorer(scores.targets, scores.pool)
        self.history: list[float] = []
        self.best_round = 0

    def add(self, round_: Round) -> float:
        """Return the metric of the model with one more round."""
        self._scores.follow(round_)
        shift = self._calibration.follow(round_, self._scores)
        raw = self._scores.raw
        if shift:
            raw = raw + shift
        self.history.append(self._metric(round_.loss, raw))
        if self.history[-1] < self.history[self.best_round]:
            self.best_round = len(self.history) - 1
        return self.history[-1]

    def has_stalled(self, patience: int | None) -> bool:
        """Tell whether `patience` rounds have passed since the best."""
        return len(self.history) - 1 - self.best_round >= (patience or math.inf)

    def final_history(self, fit: FitResult) -> tuple[float, ...]:
        """Return the history, with this fit's round scored to the last bit as `predict` would.

        A refit adds its changes to the scores in another order, and so with other rounding.
        """
        history = self.history.copy()
        raw = self._scores.of(fit)
        last = len(fit.trees) // len(raw) - 1
        history[last] = self._metric(fit.fit_start.loss, raw)
        stops_early = fit.fit_start.spec.params.early_stopping_rounds is not None
        if not stops_early or history.index(min(history)) == last:
            return tuple(history)
        # The exact figure must not make another round the best.
        if self._calibration.is_estimated:  # then the error is alike in neighbouring rounds
            return tuple(history[last] + (metric - self.history[last]) for metric in self.history)
        return tuple(self.history)

"""The validation metric, and early stopping on it."""

import math

from monoboost._model.evaluation import Metric
from monoboost._training.booster import Round
from monoboost._training.score_tracker import Scores
from monoboost._training.setup.fit_start import Fit
from monoboost._training.total_calibration import Balance


class Monitor:
    """Follows the validation metric, round by round."""

    def __init__(self, scores: Scores, balance: Balance) -> None:
        self._scores, self._balance = scores, balance
        self._metric = Metric(scores.labels, scores.team)
        self.history: list[float] = []
        self.best_round = 0

    def add(self, round_: Round) -> float:
        """Return the metric of the model with one more round."""
        self._scores.follow(round_)
        shift, raw = self._balance.follow(round_, self._scores), self._scores.raw
        self.history.append(self._metric(round_.loss, raw + shift if shift else raw))
        if self.history[-1] < self.history[self.best_round]:
            self.best_round = len(self.history) - 1
        return self.history[-1]

    def has_stalled(self, patience: int | None) -> bool:
        """Tell whether `patience` rounds have passed since the best."""
        return len(self.history) - 1 - self.best_round >= (patience or math.inf)

    def final_history(self, fit: Fit) -> tuple[float, ...]:
        """Return the history, with this fit's round scored to the last bit as `predict` would.

        A refit adds its changes to the scores in another order, and so with other rounding.
        """
        history, raw = self.history.copy(), self._scores.of(fit)
        last = len(fit.trees) // len(raw) - 1
        history[last] = self._metric(fit.objective.loss, raw)
        chosen = fit.objective.problem.params.early_stopping_rounds is not None
        return tuple(self.history if chosen and history.index(min(history)) != last else history)

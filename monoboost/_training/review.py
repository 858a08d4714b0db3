"""A look at a finished fit: whether it diverged, and whether the data oppose a direction."""

import numpy as np

from monoboost._core.loss.gradients import Gradients
from monoboost._core.loss.slopes import rise_along
from monoboost._core.numeric.statistics import RowWeights, largest, mean
from monoboost._data.targets.targets import Targets
from monoboost._losses.protocol import Loss
from monoboost._training.score_tracker import ScoreTracker
from monoboost._training.setup.binner import BinnedDataset
from monoboost._training.setup.fit_start import FitResult, FitStart
from monoboost._typing import Array

DIVERGED = 3.0  # times the training loss at the start
DIVERGED_GRADIENT = 100.0  # times the mean gradient at the start, under a custom loss
OVERSHOT = 1.1  # in place of either, at a learning rate that overshoots every step
# Standard errors by which the labels, and what the fit leaves of them, slope against a direction.
CLEAR_IN_LABELS = 4.0
CLEAR_IN_RESIDUALS = 2.5
OUTWEIGHS = 4.0  # squared slopes against over those in favour, for the other class to be meant
NAMES_SHOWN = 5


class Review:
    """Compares the end of a fit with its start, on the training rows."""

    def __init__(self, data: BinnedDataset, fit_start: FitStart) -> None:
        self._data = data
        self._binned = data.matrix
        self._fit_start = fit_start
        self._start = data.targets.with_offset(fit_start.start(data))

    def refuse_divergence(self, fit: FitResult, latest: Array) -> None:
        """Raise ValueError if the fit is far worse than where it began.

        `latest` are the scores after the last round. They cost nothing, and are nearly the model's.
        """
        loss = fit.fit_start.loss
        targets = self._data.targets
        if loss._task == "ranking":  # only the order of its scores matters
            return
        limit = DIVERGED_GRADIENT if loss._is_custom else DIVERGED
        if self._fit_start.spec.params.learning_rate > 1:
            limit = OVERSHOT
        before = self._misfit(self._fit_start.loss, self._start)
        # Where the start is all but exact, rounding error is no divergence.
        if not before > 1e-9 * mean(np.abs(targets.y), None):
            return
        if self._misfit(loss, latest) <= limit * before:
            return
        after = self._misfit(loss, ScoreTracker(self._data, self._fit_start).of(fit))
        if not after <= limit * before:
            what = "mean gradient" if loss._is_custom else "training loss"
            raise ValueError(
                f"the fit diverged: its {what} rose from {before:.3g} to {after:.3g}. Lower "
                "learning_rate, or raise reg_lambda or min_child_weight."
            )

    def _misfit(self, loss: Loss, raw: Array) -> float:
        """A custom metric may be on any scale, so there the gradients' size stands in."""
        targets = self._data.targets
        pool = self._binned.pool
        if not loss._is_custom:
            with np.errstate(all="ignore"):
                return loss._scorer(targets, pool)(loss, raw)
        bound_loss = loss._bind(targets, pool)
        bound_loss.refresh(raw)
        return mean(np.abs(bound_loss.derivatives(0)[0]), targets.weight)

    def opposed_directions(self, fit: FitResult, latest: Array) -> list[str]:
        """Return a warning if the data clearly slope against some directions.

        The labels alone could do so through a correlated feature, and the residuals alone along a
        feature that is U-shaped. So both must.
        """
        spec = self._fit_start.spec
        constrained = [j for j, direction in enumerate(spec.monotone) if direction]
        if not constrained:
            return []
        in_residuals = self._slopes(fit.fit_start.loss, latest, constrained)
        if min(in_residuals.values()) > -CLEAR_IN_RESIDUALS:
            return []
        in_labels = self._slopes(self._fit_start.loss, self._start, constrained)
        opposed = [
            j
            for j in sorted(constrained, key=in_labels.__getitem__)
            if in_labels[j] < -CLEAR_IN_LABELS and in_residuals[j] < -CLEAR_IN_RESIDUALS
        ]
        if not opposed:
            return []
        shown = ", ".join(map(spec.schema.describe, opposed[:NAMES_SHOWN]))
        if len(opposed) > NAMES_SHOWN:
            shown += f" and {len(opposed) - NAMES_SHOWN} more"
        against = sum(min(slope, 0) ** 2 for slope in in_labels.values())
        in_favour = sum(max(slope, 0) ** 2 for slope in in_labels.values())
        if spec.presumes_positive and against > OUTWEIGHS * in_favour:
            negative, positive = spec.outcome.labels or ()
            raise ValueError(
                f"the directions would be about the probability of {positive!r}, the label that "
                f"sorts last, but the data clearly slope the other way in {shown}. Set "
                f"positive={negative!r} if they are about that class, or positive={positive!r} "
                "if they are meant as they are."
            )
        return [
            f"the data clearly slope against the direction of {shown}. The model keeps each "
            "direction, and so makes little or no use of such a feature. Check its sign."
        ]

    def _slopes(self, loss: Loss, raw: Array, features: list[int]) -> dict[int, float]:
        """Return each feature's slope in standard errors: positive if it is in its direction."""
        targets = self._data.targets
        pool = self._binned.pool
        n_rows = len(targets.y)
        gradients = Gradients(n_rows, RowWeights(targets.weight, n_rows), False, pool)
        gradients.finds_noise = True
        bound_loss = loss._bind(targets, pool)
        bound_loss.refresh(raw)
        bound_loss.load(gradients, len(raw) // 2)  # of several quantiles, the middle one
        # A large weight does not make one row's label any surer.
        scale = _mean_weight(targets) ** -0.5
        directions = self._fit_start.spec.monotone
        return {j: directions[j] * scale * rise_along(self._binned, gradients, j) for j in features}


def _mean_weight(targets: Targets) -> float:
    """Return the mean weight, itself weighted: the variance of a weighted sum grows by that."""
    if targets.weight is None:
        return 1.0
    heaviest = largest(targets.weight)
    return heaviest * mean(targets.weight / heaviest, targets.weight)

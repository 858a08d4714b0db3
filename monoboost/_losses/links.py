"""Links: how raw scores become predictions, in a form that exports can follow too."""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from monoboost._core.loss.losses import exp, log, sigmoid, sigmoids
from monoboost._typing import Array

LinkName: TypeAlias = Literal["identity", "sort", "sigmoid", "exp", "softmax", "ordinal", "custom"]

FAR = 1e300  # the cut point beyond an end class
MIN_MEAN = 1e-15  # in place of a mean or a share of 0, whose raw score would be infinite


class Link(NamedTuple):
    """What a loss's `transform` does.

    Attributes
    ----------
    name
        Which function it is. "custom" is the user's Python code.
    of_number
        The same function of one float, with the same bits, where there is one.
    inverse
        From a mean prediction to its raw score, where there is one. It is always finite.
    cut_points
        Of the ordinal link.
    """

    name: LinkName
    of_number: Callable[[float], float] | None = None
    inverse: Callable[[float], float] | None = None
    cut_points: tuple[float, ...] = ()

    def cumulative(self, raw: Array) -> Array:
        """Return P(y >= k) for each class k, under the ordinal link."""
        return sigmoids(np.subtract.outer(raw, [-FAR, *self.cut_points]))


def log_odds(probability: float) -> float:
    """Return the inverse of the sigmoid."""
    return log(max(probability, MIN_MEAN) / max(1 - probability, MIN_MEAN))


def log_mean(mean: float) -> float:
    """Return the inverse of exp."""
    return log(mean or MIN_MEAN)


IDENTITY = Link("identity", float, float)
SIGMOID = Link("sigmoid", sigmoid, log_odds)
EXP = Link("exp", exp, log_mean)
SORT = Link("sort")  # of a row's quantiles, so that they never cross
SOFTMAX = Link("softmax")
CUSTOM = Link("custom")

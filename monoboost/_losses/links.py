"""Links: how raw scores become predictions, in a form that exports can follow too."""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from monoboost._core.loss.losses import exp, sigmoid, sigmoids
from monoboost._typing import Array

LinkName: TypeAlias = Literal["identity", "sort", "sigmoid", "exp", "softmax", "ordinal", "custom"]

FAR = 1e300  # the cut point beyond an end class


class Link(NamedTuple):
    """What a loss's `transform` does.

    Attributes
    ----------
    name
        Which function it is. "custom" is the user's Python code.
    of_number
        The same function of one float, with the same bits, where there is one.
    cut_points
        Of the ordinal link.
    """

    name: LinkName
    of_number: Callable[[float], float] | None = None
    cut_points: tuple[float, ...] = ()

    def cumulative(self, raw: Array) -> Array:
        """Return P(y >= k) for each class k, under the ordinal link."""
        return sigmoids(np.subtract.outer(raw, [-FAR, *self.cut_points]))


IDENTITY = Link("identity", float)
SIGMOID = Link("sigmoid", sigmoid)
EXP = Link("exp", exp)
SORT = Link("sort")  # of a row's quantiles, so that they never cross
SOFTMAX = Link("softmax")
CUSTOM = Link("custom")

"""The warning about a fit."""

import sys
import warnings
from collections.abc import Iterable
from types import FrameType


class FitWarning(UserWarning):
    """The model is what was asked for, but that is probably not what was meant.

    Examples
    --------
    >>> import monoboost as mb
    >>> import warnings
    >>> with warnings.catch_warnings():  # to stop a pipeline on one
    ...     warnings.simplefilter("error", mb.FitWarning)
    ...     model = mb.train([[1], [2]], [1, 2])
    """


def warn(messages: Iterable[str]) -> None:
    """Give a FitWarning for each message, placed at the caller's line outside the package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith("monoboost."):
        frame = frame.f_back
        level += 1
    for message in messages:
        warnings.warn(message, FitWarning, stacklevel=level)

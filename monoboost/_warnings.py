"""The warning about a fit."""

import sys
import warnings
from collections.abc import Iterable
from types import FrameType


class FitWarning(UserWarning):
    """The model is what was asked for, but that is probably not what was meant."""


def warn(messages: Iterable[str]) -> None:
    """Give a FitWarning for each message, placed at the caller's line outside the package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith("monoboost."):
        frame = frame.f_back
        level += 1
    for message in messages:
        warnings.warn(message, FitWarning, stacklevel=level)

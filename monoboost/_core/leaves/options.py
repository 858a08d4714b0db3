"""The settings that the refitter reads."""

from typing import NamedTuple


class RefitOptions(NamedTuple):
    """The fields of `Params` with these names."""

    learning_rate: float
    reg_alpha: float
    reg_lambda: float

"""The settings that the grower reads."""

from typing import NamedTuple


class GrowOptions(NamedTuple):
    """The fields of `Params` with these names, and the bound on a leaf.

    Attributes:
        max_step: The greatest size of a leaf's value before the learning rate. It may be infinite.
    """

    learning_rate: float
    max_depth: int
    min_child_weight: float
    min_split_gain: float
    reg_alpha: float
    reg_lambda: float
    max_step: float

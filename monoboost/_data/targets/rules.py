"""What a loss demands of its labels."""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

from monoboost._typing import Array

Task: TypeAlias = Literal["regression", "binary", "ordinal", "multiclass", "ranking"]


class LabelRules(NamedTuple):
    """All that the readers know of a loss.

    Attributes
    ----------
    loss_name
        For messages.
    task
        What the labels are.
    has_classes
        Whether the model predicts a probability for each class.
    may_be_binary
        Whether the labels may be two classes, one of which is `Params.positive`.
    exposure
        How an exposure is read: "count" as an offset of its log, "rate" by dividing the label by
        it. None if the loss takes no exposure.
    n_outputs
        From the number of classes to that of raw scores in a row, or None for just a number.
    check
        Raises ValueError for unsuitable labels. It also gets each label's row in the caller's
        data, or None if that is its position.
    """

    loss_name: str
    task: Task
    has_classes: bool
    may_be_binary: bool
    exposure: Literal["count", "rate"] | None
    n_outputs: Callable[[int], int | None]
    check: Callable[[Array, Array | None], None]

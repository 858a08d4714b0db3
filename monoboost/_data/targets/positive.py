"""What the classes of a fit are, and which of two is the positive one."""

from collections.abc import Collection
from typing import Any, NamedTuple

from monoboost._checks import suggestion
from monoboost._data.features.levels import Levels
from monoboost._data.input.column import Distinct
from monoboost._data.input.values import Label
from monoboost._data.targets.classes import classes_in, names_classes
from monoboost._losses.protocol import Loss

SELF_EVIDENT = ((0, 1), (-1, 1))  # negative and positive; False and True equal 0 and 1


class Classes(NamedTuple):
    """How y names its classes.

    Attributes
    ----------
    classes
        As in Outcome.
    binary
        Likewise.
    is_presumed
        Whether the positive class is only the label that sorts last.
    """

    classes: tuple[Label, ...] | None = None
    binary: tuple[Label, ...] | None = None
    is_presumed: bool = False


def has_classes(y: Any, n_rows: int, loss: Loss, positive: Label | None) -> bool:
    """Tell whether y is to be read as classes rather than numbers."""
    if loss._has_classes or isinstance(y, Distinct):
        return True
    if positive is None:
        return loss._task == "binary" and names_classes(y, n_rows)
    if not loss._is_custom and loss._task != "binary":
        raise ValueError(
            f"positive names a class, and the {loss.name} loss has none. Set loss='logistic'."
        )
    return True


def read_classes(
    column: Distinct,
    loss: Loss,
    positive: Label | None,
    may_presume: bool,
    validated: Collection[Any] = (),
) -> Classes:
    """Return the classes of the training labels.

    Parameters
    ----------
    column
        The labels.
    loss
        The loss.
    positive
        As in Params.
    may_presume
        Whether to follow scikit-learn, where the label that sorts last is positive.
    validated
        The labels of the validation rows.
    """
    has_columns = loss._has_classes
    labels = classes_in(column, loss._task == "ordinal", validated if has_columns else ())
    if len(labels) > 2 and not has_columns:
        raise ValueError(
            f"y has {len(labels)} classes, and the loss {loss.name!r} takes two. "
            "Use loss='ordinal' if they have an order, else 'softmax'."
        )
    if len(labels) > 2:
        return Classes(classes=labels)
    if positive is not None:
        labels = _with_positive_last(labels, positive)
    is_presumed = positive is None and column.typed != "ordered" and labels not in SELF_EVIDENT
    if has_columns:
        return Classes(classes=labels, is_presumed=is_presumed)
    if is_presumed and not may_presume:
        raise ValueError(
            f"y has the classes {labels[0]!r} and {labels[1]!r}. Say whose probability the model "
            f"gives, and the directions are about, as in Params(positive={labels[1]!r})."
        )
    return Classes(binary=None if labels == (0, 1) else labels, is_presumed=is_presumed)


def _with_positive_last(labels: tuple[Label, ...], positive: Label) -> tuple[Label, ...]:
    position = Levels(labels, is_ordered=False).find(positive)
    if position is None:
        hint = suggestion(str(positive), map(str, labels)) if isinstance(positive, str) else ""
        raise ValueError(f"positive is {positive!r}, but y has the classes {list(labels)}.{hint}")
    return labels if position else labels[::-1]

"""What the classes of a fit are, and which of two is the positive one."""

from collections.abc import Collection
from typing import Any, NamedTuple

from monoboost._checks import suggestion
from monoboost._data.features.levels import Levels
from monoboost._data.input.column import Distinct
from monoboost._data.input.values import Label
from monoboost._data.targets.classes import classes_in, names_classes
from monoboost._data.targets.rules import LabelRules

SELF_EVIDENT = ((0, 1), (-1, 1))  # negative and positive; False and True equal 0 and 1


class ClassNames(NamedTuple):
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


def has_classes(y: Any, n_rows: int, rules: LabelRules, positive: Label | None) -> bool:
    """Tell whether y is to be read as classes rather than numbers."""
    if rules.has_classes or isinstance(y, Distinct):
        return True
    if positive is None:
        return rules.task == "binary" and names_classes(y, n_rows)
    if not rules.may_be_binary:
        raise ValueError(
            f"positive names a class, and the {rules.loss_name} loss has none. Set loss='logistic'."
        )
    return True


def read_classes(
    column: Distinct,
    rules: LabelRules,
    positive: Label | None,
    may_presume: bool,
    validated: Collection[Any] = (),
) -> ClassNames:
    """Return the classes of the training labels.

    Parameters
    ----------
    column
        The labels.
    rules
        Of the loss.
    positive
        As in Params.
    may_presume
        Whether to follow scikit-learn, where the label that sorts last is positive.
    validated
        The labels of the validation rows.
    """
    if not rules.has_classes:
        validated = ()
    labels = classes_in(column, rules.task == "ordinal", validated)
    if len(labels) > 2 and not rules.has_classes:
        raise ValueError(
            f"y has {len(labels)} classes, and the loss {rules.loss_name!r} takes two. "
            "Use loss='ordinal' if they have an order, else 'softmax'."
        )
    if len(labels) > 2:
        return ClassNames(classes=labels)
    if positive is not None:
        labels = _with_positive_last(labels, positive)
    is_presumed = positive is None and column.typed != "ordered" and labels not in SELF_EVIDENT
    if rules.has_classes:
        return ClassNames(classes=labels, is_presumed=is_presumed)
    if is_presumed and not may_presume:
        raise ValueError(
            f"y has the classes {labels[0]!r} and {labels[1]!r}. Say whose probability the model "
            f"gives, and the directions are about, as in Params(positive={labels[1]!r})."
        )
    binary = None if labels == (0, 1) else labels
    return ClassNames(binary=binary, is_presumed=is_presumed)


def _with_positive_last(labels: tuple[Label, ...], positive: Label) -> tuple[Label, ...]:
    position = Levels(labels, is_ordered=False).find(positive)
    if position is None:
        hint = suggestion(str(positive), map(str, labels)) if isinstance(positive, str) else ""
        raise ValueError(f"positive is {positive!r}, but y has the classes {list(labels)}.{hint}")
    return labels if position == 1 else labels[::-1]

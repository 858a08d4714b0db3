"""The levels of a category, and finding a value among them."""

import enum
import math
from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np

from monoboost._data.features.spellings import (
    aliases,
    folded,
    identity,
    rounded_forms,
    without_noise,
)
from monoboost._data.input.values import Label, label_of

MAX_LEVELS = 65_535
AMBIGUOUS = -1.0  # in place of a code, for an alias that two levels share


class Levels:
    """A lookup from any form of a label to its code, which is its position among the levels."""

    def __init__(self, labels: tuple[Label, ...], is_ordered: bool) -> None:
        self._labels = labels
        self._is_ordered = is_ordered
        self.codes = {label: float(code) for code, label in enumerate(labels)}

    @cached_property
    def _aliases(self) -> dict[Hashable, float]:
        codes: dict[Hashable, float] = {}
        for label, code in self.codes.items():
            for alias in aliases(label):
                codes[alias] = AMBIGUOUS if alias in codes else code
        return codes

    @cached_property
    def _spellings(self) -> dict[Label, Label]:
        return {folded(label): label for label in self._labels}

    @cached_property
    def _roundings(self) -> dict[float, Label]:
        fractions = (label for label in self._labels if isinstance(label, float))
        return {form: label for label in fractions for form in rounded_forms(label)}

    @cached_property
    def _is_text(self) -> set[bool]:
        return {isinstance(label, str) for label in self._labels}

    @cached_property
    def _largest_integer(self) -> int:
        return max((abs(label) for label in self._labels if isinstance(label, int)), default=0)

    def code_of(self, value: Any, where: str) -> float:
        """Return a value's code. It is NaN for a missing value, and for an unseen level."""
        if type(value) is int and value in self.codes:
            return self.codes[value]
        if not isinstance(value, Hashable):
            raise TypeError(f"{where} must hold one value in each row, not {value!r:.60}")
        if isinstance(value, enum.Enum):
            # Training may have seen the member itself, its value or its name.
            forms = (str(value), value.value, value.name)
            value = next((form for form in forms if _is_among(form, self.codes)), value)
        label = label_of(value)
        if label is None or not self._labels:
            return math.nan
        if type(label) is int and self._largest_integer >= 2**24:
            refuse_rounded_label(value, where)
        code = self.find(label)
        return self._unseen(label, where) if code is None else code

    def find(self, label: Label) -> float | None:
        """Return the code of the one level that this label is a form of, if there is one."""
        code = self.codes.get(label)
        if code is None:
            code = self._aliases.get(identity(label))
        return None if code == AMBIGUOUS else code

    def is_unrelated(self, label: Label) -> bool:
        """Tell whether a label would count as unseen, rather than as a level or an error."""
        try:
            return math.isnan(self.code_of(label, "the column"))
        except (TypeError, ValueError):
            return False

    def _unseen(self, label: Label, where: str) -> float:
        is_text = isinstance(label, str)
        if is_text not in self._is_text:
            raise TypeError(
                f"{where} holds {'text' if is_text else 'numbers'}, such as {label!r:.60}, but the "
                f"model takes labels such as {self._labels[0]!r:.60} there. Convert the column."
            )
        if identity(label) in self._aliases:
            raise ValueError(
                f"{where} has {label!r:.60}, which more than one level could be. Give the label "
                "in the type that it had in training."
            )
        if (twin := self._spellings.get(folded(label))) is not None:
            raise ValueError(
                f"{where} has {label!r}, where the model knows {twin!r}. They differ only in "
                "case, spacing, punctuation or encoding; give the label as the model knows it."
            )
        if isinstance(label, float) and (near := self._roundings.get(without_noise(label))):
            raise ValueError(
                f"{where} has {label!r}, which may be its level {near!r} with a rounding error. "
                "Keep the column in float64, and round it as in training."
            )
        if self._is_ordered:
            raise ValueError(
                f"{where} has {label!r:.60}, which has no place in its order "
                f"{list(self._labels)!r:.200}. List every level in `categories` when training."
            )
        return math.nan


def _is_among(form: Any, codes: dict[Label, float]) -> bool:
    return isinstance(form, Label) and form in codes


def refuse_rounded_label(value: Any, where: str) -> None:
    """Raise ValueError for a long integer label in a float, which may have rounded it."""
    if not isinstance(value, float | np.floating):
        return
    if 2.0 ** (np.finfo(type(value)).nmant + 1) <= abs(float(value)) <= 2.0**64:
        raise ValueError(
            f"{where} has the label {value!r}, in a float that cannot hold every integer of that "
            "size. Keep the column as integers (Int64 in pandas holds nulls too) or as text."
        )

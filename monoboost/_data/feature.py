"""What a model makes of one column: learning that, and turning later values into numbers."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from monoboost._data.arrays import Array
from monoboost._data.column import Column, Numbers, distinct
from monoboost._data.misreads import refuse_misread_text, refuse_twins
from monoboost._data.values import KINDS, Label, folded, label_of, measure, time_of

MOST_LEVELS = 65_535
MEASURED = ("number", "date", "instant", "duration")
LABELLED = ("category", "ordered")


@dataclass(frozen=True)
class Feature:
    """A kind from MEASURED with its special codes, or one from LABELLED with its levels."""

    kind: str = "number"
    levels: tuple[Label, ...] = ()
    special: tuple[float, ...] = ()

    @cached_property
    def _codes(self) -> dict[Label, float]:
        return {label: float(code) for code, label in enumerate(self.levels)}

    @cached_property
    def _spellings(self) -> dict[Label, Label]:
        return {folded(label): label for label in self.levels}

    @cached_property
    def _is_text(self) -> set[bool]:
        return {isinstance(label, str) for label in self.levels} or {True, False}

    def encode(self, column: Column, where: str, dropped: Array | None = None) -> Array:
        """Return a column as numbers. What the `dropped` rows hold is never an error."""
        if isinstance(column, Numbers) and self.kind in MEASURED:
            if column.kind != self.kind and not np.isnan(column.values).all():
                self._refuse_kind(KINDS[column.kind], where)
            return column.values
        column = distinct(column, dropped)
        if column.typed and self.kind in MEASURED and column.examples():
            self._refuse_kind("categories", where)
        numbers, counts = [], None
        for place, value in enumerate(column.values):
            try:
                numbers.append(self.encode_value(value, where))
            except (ValueError, TypeError):
                counts = counts or column.counts()
                if counts[place]:
                    raise
                numbers.append(math.nan)
        return column.mapped(numbers, np.float64 if self.kind in MEASURED else np.float32)

    def encode_value(self, value: Any, where: str) -> float:
        """Return one value as a number: a level as its code, and missing as NaN."""
        if type(value) is str and value in self._codes:  # the usual case, for predict_one's sake
            return self._codes[value]
        if self.kind in MEASURED:
            kind, number = measure(value)
            if kind is not None and kind != self.kind:
                self._refuse_kind(f"{KINDS[kind]}, such as {value!r:.60}", where)
            return number
        if not isinstance(value, Hashable):
            raise TypeError(f"{where} must hold one value in each row, not {value!r:.60}")
        if (label := label_of(value)) is None:
            return math.nan
        code = self._codes.get(label)
        return self._unseen(label, where) if code is None else code

    def decode_value(self, number: float) -> Any:
        """Return the label, the time or the number that `encode_value` turns into this one."""
        if self.kind == "number":
            return number
        if self.kind in LABELLED:
            return None if math.isnan(number) else self.levels[int(number)]
        return time_of(self.kind, number)

    def shown(self, number: float, digits: int = 6) -> str:
        """Return an encoded value as text for people."""
        if math.isnan(number):
            return "missing"
        if self.levels:
            return str(self.decode_value(number))
        if self.kind != "number" and (time := time_of(self.kind, number)) is not None:
            return str(time).removesuffix(" 00:00:00").removesuffix(", 0:00:00")
        return f"{number:.{max(digits, 12) if abs(number) >= 10**digits else digits}g}"

    def _unseen(self, label: Label, where: str) -> float:
        if isinstance(label, str) not in self._is_text:
            kind = "text" if isinstance(label, str) else "numbers"
            self._refuse_kind(f"{kind}, such as {label!r:.60}", where)
        if (twin := self._spellings.get(folded(label))) is not None:
            raise ValueError(
                f"{where} has {label!r}, where the model knows {twin!r}. They differ only in "
                "case, spacing or encoding; give the label as the model knows it."
            )
        if self.kind == "ordered":
            raise ValueError(
                f"{where} has {label!r:.60}, which has no place in its order "
                f"{list(self.levels)!r:.200}. List every level in `categories` when training."
            )
        return math.nan

    def _refuse_kind(self, found: str, where: str) -> NoReturn:
        known = KINDS.get(self.kind) or f"labels such as {self.levels[0]!r:.60}"
        raise TypeError(f"{where} holds {found}, but the model takes {known} there")


NUMBER = Feature()


def learn(
    column: Column, declared: Any, where: str, name: str | None, dropped: Array | None
) -> Feature:
    """Return the feature for a training column, given its entry in `Params.categories`."""
    if isinstance(declared, tuple):
        return Feature("ordered", declared)
    if isinstance(column, Numbers) and declared is None:
        return Feature(column.kind)
    column = distinct(column, dropped)
    if declared is None and column.typed == "ordered":
        return Feature("ordered", tuple(_levels(column.values, where)))
    if declared is None and column.typed is None:
        examples = column.examples()
        if "other" in examples:
            raise TypeError(
                f"{where} holds {examples['other']!r:.60}, which is no number, text, date or "
                "duration. Convert the column, declare it in `categories`, or leave it out."
            )
        if "text" not in examples:
            return _measured(examples, where)
        refuse_misread_text(column, where, name)
    held = [value for value, _ in column.held()]
    levels = sorted(_levels(held, where), key=lambda label: (isinstance(label, str), label))
    if declared is None:
        refuse_twins(levels, where, "levels, declare the column in `categories`")
    return Feature("category", tuple(levels))


def _measured(examples: dict[str, Any], where: str) -> Feature:
    if len(examples) > 1:
        kinds = " and ".join(f"{KINDS[kind]} ({value!r:.60})" for kind, value in examples.items())
        raise TypeError(f"{where} mixes {kinds}")
    return Feature(next(iter(examples), "number"))


def _levels(values: list[Any], where: str) -> list[Label]:
    levels = [label for label in dict.fromkeys(map(label_of, values)) if label is not None]
    if len(levels) > MOST_LEVELS:
        raise ValueError(
            f"{where} has {len(levels)} levels, and the limit is {MOST_LEVELS}. "
            "Leave out an identifier, or group the rare levels."
        )
    return levels

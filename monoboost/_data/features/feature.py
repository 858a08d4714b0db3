"""What a model makes of one column, and turning its values into numbers."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from monoboost._data.features.levels import Levels
from monoboost._data.features.rounding import Roundings
from monoboost._data.input.column import Column, Numbers, distinct
from monoboost._data.input.values import KINDS, Label, measure, parsed_time, time_of
from monoboost._typing import Array

MEASURED = ("number", "date", "instant", "duration")
LABELLED = ("category", "ordered")


@dataclass(frozen=True)
class Feature:
    """One feature of a model.

    Attributes
    ----------
    kind
        One of MEASURED or of LABELLED.
    levels
        The labels of a LABELLED feature.
    special
        The special codes of a MEASURED one.
    edges
        The only thresholds that it may use, or None if it may use any.
    is_empty
        Whether training saw no value in it. Then every later value counts as missing.
    """

    kind: str = "number"
    levels: tuple[Label, ...] = ()
    special: tuple[float, ...] = ()
    edges: tuple[float, ...] | None = None
    is_empty: bool = False

    @cached_property
    def lookup(self) -> Levels:
        """Finds a value among the levels."""
        return Levels(self.levels, self.kind == "ordered")

    @cached_property
    def roundings(self) -> Roundings:
        """The special codes and edges that float32 would move."""
        if self.kind != "number":
            return Roundings((), ())
        return Roundings(self.special, self.edges or ())

    def encode(self, column: Column, where: str, dropped: Array | None = None) -> Array:
        """Return a column as numbers. What the `dropped` rows hold is never an error."""
        if self.is_empty:
            n_rows = len(column.values if isinstance(column, Numbers) else column.codes)
            return np.full(n_rows, np.nan, np.float32)
        if isinstance(column, Numbers) and self.kind in MEASURED:
            if column.kind != self.kind and not column.is_blank():
                self._refuse_kind(KINDS[column.kind], where)
            return column.with_nan()
        column = distinct(column, dropped)
        if column.typed and self.kind == "number" and column.examples():
            raise TypeError(
                f"{where} holds categories, but the model takes real numbers there. Convert the "
                "column. If the model was trained on the categories' codes, as XGBoost before "
                "3.1 is, pass column.cat.codes.where(column.notna())."
            )
        numbers = []
        counts = None
        for place, value in enumerate(column.values):
            try:
                numbers.append(self.encode_value(value, where))
            except (ValueError, TypeError):
                # A categorical type may list a value that no row holds.
                counts = counts or column.counts()
                if counts[place]:
                    raise
                numbers.append(math.nan)
        return column.mapped(numbers, np.float64 if self.kind in MEASURED else np.float32)

    def encode_value(self, value: Any, where: str) -> float:
        """Return one value as a number: a level as its code, and missing as NaN."""
        if type(value) is str:  # the usual case comes first, for the sake of predict_one
            code = self.lookup.codes.get(value)
            if code is not None:
                return code
        if self.kind in LABELLED:
            return self.lookup.code_of(value, where)
        if self.is_empty:
            return math.nan
        if isinstance(value, str) and self.kind in ("date", "instant"):
            value = parsed_time(value) or value
        kind, number = measure(value)
        if kind is not None and kind != self.kind:
            self._refuse_kind(f"{KINDS[kind]}, such as {value!r:.60}", where)
        if kind == "number" and number in self.roundings.meant:
            return self.roundings.read_one(number, isinstance(value, np.float32), where)
        return number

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
        if abs(number) >= 10**digits:  # 1250000 reads better than 1.25e+06
            digits = max(digits, 12)
        return f"{number:.{digits}g}"

    def _refuse_kind(self, found: str, where: str) -> NoReturn:
        cure = "Convert the column"
        if self.kind in ("date", "instant"):
            cure += ", or give ISO 8601 text such as '2024-01-31'"
        raise TypeError(
            f"{where} holds {found}, but the model takes {KINDS[self.kind]} there. {cure}."
        )


NUMBER = Feature()

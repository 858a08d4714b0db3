"""Learning what kind of feature a training column is, and its levels."""

import math
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

from monoboost._data.features.feature import Feature
from monoboost._data.features.levels import MAX_LEVELS, refuse_rounded_label
from monoboost._data.features.misreads import refuse_misread_text
from monoboost._data.features.spellings import refuse_numbers_as_text
from monoboost._data.input.arrays import WIDE
from monoboost._data.input.column import Column, Distinct, Numbers, distinct
from monoboost._data.input.values import KINDS, Label, label_of
from monoboost._typing import Array

EXACT_TYPES = int | np.integer | Decimal


def learn(
    column: Column, declared: Any, where: str, name: str | None, dropped: Array | None
) -> Feature:
    """Return the feature for a training column, given its entry in `Params.categories`."""
    if isinstance(declared, tuple):
        return Feature("ordered", declared)
    if isinstance(column, Numbers) and declared is None:
        refuse_merged_column(column, where, dropped)
        return Feature(column.kind, is_empty=column.is_blank(dropped))
    column = distinct(column, dropped)
    if declared is None and column.typed == "ordered":
        return Feature("ordered", tuple(_labels(column.values, where)))
    if declared is None and column.typed is None:
        examples = column.examples()
        if "other" in examples:
            raise TypeError(
                f"{where} holds {examples['other']!r:.60}, which is no number, text, date or "
                "duration. Convert the column, declare it in `categories`, or leave it out."
            )
        if "text" not in examples:
            refuse_merged_column(column, where, None)
            return _measured(examples, where)
        refuse_misread_text(column, where, name)
    return Feature("category", tuple(_sorted(_held_labels(column, where))))


def with_new_levels(feature: Feature, column: Column, where: str, dropped: Array | None) -> Feature:
    """Return an unordered category with the column's unseen labels after its own levels."""
    labels = _held_labels(distinct(column, dropped), where)
    unseen = [label for label in labels if math.isnan(feature.lookup.code_of(label, where))]
    levels = _labels([*feature.levels, *_sorted(unseen)], where)
    return replace(feature, levels=tuple(levels))


def _measured(examples: dict[str, Any], where: str) -> Feature:
    if len(examples) > 1:
        kinds = " and ".join(f"{KINDS[kind]} ({value!r:.60})" for kind, value in examples.items())
        raise TypeError(f"{where} mixes {kinds}")
    return Feature(next(iter(examples), "number"), is_empty=not examples)


def _held_labels(column: Distinct, where: str) -> list[Label]:
    values = [value for value, _ in column.held()]
    for value in values:
        refuse_rounded_label(value, where)
    return _labels(values, where)


def _labels(values: list[Any], where: str) -> list[Label]:
    labels = [label for label in dict.fromkeys(map(label_of, values)) if label is not None]
    if len(labels) > MAX_LEVELS:
        raise ValueError(
            f"{where} has {len(labels)} levels, and the limit is {MAX_LEVELS}. "
            "Leave out an identifier, or group the rare levels."
        )
    refuse_numbers_as_text(labels, where)
    return labels


def _sorted(labels: list[Label]) -> list[Label]:
    return sorted(labels, key=lambda label: (isinstance(label, str), label))


def refuse_merged_column(column: Column, where: str, dropped: Array | None) -> None:
    """Check integers beside nulls or among objects, which become floats as they are encoded."""
    if isinstance(column, Distinct):
        exact: list[Any] = [value for value, _ in column.held() if isinstance(value, EXACT_TYPES)]
        wide = [label_of(value) for value in exact if value == value and abs(value) >= WIDE]
        refuse_merged(np.array([n for n in wide if isinstance(n, int)], object), where)
    elif column.nulls is not None:
        absent = column.nulls if dropped is None else column.nulls | dropped
        refuse_merged(column.values[~absent], where)


def refuse_merged(integers: Array, where: str) -> None:
    """Raise ValueError if float64 cannot tell two of these integers apart."""
    integers = np.unique(integers)
    merged = np.flatnonzero(np.diff(integers.astype(np.float64)) == 0)
    if len(merged):
        low, high = integers[merged[0] : merged[0] + 2]
        raise ValueError(
            f"{where} holds {low} and {high}, which are one number in float64. Declare it in "
            "`categories` if they are labels. Else subtract an offset, or convert the column to "
            "float to accept that."
        )

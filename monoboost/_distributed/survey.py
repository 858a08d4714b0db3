"""The first pass: what each partition's columns hold, and its labels."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from monoboost._data.features.declarations import Declarations
from monoboost._data.features.feature import MEASURED, NUMBER
from monoboost._data.features.inference import learn, refuse_merged_column
from monoboost._data.features.learning import set_aside
from monoboost._data.features.levels import MAX_LEVELS
from monoboost._data.features.schema import Schema, describe
from monoboost._data.input.column import Column, Distinct, Numbers, distinct
from monoboost._data.input.inputs import Input
from monoboost._data.input.values import label_of
from monoboost._data.input.vectors import per_row
from monoboost._data.raw_data import RawData
from monoboost._data.target_reader import TargetReader, void_rows
from monoboost._data.targets.classes import ClassLabels
from monoboost._data.targets.terms import read_term
from monoboost._distributed.dask.partitions import fingerprint_of
from monoboost._typing import Array

MAX_COUNTED = MAX_LEVELS + 9  # enough to be over the limit, even if some turn out to be missing


class ValueCounts(Distinct):
    """A column's distinct values, with the number of rows of each in place of the rows' codes."""

    def counts(self) -> list[int]:
        return list(self.codes.tolist())


class Blank(Numbers):
    """A column with nothing but missing values, whose type counts only if no partition has any."""


class PartitionFacts(NamedTuple):
    """What the client learns of a partition.

    Attributes
    ----------
    n_rows
        Of weight above 0.
    fingerprint
        A hash of some of its rows.
    columns
        By position, a summary of each column that is not plainly numbers.
    classes
        Its labels, if they are classes.
    """

    n_rows: int
    fingerprint: str
    names: tuple[str, ...] | None
    n_features: int
    columns: dict[int, Column]
    classes: ValueCounts | None


def survey(
    raw_data: RawData, declared: Declarations | None, has_classes: bool
) -> tuple[PartitionFacts, RawData] | None:
    """Return the facts, and the rows without their features; None if none has any weight.

    `declared` is None for validation rows, whose columns teach nothing.
    """
    X = Input(raw_data.X, densifies=True)
    weight = None if raw_data.weight is None else per_row(raw_data.weight, "weight", X.n_rows)
    if void_rows(raw_data, X, weight).all():
        return None
    if X.is_sparse:
        raise TypeError("monoboost.dask does not take sparse partitions")
    reader = TargetReader(raw_data, X)
    columns = dict[int, Column]()
    if declared is not None:
        set_aside(X, raw_data.named_columns(), declared)
        columns = _summarise_columns(X, declared, reader.dropped)

    # The vectors are copied, since a view would keep the whole partition in memory.
    y = X.paired(raw_data.y, "y")
    offset = X.paired(raw_data.offset, "offset")
    classes = None
    if has_classes:
        y = ClassLabels(y, X.n_rows, reader.dropped).column
        classes = _value_counts(y)
    else:
        y = per_row(y, "y", X.n_rows).copy()
    if isinstance(offset, str):
        offset = read_term("offset", offset, X)
    exposure = raw_data.exposure
    if exposure is not None:
        exposure = read_term("exposure", exposure, X)
    vectors = [None if part is None else np.array(part) for part in (weight, offset, exposure)]

    facts = PartitionFacts(
        n_rows=X.n_rows if reader.kept is None else len(reader.kept),
        fingerprint=fingerprint_of(raw_data.X),
        names=X.names,
        n_features=X.n_features,
        columns=columns,
        classes=classes,
    )
    return facts, RawData(np.empty((X.n_rows, 0)), y, *vectors)


def _summarise_columns(
    X: Input, declared: Declarations, dropped: Array | None
) -> dict[int, Column]:
    declared_levels = declared.levels_by_position(X.n_features, X.names)
    columns = dict[int, Column]()

    def note(j: int, column: Column) -> Array:
        where = describe(j, X.names)
        if j in declared_levels or isinstance(column, Distinct):
            columns[j] = _summary(distinct(column, dropped), j in declared_levels, where)
        else:
            refuse_merged_column(column, where, dropped)
            kind = Blank if column.is_blank(dropped) else Numbers
            columns[j] = kind(np.empty(0), column.kind)
        return np.broadcast_to(0.0, X.n_rows)  # the values are not needed yet

    X.columns(X.names, declared_levels, note)
    return columns


def _summary(column: Distinct, is_declared: bool, where: str) -> Column:
    """Keep no more than it takes to learn the feature, or to refuse it."""
    if is_declared or column.typed:
        return _value_counts(column)
    kinds = list(column.examples())
    if len(kinds) != 1 or kinds[0] not in MEASURED:
        return _value_counts(column)
    refuse_merged_column(column, where, None)
    return Numbers(np.empty(0), kinds[0])


def _value_counts(column: Distinct) -> ValueCounts:
    values = []
    counts = []
    for value, count in zip(column.values, column.counts(), strict=True):
        if count or column.typed == "ordered":  # an order includes the levels that no row holds
            values.append(value)
            counts.append(count)
    return ValueCounts(values[:MAX_COUNTED], np.array(counts[:MAX_COUNTED], np.int64), column.typed)


def merged(parts: list[Column], where: str) -> Column:
    """Return a column that teaches what all these parts of it would together."""
    counted = [
        part for part in parts if isinstance(part, Distinct) and (part.examples() or part.typed)
    ]
    kinds = {part.kind for part in parts if type(part) is Numbers}
    is_blank = not counted and not kinds
    if is_blank:
        kinds = {part.kind for part in parts if isinstance(part, Blank)} - {"number"}
    if not counted and len(kinds) < 2:
        one_value = np.nan if is_blank else 0.0
        return Numbers(np.array([one_value]), next(iter(kinds), "number"))

    _refuse_mixed_types(counted, kinds, where)
    totals = Counter[Any]()
    for part in counted:
        for value, count in zip(part.values, part.counts(), strict=True):
            totals[value] += count
    return ValueCounts(list(totals), np.array(list(totals.values()), np.int64), counted[0].typed)


def _refuse_mixed_types(counted: list[Distinct], kinds: set[str], where: str) -> None:
    """Raise TypeError if partitions disagree. `kinds` are those of the ones that hold numbers."""
    orders = {
        tuple(map(label_of, part.values)) if part.typed == "ordered" else None for part in counted
    }
    all_kinds = kinds.union(*(part.examples() for part in counted))
    has_categories = any(part.typed for part in counted)
    if len(orders) > 1 or (kinds and (len(all_kinds) > 1 or has_categories)):
        raise TypeError(
            f"{where} has one type or order of levels in some partitions, and another in others"
        )


def learn_schema(found: list[PartitionFacts], declared: Declarations) -> Schema:
    """Return the schema that the partitions have together."""
    names = found[0].names
    n_features = found[0].n_features
    if any((facts.names, facts.n_features) != (names, n_features) for facts in found):
        raise ValueError("the partitions of X do not all have the same columns")
    declared_levels = declared.levels_by_position(n_features, names)
    features = [NUMBER] * n_features
    for j in {j for facts in found for j in facts.columns}:
        where = describe(j, names)
        column = merged([facts.columns[j] for facts in found if j in facts.columns], where)
        name = names[j] if names else None
        features[j] = learn(column, declared_levels.get(j), where, name, None)
    return declared.applied_to(Schema(tuple(features), names))

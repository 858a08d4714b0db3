"""The first pass: what each partition's columns hold, and its labels."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from monoboost._by_feature import by_position
from monoboost._data.features.feature import MEASURED, NUMBER
from monoboost._data.features.inference import learn, refuse_merged_column
from monoboost._data.features.learning import declared_schema, set_aside
from monoboost._data.features.levels import MAX_LEVELS
from monoboost._data.features.schema import Schema, describe
from monoboost._data.input.column import Column, Distinct, Numbers, distinct
from monoboost._data.input.inputs import Input
from monoboost._data.input.values import label_of
from monoboost._data.input.vectors import per_row
from monoboost._data.raw_data import RawData
from monoboost._data.targets.classes import ClassLabels
from monoboost._data.targets.reading import dropped_rows, void_rows
from monoboost._data.targets.terms import read_term
from monoboost._distributed.dask.partitions import mark_of
from monoboost._params import Params
from monoboost._typing import Array


class Tally(Distinct):
    """A column's distinct values, with the number of rows of each in place of the rows' codes."""

    def counts(self) -> list[int]:
        return list(self.codes.tolist())


class Blank(Numbers):
    """A column with nothing but missing values, whose type counts only if no partition has any."""


class Findings(NamedTuple):
    """What the client learns of a partition."""

    n_rows: int  # of weight above 0
    mark: str
    names: tuple[str, ...] | None
    n_features: int
    columns: dict[int, Column]
    classes: Tally | None


def survey(
    given: RawData, params: Params | None, has_classes: bool
) -> tuple[Findings, RawData] | None:
    """Return the findings, and the rows without their features; None if none has any weight.

    `params` is None for validation rows, whose columns teach nothing.
    """
    X = Input(given.X, densifies=True)
    weight = None if given.weight is None else per_row(given.weight, "weight", X.n_rows)
    if void_rows(given, X, weight).all():
        return None
    if X.is_sparse:
        raise TypeError("monoboost.dask does not take sparse partitions")
    dropped = dropped_rows(given, X)
    columns = dict[int, Column]()
    if params is not None:
        set_aside(X, given.named_columns(), params)
        declared = by_position("categories", params.categories, X.n_features, X.names)

        def note(j: int, column: Column) -> Array:
            where = describe(j, X.names)
            if j in declared or isinstance(column, Distinct):
                columns[j] = _summary(distinct(column, dropped), j in declared, where)
            else:
                refuse_merged_column(column, where, dropped)
                kind = Blank if column.is_blank(dropped) else Numbers
                columns[j] = kind(np.empty(0), column.kind)
            return np.broadcast_to(0.0, X.n_rows)

        X.columns(X.names, declared, note)
    y = X.paired(given.y, "y")
    offset = X.paired(given.offset, "offset")
    classes = ClassLabels(y, X.n_rows, dropped).column if has_classes else None
    if isinstance(offset, str):
        offset = read_term("offset", offset, X)
    exposure = None if given.exposure is None else read_term("exposure", given.exposure, X)
    y = per_row(y, "y", X.n_rows) if classes is None else classes
    vectors = (
        None if v is None else v if isinstance(v, Distinct) else np.array(v)
        for v in (y, weight, offset, exposure)
    )
    n_rows = X.n_rows - (0 if dropped is None else int(dropped.sum()))
    found = Findings(
        n_rows, mark_of(given.X), X.names, X.n_features, columns, classes and _tally(classes)
    )
    return found, RawData(np.empty((X.n_rows, 0)), *vectors)


def _summary(column: Distinct, labelled: bool, where: str) -> Column:
    """Keep no more than it takes to learn the feature, or to refuse it."""
    kinds = [] if labelled or column.typed else list(column.examples())
    if len(kinds) != 1 or kinds[0] not in MEASURED:
        return _tally(column)
    refuse_merged_column(column, where, None)
    return Numbers(np.empty(0), kinds[0])


def _tally(column: Distinct) -> Tally:
    pairs = zip(column.values, column.counts(), strict=True)
    kept = [pair for pair in pairs if pair[1] or column.typed == "ordered"][: MAX_LEVELS + 9]
    return Tally(
        [value for value, _ in kept], np.array([n for _, n in kept], np.int64), column.typed
    )


def merged(parts: list[Column], where: str) -> Column:
    """Return a column that teaches what all these parts of it would together."""
    tallies = [
        part for part in parts if isinstance(part, Distinct) and (part.examples() or part.typed)
    ]
    kinds = {part.kind for part in parts if type(part) is Numbers}
    is_blank = not tallies and not kinds
    if is_blank:
        kinds = {part.kind for part in parts if isinstance(part, Blank)} - {"number"}
    if not tallies and len(kinds) < 2:
        return Numbers(np.array([np.nan if is_blank else 0.0]), next(iter(kinds), "number"))
    found = {kind for tally in tallies for kind in tally.examples()}
    orders = {
        tuple(map(label_of, tally.values)) if tally.typed == "ordered" else None
        for tally in tallies
    }
    if len(orders) > 1 or (
        kinds and (len(kinds | found) > 1 or any(tally.typed for tally in tallies))
    ):
        raise TypeError(
            f"{where} has one type or order of levels in some partitions, and another in others"
        )
    counts = Counter[Any]()
    for tally in tallies:
        for value, count in zip(tally.values, tally.counts(), strict=True):
            counts[value] += count
    return Tally(list(counts), np.array(list(counts.values()), np.int64), tallies[0].typed)


def learn_schema(found: list[Findings], params: Params) -> Schema:
    """Return the schema that the partitions have together."""
    names = found[0].names
    count = found[0].n_features
    if any((findings.names, findings.n_features) != (names, count) for findings in found):
        raise ValueError("the partitions of X do not all have the same columns")
    declared = by_position("categories", params.categories, count, names)
    features = [NUMBER] * count
    for j in {j for findings in found for j in findings.columns}:
        where = describe(j, names)
        column = merged([findings.columns[j] for findings in found if j in findings.columns], where)
        features[j] = learn(column, declared.get(j), where, names[j] if names else None, None)
    return declared_schema(Schema(tuple(features), names), params)

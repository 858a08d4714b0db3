"""Choosing the edges between each feature's codes."""

from collections.abc import Callable

import numpy as np

from monoboost._core.codebook import Codebook, Scale
from monoboost._core.columns import Columns
from monoboost._core.edges import bin_edges
from monoboost._core.team import Team
from monoboost._data.arrays import Array
from monoboost._data.schema import Schema

SORT_COST = 15.0  # nanoseconds for each value
BYTE_CODES = 256

# From a feature, its values (which it may spoil), their integer weights or None, and the thread.
Measure = Callable[[int, Array, Array | None, int], Scale]


def training_book(
    columns: Columns,
    weights: Array | None,
    scales: list[Scale],
    fixed: dict[int, tuple[float, ...]],
    max_bins: int | None,
    team: Team,
) -> Codebook:
    """Return codes for bins at quantiles of the weights; with no `max_bins`, one for each value."""
    totals = np.empty((team.size, columns.n_rows + 2), np.int64)

    def measure(feature: int, values: Array, counts: Array | None, thread: int) -> Scale:
        scale, bins = scales[feature], max_bins or len(values) + BYTE_CODES
        if scale.n_levels:
            return scale
        if feature in fixed:
            return _with_edges(scale, np.array(fixed[feature], np.float64), values)
        if max_bins is None and not scale.special:
            return _by_value(scale, values)
        values, counts, missing = ordinary_values(scale, values, counts)
        edges = bin_edges(values, counts, bins, spare_bins(scale, missing, bins), totals[thread])
        return scale._replace(edges=edges, missing=missing)

    return _codebook(measure, columns, weights, team)


def ordinary_values(
    scale: Scale, values: Array, counts: Array | None
) -> tuple[Array, Array | None, bool]:
    """Return the ordinary values, sorted in place if it can, their weights, and if any is NaN."""
    if scale.special:
        ordinary = ~np.isin(values, scale.special)
        values, counts = values[ordinary], None if counts is None else counts[ordinary]
    if counts is None:
        values.sort()
    else:
        order = values.argsort()
        values, counts = values[order], counts[order]
    present = int(values.searchsorted(np.nan))
    return values[:present], None if counts is None else counts[:present], present < len(values)


def spare_bins(scale: Scale, missing: bool, bins: int) -> int:
    """Return the bins to leave for other codes, so that all of them fit a byte."""
    return missing + 2 * len(scale.special) if bins == BYTE_CODES else 0


def book_for_others(book: Codebook, columns: Columns, team: Team) -> Codebook:
    """Return codes for other rows, on which any tree can run that was grown on `book`."""

    def measure(feature: int, values: Array, counts: Array | None, thread: int) -> Scale:
        scale = book.scales[feature]
        return (
            _by_value(scale, values) if scale.by_value else _with_edges(scale, scale.edges, values)
        )

    return _codebook(measure, columns, None, team)


def _with_edges(scale: Scale, edges: Array, values: Array) -> Scale:
    return scale._replace(edges=edges, missing=bool(np.isnan(values).any()))


def _by_value(scale: Scale, values: Array) -> Scale:
    """Give each distinct value a code, so that any threshold falls between two codes."""
    values = np.unique(values)
    edges = np.append(-np.inf, values[np.isfinite(values)])
    return scale._replace(edges=edges, missing=bool(np.isnan(values[-1])), by_value=True)


def _codebook(measure: Measure, columns: Columns, weights: Array | None, team: Team) -> Codebook:
    if columns.sparse:
        return Codebook(_sparse_scales(measure, columns, weights))
    count = columns.n_features
    # Reading a few features at once is quicker, within less memory than training needs anyway.
    size = min(8, max(1, (count + 18) // (4 * team.size) - 1), -(-count // team.size))

    # Memory that a worker thread allocated would stay with that thread once freed.
    copies = np.empty((team.size, size, columns.n_rows))

    def some(group: int, thread: int) -> list[Scale]:
        first = group * size
        values = copies[thread, : count - first]
        columns.copy_to(first, values)
        return [measure(first + j, own, weights, thread) for j, own in enumerate(values)]

    groups = team.map(some, -(-count // size), SORT_COST * columns.n_rows * count)
    return Codebook([scale for group in groups for scale in group])


def _sparse_scales(measure: Measure, columns: Columns, weights: Array | None) -> list[Scale]:
    """Measure each feature's stored values, and one zero with the weight of all the other rows."""
    scales, total = [], columns.n_rows if weights is None else weights.sum()
    for feature in range(columns.n_features):
        rows, values = columns.stored(feature)
        counts = np.ones(len(values), np.int64)
        if weights is not None:
            counts[:-1] = weights[rows]
        counts[-1] = total - (len(rows) if weights is None else counts[:-1].sum())
        held = min(len(values), columns.n_rows)
        scales.append(measure(feature, values[:held], counts[:held], 0))
    return scales


def refuse_merged_integers(columns: Columns, schema: Schema) -> None:
    """Raise ValueError if float64 cannot tell two of a feature's integers apart."""
    for feature, stored in columns.wide_integers():
        distinct = np.unique(stored)
        merged = np.flatnonzero(np.diff(distinct.astype(np.float64)) == 0)
        if len(merged):
            low, high = distinct[merged[0] : merged[0] + 2]
            raise ValueError(
                f"{schema.describe(feature)} holds {low} and {high}, which are one number in "
                "float64. Subtract an offset, or convert the column to float to accept that."
            )

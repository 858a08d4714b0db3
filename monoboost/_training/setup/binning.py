"""Choosing the edges between each feature's codes."""

from collections.abc import Callable

import numpy as np

from monoboost._core.binning.bin_mapper import Codebook, Scale
from monoboost._core.binning.columns import Columns
from monoboost._core.binning.edges import bin_edges
from monoboost._core.runtime.thread_pool import Team
from monoboost._data.inference import refuse_merged
from monoboost._data.schema import Schema
from monoboost._typing import Array

SORT_COST = 15.0  # nanoseconds for each value
BYTE_CODES = 256

# From a feature's scale without edges, its values (which it may spoil), their integer weights or
# None, and the thread.
Measure = Callable[[Scale, Array, Array | None, int], Scale]


def training_book(
    columns: Columns,
    weights: Array | None,
    scales: list[Scale],
    schema: Schema,
    max_bins: int | None,
    team: Team,
) -> Codebook:
    """Return codes for bins at quantiles of the weights; with no `max_bins`, one for each value."""
    totals = np.empty((team.size, columns.n_rows + 2), np.int64)

    def measure(scale: Scale, values: Array, counts: Array | None, thread: int) -> Scale:
        bins = max_bins or len(values) + BYTE_CODES
        if scale.n_levels:
            return scale
        if (fixed := schema.features[scale.feature].edges) is not None:
            return _with_edges(scale, np.array(fixed, np.float64), values)
        if max_bins is None and not scale.special:
            return _by_value(scale, values)
        values, counts, missing = ordinary_values(scale, values, counts)
        edges = bin_edges(values, counts, bins, spare_bins(scale, missing, bins), totals[thread])
        return scale._replace(edges=edges, missing=missing)

    return _codebook(measure, scales, columns, weights, team)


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
    if bins != BYTE_CODES:
        return 0
    return 1 + len(scale.special) if scale.special else int(missing)


def book_for_others(book: Codebook, columns: Columns, team: Team) -> Codebook:
    """Return codes for other rows, on which any tree can run that was grown on `book`."""

    def measure(scale: Scale, values: Array, counts: Array | None, thread: int) -> Scale:
        return (
            _by_value(scale, values) if scale.by_value else _with_edges(scale, scale.edges, values)
        )

    return _codebook(measure, book.scales, columns, None, team)


def _with_edges(scale: Scale, edges: Array, values: Array) -> Scale:
    return scale._replace(edges=edges, missing=bool(np.isnan(values).any()))


def _by_value(scale: Scale, values: Array) -> Scale:
    """Give each distinct value a code, so that any threshold falls between two codes."""
    values = np.unique(values)
    edges = np.append(-np.inf, values[np.isfinite(values)])
    return scale._replace(edges=edges, missing=bool(np.isnan(values[-1])), by_value=True)


def _codebook(
    measure: Measure, scales: list[Scale], columns: Columns, weights: Array | None, team: Team
) -> Codebook:
    if columns.sparse:
        return Codebook(_sparse_scales(measure, scales, columns, weights))
    count = len(scales)
    # Reading a few features at once is quicker, within less memory than training needs anyway.
    size = min(8, max(1, (count + 18) // (4 * team.size) - 1), -(-count // team.size))
    if count < columns.n_features:  # then they are no neighbours
        size = 1

    # Memory that a worker thread allocated would stay with that thread once freed.
    copies = np.empty((team.size, size, columns.n_rows))

    def some(group: int, thread: int) -> list[Scale]:
        first = group * size
        values = copies[thread, : count - first]
        columns.copy_to(scales[first].feature, values)
        return [measure(scales[first + j], own, weights, thread) for j, own in enumerate(values)]

    groups = team.map(some, -(-count // size), SORT_COST * columns.n_rows * count)
    return Codebook([scale for group in groups for scale in group])


def _sparse_scales(
    measure: Measure, scales: list[Scale], columns: Columns, weights: Array | None
) -> list[Scale]:
    """Measure each feature's stored values, and one zero with the weight of all the other rows."""
    measured = []
    total = columns.n_rows if weights is None else weights.sum()
    for scale in scales:
        rows, values = columns.stored(scale.feature)
        counts = np.ones(len(values), np.int64)
        if weights is not None:
            counts[:-1] = weights[rows]
        counts[-1] = total - (len(rows) if weights is None else counts[:-1].sum())
        held = min(len(values), columns.n_rows)
        measured.append(measure(scale, values[:held], counts[:held], 0))
    return measured


def refuse_merged_integers(columns: Columns, schema: Schema) -> None:
    """Raise ValueError if float64 cannot tell two of a feature's integers apart."""
    for feature, stored in columns.wide_integers():
        refuse_merged(stored, schema.describe(feature))

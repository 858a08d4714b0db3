"""Choosing the edges between each feature's codes."""

from collections.abc import Callable

import numpy as np

from monoboost._core.coded import Codebook
from monoboost._core.columns import Columns
from monoboost._core.edges import bin_edges
from monoboost._core.team import Team
from monoboost._data.arrays import Array
from monoboost._data.schema import Schema

SORT_COST = 15.0  # nanoseconds for each value

Edges = tuple[Array, bool]  # one feature's, and whether it has missing values


def bin_book(columns: Columns, weights: Array | None, max_bins: int, team: Team) -> Codebook:
    """Return codes for bins: at quantiles of the integer weights, or one a value where they fit."""
    totals = np.empty((team.size, columns.n_rows + 1), np.int64)

    def edges(feature: int, values: Array, thread: int) -> Edges:
        counts = None
        if weights is None:
            values.sort()
        else:
            order = values.argsort()
            values, counts = values[order], weights[order]
        present = int(values.searchsorted(np.nan))
        missing = present < len(values)
        return bin_edges(values[:present], counts, max_bins, missing, totals[thread]), missing

    return _codebook(edges, columns, team)


def value_book(columns: Columns, team: Team) -> Codebook:
    """Return a code for each distinct value, so that any threshold falls between two codes."""

    def edges(feature: int, values: Array, thread: int) -> Edges:
        values = np.unique(values)
        return np.append(-np.inf, values[np.isfinite(values)]), bool(np.isnan(values[-1]))

    return _codebook(edges, columns, team)


def same_bins(book: Codebook, columns: Columns, team: Team) -> Codebook:
    """Return the bins of `book` for other rows, which may be missing in other features."""

    def edges(feature: int, values: Array, thread: int) -> Edges:
        return book.edges[feature], bool(np.isnan(values).any())

    return _codebook(edges, columns, team)


def _codebook(edges: Callable[[int, Array, int], Edges], columns: Columns, team: Team) -> Codebook:
    count = columns.n_features
    # Reading a few features at once is quicker, within less memory than training needs anyway.
    size = min(8, max(1, count // (5 * team.size)))

    # Memory that a worker thread allocated would stay with that thread once freed.
    copies = np.empty((team.size, size, columns.n_rows))

    def some(group: int, thread: int) -> list[Edges]:
        first = group * size
        values = copies[thread, : count - first]
        columns.copy_to(first, values)
        return [edges(first + j, own, thread) for j, own in enumerate(values)]

    groups = team.map(some, -(-count // size), SORT_COST * columns.n_rows * count)
    found = [own for group in groups for own in group]
    return Codebook([own for own, _ in found], [missing for _, missing in found], range(count))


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

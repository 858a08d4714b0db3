"""Choosing the edges between each feature's bins."""

import math
from collections.abc import Callable

import numpy as np

from monoboost._core.binning.bin_mapper import BinMapper, BinSpec
from monoboost._core.binning.columns import Columns
from monoboost._core.binning.edges import bin_edges
from monoboost._core.runtime.thread_pool import ThreadPool
from monoboost._data.features.inference import refuse_merged
from monoboost._data.features.schema import Schema
from monoboost._typing import Array

# Nanoseconds for each value.
COPY_COST = 1.0
SORT_COST = 15.0
BYTE_BINS = 256
MAX_PER_THREAD = 8  # features that one pass over the rows copies out
COPY_ROWS = 2**18  # in one task, so that Ctrl-C is seen soon

# Completes a feature's BinSpec. It also takes the feature's values, which it may reorder, their
# integer weights or None, and the number of the thread.
Measure = Callable[[BinSpec, Array, Array | None, int], BinSpec]


def training_mapper(
    columns: Columns,
    weights: Array | None,
    bin_specs: list[BinSpec],
    schema: Schema,
    max_bins: int | None,
    pool: ThreadPool,
) -> BinMapper:
    """Return bins at quantiles of the weights; with no `max_bins`, one for each value."""
    totals = np.empty((pool.size, columns.n_rows + 2), np.int64)

    def measure(bin_spec: BinSpec, values: Array, counts: Array | None, thread: int) -> BinSpec:
        bins = max_bins or len(values) + BYTE_BINS
        if bin_spec.n_levels:
            return bin_spec
        if (fixed := schema.features[bin_spec.feature].edges) is not None:
            return _with_edges(bin_spec, np.array(fixed, np.float64), values)
        if max_bins is None and not bin_spec.special:
            return _by_value(bin_spec, values)
        values, counts, missing = ordinary_values(bin_spec, values, counts)
        edges = bin_edges(values, counts, bins, spare_bins(bin_spec, missing, bins), totals[thread])
        return bin_spec._replace(edges=edges, missing=missing)

    return _mapper(measure, bin_specs, columns, weights, pool)


def ordinary_values(
    bin_spec: BinSpec, values: Array, counts: Array | None
) -> tuple[Array, Array | None, bool]:
    """Return the ordinary values, sorted in place if it can, their weights, and if any is NaN."""
    if bin_spec.special:
        ordinary = ~np.isin(values, bin_spec.special)
        values = values[ordinary]
        counts = None if counts is None else counts[ordinary]
    if counts is None:
        values.sort()
    else:
        order = values.argsort()
        values = values[order]
        counts = counts[order]
    present = int(values.searchsorted(np.nan))  # NaN sorts last
    if counts is not None:
        counts = counts[:present]
    return values[:present], counts, present < len(values)


def spare_bins(bin_spec: BinSpec, missing: bool, bins: int) -> int:
    """Return the bins to leave for missing and special codes, so that all fit a byte."""
    if bins != BYTE_BINS:
        return 0
    if bin_spec.special:
        return 1 + len(bin_spec.special)
    return int(missing)


def mapper_for_others(mapper: BinMapper, columns: Columns, pool: ThreadPool) -> BinMapper:
    """Return bins for other rows, on which any tree can run that was grown on `mapper`."""

    def measure(bin_spec: BinSpec, values: Array, counts: Array | None, thread: int) -> BinSpec:
        if bin_spec.by_value:
            return _by_value(bin_spec, values)
        return _with_edges(bin_spec, bin_spec.edges, values)

    return _mapper(measure, mapper.bin_specs, columns, None, pool)


def _with_edges(bin_spec: BinSpec, edges: Array, values: Array) -> BinSpec:
    return bin_spec._replace(edges=edges, missing=bool(np.isnan(values).any()))


def _by_value(bin_spec: BinSpec, values: Array) -> BinSpec:
    """Give each distinct value a bin, so that any threshold falls between two bins."""
    values = np.unique(values)
    edges = np.append(-np.inf, values[np.isfinite(values)])
    return bin_spec._replace(edges=edges, missing=bool(np.isnan(values[-1])), by_value=True)


def _mapper(
    measure: Measure,
    bin_specs: list[BinSpec],
    columns: Columns,
    weights: Array | None,
    pool: ThreadPool,
) -> BinMapper:
    if columns.sparse:
        return BinMapper(_sparse_bin_specs(measure, bin_specs, columns, weights))
    count = len(bin_specs)
    # One pass over the rows copies out a group of features: as many as fit in less memory than
    # training needs anyway.
    per_thread = min(max(1, (count + 18) // (4 * pool.size) - 1), MAX_PER_THREAD)
    size = min(per_thread * pool.size, count)
    if count < columns.n_features:  # then they are no neighbours
        size = 1
    copies = np.empty((size, columns.n_rows))
    measured = []
    for first in range(0, count, size):
        group = bin_specs[first : first + size]
        measured += _measure_group(measure, group, columns, weights, copies[: len(group)], pool)
    return BinMapper(measured)


def _measure_group(
    measure: Measure,
    bin_specs: list[BinSpec],
    columns: Columns,
    weights: Array | None,
    copies: Array,
    pool: ThreadPool,
) -> list[BinSpec]:
    """The threads share the rows to copy some features out, and then share the features."""
    n_parts = max(pool.size, math.ceil(columns.n_rows / COPY_ROWS))
    part_rows = math.ceil(columns.n_rows / n_parts)

    def copy_part(part: int, thread: int) -> None:
        columns.copy_to(bin_specs[0].feature, copies, part * part_rows, (part + 1) * part_rows)

    def measure_one(j: int, thread: int) -> BinSpec:
        return measure(bin_specs[j], copies[j], weights, thread)

    pool.map(copy_part, n_parts, COPY_COST * copies.size)
    return pool.map(measure_one, len(bin_specs), SORT_COST * copies.size)


def _sparse_bin_specs(
    measure: Measure, bin_specs: list[BinSpec], columns: Columns, weights: Array | None
) -> list[BinSpec]:
    """Measure each feature's stored values, and one zero with the weight of all the other rows."""
    measured = []
    total = columns.n_rows if weights is None else weights.sum()
    for bin_spec in bin_specs:
        rows, values = columns.stored(bin_spec.feature)
        counts = np.ones(len(values), np.int64)
        if weights is not None:
            counts[:-1] = weights[rows]
        counts[-1] = total - counts[:-1].sum()
        held = min(len(values), columns.n_rows)  # without the zero, if every row is stored
        measured.append(measure(bin_spec, values[:held], counts[:held], 0))
    return measured


def refuse_merged_integers(columns: Columns, schema: Schema) -> None:
    """Raise ValueError if float64 cannot tell two of a feature's integers apart."""
    for feature, stored in columns.wide_integers():
        refuse_merged(stored, schema.describe(feature))

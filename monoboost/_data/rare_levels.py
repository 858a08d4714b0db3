"""Levels that rest on one observation are no evidence, so they are pooled with missing.

That is how an unseen level scores too, so the pool teaches the model what to make of new labels.
Levels with a few observations stay, and the split search weighs them against chance.

A level has one observation if all its rows are copies of one: the same label and features. So a
row of weight 3 is judged exactly as three copies of it are.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from monoboost._core.binning.columns import Columns
from monoboost._core.loss.losses import exps
from monoboost._core.numeric.statistics import RowWeights, mean
from monoboost._data.dataset import Dataset
from monoboost._data.features.declarations import Declarations
from monoboost._data.features.feature import Feature
from monoboost._data.features.levels import Levels
from monoboost._data.features.schema import Schema
from monoboost._data.features.spellings import refuse_twins
from monoboost._data.input.inputs import replace_features
from monoboost._data.input.values import Label
from monoboost._data.targets.outcome import Outcome
from monoboost._data.targets.rules import LabelRules
from monoboost._data.targets.targets import Targets
from monoboost._typing import Array

POOLED_FROM = 200  # rows. A smaller table may well have just one for each level
MANY = 10  # a row with this much weight or exposure stands for a group, as in an aggregated table
FEW_GROUPS = 100  # so many may each have just one outcome
UNIT = 1024  # sizes are whole multiples of 1 / UNIT, so that they add up exactly in any order
FIRST_ROWS = 2048  # these alone show of most levels that their labels vary
ALL_BITS = np.iinfo(np.uint64).max
MIXER = np.uint64(0x9E3779B97F4A7C15)


class Evidence(NamedTuple):
    """For each level of one category, what some rows show.

    Attributes
    ----------
    lowest
        The least hash of its rows.
    highest
        The greatest. They are equal if the rows are copies of one.
    size
        In that case, the number of units that they stand for, times UNIT².
    """

    lowest: Array
    highest: Array
    size: Array

    def joined(self, other: "Evidence") -> "Evidence":
        """Return what these rows and the other's show together."""
        return Evidence(
            np.minimum(self.lowest, other.lowest),
            np.maximum(self.highest, other.highest),
            self.size + other.size,
        )


class Pooling(NamedTuple):
    """The schema without its pooled levels, and each category's factor for `LevelPriors`."""

    schema: Schema
    noise_shares: dict[int, float]


def pool_rare_levels(
    dataset: Dataset,
    schema: Schema,
    outcome: Outcome,
    rules: LabelRules,
    declared: Declarations,
    known: Schema | None,
) -> Pooling:
    """Gather the evidence and pool, where all the rows are at hand. A cluster does so in steps."""
    targets = dataset.targets
    evidence = level_evidence(schema, dataset.columns, targets.y, row_sizes(targets, rules))
    return pooled(schema, evidence, TableFacts.of(targets, outcome), declared, known)


def categories_of(schema: Schema) -> list[int]:
    """Return the positions of the unordered categories that have levels."""
    features = ((j, feature) for j, (feature, _) in schema.encoded.items())
    return [j for j, feature in features if feature.kind == "category" and feature.levels]


def row_sizes(targets: Targets, rules: LabelRules) -> Array:
    """Return how many units each row stands for, times UNIT²: its weight, times its exposure.

    The unit of an exposure is the user's choice, and 365 days are no group. So it counts only if
    most rows have a total above 0, which single policies do not.
    """
    exposure = targets.exposure
    if rules.exposure == "count" and targets.offset is not None:
        exposure = exps(targets.offset)
    sizes: Array = np.full(len(targets.y), float(UNIT))
    if exposure is not None and not _is_mostly_zero(targets):
        sizes = np.rint(UNIT * exposure.clip(1, MANY))
    if targets.weight is None:
        return sizes * UNIT
    return np.asarray(sizes * np.rint(UNIT * targets.weight.clip(0, MANY)))


def level_evidence(schema: Schema, columns: Columns, y: Array, sizes: Array) -> dict[int, Evidence]:
    """Return the evidence for each category's levels."""
    codes = {}
    in_doubt = np.zeros(len(y), bool)
    found = {}
    for j in categories_of(schema):
        n_levels = len(schema.features[j].levels)
        # Missing takes the code after the last.
        codes[j] = np.fmin(columns.feature(j), n_levels).astype(np.int32)
        varies = _labels_vary(codes[j], y, n_levels)
        # A level whose labels vary gets the widest range of hashes, and needs no hashing.
        lowest = np.where(varies, np.uint64(0), np.uint64(ALL_BITS))
        found[j] = Evidence(lowest, ~lowest, np.zeros(n_levels + 1))
        if not varies.all():
            in_doubt |= ~varies[codes[j]]
    rows = np.flatnonzero(in_doubt)
    if len(rows):
        hashes = _row_hashes(columns.take(rows), y[rows])
        for j, evidence in found.items():
            np.minimum.at(evidence.lowest, codes[j][rows], hashes)
            np.maximum.at(evidence.highest, codes[j][rows], hashes)
            np.add.at(evidence.size, codes[j][rows], sizes[rows])
    return {j: Evidence._make(part[:-1] for part in evidence) for j, evidence in found.items()}


def _labels_vary(codes: Array, y: Array, n_levels: int) -> Array:
    """Mark the levels whose rows have more than one label, and missing."""
    varies: Array = np.arange(n_levels + 1) == n_levels
    for rows in (slice(FIRST_ROWS), slice(None)):
        if varies.all():
            break
        # Note any one label of each level, and look for a row that has another.
        some_label = np.empty(n_levels + 1)
        some_label[codes[rows]] = y[rows]
        differs = some_label[codes[rows]] != y[rows]
        varies[codes[rows][differs]] = True
    return varies


def _row_hashes(columns: Columns, y: Array) -> Array:
    def mixed(hashes: Array, values: Array) -> Array:
        # Every NaN has the same bits here, and so have 0.0 and -0.0.
        bits = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)
        hashes = (hashes ^ bits) * MIXER
        return np.asarray(hashes ^ hashes >> np.uint64(29))

    hashes = mixed(np.zeros(len(y), np.uint64), y)
    features = columns.stored_features() if columns.sparse else range(columns.n_features)
    for j in features:
        hashes = mixed(hashes, columns.feature(j))
    return hashes


class TableFacts(NamedTuple):
    """What pooling needs to know of the whole table.

    Attributes
    ----------
    n_rows
        With whole weights as repeats.
    has_whole_weights
        Whether the rows' sizes are counts of repeats.
    has_single_outcomes
        Whether the labels are classes or mostly 0, as no group's mean is.
    """

    n_rows: int
    has_whole_weights: bool
    has_single_outcomes: bool

    @classmethod
    def of(cls, targets: Targets, outcome: Outcome) -> "TableFacts":
        """Measure all the workers' rows."""
        weights = RowWeights(targets.weight, len(targets.y))
        is_binary = mean(((targets.y == 0) | (targets.y == 1)) * 1.0, targets.weight) == 1
        return cls(
            n_rows=weights.units,
            has_whole_weights=weights.are_whole and targets.exposure is None,
            has_single_outcomes=is_binary or bool(outcome.classes) or _is_mostly_zero(targets),
        )


def _is_mostly_zero(targets: Targets) -> bool:
    return mean((targets.y == 0) * 1.0, targets.weight) >= 0.5


def pooled(
    schema: Schema,
    evidence: Mapping[int, Evidence],
    table: TableFacts,
    declared: Declarations,
    known: Schema | None,
) -> Pooling:
    """Return the schema with only the levels that are evidence.

    Parameters
    ----------
    schema
        Has every level that the rows hold.
    evidence
        For each of its categories.
    table
        The training table.
    declared
        The features that are in its `categories` may have similar labels.
    known
        The schema of a model that is being continued. Its levels stay.
    """
    declared_levels = declared.levels_by_position(schema.n_features, schema.names)
    changed = {}
    noise_shares = {}
    for j, (lowest, highest, size) in evidence.items():
        is_single = lowest == highest
        is_group = is_single & (size >= MANY * UNIT**2)
        if table.has_single_outcomes and schema.n_features > 1 and is_group.sum() > FEW_GROUPS:
            is_group[:] = False  # the weights are amounts, such as each loan's balance
        is_kept = ~is_single | is_group | (table.n_rows < POOLED_FROM)
        if schema.n_features == 1 and table.has_whole_weights:
            # With no other feature to differ in, equal rows are not likely to be copies.
            is_kept |= size >= 2 * UNIT**2
        n_known = 0 if known is None else len(known.features[j].levels)
        is_kept[:n_known] = True
        levels = _kept_levels(schema.features[j].levels, is_kept)
        if j not in declared_levels:
            cure = "levels, declare the column in `categories`"
            refuse_twins(levels[n_known:], schema.describe(j), cure)
        changed[j] = replace(schema.features[j], levels=levels)
        # Where a level is one row, what differs between rows is no noise within a level.
        is_aggregated = 2 * is_group.sum() > is_kept.sum()
        noise_shares[j] = 0.0 if is_aggregated else min(1.0, table.n_rows / POOLED_FROM)
    return Pooling(schema.with_features(changed), noise_shares)


def _kept_levels(levels: tuple[Label, ...], is_kept: Array) -> tuple[Label, ...]:
    """Return the marked levels, and any other that `predict` would not take as simply unseen."""
    marked = tuple(level for level, kept in zip(levels, is_kept, strict=True) if kept)
    lookup = Levels(marked, is_ordered=False)
    return tuple(level for level in levels if not lookup.is_unrelated(level))


def recoded(columns: Columns, before: Schema, after: Schema) -> Columns:
    """Return columns that were encoded by one schema, as the one with pooled levels has them."""
    changed = {}
    for j in categories_of(before):
        if before.features[j] != after.features[j]:
            changed[j] = _new_codes(columns.feature(j), before.features[j], after.features[j])
    return replace_features(columns, changed)


def _new_codes(codes: Array, before: Feature, after: Feature) -> Array:
    by_code = [after.lookup.codes.get(level, np.nan) for level in before.levels]
    places = np.fmin(codes, len(by_code)).astype(np.intp)
    return np.asarray(np.array([*by_code, np.nan], np.float32).take(places))

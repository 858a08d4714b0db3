"""One worker's share of the rows: its labels, which rows they are, and then its part in the fit."""

import sys
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from distributed import get_worker

from monoboost._checks import about
from monoboost._core.binning.bin_mapper import BinMapper, BinSpec
from monoboost._core.binning.binned_matrix import BinnedMatrix
from monoboost._core.binning.columns import Columns
from monoboost._core.numeric.statistics import RowWeights
from monoboost._core.runtime.thread_pool import ThreadPool
from monoboost._data.dataset import Dataset, Targets
from monoboost._data.features.schema import Schema
from monoboost._data.input.inputs import Input
from monoboost._data.input.vectors import read_only
from monoboost._data.rare_levels import (
    Evidence,
    TableFacts,
    categories_of,
    level_evidence,
    row_sizes,
)
from monoboost._data.raw_data import RawData
from monoboost._data.targets.reading import checked_labels, dropped_rows, exposed
from monoboost._distributed.dask.exchange import Mailbox
from monoboost._model.model import Model
from monoboost._threads import thread_count
from monoboost._training.setup.binner import Binner
from monoboost._training.setup.binning import refuse_merged_integers
from monoboost._training.setup.fit_spec import FitSpec
from monoboost._training.setup.holdout import hold_out
from monoboost._training.setup.label_checks import huge_label, with_unit_weights
from monoboost._training.train import fit_rows
from monoboost._typing import Array

Surveys = dict[int, tuple[Any, RawData]]  # what the first pass gave, by partition


class Choice(NamedTuple):
    """Some rows of a partition, and for binning their weights as integers."""

    rows: Array  # a bit for each
    weights: Array | None

    def columns(self, X: Any, schema: Schema) -> Columns:
        """Return the features of these rows."""
        X = Input(X, densifies=True)
        chosen = np.unpackbits(self.rows, count=X.n_rows).view(bool)
        columns = schema.columns(X, None if chosen.all() else ~chosen)
        return columns if chosen.all() else columns.take(np.flatnonzero(chosen))


class Share(NamedTuple):
    """The labels of a worker's training or validation rows, and each partition's part in them."""

    labels: Targets
    choices: dict[int, Choice]


class Observed(NamedTuple):
    """A partition's rows, held out or not, with what `level_evidence` needs of their labels."""

    choice: Choice
    y: Array
    sizes: Array


class Prepared(NamedTuple):
    """One worker's labels, checked.

    Attributes
    ----------
    shares
        For training and for validation.
    observed
        By partition, if there are categories.
    table
        The whole training table.
    warnings
        About this worker's rows.
    """

    shares: tuple[Share, Share | None]
    observed: dict[int, Observed]
    table: TableFacts
    warnings: list[str]


def prepare(
    mailbox: Mailbox, spec: FitSpec, surveys: Surveys, others: Surveys | None, empty: list[Targets]
) -> Prepared:
    """Check the labels and hold rows out. `others` are the caller's validation rows."""
    rows = _rows(spec, surveys, "", empty[0])
    labels = rows.labels
    warnings = []
    assert labels.part is not None
    if huge := huge_label(labels, spec.loss, spec.params):
        row = int(rows.columns.feature(0)[huge.row])
        warnings.append(huge.message(f"row {row} of partition {labels.part[huge.row]}"))
    observed = {}
    if categories_of(spec.schema):
        sizes = row_sizes(labels, spec.loss)
        for part, choice in _share(rows, surveys, False).choices.items():
            in_part = slice(*labels.part.searchsorted([part, part + 1]))
            observed[part] = Observed(choice, labels.y[in_part], sizes[in_part])
    table = TableFacts.of(labels, spec.outcome)
    rows = Dataset(rows.columns, with_unit_weights(labels, spec.params))
    if others is None:
        rows, held = hold_out(rows, None, spec, RawData(None, None))
    else:
        held = _rows(spec, others, "validation: ", empty[1])
    shares = (
        _share(rows, surveys, True),
        held and _share(held, surveys if others is None else others, False),
    )
    return Prepared(shares, observed, table, warnings)


def evidence(X: Any, observed: Observed, schema: Schema) -> dict[int, Evidence]:
    """Return what a partition shows of the categories' levels."""
    return level_evidence(schema, observed.choice.columns(X, schema), observed.y, observed.sizes)


def join_evidence(parts: list[dict[int, Evidence]]) -> dict[int, Evidence]:
    """Return what several partitions show together."""
    return {j: reduce(Evidence.joined, (part[j] for part in parts)) for j in parts[0]}


def _rows(spec: FitSpec, parts: Surveys, name: str, empty: Targets) -> Dataset:
    """Return checked rows whose only feature is their position in their partition."""
    found = [empty]
    exposures = [np.empty(0)]
    places = [np.empty(0, np.uint32)]
    for part, (_, given) in parts.items():
        X = Input(given.X)
        dropped = dropped_rows(given, X)
        with about(f"{name}partition {part}"):
            labels, exposure = checked_labels(X, given, spec.loss, spec.outcome, dropped)
        found.append(labels._replace(part=np.full(len(labels.y), part, np.int32)))
        exposures += [] if exposure is None else [exposure]
        places.append(
            np.arange(X.n_rows, dtype=np.uint32)[slice(None) if dropped is None else ~dropped]
        )
    fields = zip(*(found[1:] or found), strict=True)
    labels = Targets._make(
        None if field[0] is None else read_only(np.concatenate(field)) for field in fields
    )
    exposure = np.concatenate(exposures) if spec.outcome.exposure is not False else None
    return Dataset(Columns([np.concatenate(places)]), exposed(labels, exposure, spec.loss))


def _share(rows: Dataset, parts: Surveys, weighs: bool) -> Share:
    labels = rows.labels
    places = rows.columns.by_feature()[0].astype(np.intp)
    choices = {}
    weights = None
    if weighs and labels.weight is not None:
        weights = RowWeights(labels.weight, len(places)).integers(len(places))
    assert labels.part is not None
    for part, (_, given) in parts.items():
        in_part = slice(*labels.part.searchsorted([part, part + 1]))
        chosen = np.zeros(len(given.X), bool)
        chosen[places[in_part]] = True
        choices[part] = Choice(
            np.packbits(chosen), None if weights is None else weights[in_part].copy()
        )
    return Share(labels, choices)


def bin_partition(
    X: Any, choice: Choice, schema: Schema, bin_specs: list[BinSpec], trains: bool
) -> Array:
    """Return the bins of a partition's chosen rows, with a row for each feature."""
    columns = choice.columns(X, schema)
    if trains:
        refuse_merged_integers(columns, schema)
    return BinnedMatrix(columns, BinMapper(bin_specs), ThreadPool(1)).array()


def join_codes(bin_specs: list[BinSpec], pieces: list[Array]) -> Array:
    """Return the partitions' bins side by side."""
    if "pyarrow" in sys.modules:  # it keeps the memory of the files that it has read
        sys.modules["pyarrow"].default_memory_pool().release_unused()
    bins = BinnedMatrix.room(BinMapper(bin_specs), sum(piece.shape[1] for piece in pieces))
    start = 0
    for piece in pieces:
        bins[:, start : start + piece.shape[1]] = piece
        start += piece.shape[1]
    return bins


class _Prebinned(Binner):
    """The binner of rows that were binned where they lay."""

    def __init__(self, binned: list[BinnedMatrix]) -> None:
        self._binned = binned
        self._exact = False
        self._sparse = False
        self.features = np.arange(len(binned[0].mapper.bin_specs))

    def transform(self, rows: Dataset, *, unseen: bool = False) -> BinnedMatrix:
        return self._binned[unseen]


def fit_share(
    mailbox: Mailbox,
    spec: FitSpec,
    held_own: bool,
    first: bool,
    sets: list[tuple[Targets, Array, list[BinSpec]]],
) -> tuple[str, list[str]] | None:
    """Boost in step with the others. All arrive at one model, and the first returns its file.

    With the file come the fit's warnings.
    """
    wanted = spec.params.n_jobs
    pool = ThreadPool(thread_count(get_worker().state.nthreads if wanted in (None, -1) else wanted))
    binned = [
        BinnedMatrix.over(bins, len(labels.y), BinMapper(bin_specs), pool)
        for labels, bins, bin_specs in sets
    ]
    blank = [np.broadcast_to(0.0, (len(labels.y), spec.schema.n_features)) for labels, *_ in sets]
    rows, *held = (
        Dataset(Columns([values]), labels) for values, (labels, *_) in zip(blank, sets, strict=True)
    )

    def count(round_: int, metric: float | None) -> None:
        mailbox.steps = round_ + 1

    validated = held[0] if held else None
    state, warnings = fit_rows(spec, rows, validated, held_own, _Prebinned(binned), count)
    return (Model(state).to_json(), warnings) if first else None

"""One worker's share of the rows: its labels, which rows they are, and then its part in the fit."""

import sys
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from distributed import get_worker

from monoboost._checks import about
from monoboost._core.binning.bin_mapper import Codebook, Scale
from monoboost._core.binning.binned_matrix import Coded
from monoboost._core.binning.columns import Columns
from monoboost._core.numeric.statistics import RowWeights
from monoboost._core.runtime.thread_pool import Team
from monoboost._data.inputs import Input
from monoboost._data.labels import read_only
from monoboost._data.schema import Schema
from monoboost._distributed.dask.exchange import Mailbox
from monoboost._model.model import Model
from monoboost._model.row_checks import checked_labels, dropped_rows, exposed
from monoboost._model.rows import Given, Labels, Rows
from monoboost._threads import thread_count
from monoboost._training.setup.binner import Coder
from monoboost._training.setup.binning import refuse_merged_integers
from monoboost._training.setup.fit_spec import Problem
from monoboost._training.setup.holdout import hold_out
from monoboost._training.setup.label_checks import huge_label, with_unit_weights
from monoboost._training.setup.rare_levels import (
    Evidence,
    TableFacts,
    categories_of,
    level_evidence,
    row_sizes,
)
from monoboost._training.train import fit_rows
from monoboost._typing import Array

Surveys = dict[int, tuple[Any, Given]]  # what the first pass gave, by partition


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

    labels: Labels
    choices: dict[int, Choice]


class Observed(NamedTuple):
    """A partition's rows, held out or not, with what `level_evidence` needs of their labels."""

    choice: Choice
    y: Array
    sizes: Array


class Prepared(NamedTuple):
    """One worker's labels, checked.

    Attributes:
        shares: For training and for validation.
        observed: By partition, if there are categories.
        table: The whole training table.
        warnings: About this worker's rows.
    """

    shares: tuple[Share, Share | None]
    observed: dict[int, Observed]
    table: TableFacts
    warnings: list[str]


def prepare(
    mailbox: Mailbox, problem: Problem, own: Surveys, others: Surveys | None, empty: list[Labels]
) -> Prepared:
    """Check the labels and hold rows out. `others` are the caller's validation rows."""
    rows = _rows(problem, own, "", empty[0])
    labels, warnings = rows.labels, []
    assert labels.part is not None
    if huge := huge_label(labels, problem.loss, problem.params):
        row = int(rows.columns.feature(0)[huge.row])
        warnings.append(huge.message(f"row {row} of partition {labels.part[huge.row]}"))
    observed = {}
    if categories_of(problem.schema):
        sizes = row_sizes(labels, problem.loss)
        for part, choice in _share(rows, own, False).choices.items():
            in_part = slice(*labels.part.searchsorted([part, part + 1]))
            observed[part] = Observed(choice, labels.y[in_part], sizes[in_part])
    table = TableFacts.of(labels, problem.outcome)
    rows = Rows(rows.columns, with_unit_weights(labels, problem.params))
    if others is None:
        rows, held = hold_out(rows, None, problem, Given(None, None))
    else:
        held = _rows(problem, others, "validation: ", empty[1])
    shares = (
        _share(rows, own, True),
        held and _share(held, own if others is None else others, False),
    )
    return Prepared(shares, observed, table, warnings)


def evidence(X: Any, observed: Observed, schema: Schema) -> dict[int, Evidence]:
    """Return what a partition shows of the categories' levels."""
    return level_evidence(schema, observed.choice.columns(X, schema), observed.y, observed.sizes)


def join_evidence(parts: list[dict[int, Evidence]]) -> dict[int, Evidence]:
    """Return what several partitions show together."""
    return {j: reduce(Evidence.joined, (part[j] for part in parts)) for j in parts[0]}


def _rows(problem: Problem, parts: Surveys, name: str, empty: Labels) -> Rows:
    """Return checked rows whose only feature is their position in their partition."""
    found, exposures, places = [empty], [np.empty(0)], [np.empty(0, np.uint32)]
    for part, (_, given) in parts.items():
        X = Input(given.X)
        dropped = dropped_rows(given, X)
        with about(f"{name}partition {part}"):
            labels, exposure = checked_labels(X, given, problem.loss, problem.outcome, dropped)
        found.append(labels._replace(part=np.full(len(labels.y), part, np.int32)))
        exposures += [] if exposure is None else [exposure]
        places.append(
            np.arange(X.n_rows, dtype=np.uint32)[slice(None) if dropped is None else ~dropped]
        )
    fields = zip(*(found[1:] or found), strict=True)
    labels = Labels._make(
        None if own[0] is None else read_only(np.concatenate(own)) for own in fields
    )
    exposure = np.concatenate(exposures) if problem.outcome.exposure is not False else None
    return Rows(Columns([np.concatenate(places)]), exposed(labels, exposure, problem.loss))


def _share(rows: Rows, parts: Surveys, weighs: bool) -> Share:
    labels, places, choices = rows.labels, rows.columns.by_feature()[0].astype(np.intp), {}
    weights = None
    if weighs and labels.weight is not None:
        weights = RowWeights(labels.weight, len(places)).integers(len(places))
    assert labels.part is not None
    for part, (_, given) in parts.items():
        own = slice(*labels.part.searchsorted([part, part + 1]))
        chosen = np.zeros(len(given.X), bool)
        chosen[places[own]] = True
        choices[part] = Choice(
            np.packbits(chosen), None if weights is None else weights[own].copy()
        )
    return Share(labels, choices)


def code(X: Any, choice: Choice, schema: Schema, scales: list[Scale], trains: bool) -> Array:
    """Return the codes of a partition's chosen rows, with a row for each feature."""
    columns = choice.columns(X, schema)
    if trains:
        refuse_merged_integers(columns, schema)
    return Coded(columns, Codebook(scales), Team(1)).array()


def join_codes(scales: list[Scale], pieces: list[Array]) -> Array:
    """Return the partitions' codes side by side."""
    if "pyarrow" in sys.modules:  # it keeps the memory of the files that it has read
        sys.modules["pyarrow"].default_memory_pool().release_unused()
    codes, start = Coded.room(Codebook(scales), sum(own.shape[1] for own in pieces)), 0
    for own in pieces:
        codes[:, start : start + own.shape[1]] = own
        start += own.shape[1]
    return codes


class _Precoded(Coder):
    """The coder of rows that were coded where they lay."""

    def __init__(self, coded: list[Coded]) -> None:
        self._coded, self._exact, self._sparse = coded, False, False
        self.features = np.arange(len(coded[0].book.scales))

    def code(self, rows: Rows, *, unseen: bool = False) -> Coded:
        return self._coded[unseen]


def fit_share(
    mailbox: Mailbox,
    problem: Problem,
    held_own: bool,
    first: bool,
    sets: list[tuple[Labels, Array, list[Scale]]],
) -> tuple[str, list[str]] | None:
    """Boost in step with the others. All arrive at one model, and the first returns its file.

    With the file come the fit's warnings.
    """
    wanted = problem.params.n_jobs
    team = Team(thread_count(get_worker().state.nthreads if wanted in (None, -1) else wanted))
    coded = [
        Coded.over(codes, len(labels.y), Codebook(scales), team) for labels, codes, scales in sets
    ]
    blank = [
        np.broadcast_to(0.0, (len(labels.y), problem.schema.n_features)) for labels, *_ in sets
    ]
    rows, *held = (
        Rows(Columns([own]), labels) for own, (labels, *_) in zip(blank, sets, strict=True)
    )

    def count(round_: int, metric: float | None) -> None:
        mailbox.steps = round_ + 1

    validated = held[0] if held else None
    contents, warnings = fit_rows(problem, rows, validated, held_own, _Precoded(coded), count)
    return (Model(contents).to_json(), warnings) if first else None

"""On each worker: checking its partitions' labels, and holding validation rows out."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from monoboost._checks import about
from monoboost._core.numeric.statistics import RowWeights
from monoboost._data.features.schema import Schema
from monoboost._data.input.inputs import Input
from monoboost._data.rare_levels import (
    Evidence,
    TableFacts,
    categories_of,
    level_evidence,
    row_sizes,
)
from monoboost._data.raw_data import RawData
from monoboost._data.target_reader import TargetReader, with_exposure
from monoboost._data.targets.targets import Targets
from monoboost._distributed.dask.exchange import Mailbox
from monoboost._distributed.selection import RowSelection
from monoboost._model.state import output_count
from monoboost._training.setup.fit_spec import FitSpec
from monoboost._training.setup.holdout import draw_held_out
from monoboost._training.setup.label_checks import huge_label, with_unit_weights
from monoboost._typing import Array


class WorkerInput(NamedTuple):
    """A worker's part of the training rows, or of the caller's validation rows.

    Attributes
    ----------
    surveys
        By partition, what `survey` returned: its findings, and its rows without features.
    is_weighted
        Whether the rows have weights, which a worker without a partition could not tell.
    """

    surveys: dict[int, tuple[Any, RawData]]
    is_weighted: bool


class Share(NamedTuple):
    """A worker's training or validation rows: their targets, and which rows they are."""

    targets: Targets
    selections: dict[int, RowSelection]


class LabelledSelection(NamedTuple):
    """A partition's rows, held out or not, with what `level_evidence` needs of their labels."""

    selection: RowSelection
    y: Array
    sizes: Array


class Prepared(NamedTuple):
    """One worker's labels, checked.

    Attributes
    ----------
    shares
        For training, and for validation if there is any.
    labelled
        By partition, if there are categories.
    table
        The whole training table.
    warnings
        About this worker's rows.
    """

    shares: list[Share]
    labelled: dict[int, LabelledSelection]
    table: TableFacts
    warnings: list[str]


class LocatedRows(NamedTuple):
    """Checked targets, with each row's number in its partition and each partition's size."""

    targets: Targets
    numbers: Array
    partition_sizes: dict[int, int]

    def take(self, rows: Array) -> "LocatedRows":
        """Return these rows only."""
        return LocatedRows(self.targets.take(rows), self.numbers[rows], self.partition_sizes)

    def span(self, partition: int) -> slice:
        """Return where a partition's rows lie."""
        assert self.targets.partition is not None
        return slice(*self.targets.partition.searchsorted([partition, partition + 1]))

    def share(self, *, for_binning: bool = False) -> Share:
        """Return the rows as a share. Only bin edges need the weights beside the features."""
        weights = None
        if for_binning and self.targets.weight is not None:
            n_rows = len(self.numbers)
            weights = RowWeights(self.targets.weight, n_rows).integers(n_rows)
        selections = {}
        for partition, size in self.partition_sizes.items():
            span = self.span(partition)
            its_weights = None if weights is None else weights[span].copy()
            selections[partition] = RowSelection.of(self.numbers[span], size, its_weights)
        return Share(self.targets, selections)


def prepare(
    mailbox: Mailbox, spec: FitSpec, training: WorkerInput, validation: WorkerInput | None
) -> Prepared:
    """Check the labels and hold rows out, in step with the other workers."""
    rows = _read(spec, training, "")
    targets = rows.targets
    assert targets.partition is not None
    warnings = []
    if huge := huge_label(targets, spec.loss, spec.params):
        where = f"row {rows.numbers[huge.row]} of partition {targets.partition[huge.row]}"
        warnings.append(huge.message(where))

    labelled = {}
    if categories_of(spec.schema):
        sizes = row_sizes(targets, spec.loss._label_rules())
        for partition, selection in rows.share().selections.items():
            span = rows.span(partition)
            labelled[partition] = LabelledSelection(selection, targets.y[span], sizes[span])
    table = TableFacts.of(targets, spec.outcome)

    rows = rows._replace(targets=with_unit_weights(targets, spec.params))
    held = None
    if validation is not None:
        held = _read(spec, validation, "validation: ")
    elif (is_held := draw_held_out(rows.targets, spec)) is not None:
        held = rows.take(np.flatnonzero(is_held))
        rows = rows.take(np.flatnonzero(~is_held))
    shares = [rows.share(for_binning=True)]
    if held is not None:
        shares.append(held.share())
    return Prepared(shares, labelled, table, warnings)


def evidence(X: Any, labelled: LabelledSelection, schema: Schema) -> dict[int, Evidence]:
    """Return what a partition shows of the categories' levels."""
    columns = labelled.selection.columns(X, schema)
    return level_evidence(schema, columns, labelled.y, labelled.sizes)


def join_evidence(parts: list[dict[int, Evidence]]) -> dict[int, Evidence]:
    """Return what several partitions show together."""
    return {j: reduce(Evidence.joined, (part[j] for part in parts)) for j in parts[0]}


def _read(spec: FitSpec, given: WorkerInput, prefix: str) -> LocatedRows:
    """Return the checked rows of a worker's partitions, one after another."""
    if not given.surveys:
        return LocatedRows(_no_targets(spec, given.is_weighted), np.empty(0, np.intp), {})
    rules = spec.loss._label_rules()
    pieces = []
    numbers = []
    sizes = {}
    for partition, (_, raw_data) in given.surveys.items():
        X = Input(raw_data.X)
        reader = TargetReader(raw_data, X)
        with about(f"{prefix}partition {partition}"):
            targets = reader.read(rules, spec.outcome)
        pieces.append(targets._replace(partition=np.full(len(targets.y), partition, np.int32)))
        kept = np.arange(X.n_rows) if reader.kept is None else reader.kept
        numbers.append(kept.astype(np.uint32))
        sizes[partition] = X.n_rows
    return LocatedRows(Targets.joined(pieces), np.concatenate(numbers), sizes)


def _no_targets(spec: FitSpec, is_weighted: bool) -> Targets:
    """Return no rows, with the same fields as the other workers have, so that they keep step."""
    empty = np.empty(0)
    offset = None
    if spec.outcome.offset is not False:
        offset = empty if output_count(spec.loss, spec.outcome) is None else empty[:, None]
    weight = empty if is_weighted else None
    targets = Targets(empty, weight, offset, None, partition=np.empty(0, np.int32))
    if spec.outcome.exposure is False:
        return targets
    return with_exposure(targets, empty, spec.loss._label_rules())

"""The client's side of a fit: the passes over the rows, in order."""

from collections.abc import Callable
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import dask

from monoboost._checks import about
from monoboost._core.binning.bin_mapper import BinSpec
from monoboost._data import rare_levels
from monoboost._data.input.column import Distinct
from monoboost._data.input.values import label_of
from monoboost._data.raw_data import RawData
from monoboost._data.reader import Encoding
from monoboost._data.target_reader import MAX_ROWS
from monoboost._data.targets.positive import ClassNames, has_classes, read_classes
from monoboost._data.targets.rules import LabelRules
from monoboost._data.targets.targets import Targets
from monoboost._distributed import edges
from monoboost._distributed.boosting import bin_partition, fit_share, join_bins
from monoboost._distributed.dask.cluster import Cluster, deal
from monoboost._distributed.dask.partitions import Partitions, in_one_piece
from monoboost._distributed.preparing import (
    LabelledSelection,
    Prepared,
    WorkerInput,
    evidence,
    join_evidence,
    prepare,
)
from monoboost._distributed.selection import RowSelection
from monoboost._distributed.survey import PartitionFacts, learn_schema, merged, survey
from monoboost._losses.protocol import Loss
from monoboost._model.model import Model
from monoboost._params import Params
from monoboost._training.setup.fit_spec import FitSpec, consistent_spec
from monoboost._training.setup.holdout import Validation
from monoboost._training.setup.split_method import is_exact
from monoboost._training.train import fit_raw_data
from monoboost._warnings import warn

Future: TypeAlias = Any  # of Dask's: a value that stays on a worker
Assignment: TypeAlias = dict[str, list[int]]  # each worker's partitions

TRAINING = 0  # the positions in `Prepared.shares`
VALIDATION = 1


class Surveyed(NamedTuple):
    """Some rows after the first pass. The dicts have the partitions that hold any."""

    partitions: Partitions
    is_weighted: bool
    facts: dict[int, PartitionFacts]
    surveys: dict[int, Future]
    holders: dict[int, str]

    def assigned(self, workers: list[str]) -> Assignment:
        """Deal the partitions out. A worker may get none, and is then left out."""
        sizes = {partition: facts.n_rows for partition, facts in self.facts.items()}
        return deal(sizes, self.holders, workers)

    def worker_input(self, partitions: list[int]) -> WorkerInput:
        """Return the argument of `prepare`. Dask puts the values in place of its futures."""
        surveys = {partition: self.surveys[partition] for partition in partitions}
        return WorkerInput(surveys, self.is_weighted)


class PlacedRows(NamedTuple):
    """The training rows or the validation rows, once their targets are with their workers."""

    partitions: Partitions
    assignment: Assignment
    targets: dict[str, Future]
    selections: dict[int, Future]


def fit(
    cluster: Cluster,
    raw_data: RawData,
    validation: Validation | None,
    params: Params,
    loss: Loss,
    show: Callable[[int], None],
) -> Model:
    """Return the model that `train` would give on all the rows."""
    spec, training, held = _survey_all(cluster, raw_data, validation, params, loss)
    spec, placed = _prepare(cluster, spec, training, held)
    sizes = [cluster.on(worker, _size, rows) for worker, rows in placed[TRAINING].targets.items()]
    cluster.wait(sizes)
    n_rows = sum(cluster.fetch(sizes))
    if is_exact(params, n_rows):
        return _fit_on_one_worker(cluster, raw_data, validation, params)

    bin_specs = _find_bin_specs(cluster, spec, placed[TRAINING], n_rows)
    shares = [_bin_rows(cluster, spec, placed[TRAINING], bin_specs, is_training=True)]
    if len(placed) > VALIDATION:
        # These rows may have missing values where the training rows have none.
        bin_specs = [bin_spec._replace(missing=True) for bin_spec in bin_specs]
        shares.append(_bin_rows(cluster, spec, placed[VALIDATION], bin_specs, is_training=False))

    workers = list(placed[TRAINING].assignment)
    arguments = {
        worker: (spec, [share[worker] for share in shares], held is None, worker == workers[0])
        for worker in workers
    }
    results = cluster.fetch(cluster.together(fit_share, arguments, show))
    return _model(*results[0])


def _model(text: str, warnings: list[str]) -> Model:
    warn(warnings)
    return Model.from_json(text)


def _opaque(value: Any) -> Any:
    """Keep Dask from taking a value apart in search of collections."""
    return dask.delayed(value, traverse=False)


# The first pass: what the columns and the classes are.


def _survey_all(
    cluster: Cluster, raw_data: RawData, validation: Validation | None, params: Params, loss: Loss
) -> tuple[FitSpec, Surveyed, Surveyed | None]:
    """Return the spec, the training rows, and the caller's validation rows."""
    rules = loss._label_rules()
    training = _survey(cluster, raw_data, params, rules, is_training=True)
    schema = learn_schema(list(training.facts.values()), params._declarations())
    outcome = raw_data.outcome(ClassNames())
    held = None
    if validation is not None:
        with about("validation"):
            validation_rows = validation.like(outcome, "training")
            held = _survey(cluster, validation_rows, params, rules, is_training=False)
    if _reads_classes(raw_data.y, params, rules):
        outcome = raw_data.outcome(_classes(training, held, params, rules))
    return consistent_spec(params, loss, Encoding(schema, outcome)), training, held


def _reads_classes(y: Any, params: Params, rules: LabelRules) -> bool:
    """One partition may not show that y names classes, so its type decides."""
    holds_numbers = getattr(getattr(y, "dtype", None), "kind", "f") in "fiub"
    if rules.task == "binary" and not holds_numbers:
        return True
    return has_classes(None, 0, rules, params.positive)


def _survey(
    cluster: Cluster, raw_data: RawData, params: Params, rules: LabelRules, *, is_training: bool
) -> Surveyed:
    partitions = Partitions(cluster, raw_data, "" if is_training else "validation: ")
    declared = _opaque(params._declarations() if is_training else None)
    reads_classes = _reads_classes(raw_data.y, params, rules)
    surveys = cluster.compute(partitions.first_pass(survey, declared, reads_classes))
    found = cluster.results([dask.delayed(_facts_of)(future) for future in surveys])
    facts = {partition: fact for partition, fact in enumerate(found) if fact is not None}
    n_rows = sum(fact.n_rows for fact in facts.values())
    if not 0 < n_rows <= MAX_ROWS:
        raise ValueError(f"X has {n_rows} rows of weight above 0, and must have 1 to {MAX_ROWS}")
    partitions.fingerprints = {partition: fact.fingerprint for partition, fact in facts.items()}
    stored = cluster.client.who_has(surveys)
    return Surveyed(
        partitions=partitions,
        is_weighted=raw_data.weight is not None,
        facts=facts,
        surveys={partition: surveys[partition] for partition in facts},
        holders={partition: next(iter(stored[surveys[partition].key]), "") for partition in facts},
    )


def _classes(
    training: Surveyed, held: Surveyed | None, params: Params, rules: LabelRules
) -> ClassNames:
    def counted(rows: Surveyed) -> list[Any]:
        return [facts.classes for facts in rows.facts.values() if facts.classes is not None]

    column = merged(counted(training), "y")
    assert isinstance(column, Distinct)
    validated = set()
    if held is not None:
        validated = {label_of(value) for counts in counted(held) for value, _ in counts.held()}
    return read_classes(column, rules, params.positive, False, validated)


# On the workers, in step: the labels, the rare levels and the validation rows.


def _prepare(
    cluster: Cluster, spec: FitSpec, training: Surveyed, held: Surveyed | None
) -> tuple[FitSpec, list[PlacedRows]]:
    """Check the labels, pool rare levels and hold rows out. Return the spec as it then is."""
    assignment = training.assigned(sorted(cluster.workers()))
    held_assignment = assignment
    if held is not None:
        held_assignment = {worker: [] for worker in assignment} | held.assigned(list(assignment))
    arguments = {}
    for worker, partitions in assignment.items():
        held_input = None if held is None else held.worker_input(held_assignment[worker])
        arguments[worker] = (spec, training.worker_input(partitions), held_input)
    prepared = dict(zip(assignment, cluster.together(prepare, arguments), strict=True))

    remarks = [cluster.on(worker, _remarks, future) for worker, future in prepared.items()]
    cluster.wait(remarks)
    tables, warnings = zip(*cluster.fetch(remarks), strict=True)
    spec = spec._replace(warnings=tuple(chain.from_iterable(warnings)))
    if rare_levels.categories_of(spec.schema):
        found = _gather_evidence(cluster, spec, training.partitions, assignment, prepared)
        declared = spec.params._declarations()
        pooling = rare_levels.pooled(spec.schema, found, tables[0], declared, None)
        spec = spec._replace(schema=pooling.schema, noise_shares=pooling.noise_shares)

    placed = [_place(cluster, prepared, TRAINING, training.partitions, assignment)]
    if held is not None or spec.params.validation_fraction:
        partitions_of_held = (held or training).partitions
        placed.append(_place(cluster, prepared, VALIDATION, partitions_of_held, held_assignment))
    cluster.release([*prepared.values(), *training.surveys.values()])
    if held is not None:
        cluster.release(held.surveys.values())
    return spec, placed


def _gather_evidence(
    cluster: Cluster,
    spec: FitSpec,
    partitions: Partitions,
    assignment: Assignment,
    prepared: dict[str, Future],
) -> dict[int, rare_levels.Evidence]:
    """Make a pass over the rows, for what they show of the categories' levels."""
    labelled = {
        partition: cluster.on(worker, _labelled_of, prepared[worker], partition)
        for worker, its_partitions in assignment.items()
        for partition in its_partitions
    }
    schema = _opaque(spec.schema)
    tasks = [
        partitions.later_pass(partition, evidence, rows, schema)
        for partition, rows in labelled.items()
    ]
    found: dict[int, rare_levels.Evidence] = cluster.reduce(tasks, join_evidence)
    cluster.release(labelled.values())
    return found


def _place(
    cluster: Cluster,
    prepared: dict[str, Future],
    which: int,
    partitions: Partitions,
    assignment: Assignment,
) -> PlacedRows:
    """Take one share out of each worker's `Prepared`, as futures that can be used apart."""
    targets = {}
    selections = {}
    for worker, future in prepared.items():
        targets[worker] = cluster.on(worker, _targets_of, future, which)
        for partition in assignment[worker]:
            selections[partition] = cluster.on(worker, _selection_of, future, which, partition)
    cluster.wait([*targets.values(), *selections.values()])
    return PlacedRows(partitions, assignment, targets, selections)


# Bin edges and bins.


def _find_bin_specs(
    cluster: Cluster, spec: FitSpec, rows: PlacedRows, n_rows: int
) -> list[BinSpec]:
    def ask(questions: dict[int, edges.Question]) -> Any:
        shared = _opaque(spec.schema), _opaque(questions)
        answers = [
            rows.partitions.later_pass(partition, edges.answer, selection, *shared)
            for partition, selection in sorted(rows.selections.items())
        ]
        return cluster.reduce(answers, edges.join)

    return edges.find_bin_specs(spec.schema, n_rows, spec.params.max_bins, ask)


def _bin_rows(
    cluster: Cluster,
    spec: FitSpec,
    rows: PlacedRows,
    bin_specs: list[BinSpec],
    *,
    is_training: bool,
) -> dict[str, tuple[Future, Future, list[BinSpec]]]:
    """Return the fields of each worker's `BinnedShare`."""
    shared = _opaque(spec.schema), _opaque(bin_specs), is_training
    tasks = [
        rows.partitions.later_pass(partition, bin_partition, selection, *shared)
        for partition, selection in rows.selections.items()
    ]
    pieces = dict(zip(rows.selections, cluster.compute(tasks), strict=True))
    bins = {
        worker: cluster.on(worker, join_bins, bin_specs, [pieces[number] for number in partitions])
        for worker, partitions in rows.assignment.items()
    }
    cluster.wait(list(bins.values()))
    cluster.release([*pieces.values(), *rows.selections.values()])
    return {worker: (rows.targets[worker], bins[worker], bin_specs) for worker in bins}


# A table that is small enough for the exact method goes whole to one worker.


def _fit_on_one_worker(
    cluster: Cluster, raw_data: RawData, validation: Validation | None, params: Params
) -> Model:
    held = None if validation is None else in_one_piece(validation)
    task = dask.delayed(_train_whole)(in_one_piece(raw_data), held, _opaque(params))
    return _model(*cluster.results([task])[0])


def _train_whole(
    fields: dict[str, Any], validation: dict[str, Any] | None, params: Params
) -> tuple[str, list[str]]:
    held = None if validation is None else Validation(**validation)
    state, warnings = fit_raw_data(RawData(**fields), params, held)
    return Model(state).to_json(), warnings


# These run on a worker, and take a small part out of a value that stays there.


def _facts_of(found: tuple[PartitionFacts, RawData] | None) -> PartitionFacts | None:
    return None if found is None else found[0]


def _targets_of(prepared: Prepared, which: int) -> Targets:
    return prepared.shares[which].targets


def _selection_of(prepared: Prepared, which: int, partition: int) -> RowSelection:
    return prepared.shares[which].selections[partition]


def _labelled_of(prepared: Prepared, partition: int) -> LabelledSelection:
    return prepared.labelled[partition]


def _remarks(prepared: Prepared) -> tuple[rare_levels.TableFacts, list[str]]:
    return prepared.table, prepared.warnings


def _size(targets: Targets) -> int:
    return len(targets.y)

"""The passes of a fit, in order."""

from collections.abc import Callable
from itertools import chain
from typing import Any, NamedTuple

import dask
import numpy as np

from monoboost._checks import about
from monoboost._core.binning.bin_mapper import BinSpec
from monoboost._data.dataset import Targets
from monoboost._data.input.column import Distinct
from monoboost._data.input.values import label_of
from monoboost._data.rare_levels import Evidence, TableFacts, categories_of
from monoboost._data.raw_data import RawData
from monoboost._data.targets.positive import Classes, has_classes, read_classes
from monoboost._data.targets.reading import MAX_ROWS
from monoboost._distributed import edges
from monoboost._distributed.dask.cluster import Cluster, deal
from monoboost._distributed.dask.partitions import Partitions, in_one_piece
from monoboost._distributed.shares import (
    Observed,
    Prepared,
    bin_partition,
    evidence,
    fit_share,
    join_codes,
    join_evidence,
    prepare,
)
from monoboost._distributed.survey import Findings, learn_schema, merged, survey
from monoboost._losses.protocol import Loss
from monoboost._model.model import Model
from monoboost._model.state import output_count
from monoboost._params import Params
from monoboost._training.setup.binner import is_exact
from monoboost._training.setup.fit_spec import FitSpec, posed
from monoboost._training.setup.holdout import Validation
from monoboost._training.train import fit_raw_data
from monoboost._warnings import warn


class Surveyed(NamedTuple):
    """Some rows after the first pass. The dicts have the partitions that hold any."""

    partitions: Partitions
    findings: dict[int, Findings]
    labels: dict[int, Any]  # futures
    holders: dict[int, str]

    def dealt(self, workers: list[str]) -> dict[str, list[int]]:
        """Return each worker's partitions."""
        return deal(
            {part: finding.n_rows for part, finding in self.findings.items()}, self.holders, workers
        )


class Side(NamedTuple):
    """The training rows or the validation rows, once the labels are with their workers."""

    partitions: Partitions
    dealt: dict[str, list[int]]
    labels: dict[str, Any]  # futures
    choices: dict[int, Any]  # futures


def fit(
    cluster: Cluster,
    given: RawData,
    validation: Validation | None,
    params: Params,
    loss: Loss,
    show: Callable[[int], None],
) -> Model:
    """Return the model that `train` would give on all the rows."""
    reads_classes = _reads_classes(given.y, params, loss)
    training = _survey(cluster, Partitions(cluster, given, ""), params, reads_classes)
    schema = learn_schema(list(training.findings.values()), params)
    others = None
    spec = posed(params, schema, loss, Classes(), given, None)
    if validation is not None:
        with about("validation"):
            validation_rows = validation.like(spec.outcome, "training")
            held = Partitions(cluster, validation_rows, "validation: ")
            others = _survey(cluster, held, None, _reads_classes(validation.y, params, loss))
    if reads_classes:
        spec = posed(params, schema, loss, _classes(training, others, params, loss), given, None)
    spec, sides, n_rows = _prepare(cluster, spec, training, others, [given, validation or given])
    if is_exact(params, n_rows):
        whole = [in_one_piece(rows) if rows else None for rows in (given, validation)]
        return _model(*cluster.results([dask.delayed(_train_whole)(*whole, _opaque(params))])[0])
    bin_specs = _bin_specs(cluster, spec, sides[0], n_rows)
    mappers = [bin_specs, [bin_spec._replace(missing=True) for bin_spec in bin_specs]]
    bins = [_bin_rows(cluster, spec, side, mappers[k], k == 0) for k, side in enumerate(sides)]
    arguments = {
        worker: (
            spec,
            validation is None,
            k == 0,
            [
                (side.labels[worker], binned[worker], mapper)
                for side, binned, mapper in zip(sides, bins, mappers, strict=False)
            ],
        )
        for k, worker in enumerate(sides[0].dealt)
    }
    return _model(*cluster.fetch(cluster.together(fit_share, arguments, show))[0])


def _model(text: str, warnings: list[str]) -> Model:
    warn(warnings)
    return Model.from_json(text)


def _reads_classes(y: Any, params: Params, loss: Loss) -> bool:
    """One partition may not show that y names classes, so its type decides."""
    holds_numbers = getattr(getattr(y, "dtype", None), "kind", "f") in "fiub"
    return (loss._task == "binary" and not holds_numbers) or has_classes(
        None, 0, loss, params.positive
    )


def _opaque(value: Any) -> Any:
    """Keep Dask from taking a value apart in search of collections."""
    return dask.delayed(value, traverse=False)


def _survey(
    cluster: Cluster, partitions: Partitions, params: Params | None, reads_classes: bool
) -> Surveyed:
    both = cluster.compute(partitions.first_pass(survey, _opaque(params), reads_classes))
    found = cluster.results([dask.delayed(_first)(pair) for pair in both])
    findings = {part: finding for part, finding in enumerate(found) if finding is not None}
    n_rows = sum(finding.n_rows for finding in findings.values())
    if not 0 < n_rows <= MAX_ROWS:
        raise ValueError(f"X has {n_rows} rows of weight above 0, and must have 1 to {MAX_ROWS}")
    partitions.marks = {part: finding.mark for part, finding in findings.items()}
    stored = cluster.client.who_has(both)
    holders = {part: next(iter(stored[both[part].key]), "") for part in findings}
    return Surveyed(partitions, findings, {part: both[part] for part in findings}, holders)


def _first(pair: Any) -> Any:
    return pair and pair[0]


def _classes(training: Surveyed, others: Surveyed | None, params: Params, loss: Loss) -> Classes:
    def tallies(rows: Surveyed | None) -> list[Any]:
        findings = rows.findings.values() if rows else ()
        return [found.classes for found in findings if found.classes is not None]

    column = merged(tallies(training), "y")
    assert isinstance(column, Distinct)
    validated = {label_of(value) for tally in tallies(others) for value, _ in tally.held()}
    return read_classes(column, loss, params.positive, False, validated)


def _prepare(
    cluster: Cluster,
    spec: FitSpec,
    training: Surveyed,
    others: Surveyed | None,
    given: list[RawData],
) -> tuple[FitSpec, list[Side], int]:
    """Check the labels, pool rare levels and hold rows out.

    Return the spec as it then is, the sides, and the number of training rows.
    """
    dealt = training.dealt(sorted(cluster.workers()))
    held = dealt if others is None else {worker: [] for worker in dealt} | others.dealt(list(dealt))
    empty = [_no_labels(spec, rows) for rows in given]
    arguments = {
        worker: (
            spec,
            {part: training.labels[part] for part in parts},
            others and {part: others.labels[part] for part in held[worker]},
            empty,
        )
        for worker, parts in dealt.items()
    }
    shares = dict(zip(dealt, cluster.together(prepare, arguments), strict=True))
    remarks = [cluster.on(worker, _remarks, prepared) for worker, prepared in shares.items()]
    cluster.wait(remarks)
    tables, warnings = zip(*cluster.fetch(remarks), strict=True)
    spec = spec._replace(warnings=tuple(chain.from_iterable(warnings)))
    if categories_of(spec.schema):
        observed = {
            part: cluster.on(worker, _observed, shares[worker], part)
            for worker in dealt
            for part in dealt[worker]
        }
        spec = spec.pooled(_evidence(cluster, spec, training, observed), tables[0])
    sources = [(training, dealt), (others or training, held)][
        : 2 if others or spec.params.validation_fraction else 1
    ]
    sides = [
        Side(
            source.partitions,
            parts,
            {worker: cluster.on(worker, _labels, shares[worker], k) for worker in dealt},
            {
                part: cluster.on(worker, _choice, shares[worker], k, part)
                for worker in dealt
                for part in parts[worker]
            },
        )
        for k, (source, parts) in enumerate(sources)
    ]
    sizes = [cluster.on(worker, _size, labels) for worker, labels in sides[0].labels.items()]
    cluster.wait(
        [
            *sizes,
            *(
                future
                for side in sides
                for future in (*side.labels.values(), *side.choices.values())
            ),
        ]
    )
    cluster.release(
        [*shares.values(), *training.labels.values(), *(others.labels.values() if others else ())]
    )
    return spec, sides, sum(cluster.fetch(sizes))


def _evidence(
    cluster: Cluster, spec: FitSpec, training: Surveyed, observed: dict[int, Any]
) -> dict[int, Evidence]:
    """Make a pass over the rows, given a future of each partition's `Observed`."""
    schema = _opaque(spec.schema)
    tasks = [
        training.partitions.later_pass(part, evidence, rows, schema)
        for part, rows in observed.items()
    ]
    found: dict[int, Evidence] = cluster.reduce(tasks, join_evidence)
    cluster.release(observed.values())
    return found


def _no_labels(spec: FitSpec, given: RawData) -> Targets:
    """Return the labels of a worker that has none of these rows."""
    outputs = output_count(spec.loss, spec.outcome)
    none = np.empty(0)
    offset = None if spec.outcome.offset is False else none if outputs is None else none[:, None]
    return Targets(
        none, None if given.weight is None else none, offset, None, np.empty(0, np.int32)
    )


def _labels(prepared: Any, side: int) -> Any:
    return prepared.shares[side].labels


def _choice(prepared: Any, side: int, part: int) -> Any:
    return prepared.shares[side].choices[part]


def _observed(prepared: Prepared, part: int) -> Observed:
    return prepared.observed[part]


def _remarks(prepared: Prepared) -> tuple[TableFacts, list[str]]:
    return prepared.table, prepared.warnings


def _size(labels: Targets) -> int:
    return len(labels.y)


def _train_whole(
    given: dict[str, Any], validation: dict[str, Any] | None, params: Params
) -> tuple[str, list[str]]:
    held = None if validation is None else Validation(**validation)
    state, warnings = fit_raw_data(RawData(**given), params, held)
    return Model(state).to_json(), warnings


def _bin_specs(cluster: Cluster, spec: FitSpec, side: Side, n_rows: int) -> list[BinSpec]:
    def ask(questions: dict[int, edges.Question]) -> Any:
        shared = _opaque(spec.schema), _opaque(questions)
        answers = [
            side.partitions.later_pass(part, edges.answer, choice, *shared)
            for part, choice in sorted(side.choices.items())
        ]
        return cluster.reduce(answers, edges.join)

    return edges.find_bin_specs(spec.schema, n_rows, spec.params.max_bins, ask)


def _bin_rows(
    cluster: Cluster, spec: FitSpec, side: Side, bin_specs: list[BinSpec], trains: bool
) -> dict[str, Any]:
    """Return a future of each worker's bins."""
    shared = _opaque(spec.schema), _opaque(bin_specs), trains
    tasks = [
        side.partitions.later_pass(part, bin_partition, choice, *shared)
        for part, choice in side.choices.items()
    ]
    pieces = dict(zip(side.choices, cluster.compute(tasks), strict=True))
    joined = {
        worker: cluster.on(worker, join_codes, bin_specs, [pieces[part] for part in parts])
        for worker, parts in side.dealt.items()
    }
    cluster.wait(list(joined.values()))
    cluster.release([*pieces.values(), *side.choices.values()])
    return joined

"""The passes of a fit, in order."""

from collections.abc import Callable
from typing import Any, NamedTuple

import dask
import numpy as np

from monoboost._by_feature import by_position
from monoboost._checks import about
from monoboost._core.codebook import Scale
from monoboost._dask import edges
from monoboost._dask.cluster import Cluster, deal
from monoboost._dask.partitions import Partitions, in_one_piece
from monoboost._dask.shares import Choice, Share, code, fit_share, join_codes, prepare
from monoboost._dask.survey import Findings, learn_schema, merged, survey
from monoboost._data.classes import classes_in
from monoboost._data.column import Distinct
from monoboost._losses.classes import Ordinal, Softmax
from monoboost._losses.protocol import Loss
from monoboost._model.contents import output_count
from monoboost._model.model import Model
from monoboost._model.row_checks import MOST_ROWS
from monoboost._model.rows import Given, Labels
from monoboost._params import Params
from monoboost._training.coder import AUTO_EXACT_ROWS
from monoboost._training.holdout import Validation
from monoboost._training.problem import Problem, posed
from monoboost._training.train import train


class Surveyed(NamedTuple):
    """Some rows after the first pass. The dicts have the partitions that hold any."""

    partitions: Partitions
    findings: dict[int, Findings]
    labels: dict[int, Any]  # futures
    holders: dict[int, str]

    def dealt(self, workers: list[str]) -> dict[str, list[int]]:
        """Return each worker's partitions."""
        return deal(
            {part: own.n_rows for part, own in self.findings.items()}, self.holders, workers
        )


class Side(NamedTuple):
    """The training rows or the validation rows, once the labels are with their workers."""

    partitions: Partitions
    dealt: dict[str, list[int]]
    labels: dict[str, Any]  # futures
    choices: dict[int, Any]  # futures


def fit(
    cluster: Cluster,
    given: Given,
    validation: Validation | None,
    params: Params,
    loss: Loss,
    show: Callable[[int], None],
) -> Model:
    """Return the model that `train` would give on all the rows."""
    has_classes = isinstance(loss, Ordinal | Softmax)
    own = _survey(cluster, Partitions(cluster, given, ""), params, has_classes)
    problem, others = _problem(list(own.findings.values()), given, params, loss), None
    if validation is not None:
        with about("validation"):
            held = Partitions(cluster, validation.like(problem.outcome, "training"), "validation: ")
            others = _survey(cluster, held, None, has_classes)
    sides, n_rows = _prepare(cluster, problem, own, others, [given, validation or given])
    if params.tree_method == "auto" and n_rows <= AUTO_EXACT_ROWS:
        whole = [in_one_piece(rows) if rows else None for rows in (given, validation)]
        return Model.from_json(
            cluster.results([dask.delayed(_train_whole)(*whole, _opaque(params))])[0]
        )
    scales = _scales(cluster, problem, sides[0], n_rows)
    books = [scales, [scale._replace(missing=True) for scale in scales]]
    codes = [_code(cluster, problem, side, books[k], k == 0) for k, side in enumerate(sides)]
    arguments = {
        worker: (
            problem,
            validation is None,
            k == 0,
            [
                (side.labels[worker], coded[worker], book)
                for side, coded, book in zip(sides, codes, books, strict=False)
            ],
        )
        for k, worker in enumerate(sides[0].dealt)
    }
    return Model.from_json(cluster.fetch(cluster.together(fit_share, arguments, show))[0])


def _opaque(value: Any) -> Any:
    """Keep Dask from taking a value apart in search of collections."""
    return dask.delayed(value, traverse=False)


def _survey(
    cluster: Cluster, partitions: Partitions, params: Params | None, has_classes: bool
) -> Surveyed:
    both = cluster.compute(partitions.first_pass(survey, _opaque(params), has_classes))
    found = cluster.results([dask.delayed(_first)(own) for own in both])
    findings = {part: own for part, own in enumerate(found) if own is not None}
    n_rows = sum(own.n_rows for own in findings.values())
    if not 0 < n_rows <= MOST_ROWS:
        raise ValueError(f"X has {n_rows} rows of weight above 0, and must have 1 to {MOST_ROWS}")
    partitions.marks = {part: own.mark for part, own in findings.items()}
    stored = cluster.client.who_has(both)
    holders = {part: next(iter(stored[both[part].key]), "") for part in findings}
    return Surveyed(partitions, findings, {part: both[part] for part in findings}, holders)


def _first(pair: Any) -> Any:
    return pair and pair[0]


def _problem(found: list[Findings], given: Given, params: Params, loss: Loss) -> Problem:
    classes = None
    if isinstance(loss, Ordinal | Softmax):
        column = merged([own.classes for own in found if own.classes is not None], "y")
        assert isinstance(column, Distinct)
        classes = classes_in(column, isinstance(loss, Ordinal))
    return posed(params, learn_schema(found, params), loss, classes, given, None)


def _prepare(
    cluster: Cluster, problem: Problem, own: Surveyed, others: Surveyed | None, given: list[Given]
) -> tuple[list[Side], int]:
    """Check the labels and hold rows out. Return the sides, and the number of training rows."""
    dealt = own.dealt(sorted(cluster.workers()))
    held = dealt if others is None else {worker: [] for worker in dealt} | others.dealt(list(dealt))
    empty = [_no_labels(problem, rows) for rows in given]
    arguments = {
        worker: (
            problem,
            {part: own.labels[part] for part in parts},
            others and {part: others.labels[part] for part in held[worker]},
            empty,
        )
        for worker, parts in dealt.items()
    }
    shares = dict(zip(dealt, cluster.together(prepare, arguments), strict=True))
    sources = [(own, dealt), (others or own, held)][
        : 2 if others or problem.params.validation_fraction else 1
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
            *(own for side in sides for own in (*side.labels.values(), *side.choices.values())),
        ]
    )
    cluster.release(
        [*shares.values(), *own.labels.values(), *(others.labels.values() if others else ())]
    )
    return sides, sum(cluster.fetch(sizes))


def _no_labels(problem: Problem, given: Given) -> Labels:
    """Return the labels of a worker that has none of these rows."""
    outputs, none = output_count(problem.loss, problem.outcome), np.empty(0)
    offset = None if problem.outcome.offset is False else none if outputs is None else none[:, None]
    return Labels(none, None if given.weight is None else none, offset, None, np.empty(0, np.int32))


def _labels(shares: tuple[Share, ...], side: int) -> Labels:
    return shares[side].labels


def _choice(shares: tuple[Share, ...], side: int, part: int) -> Choice:
    return shares[side].choices[part]


def _size(labels: Labels) -> int:
    return len(labels.y)


def _train_whole(given: dict[str, Any], validation: dict[str, Any] | None, params: Params) -> str:
    held = None if validation is None else Validation(**validation)
    return train(**given, params=params, validation=held, progress=False).to_json()


def _scales(cluster: Cluster, problem: Problem, side: Side, n_rows: int) -> list[Scale]:
    schema, params = problem.schema, problem.params

    def ask(questions: dict[int, edges.Question]) -> Any:
        shared = _opaque(schema), _opaque(questions)
        answers = [
            side.partitions.later_pass(part, edges.answer, choice, *shared)
            for part, choice in sorted(side.choices.items())
        ]
        return cluster.reduce(answers, edges.join)

    fixed = by_position("edges", params.edges, schema.n_features, schema.names)
    return edges.find_scales(schema, fixed, n_rows, params.max_bins, ask)


def _code(
    cluster: Cluster, problem: Problem, side: Side, scales: list[Scale], trains: bool
) -> dict[str, Any]:
    """Return a future of each worker's codes."""
    shared = _opaque(problem.schema), _opaque(scales), trains
    tasks = [
        side.partitions.later_pass(part, code, choice, *shared)
        for part, choice in side.choices.items()
    ]
    pieces = dict(zip(side.choices, cluster.compute(tasks), strict=True))
    joined = {
        worker: cluster.on(worker, join_codes, scales, [pieces[part] for part in parts])
        for worker, parts in side.dealt.items()
    }
    cluster.wait(list(joined.values()))
    cluster.release([*pieces.values(), *side.choices.values()])
    return joined

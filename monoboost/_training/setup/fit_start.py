"""What a fit minimises, and where it starts."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from monoboost._core.numeric.statistics import largest, total
from monoboost._core.predict.forest import Forest
from monoboost._core.runtime.collective import everyones, summed
from monoboost._core.runtime.thread_pool import Team
from monoboost._core.tree.packed_tree import PackedTree
from monoboost._core.tree.stored import StoredTrees
from monoboost._losses.classes import Ordinal
from monoboost._losses.protocol import Loss
from monoboost._losses.regression import Huber
from monoboost._model.rows import Labels, Rows
from monoboost._model.state import BaseScore, Contents, output_count
from monoboost._params import Params
from monoboost._threads import thread_count
from monoboost._training.bound_loss import descent_for
from monoboost._training.setup.base_score import best_constant
from monoboost._training.setup.fit_spec import Problem
from monoboost._training.setup.label_checks import huber_for
from monoboost._typing import Array


class Objective(NamedTuple):
    """A problem, with its loss as fitted so far and its starting score."""

    problem: Problem
    loss: Loss
    base_score: BaseScore

    def start(self, rows: Rows) -> Array:
        """Return the scores before any new tree and the offset, with a row for each output."""
        prior = self.problem.prior
        if prior is None:
            return np.repeat(np.reshape(self.base_score, (-1, 1)), rows.columns.n_rows, axis=1)
        forest = Forest(prior.trees, prior.schema, self.base_score)
        scores = forest.raw_scores(rows.columns, thread_count(self.problem.params.n_jobs))
        return np.ascontiguousarray(np.atleast_2d(scores.T))

    def rounds_done(self) -> int:
        """Return the rounds of the model that is being continued."""
        prior = self.problem.prior
        return 0 if prior is None else (len(prior.trees.starts) - 1) // np.size(self.base_score)


class Fit(NamedTuple):
    """New trees, which serve the outputs in turn, and what they add to."""

    objective: Objective
    trees: list[PackedTree]

    def contents(self) -> Contents:
        """Return the whole model, without a history."""
        problem, loss, base_score = self.objective
        earlier = [] if problem.prior is None else problem.prior.trees.split()
        return Contents(
            schema=problem.schema,
            monotone=problem.monotone,
            loss=loss,
            params=problem.params,
            outcome=problem.outcome,
            base_score=base_score,
            history=None,
            trees=StoredTrees.join(earlier + self.trees),
        )


def checked_objective(problem: Problem, rows: Rows, params: Params) -> Objective:
    """Return what to fit to these rows, if they can be fitted under these parameters."""
    loss, labels, outputs = problem.loss, rows.labels, output_count(problem.loss, problem.outcome)
    if isinstance(loss, Ordinal) and problem.prior is None:
        loss = loss._started(labels.y, labels.weight, len(problem.outcome.classes or ()))
    if loss == Huber():
        loss = huber_for(labels)
        problem = problem._replace(loss=loss, params=replace(problem.params, loss=loss))
    base_score: BaseScore
    if problem.prior is not None:
        base_score = problem.prior.base_score
    elif params.base_score is not None:
        base_score = params.base_score if outputs is None else (params.base_score,) * outputs
    else:
        base_score = best_constant(loss, labels, outputs)
    objective = Objective(problem, loss, base_score)
    if labels.weight is not None and any(everyones(labels.weight.min(initial=1) < 1)):
        _refuse_small_weights(loss, labels, labels.with_offset(objective.start(rows)), params)
    return objective


def _refuse_small_weights(loss: Loss, labels: Labels, raw: Array, params: Params) -> None:
    """Raise ValueError if only the scale of the weights stands in the way of every split."""
    descent, weight = descent_for(loss, labels, Team(1)), labels.weight
    assert weight is not None
    descent.refresh(raw)
    hessians = [descent.derivatives(output)[1] for output in range(len(raw))]

    def allows_a_split(cover: Array) -> bool:
        least, whole = params.min_child_weight * (1 - 1e-9), total(cover, None)
        return params.subsample * whole >= 2 * least and whole - largest(cover) >= least

    with np.errstate(over="ignore", invalid="ignore"):
        if any(map(allows_a_split, hessians)) and not any(
            allows_a_split(hess * weight) for hess in hessians
        ):
            raise ValueError(
                f"the weights sum to {total(weight, None):.6g} over {summed(len(weight))} rows, so "
                f"no split can give both children min_child_weight={params.min_child_weight:g}. "
                "Scale the weights to a mean of 1 (weight / weight.mean()), or lower "
                "min_child_weight and reg_lambda."
            )

"""What a fit minimises, and where it starts."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from monoboost._core.numeric.statistics import largest, total
from monoboost._core.runtime.collective import allgather, allreduce_sum
from monoboost._core.runtime.thread_pool import ThreadPool
from monoboost._core.tree.packed_tree import PackedTree
from monoboost._core.tree.stored import StoredTrees
from monoboost._data.targets.targets import Targets
from monoboost._losses.protocol import BaseScore, Loss
from monoboost._model.state import ModelState, output_count
from monoboost._params import Params
from monoboost._training.setup.binner import BinnedDataset
from monoboost._training.setup.fit_spec import FitSpec
from monoboost._typing import Array


class FitStart(NamedTuple):
    """A FitSpec, with its loss as fitted so far and its starting score."""

    spec: FitSpec
    loss: Loss
    base_score: BaseScore

    def start(self, data: BinnedDataset) -> Array:
        """Return the scores before any new tree and the offset, with a row for each output."""
        if data.prior_scores is not None:
            return data.prior_scores.copy()
        return np.repeat(np.reshape(self.base_score, (-1, 1)), data.n_rows, axis=1)

    def rounds_done(self) -> int:
        """Return the rounds of the model that is being continued."""
        prior = self.spec.prior
        if prior is None:
            return 0
        n_trees = len(prior.trees.starts) - 1
        return n_trees // np.size(self.base_score)


class FitResult(NamedTuple):
    """New trees, which serve the outputs in turn, and what they add to."""

    fit_start: FitStart
    trees: list[PackedTree]

    def state(self) -> ModelState:
        """Return the whole model, without a history."""
        spec, loss, base_score = self.fit_start
        earlier = [] if spec.prior is None else spec.prior.trees.split()
        return ModelState(
            schema=spec.schema,
            monotone=spec.monotone,
            loss=loss,
            params=spec.params,
            outcome=spec.outcome,
            base_score=base_score,
            history=None,
            trees=StoredTrees.join(earlier + self.trees),
        )


def checked_start(spec: FitSpec, data: BinnedDataset, params: Params) -> FitStart:
    """Return what to fit to these rows, if they can be fitted under these parameters."""
    loss = spec.loss
    targets = data.targets
    outputs = output_count(spec.loss, spec.outcome)
    n_classes = len(spec.outcome.classes or ())
    if spec.prior is None:
        loss = loss._started(targets, n_classes)
    if spec.loss._awaits_labels:  # the parameters then show what was chosen
        spec = spec._replace(loss=loss, params=replace(spec.params, loss=loss))
    base_score: BaseScore
    if spec.prior is not None:
        base_score = spec.prior.base_score
    elif params.base_score is not None:
        base_score = params.base_score if outputs is None else (params.base_score,) * outputs
    else:
        base_score = loss._base_score(targets, n_classes)
    fit_start = FitStart(spec, loss, base_score)
    if targets.weight is not None and any(allgather(targets.weight.min(initial=1) < 1)):
        _refuse_small_weights(loss, targets, targets.with_offset(fit_start.start(data)), params)
    return fit_start


def _refuse_small_weights(loss: Loss, targets: Targets, raw: Array, params: Params) -> None:
    """Raise ValueError if only the scale of the weights stands in the way of every split."""
    bound_loss = loss._bind(targets, ThreadPool(1))
    weight = targets.weight
    assert weight is not None
    bound_loss.refresh(raw)
    hessians = [bound_loss.derivatives(output)[1] for output in range(len(raw))]

    def allows_a_split(cover: Array) -> bool:
        least = params.min_child_weight * (1 - 1e-9)
        whole = total(cover, None)
        return params.subsample * whole >= 2 * least and whole - largest(cover) >= least

    with np.errstate(over="ignore", invalid="ignore"):
        if any(map(allows_a_split, hessians)) and not any(
            allows_a_split(hess * weight) for hess in hessians
        ):
            n_rows = allreduce_sum(len(weight))
            raise ValueError(
                f"the weights sum to {total(weight, None):.6g} over {n_rows} rows, so "
                f"no split can give both children min_child_weight={params.min_child_weight:g}. "
                "Scale the weights to a mean of 1 (weight / weight.mean()), or lower "
                "min_child_weight and reg_lambda."
            )

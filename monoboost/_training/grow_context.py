"""The buffers and threads that grow and refit one tree at a time."""

import math
from typing import NamedTuple

import numpy as np

from monoboost._core.binning.binned_matrix import BinnedMatrix
from monoboost._core.binning.subsets import take_columns
from monoboost._core.grow.feature_mask import FeatureMask
from monoboost._core.grow.finder import SplitFinder
from monoboost._core.grow.grower import Grower
from monoboost._core.grow.level_priors import LevelPriors
from monoboost._core.grow.options import GrowOptions
from monoboost._core.leaves.refit import Refitter
from monoboost._core.leaves.residuals import Residuals
from monoboost._core.loss.gradients import Gradients
from monoboost._core.numeric.sampling import random_keys, sample
from monoboost._core.tree.packed_tree import PackedTree
from monoboost._losses.bound import BoundLoss
from monoboost._params import Params
from monoboost._params.interactions import interactions_by_position
from monoboost._training.leaves.refit import refit_options
from monoboost._training.sampling.working_set import ActiveRows
from monoboost._training.setup.fit_spec import FitSpec
from monoboost._training.setup.split_method import SplitMethod
from monoboost._typing import Array


class GrowSettings(NamedTuple):
    """What stays the same for all the trees of a fit. `params` may differ from the spec's."""

    spec: FitSpec
    params: Params
    method: SplitMethod
    refits: bool

    @property
    def max_value(self) -> float:
        """The greatest size of a leaf, after the learning rate."""
        return (self.params.max_delta_step or math.inf) * self.params.learning_rate


class GrowContext:
    """Holds the gradients of some rows, and grows and refits trees on them.

    It works on the thread pool of `binned`, which holds the bins of those rows.
    """

    def __init__(
        self, rows: ActiveRows, binned: BinnedMatrix, settings: GrowSettings, loss: BoundLoss
    ) -> None:
        self.binned = binned
        self._settings = settings
        self._loss = loss
        self._directions = np.array(settings.spec.monotone, np.int8)
        params = settings.params
        targets = rows.data.targets

        finder = settings.method.finder(binned, self._directions, params.max_depth)
        self.gradients = Gradients(rows.data.n_rows, rows.weights, finder.may_pack, binned.pool)
        if params.min_child_weight > 1:  # as in the grower, one claim may pass for one
            self.gradients.claim_share = loss.observed_share
        # By shortlist, where None stands for all the features.
        self._growers: dict[tuple[int, ...] | None, Grower] = {}
        self._growers[None] = self._make_grower(finder, settings.method)
        self._is_working_set = rows.tickets is not None
        if loss.loss._renews_leaves:
            self.residuals = Residuals(binned, targets.y, targets.weight)
        if settings.refits:
            self.refitter = Refitter(
                binned, self.gradients, self._directions, refit_options(params)
            )
            self.refitter.max_value = settings.max_value
            self.refitter.damping = loss.damping
            self.refitter.max_step = loss.max_step

    def grow(
        self,
        tree_number: int,
        rows: Array | None,
        shortlist: tuple[int, ...] | None,
        priors: LevelPriors,
    ) -> PackedTree:
        """Grow a tree on the current gradients, from these rows and features. None means all."""
        params = self._settings.params
        node_key = 0
        if params.colsample_bylevel < 1 or params.colsample_bynode < 1:
            node_key = random_keys(1, ("nodes", params.random_state, tree_number)).item()
        priors.follow(self.binned, self.gradients)
        if shortlist not in self._growers:
            self._add_grower(shortlist)
        grower = self._growers[shortlist]
        return grower.grow(rows, self._draw_columns(tree_number, shortlist), node_key, priors)

    def _draw_columns(self, tree_number: int, shortlist: tuple[int, ...] | None) -> Array | None:
        """Return the grower's columns that `colsample_bytree` keeps; None for all."""
        spec, params, method, _ = self._settings
        if params.colsample_bytree == 1:
            return None
        key = ("features", params.random_state, tree_number)
        if shortlist is not None:
            return sample(len(shortlist), params.colsample_bytree, key, None)
        features = sample(spec.schema.n_features, params.colsample_bytree, key, None)
        if len(method.features) < spec.schema.n_features:
            return method.columns_of(features)
        return features

    def _add_grower(self, shortlist: tuple[int, ...] | None) -> None:
        """Make a grower. A shortlist's gets a copy of its bins, in which they lie close together.

        Each holds many histograms, so others are freed first. That for all the features stays,
        unless the next full search is likely to be on other rows.
        """
        if self._is_working_set:
            self._growers = {}
        else:
            self._growers = {None: self._growers[None]}
        _, params, method, _ = self._settings
        binned = self.binned
        if shortlist is not None:
            binned = take_columns(binned, method.columns_of(shortlist).tolist())
            method = method._replace(features=np.array(shortlist))
        finder = method.finder(binned, self._directions, params.max_depth)
        self._growers[shortlist] = self._make_grower(finder, method)

    def _make_grower(self, finder: SplitFinder, method: SplitMethod) -> Grower:
        spec, params, _, _ = self._settings
        options = GrowOptions(
            learning_rate=params.learning_rate,
            max_depth=params.max_depth,
            min_child_weight=params.min_child_weight,
            min_split_gain=params.min_split_gain,
            reg_alpha=params.reg_alpha,
            reg_lambda=params.reg_lambda,
            max_step=self._max_step(),
        )
        grower = Grower(finder, self.gradients, _feature_mask(method, spec, params), options)
        grower.observed_share = self._loss.observed_share
        return grower

    def _max_step(self) -> float:
        """Return the greatest size of a new leaf, before the learning rate."""
        params = self._settings.params
        if self._loss.loss._renews_leaves:
            return math.inf  # growth is not in the units of the leaves
        max_step = params.max_delta_step or math.inf
        if self._settings.refits:
            # The loss's limit applies after the learning rate, so at usual rates it hardly binds.
            return min(max_step, self._loss.max_step / min(params.learning_rate, 1))
        return max_step


def _feature_mask(method: SplitMethod, spec: FitSpec, params: Params) -> FeatureMask:
    """Return the column sampling and the interaction constraints, for the binned columns."""
    schema = spec.schema
    interactions = interactions_by_position(params.interactions, schema.n_features, schema.names)
    if isinstance(interactions, tuple):
        interactions = tuple(tuple(method.columns_of(group).tolist()) for group in interactions)
    n_columns = len(method.features)
    return FeatureMask(n_columns, interactions, params.colsample_bylevel, params.colsample_bynode)

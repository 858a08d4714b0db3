"""The buffers and threads that grow one tree at a time."""

import math

import numpy as np

from monoboost._core.binning.binned_matrix import BinnedMatrix
from monoboost._core.grow.feature_mask import FeatureMask
from monoboost._core.grow.grower import Grower
from monoboost._core.grow.options import GrowOptions
from monoboost._core.leaves.residuals import Residuals
from monoboost._core.loss.gradients import Gradients
from monoboost._core.numeric.statistics import RowWeights
from monoboost._data.targets.targets import Targets
from monoboost._params import Params
from monoboost._params.interactions import interactions_by_position
from monoboost._training.setup.fit_spec import FitSpec
from monoboost._training.setup.split_method import SplitMethod


class GrowContext:
    """Holds the gradients and the grower for `binned`, and works on its thread pool."""

    def __init__(
        self,
        targets: Targets,
        binned: BinnedMatrix,
        method: SplitMethod,
        spec: FitSpec,
        params: Params,
        max_step: float,
    ) -> None:
        n_rows = len(targets.y)
        finder = method.finder(binned, np.array(spec.monotone, np.int8), params.max_depth)
        self.binned = binned
        self.weights = RowWeights(targets.weight, n_rows)
        self.gradients = Gradients(n_rows, self.weights, finder.may_pack, binned.pool)
        feature_mask = _feature_mask(method, spec, params)
        max_step = min(max_step, params.max_delta_step or math.inf)
        if spec.loss._renews_leaves:
            self.residuals = Residuals(binned, targets.y, targets.weight)
            max_step = math.inf  # growth is not in the units of the leaves
        options = GrowOptions(
            learning_rate=params.learning_rate,
            max_depth=params.max_depth,
            min_child_weight=params.min_child_weight,
            min_split_gain=params.min_split_gain,
            reg_alpha=params.reg_alpha,
            reg_lambda=params.reg_lambda,
            max_step=max_step,
        )
        self.grower = Grower(finder, self.gradients, feature_mask, options)


def _feature_mask(method: SplitMethod, spec: FitSpec, params: Params) -> FeatureMask:
    """Return the column sampling and the interaction constraints, for the binned columns."""
    schema = spec.schema
    interactions = interactions_by_position(params.interactions, schema.n_features, schema.names)
    if isinstance(interactions, tuple):
        interactions = tuple(tuple(method.columns_of(group).tolist()) for group in interactions)
    n_columns = len(method.features)
    return FeatureMask(n_columns, interactions, params.colsample_bylevel, params.colsample_bynode)

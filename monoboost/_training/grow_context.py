"""The buffers and threads that grow one tree at a time."""

import math

import numpy as np

from monoboost._core.binning.binned_matrix import BinnedMatrix
from monoboost._core.grow.feature_mask import FeatureMask
from monoboost._core.grow.grower import Grower
from monoboost._core.leaves.residuals import Residuals
from monoboost._core.loss.gradients import Gradients
from monoboost._core.numeric.statistics import RowWeights
from monoboost._data.dataset import Targets
from monoboost._params import Params
from monoboost._params.interactions import interactions_by_position
from monoboost._training.setup.binner import Binner
from monoboost._training.setup.fit_spec import FitSpec


class GrowContext:
    """Works on `binned`, with its thread pool."""

    def __init__(
        self,
        labels: Targets,
        binned: BinnedMatrix,
        binner: Binner,
        spec: FitSpec,
        params: Params,
        max_step: float,
    ) -> None:
        n_rows = len(labels.y)
        n_features = spec.schema.n_features
        finder = binner.finder(binned, np.array(spec.monotone, np.int8), params.max_depth)
        self.binned = binned
        self.weights = RowWeights(labels.weight, n_rows)
        self.gradients = Gradients(n_rows, self.weights, finder.may_pack, binned.pool)
        groups = interactions_by_position(params.interactions, n_features, spec.schema.names)
        if isinstance(groups, tuple):
            groups = tuple(tuple(binner.columns_of(group).tolist()) for group in groups)
        shares = params.colsample_bylevel, params.colsample_bynode
        choice = FeatureMask(len(binner.features), groups, *shares)
        max_step = min(max_step, params.max_delta_step or math.inf)
        if spec.loss._renews_leaves:
            self.residuals = Residuals(binned, labels.y, labels.weight)
            max_step = math.inf  # growth is not in the units of the leaves
        self.grower = Grower(finder, self.gradients, choice, params, max_step)

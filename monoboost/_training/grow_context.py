"""The buffers and threads that grow one tree at a time."""

import math

import numpy as np

from monoboost._core.binning.binned_matrix import Coded
from monoboost._core.grow.feature_mask import Eligibility
from monoboost._core.grow.grower import Grower
from monoboost._core.leaves.residuals import Residuals
from monoboost._core.loss.gradients import Gradients
from monoboost._core.numeric.statistics import RowWeights
from monoboost._losses.protocol import renews_leaves
from monoboost._model.rows import Labels
from monoboost._params import Params
from monoboost._params.interactions import interactions_by_position
from monoboost._training.setup.binner import Coder
from monoboost._training.setup.fit_spec import Problem


class Workshop:
    """Works on `coded`, with its team."""

    def __init__(
        self,
        labels: Labels,
        coded: Coded,
        coder: Coder,
        problem: Problem,
        params: Params,
        most_step: float,
    ) -> None:
        n_rows, n_features = len(labels.y), problem.schema.n_features
        finder = coder.finder(coded, np.array(problem.monotone, np.int8), params.max_depth)
        self.coded, self.weights = coded, RowWeights(labels.weight, n_rows)
        self.gradients = Gradients(n_rows, self.weights, finder.may_pack, coded.team)
        groups = interactions_by_position(params.interactions, n_features, problem.schema.names)
        if isinstance(groups, tuple):
            groups = tuple(tuple(coder.columns_of(group).tolist()) for group in groups)
        shares = params.colsample_bylevel, params.colsample_bynode
        choice = Eligibility(len(coder.features), groups, *shares)
        most_step = min(most_step, params.max_delta_step or math.inf)
        if renews_leaves(problem.loss):
            self.residuals = Residuals(coded, labels.y, labels.weight)
            most_step = math.inf  # growth is not in the units of the leaves
        self.grower = Grower(finder, self.gradients, choice, params, most_step)

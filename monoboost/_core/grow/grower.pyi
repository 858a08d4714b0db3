from typing import Protocol, type_check_only

from typing_extensions import disjoint_base

from monoboost._core.grow.feature_mask import FeatureMask
from monoboost._core.grow.finder import SplitFinder
from monoboost._core.grow.level_priors import LevelPriors
from monoboost._core.loss.gradients import Gradients
from monoboost._core.tree.packed_tree import PackedTree
from monoboost._typing import Array

@type_check_only
class _GrowthParams(Protocol):
    @property
    def learning_rate(self) -> float: ...
    @property
    def max_depth(self) -> int: ...
    @property
    def min_child_weight(self) -> float: ...
    @property
    def min_split_gain(self) -> float: ...
    @property
    def reg_alpha(self) -> float: ...
    @property
    def reg_lambda(self) -> float: ...

@disjoint_base
class Grower:
    observed_share: float
    def __init__(
        self,
        finder: SplitFinder,
        gradients: Gradients,
        feature_mask: FeatureMask,
        params: _GrowthParams,
        max_step: float,
    ) -> None: ...
    def grow(
        self, rows: Array | None, features: Array | None, key: int, priors: LevelPriors
    ) -> PackedTree: ...

from typing_extensions import disjoint_base

from monoboost._core.grow.feature_mask import FeatureMask
from monoboost._core.grow.finder import SplitFinder
from monoboost._core.grow.level_priors import LevelPriors
from monoboost._core.grow.options import GrowOptions
from monoboost._core.loss.gradients import Gradients
from monoboost._core.tree.packed_tree import PackedTree
from monoboost._typing import Array

@disjoint_base
class Grower:
    observed_share: float
    def __init__(
        self,
        finder: SplitFinder,
        gradients: Gradients,
        feature_mask: FeatureMask,
        options: GrowOptions,
    ) -> None: ...
    def grow(
        self, rows: Array | None, features: Array | None, key: int, priors: LevelPriors
    ) -> PackedTree: ...

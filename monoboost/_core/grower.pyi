from typing_extensions import disjoint_base

from monoboost._core.eligibility import Eligibility
from monoboost._core.finder import SplitFinder
from monoboost._core.gradients import Gradients
from monoboost._core.level_priors import LevelPriors
from monoboost._core.tree import PackedTree
from monoboost._data.arrays import Array
from monoboost._params import Params

@disjoint_base
class Grower:
    observed_share: float
    def __init__(
        self,
        finder: SplitFinder,
        gradients: Gradients,
        eligibility: Eligibility,
        params: Params,
        most_step: float,
    ) -> None: ...
    def grow(
        self, rows: Array | None, features: Array | None, key: int, priors: LevelPriors
    ) -> PackedTree: ...

import numpy as np
from typing_extensions import disjoint_base

from monoboost._typing import Array

NODE: np.dtype[np.void]

@disjoint_base
class PackedTree:
    nodes: Array
    members: Array
    def __init__(self, nodes: Array, members: Array) -> None: ...
    def combined(self, factor: float, other: PackedTree, other_factor: float) -> PackedTree: ...
    def adjust(self, shift: float, limit: float) -> None: ...
    def add_real_scores(
        self, variance: float, chance: float, chance_share: float, by_feature: Array
    ) -> float: ...
    def importance(self, n_features: int, by_gain: bool) -> Array: ...

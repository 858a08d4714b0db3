from typing_extensions import disjoint_base

from monoboost._core.binning.bin_mapper import BinMapper
from monoboost._core.binning.binned_matrix import BinnedMatrix
from monoboost._core.loss.gradients import Gradients

@disjoint_base
class LevelPriors:
    def __init__(self, mapper: BinMapper, noise_shares: dict[int, float]) -> None: ...
    def follow(self, binned: BinnedMatrix, gradients: Gradients) -> None: ...

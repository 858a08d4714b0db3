from typing_extensions import disjoint_base

from monoboost._core.binning.binned_matrix import BinnedMatrix
from monoboost._typing import Array

@disjoint_base
class SplitFinder:
    may_pack: bool
    def __init__(self, binned: BinnedMatrix, directions: Array) -> None: ...

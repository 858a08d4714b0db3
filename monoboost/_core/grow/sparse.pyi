from typing_extensions import disjoint_base

from monoboost._core.binning.binned_matrix import BinnedMatrix
from monoboost._core.grow.finder import SplitFinder
from monoboost._typing import Array

@disjoint_base
class SparseFinder(SplitFinder):
    def __init__(self, binned: BinnedMatrix, directions: Array, max_depth: int) -> None: ...

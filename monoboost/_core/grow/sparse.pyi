from typing_extensions import disjoint_base

from monoboost._core.binning.binned_matrix import Coded
from monoboost._core.grow.finder import SplitFinder
from monoboost._typing import Array

@disjoint_base
class SparseFinder(SplitFinder):
    def __init__(self, coded: Coded, directions: Array, max_depth: int) -> None: ...

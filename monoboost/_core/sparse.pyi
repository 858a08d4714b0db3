from typing_extensions import disjoint_base

from monoboost._core.coded import Coded
from monoboost._core.finder import SplitFinder
from monoboost._data.arrays import Array

@disjoint_base
class SparseFinder(SplitFinder):
    def __init__(self, coded: Coded, directions: Array, max_depth: int) -> None: ...

from typing_extensions import disjoint_base

from monoboost._core.coded import Coded
from monoboost._data.arrays import Array

@disjoint_base
class SplitFinder:
    may_pack: bool
    def __init__(self, coded: Coded, directions: Array) -> None: ...

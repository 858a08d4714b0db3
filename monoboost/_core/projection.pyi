from typing_extensions import disjoint_base

from monoboost._core.codebook import Scale
from monoboost._core.tree import PackedTree
from monoboost._data.arrays import Array

@disjoint_base
class Projection:
    def __init__(self, directions: Array, scales: list[Scale]) -> None: ...
    def project(self, tree: PackedTree, weights: Array) -> None: ...

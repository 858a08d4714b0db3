from typing_extensions import disjoint_base

from monoboost._data.arrays import Array

@disjoint_base
class Projection:
    def __init__(self, directions: Array) -> None: ...
    def project(self, tree: Array, weights: Array) -> None: ...

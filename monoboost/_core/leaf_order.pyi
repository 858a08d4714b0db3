from typing_extensions import disjoint_base

from monoboost._core.codebook import Scale
from monoboost._data.arrays import Array

@disjoint_base
class LeafOrder:
    def __init__(self, directions: Array, scales: list[Scale]) -> None: ...

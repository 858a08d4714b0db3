from typing import final

from monoboost._core.codebook import Scale
from monoboost._data.arrays import Array

@final
class LeafOrder:
    def __init__(self, directions: Array, scales: list[Scale]) -> None: ...

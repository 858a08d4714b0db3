from typing import final

from monoboost._core.binning.bin_mapper import Scale
from monoboost._typing import Array

@final
class LeafOrder:
    def __init__(self, directions: Array, scales: list[Scale]) -> None: ...

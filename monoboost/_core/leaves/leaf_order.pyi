from typing import final

from monoboost._core.binning.bin_mapper import BinSpec
from monoboost._typing import Array

@final
class LeafOrder:
    def __init__(self, directions: Array, bin_specs: list[BinSpec]) -> None: ...

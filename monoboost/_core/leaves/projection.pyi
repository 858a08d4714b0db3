from typing_extensions import disjoint_base

from monoboost._core.binning.bin_mapper import BinSpec
from monoboost._typing import Array

@disjoint_base
class Projection:
    def __init__(self, directions: Array, bin_specs: list[BinSpec]) -> None: ...

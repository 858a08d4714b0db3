from typing_extensions import disjoint_base

from monoboost._core.binning.bin_mapper import BinMapper

@disjoint_base
class BitmaskTrees:
    def __init__(self, mapper: BinMapper, stride: int, n_trees: int) -> None: ...

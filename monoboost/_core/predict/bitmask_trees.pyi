from typing_extensions import disjoint_base

from monoboost._core.binning.bin_mapper import Codebook

@disjoint_base
class Slices:
    def __init__(self, book: Codebook, stride: int, n_trees: int) -> None: ...

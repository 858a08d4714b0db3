from typing_extensions import disjoint_base

from monoboost._core.binning.binned_matrix import BinnedMatrix

@disjoint_base
class Layout:
    def __init__(self, binned: BinnedMatrix, max_depth: int) -> None: ...

def suits_histograms(binned: BinnedMatrix) -> bool: ...

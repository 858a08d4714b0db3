from typing_extensions import disjoint_base

from monoboost._core.binning.binned_matrix import Coded

@disjoint_base
class Layout:
    def __init__(self, coded: Coded, max_depth: int) -> None: ...

def suits_histograms(coded: Coded) -> bool: ...

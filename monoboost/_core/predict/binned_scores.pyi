from monoboost._core.binning.binned_matrix import BinnedMatrix
from monoboost._core.tree.packed_tree import PackedTree
from monoboost._typing import Array

def add_many_trees(binned: BinnedMatrix, trees: list[PackedTree], raw: Array) -> None: ...

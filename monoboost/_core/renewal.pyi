from monoboost._core.tree import PackedTree
from monoboost._data.arrays import Array

def restore_order(tree: PackedTree, directions: Array) -> None: ...

from monoboost._core.tree.packed_tree import PackedTree
from monoboost._typing import Array

def restore_order(tree: PackedTree, directions: Array) -> None: ...

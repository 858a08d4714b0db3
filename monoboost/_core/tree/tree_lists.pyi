from typing import Any

from monoboost._core.tree.packed_tree import PackedTree
from monoboost._typing import Array

def tree_from_lists(lists: dict[str, Any], count: int, members: Array) -> PackedTree: ...

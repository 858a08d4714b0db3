from typing import Any

from monoboost._core.tree import PackedTree
from monoboost._data.arrays import Array

def tree_from_lists(lists: dict[str, Any], count: int, members: Array) -> PackedTree: ...

from typing_extensions import disjoint_base

from monoboost._data.arrays import Array

@disjoint_base
class LeafOrder:
    def __init__(self, directions: Array, most_nodes: int) -> None: ...

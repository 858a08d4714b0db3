from collections.abc import Sequence

from typing_extensions import disjoint_base

from monoboost._core.columns import Columns
from monoboost._core.team import Team
from monoboost._data.arrays import Array

@disjoint_base
class Codebook:
    edges: list[Array]
    def __init__(
        self, edges: list[Array], missing: list[bool], features: Sequence[int]
    ) -> None: ...

@disjoint_base
class Coded:
    book: Codebook
    team: Team
    def __init__(self, columns: Columns, book: Codebook, team: Team) -> None: ...
    def add_trees(self, trees: list[Array], raw: Array) -> None: ...
    def find_leaves(self, tree: Array) -> Array: ...

from typing_extensions import disjoint_base

from monoboost._core.codebook import Codebook
from monoboost._core.columns import Columns
from monoboost._core.team import Team
from monoboost._core.tree import PackedTree
from monoboost._data.arrays import Array

@disjoint_base
class Coded:
    book: Codebook
    team: Team
    def __init__(self, columns: Columns, book: Codebook, team: Team) -> None: ...
    def add_trees(self, trees: list[PackedTree], raw: Array) -> None: ...
    def find_leaves(self, tree: PackedTree) -> Array: ...
    def with_team(self, team: Team) -> Coded: ...

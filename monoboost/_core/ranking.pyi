from typing import final

from monoboost._core.team import Team
from monoboost._data.arrays import Array

@final
class Queries:
    sizes: Array
    def __init__(self, y: Array, query: Array, top: int, team: Team) -> None: ...
    def derivatives(self, raw: Array) -> tuple[Array, Array]: ...
    def ndcg(self, raw: Array) -> Array: ...

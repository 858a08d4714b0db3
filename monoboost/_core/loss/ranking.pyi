from typing import final

from monoboost._core.runtime.thread_pool import ThreadPool
from monoboost._typing import Array

@final
class Queries:
    sizes: Array
    def __init__(self, y: Array, query: Array, top: int, pool: ThreadPool) -> None: ...
    def derivatives(self, raw: Array) -> tuple[Array, Array]: ...
    def ndcg(self, raw: Array) -> Array: ...

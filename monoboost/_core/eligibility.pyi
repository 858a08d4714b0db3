from typing_extensions import disjoint_base

from monoboost._interactions import Groups

@disjoint_base
class Eligibility:
    def __init__(
        self, n_features: int, interactions: int | Groups | None, by_level: float, by_node: float
    ) -> None: ...

from typing_extensions import disjoint_base

@disjoint_base
class FeatureMask:
    def __init__(
        self,
        n_features: int,
        interactions: int | tuple[tuple[int, ...], ...] | None,
        by_level: float,
        by_node: float,
    ) -> None: ...

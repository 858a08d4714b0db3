from typing_extensions import disjoint_base

from monoboost._core.grow.finder import SplitFinder

@disjoint_base
class ExactFinder(SplitFinder): ...

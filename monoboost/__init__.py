"""Gradient-boosted trees whose monotone constraints are a guarantee."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

try:
    from monoboost._core.runtime import dispatch as _dispatch  # noqa: F401
except ImportError as error:
    from pathlib import Path

    if not (Path(__file__).parent.parent / "meson.build").exists():
        raise
    raise ImportError(
        f"monoboost was imported from its source folder, {Path(__file__).parent}, which holds no "
        "compiled code. Run `pip install .`, then start Python from another folder or with -P "
        "(and run `pytest`, not `python -m pytest`)."
    ) from error

from monoboost._build_info import __version__, build_info
from monoboost._losses.classes import Ordinal, Softmax
from monoboost._losses.log_link import Gamma, Poisson, Tweedie
from monoboost._losses.logistic import Logistic
from monoboost._losses.protocol import Loss
from monoboost._losses.ranking import Ranking
from monoboost._losses.registry import register_loss
from monoboost._losses.regression import AbsoluteError, Huber, Quantile, SquaredError
from monoboost._model.model import Model, load
from monoboost._model.trees import Node, Tree
from monoboost._params import Params
from monoboost._warnings import FitWarning

__all__ = [
    "AbsoluteError",
    "Curve",
    "Explanation",
    "Finding",
    "FitWarning",
    "Gamma",
    "Huber",
    "Logistic",
    "Loss",
    "Model",
    "Node",
    "Ordinal",
    "Params",
    "Poisson",
    "Quantile",
    "Ranking",
    "RatingTable",
    "RatingTables",
    "Softmax",
    "SquaredError",
    "Tree",
    "Tweedie",
    "Validation",
    "Verification",
    "__version__",
    "autofit",
    "build_info",
    "curve",
    "explain",
    "import_model",
    "load",
    "reasons",
    "register_loss",
    "report",
    "tables",
    "to_onnx",
    "to_sql",
    "to_treelite",
    "train",
    "verify",
]

# A pickle names a class by its __module__. The public path stays when a private one moves.
for _name in __all__:
    if isinstance(globals().get(_name), type):
        globals()[_name].__module__ = __name__

# These load on first use, which keeps the import quick.
_LAZY = {
    "train": "_training.train",
    "Validation": "_training.setup.holdout",
    "autofit": "_training.autofit",
    "curve": "_analysis.explain.curves",
    "explain": "_analysis.explain.shapley",
    "reasons": "_analysis.explain.reasons",
    "report": "_report",
    "tables": "_analysis.explain.rating",
    "import_model": "_exchange.importers.importing",
    "to_onnx": "_exchange.exporters.onnx_export",
    "to_sql": "_exchange.exporters.sql_export",
    "to_treelite": "_exchange.exporters.treelite_export",
    "verify": "_analysis.verify.verify",
    "Curve": "_analysis.explain.curves",
    "Explanation": "_analysis.explain.shapley",
    "RatingTable": "_analysis.explain.rating",
    "RatingTables": "_analysis.explain.rating",
    "Finding": "_analysis.verify.findings",
    "Verification": "_analysis.verify.findings",
    # The estimators stay out of __all__, so that `import *` needs no extra.
    "MonoBoostClassifier": "sklearn",
    "MonoBoostRanker": "sklearn",
    "MonoBoostRegressor": "sklearn",
    "XGBoostRegressor": "sklearn",
}

if TYPE_CHECKING:
    from monoboost._analysis.explain.curves import Curve, curve
    from monoboost._analysis.explain.rating import RatingTable, RatingTables, tables
    from monoboost._analysis.explain.reasons import reasons
    from monoboost._analysis.explain.shapley import Explanation, explain
    from monoboost._analysis.verify.findings import Finding, Verification
    from monoboost._analysis.verify.verify import verify
    from monoboost._exchange.exporters.onnx_export import to_onnx
    from monoboost._exchange.exporters.sql_export import to_sql
    from monoboost._exchange.exporters.treelite_export import to_treelite
    from monoboost._exchange.importers.importing import import_model
    from monoboost._report import report
    from monoboost._training.autofit import autofit
    from monoboost._training.setup.holdout import Validation
    from monoboost._training.train import train
    from monoboost.sklearn import MonoBoostClassifier as MonoBoostClassifier
    from monoboost.sklearn import MonoBoostRanker as MonoBoostRanker
    from monoboost.sklearn import MonoBoostRegressor as MonoBoostRegressor
    from monoboost.sklearn import XGBoostRegressor as XGBoostRegressor
else:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module 'monoboost' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"monoboost.{_LAZY[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})

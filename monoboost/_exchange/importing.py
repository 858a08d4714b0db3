"""Another library's model as an ordinary Model."""

import os
from pathlib import Path
from typing import Any

from monoboost._exchange.from_lightgbm import lightgbm_source
from monoboost._exchange.from_sklearn import sklearn_source
from monoboost._exchange.from_xgboost import xgboost_file, xgboost_source
from monoboost._exchange.source import Source, converted
from monoboost._extras import extra
from monoboost._model.model import Model


def import_model(source: Any) -> Model:
    """Return a Model that predicts as the source does. It claims no direction.

    Args:
        source: A booster or estimator of XGBoost or LightGBM, the path of one's saved file, or
            a scikit-learn HistGradientBoostingRegressor or HistGradientBoostingClassifier.
    """
    treelite = extra("treelite", "import_model")
    try:
        return Model(converted(_read(source, treelite)))
    except (ValueError, treelite.TreeliteError) as error:
        raise ValueError(f"cannot import the model: {error}") from error


def _read(source: Any, treelite: Any) -> Source:
    if isinstance(source, str | os.PathLike):
        content = Path(source).read_bytes()
        try:
            if content.removeprefix(b"\xef\xbb\xbf").startswith(b"tree"):
                return lightgbm_source(content.decode("utf-8-sig"), treelite)
            return xgboost_file(content, treelite)
        except (KeyError, IndexError, TypeError, AttributeError) as error:
            raise ValueError(
                f"{source} is no whole XGBoost or LightGBM model ({error!r})"
            ) from error
    kinds = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(source).__mro__}
    if kinds & {("xgboost", "Booster"), ("xgboost", "XGBModel")}:
        return xgboost_source(source, treelite)
    if kinds & {("lightgbm", "Booster"), ("lightgbm", "LGBMModel")}:
        found = lightgbm_source(getattr(source, "booster_", source).model_to_string(), treelite)
        return found._replace(classes=getattr(source, "classes_", None))
    if ("sklearn", "BaseHistGradientBoosting") in kinds:
        return sklearn_source(source, treelite)
    raise TypeError(
        "import_model takes an XGBoost, LightGBM or scikit-learn HistGradientBoosting model, or "
        f"the path of a file of the first two, not a {type(source).__name__}"
    )

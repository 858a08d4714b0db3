"""Another library's model as an ordinary Model."""

import os
from pathlib import Path
from typing import Any

from monoboost._exchange.importers.from_lightgbm import lightgbm_source
from monoboost._exchange.importers.from_sklearn import sklearn_source
from monoboost._exchange.importers.from_xgboost import xgboost_file, xgboost_source
from monoboost._exchange.importers.source import ForeignModel, to_model_state
from monoboost._extras import extra
from monoboost._model.model import Model

UTF8_BOM = b"\xef\xbb\xbf"


def import_model(source: Any, *, categorical: Any = None) -> Model:
    """Return a Model that predicts as the source does. It claims no direction.

    It remembers the constraints that the source records, and `verify` checks those.

    Parameters
    ----------
    source
        A booster or estimator of XGBoost or LightGBM, the path of one's saved file, or a
        scikit-learn HistGradientBoostingRegressor or HistGradientBoostingClassifier.
    categorical
        The names or positions of the columns that had pandas categories. Only LightGBM does not
        record them, and it needs them only where several could be meant.

    Returns
    -------
    Model
        With the source's feature names and labels.

    Examples
    --------
    >>> import monoboost as mb
    >>> import xgboost
    >>> theirs = xgboost.XGBRegressor().fit([[1], [2]] * 20, [5, 7] * 20)
    >>> mb.import_model(theirs).predict([[1], [2]]).round(1)
    array([5., 7.])
    """
    if isinstance(categorical, str):
        raise TypeError(f"categorical must be a list of columns, such as [{categorical!r}]")
    columns = None if categorical is None else list(categorical)
    treelite = extra("treelite", "import_model")
    try:
        foreign = _read(source, treelite, columns)
        if columns is not None and foreign.library != "LightGBM":
            raise ValueError(f"categorical is for LightGBM, and it is from {foreign.library}")
        return Model(to_model_state(foreign))
    except (ValueError, treelite.TreeliteError) as error:
        raise ValueError(f"cannot import the model: {error}") from error


def _read(source: Any, treelite: Any, categorical: list[Any] | None) -> ForeignModel:
    if isinstance(source, str | os.PathLike):
        return _read_file(source, treelite, categorical)
    # Go by the names of its classes, so that none of the libraries has to be imported.
    kinds = set()
    for kind in type(source).__mro__:
        package, _, _ = kind.__module__.partition(".")
        kinds.add((package, kind.__name__))
    if kinds & {("xgboost", "Booster"), ("xgboost", "XGBModel")}:
        return xgboost_source(source, treelite)
    if kinds & {("lightgbm", "Booster"), ("lightgbm", "LGBMModel")}:
        text = getattr(source, "booster_", source).model_to_string()
        foreign = lightgbm_source(text, treelite, categorical)
        return foreign._replace(classes=getattr(source, "classes_", None))
    if ("sklearn", "BaseHistGradientBoosting") in kinds:
        return sklearn_source(source, treelite)
    raise TypeError(
        "import_model takes an XGBoost, LightGBM or scikit-learn HistGradientBoosting model, or "
        f"the path of a file of the first two, not a {type(source).__name__}"
    )


def _read_file(
    path: str | os.PathLike[str], treelite: Any, categorical: list[Any] | None
) -> ForeignModel:
    content = Path(path).read_bytes()
    is_lightgbm = content.removeprefix(UTF8_BOM).startswith(b"tree")
    try:
        if is_lightgbm:
            return lightgbm_source(content.decode("utf-8-sig"), treelite, categorical)
        return xgboost_file(content, treelite)
    except (KeyError, IndexError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} is no whole XGBoost or LightGBM model ({error!r})") from error

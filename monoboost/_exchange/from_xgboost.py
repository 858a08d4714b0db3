"""What an XGBoost model says beside its trees."""

import json
from itertools import pairwise
from typing import Any

from monoboost._data.arrays import is_missing
from monoboost._data.feature import Feature
from monoboost._exchange.float32 import float64_thresholds
from monoboost._exchange.source import Source, labelled, log_link, loss_like
from monoboost._extras import extra
from monoboost._losses.foreign import Foreign
from monoboost._losses.protocol import Loss
from monoboost._losses.regression import Quantile

LOSSES = {
    "reg:squarederror": "squared_error",
    "reg:absoluteerror": "absolute_error",
    "reg:logistic": "logistic",
    "binary:logistic": "logistic",
    "count:poisson": "poisson",
    "reg:gamma": "gamma",
    "multi:softprob": "softmax",
    "multi:softmax": "softmax",
}
SORTS_FROM = [3, 4]  # the release that began to sort its quantiles
WITHOUT_LINK = (
    *("reg:squaredlogerror", "reg:pseudohubererror", "binary:logitraw"),
    *("rank:ndcg", "rank:map", "rank:pairwise"),
)


def xgboost_source(model: Any, treelite: Any) -> Source:
    """Read a Booster, or an estimator, which predicts with the trees up to its best round."""
    estimator = hasattr(model, "get_booster")
    if estimator and not is_missing(model.missing):
        raise ValueError(f"it reads {model.missing} as missing, and monoboost only NaN")
    booster = model.get_booster() if estimator else model
    return _source(json.loads(booster.save_raw("json")), estimator, treelite)


def xgboost_file(content: bytes, treelite: Any) -> Source:
    """Read a saved model as the kind of object that saved it would."""
    if content.startswith(b"{L"):  # UBJSON
        xgboost = extra("xgboost", "importing a .ubj file")
        content = xgboost.Booster(model_file=bytearray(content)).save_raw("json")
    try:
        document = json.loads(content)
    except ValueError as error:
        raise ValueError(f"it is no model file of XGBoost or LightGBM ({error})") from error
    if document.get("format") == "monoboost":
        raise ValueError("it is monoboost's own file, which `load` reads")
    return _source(document, "scikit_learn" in document["learner"]["attributes"], treelite)


def _source(document: dict[str, Any], stops_at_best: bool, treelite: Any) -> Source:
    learner = document["learner"]
    booster = learner["gradient_booster"]
    if booster["name"] == "gblinear":
        raise ValueError("the booster gblinear has no trees")
    model, loss = booster.get("gbtree", booster)["model"], _loss(learner["objective"])
    if (
        isinstance(loss, Quantile)
        and isinstance(loss.alpha, tuple)
        and document["version"] < SORTS_FROM
    ):
        loss = Foreign("reg:quantileerror", len(loss.alpha))
    encoders = model.pop("cats", {}).get("enc", [])  # treelite refuses a model that has these
    bytes_ = (byte for own in encoders if "offsets" in own for byte in own["values"])
    if document["version"] < [3, 4] and any(not 0 <= byte < 128 for byte in bytes_):
        raise ValueError("it has labels that are not ASCII, which XGBoost cut short before 3.4")
    kinds = learner.get("feature_types", [])
    features = {j: _category(own, j) for j, own in enumerate(encoders) if kinds[j] == "c"}
    best, n_trees = learner["attributes"].get("best_iteration"), None
    if stops_at_best and best is not None:
        n_trees = model["iteration_indptr"][int(best) + 1]
    trees = treelite.frontend.from_xgboost_json(json.dumps(document))
    names = learner.get("feature_names") or None
    return Source("XGBoost", trees, loss, names, features, float64_thresholds, n_trees=n_trees)


def _category(encoder: dict[str, Any], position: int) -> Feature:
    labels = encoder["values"]
    if "offsets" in encoder:
        text = bytes(byte % 256 for byte in labels)
        labels = [text[start:stop].decode() for start, stop in pairwise(encoder["offsets"])]
    return labelled("category", labels, position)


def _loss(objective: dict[str, Any]) -> Loss:
    name = objective["name"]
    if name == "reg:tweedie":
        return log_link(float(objective["tweedie_regression_param"]["tweedie_variance_power"]))
    if name == "reg:quantileerror":
        given = objective["quantile_loss_param"]["quantile_alpha"]
        alphas = [float(f"{float(alpha):.7g}") for alpha in given.strip("[]()").split(",")]
        return Quantile(alphas if len(alphas) > 1 else alphas[0])
    return loss_like(name, LOSSES, WITHOUT_LINK)

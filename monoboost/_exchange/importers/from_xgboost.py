"""Reading an XGBoost model. Treelite loads its trees, and this reads the rest."""

import json
import re
from itertools import pairwise
from typing import Any

from monoboost._data.features.feature import Feature
from monoboost._data.input.arrays import is_missing
from monoboost._exchange.importers.float32 import float64_thresholds
from monoboost._exchange.importers.source import (
    ForeignModel,
    directions_in,
    labelled,
    log_link,
    loss_like,
)
from monoboost._exchange.importers.ubjson import parse_ubjson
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
# The old binary format starts with "binf", or with 136 bytes of parameters and then the length and
# the name of the objective.
LEGACY_BINARY = re.compile(rb"binf|.{137}\0{7}[a-z]+:", re.DOTALL)
SORTS_FROM = [3, 4]  # the release that began to sort its quantiles
KEEPS_UNICODE_FROM = [3, 4]  # the release that began to store labels that are not ASCII whole
WITHOUT_LINK = (
    "reg:squaredlogerror",
    "reg:pseudohubererror",
    "binary:logitraw",
    "rank:ndcg",
    "rank:map",
    "rank:pairwise",
)


def xgboost_source(model: Any, treelite: Any) -> ForeignModel:
    """Read a Booster, or an estimator, which predicts with the trees up to its best round."""
    is_estimator = hasattr(model, "get_booster")
    booster = model
    if is_estimator:
        _refuse_other_missing(model.missing)
        booster = model.get_booster()
    document = json.loads(booster.save_raw("json"))
    source = _read_document(document, treelite, stops_at_best=is_estimator)
    # Its constraints are in the configuration, which a file does not hold.
    constraints = re.search(r'"monotone_constraints":"([^"]*)"', booster.save_config())
    return source._replace(monotone=directions_in(constraints[1] if constraints else ""))


def xgboost_file(content: bytes, treelite: Any) -> ForeignModel:
    """Read a saved model. It predicts as the Booster or the estimator that saved it would."""
    if LEGACY_BINARY.match(content):
        raise ValueError(
            "it is in XGBoost's old binary format. Load it in a release that still reads that "
            "(up to 3.0), and save it as JSON with save_model('model.json')."
        )
    try:
        document = parse_ubjson(content) if content.startswith(b"{L") else json.loads(content)
    except ValueError as error:
        raise ValueError(f"it is no model file of XGBoost or LightGBM ({error})") from error
    if document.get("format") == "monoboost":
        raise ValueError("it is monoboost's own file, which `load` reads")
    saved_by = document["learner"]["attributes"].get("scikit_learn")
    source = _read_document(document, treelite, stops_at_best=saved_by is not None)
    estimator = json.loads(saved_by or "{}")  # up to 1.7, it holds the estimator's parameters
    _refuse_other_missing(estimator.get("missing"))
    constraints = estimator.get("monotone_constraints") or ""
    if isinstance(constraints, dict):
        constraints = [constraints.get(name, 0) for name in source.names or ()]
    return source._replace(monotone=directions_in(str(constraints)))


def _refuse_other_missing(missing: Any) -> None:
    if not is_missing(missing):
        raise ValueError(
            f"it reads {missing} as missing, and monoboost only NaN. Import its get_booster(), and "
            f"replace {missing} by NaN in the data."
        )


def _read_document(document: dict[str, Any], treelite: Any, *, stops_at_best: bool) -> ForeignModel:
    """Read a model's JSON. `stops_at_best` leaves out the trees after early stopping's best."""
    learner = document["learner"]
    booster = learner["gradient_booster"]
    if booster["name"] == "gblinear":
        raise ValueError("the booster gblinear has no trees")
    model = booster.get("gbtree", booster)["model"]  # dart wraps a gbtree
    loss = _loss(learner["objective"])
    if loss._link.name == "sort" and document["version"] < SORTS_FROM:
        loss = Foreign("reg:quantileerror", len(loss._quantiles))

    # Each feature's labels. Treelite refuses a model that has them, so they are taken out.
    encoders = model.pop("cats", {}).get("enc", [])
    if document["version"] < KEEPS_UNICODE_FROM and not all(map(_is_ascii, encoders)):
        raise ValueError("it has labels that are not ASCII, which XGBoost cut short before 3.4")
    kinds = learner.get("feature_types", [])
    categories = {j: _category(encoder, j) for j, encoder in enumerate(encoders) if kinds[j] == "c"}

    best = learner["attributes"].get("best_iteration")
    n_trees = None
    if stops_at_best and best is not None:
        n_trees = _trees_in(int(best) + 1, model, learner["learner_model_param"])
    return ForeignModel(
        library="XGBoost",
        trees=treelite.frontend.from_xgboost_json(json.dumps(document)),
        loss=loss,
        names=learner.get("feature_names") or None,
        categories=categories,
        convert_thresholds=float64_thresholds,
        n_trees=n_trees,
    )


def _trees_in(rounds: int, model: dict[str, Any], shape: dict[str, str]) -> int:
    """Return the number of trees in the first rounds. Only from 2.0 on does a file list it."""
    if "iteration_indptr" in model:
        return int(model["iteration_indptr"][rounds])
    n_parallel = int(model["gbtree_model_param"].get("num_parallel_tree", 1))
    return rounds * n_parallel * max(int(shape["num_class"]), 1)


def _is_ascii(encoder: dict[str, Any]) -> bool:
    is_text = "offsets" in encoder
    return not is_text or all(0 <= byte < 128 for byte in encoder["values"])


def _category(encoder: dict[str, Any], position: int) -> Feature:
    """Return a category. Its labels are numbers, or one run of signed bytes and offsets into it."""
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
        # They were float32, so 0.1 is stored as 0.100000001. Seven digits give back the user's.
        alphas = [float(f"{float(alpha):.7g}") for alpha in given.strip("[]()").split(",")]
        return Quantile(alphas if len(alphas) > 1 else alphas[0])
    return loss_like(name, LOSSES, WITHOUT_LINK)

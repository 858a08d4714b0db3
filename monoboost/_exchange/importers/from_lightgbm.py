"""What a LightGBM model says beside its trees."""

import json
import re
import tempfile
from collections.abc import Collection
from itertools import combinations, islice
from pathlib import Path
from typing import Any

import numpy as np

from monoboost._by_feature import by_position, checked_dict
from monoboost._data.feature import Feature
from monoboost._exchange.importers.source import (
    ForeignModel,
    directions_in,
    labelled,
    log_link,
    loss_like,
)
from monoboost._losses.protocol import Loss
from monoboost._losses.regression import Huber, Quantile
from monoboost._typing import Array

LOSSES = {
    "regression": "squared_error",
    "regression_l1": "absolute_error",
    "binary": "logistic",
    "cross_entropy": "logistic",
    "poisson": "poisson",
    "gamma": "gamma",
    "multiclass": "softmax",
}
WITHOUT_LINK = ("fair", "mape", "lambdarank", "rank_xendcg", "custom")
ZERO = float(np.float32(1e-35))  # LightGBM reads anything as small as this as 0
ZERO_IS_MISSING = 1  # in bits 2 and 3 of a split's decision_type


def lightgbm_source(text: str, treelite: Any, categorical: Any) -> ForeignModel:
    """Read the text form, since the JSON dump rewrites infinite thresholds."""
    text = text.replace("\r\n", "\n")
    head, _, body = text.partition("\nTree=")
    header = dict(line.partition("=")[::2] for line in head.split("\n"))
    params = dict(re.findall(r"^\[(\w+): (.*)\]$", body, re.MULTILINE))
    objective, *options = header.get("objective", "custom").split()
    _refuse_what_has_no_form(body, options)
    loss = _loss(objective, params)
    names = header["feature_names"].split(" ")
    with tempfile.TemporaryDirectory() as folder:  # treelite takes no text
        (path := Path(folder, "model.txt")).write_text(text, "utf-8")
        trees = treelite.frontend.load_lightgbm_model(path)
    scale = float(dict(option.partition(":")[::2] for option in options).get("sigmoid", 1))
    if "average_output" in header:
        scale /= trees.num_tree / int(header["num_tree_per_iteration"])
    listed = re.search(r"^pandas_categorical:(.*)$", body, re.MULTILINE)
    named = checked_dict("categorical", dict.fromkeys(categorical or ()), lambda *_: None)
    positions = (
        None if categorical is None else by_position("categorical", named, len(names), names)
    )
    lists = (listed and json.loads(listed[1])) or []
    features = _features(header["feature_infos"].split(), params, lists, positions)
    unnamed = names == [f"Column_{j}" for j in range(len(names))]
    source = ForeignModel(
        "LightGBM", trees, loss, None if unnamed else names, features, _thresholds
    )
    monotone = directions_in(header.get("monotone_constraints", ""))
    return source._replace(scale=scale, monotone=monotone)


def _refuse_what_has_no_form(body: str, options: list[str]) -> None:
    kinds = " ".join(re.findall(r"^decision_type=(.*)$", body, re.MULTILINE)).split()
    if "\nend of trees" not in body:
        raise ValueError("the file is cut short, or has no trees")
    if "\nis_linear=1" in body:
        raise ValueError("its leaves are linear models (linear_tree)")
    if "sqrt" in options:
        raise ValueError("it squares its predictions (reg_sqrt)")
    if any(int(kind) >> 2 & 3 == ZERO_IS_MISSING and not int(kind) & 1 for kind in set(kinds)):
        raise ValueError("it reads 0 as missing (zero_as_missing), and monoboost only NaN")


def _thresholds(thresholds: Array) -> Array:
    near_zero = np.where(thresholds < 0, np.nextafter(-ZERO, -1), ZERO)
    return np.where(np.abs(thresholds) <= ZERO, near_zero, thresholds)


def _loss(name: str, params: dict[str, str]) -> Loss:
    if name == "tweedie":
        return log_link(float(params["tweedie_variance_power"]))
    if name in ("quantile", "huber"):
        return (Quantile if name == "quantile" else Huber)(float(params["alpha"]))
    return loss_like(name, LOSSES, WITHOUT_LINK)


def _features(
    infos: list[str], params: dict[str, str], lists: Any, named: Collection[int] | None
) -> dict[int, Feature]:
    """Return the categories. `infos` has each feature's [range], its codes, or "none"."""
    codes = {j: [*map(int, info.split(":"))] for j, info in enumerate(infos) if info[0] not in "[n"}
    declared = re.fullmatch(r"[\d,]+", params.get("categorical_feature", ""))
    unordered = {*codes, *map(int, declared[0].split(",") if declared else ())}
    features = {j: labelled("category", range(max(codes.get(j, [-1])) + 1), j) for j in unordered}
    for j, labels in zip(_owners(infos, unordered, lists, named), lists, strict=True):
        features[j] = labelled("category" if j in unordered else "ordered", labels, j)
    return features


def _owners(
    infos: list[str], unordered: set[int], lists: list[list[Any]], named: Collection[int] | None
) -> list[int]:
    """Return the column of each list of pandas labels, which LightGBM stores in order, unnamed.

    It reads an ordered column as numbers, whose range is then within that of its codes: training
    need not have held every level. The user may have `named` the columns.
    """

    def fits(j: int, labels: list[Any]) -> bool:
        if infos[j] == "none":  # it held one value
            return j in unordered or named is not None
        if j in unordered:
            return max(map(int, infos[j].split(":"))) < len(labels)
        codes = re.fullmatch(r"\[(\d+):(\d+)\]", infos[j])
        if codes is None:
            return False
        low = int(codes[1])
        high = int(codes[2])
        # Else every flag of 0 and 1 would be a rival to a column of many levels.
        is_flag = high <= 1 and len(labels) > 3
        return high < len(labels) and (named is not None or (low < high and not is_flag))

    if named is not None:
        if len(named) != len(lists) or not all(map(fits, sorted(named), lists)):
            raise ValueError(
                f"categorical must name the {len(lists)} columns that had pandas categories. In "
                f"column order, their levels were {lists!r:.300}."
            )
        return sorted(named)
    others = (j for j in range(len(infos)) if j not in unordered)
    maybe = [j for j in others if any(fits(j, labels) for labels in lists)]
    spare = len(lists) - len(unordered)
    if spare >= 0:
        tries = (sorted([*unordered, *more]) for more in combinations(maybe, spare))
    else:
        tries = (list(candidate) for candidate in combinations(sorted(unordered), len(lists)))
    tried = list(islice(tries, 100_001))
    found = [candidate for candidate in tried if all(map(fits, candidate, lists))]
    if len(found) != 1 or len(tried) > 100_000:
        raise ValueError(
            "it does not say which columns its pandas categories belong to, and their ranges do "
            "not settle it. Name all the columns that had the category type, as in "
            "import_model(source, categorical=X.select_dtypes('category').columns)."
        )
    return found[0]

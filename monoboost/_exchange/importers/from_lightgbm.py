"""Reading a LightGBM model. Treelite loads its trees, and this reads the rest."""

import json
import re
import tempfile
from collections.abc import Collection
from itertools import combinations, islice
from pathlib import Path
from typing import Any

import numpy as np

from monoboost._by_feature import by_position, checked_dict
from monoboost._data.features.feature import Feature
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
MAX_ASSIGNMENTS = 100_000  # ways to match lists of labels with columns that are worth trying

# The bits of a split's decision_type.
IS_CATEGORICAL = 0b0001
MISSING_TYPE = 0b1100
ZERO_IS_MISSING = 0b0100  # one of the missing types


def lightgbm_source(text: str, treelite: Any, categorical: Any) -> ForeignModel:
    """Read a model's text form, since the JSON dump rewrites infinite thresholds."""
    # The text is a header of "key=value" lines, then the trees, then "[parameter: value]" lines.
    text = text.replace("\r\n", "\n")
    head, _, body = text.partition("\nTree=")
    header = _as_dict(head.split("\n"), "=")
    params = dict(re.findall(r"^\[(\w+): (.*)\]$", body, re.MULTILINE))
    objective, *options = header.get("objective", "custom").split()  # such as "binary sigmoid:1"
    _refuse_unsupported(body, options)
    loss = _loss(objective, params)
    names = header["feature_names"].split(" ")

    with tempfile.TemporaryDirectory() as folder:  # treelite takes only a path
        path = Path(folder, "model.txt")
        path.write_text(text, "utf-8")
        trees = treelite.frontend.load_lightgbm_model(path)
    # The sigmoid's slope, and a random forest's averaging, are folded into the leaves.
    scale = float(_as_dict(options, ":").get("sigmoid", 1))
    if "average_output" in header:
        n_rounds = trees.num_tree / int(header["num_tree_per_iteration"])
        scale /= n_rounds

    named_columns = None
    if categorical is not None:
        named = checked_dict("categorical", dict.fromkeys(categorical), lambda *_: None)
        named_columns = by_position("categorical", named, len(names), names)
    label_lists = _pandas_labels(body)
    features = _categories(header["feature_infos"].split(), params, label_lists, named_columns)
    has_default_names = names == [f"Column_{j}" for j in range(len(names))]
    return ForeignModel(
        library="LightGBM",
        trees=trees,
        loss=loss,
        names=None if has_default_names else names,
        categories=features,
        convert_thresholds=_thresholds,
        scale=scale,
        monotone=directions_in(header.get("monotone_constraints", "")),
    )


def _as_dict(entries: list[str], separator: str) -> dict[str, str]:
    """Return entries such as "key=value" by key. A bare key has an empty value."""
    parts = (entry.partition(separator) for entry in entries)
    return {key: value for key, _, value in parts}


def _pandas_labels(body: str) -> list[list[Any]]:
    """Return the labels of each column that had pandas categories, in column order."""
    match = re.search(r"^pandas_categorical:(.*)$", body, re.MULTILINE)
    if match is None:
        return []
    return json.loads(match[1]) or []


def _refuse_unsupported(body: str, options: list[str]) -> None:
    if "\nend of trees" not in body:
        raise ValueError("the file is cut short, or has no trees")
    if "\nis_linear=1" in body:
        raise ValueError("its leaves are linear models (linear_tree)")
    if "sqrt" in options:
        raise ValueError("it squares its predictions (reg_sqrt)")
    lines = re.findall(r"^decision_type=(.*)$", body, re.MULTILINE)
    for decision_type in map(int, set(" ".join(lines).split())):
        if decision_type & MISSING_TYPE == ZERO_IS_MISSING and not decision_type & IS_CATEGORICAL:
            raise ValueError("it reads 0 as missing (zero_as_missing), and monoboost only NaN")


def _thresholds(thresholds: Array) -> Array:
    """Move the thresholds within ZERO of 0 outwards, so that all such values go where 0 does."""
    moved = np.where(thresholds < 0, np.nextafter(-ZERO, -1), ZERO)
    return np.where(np.abs(thresholds) <= ZERO, moved, thresholds)


def _loss(name: str, params: dict[str, str]) -> Loss:
    if name == "tweedie":
        return log_link(float(params["tweedie_variance_power"]))
    if name == "quantile":
        return Quantile(float(params["alpha"]))
    if name == "huber":
        return Huber(float(params["alpha"]))
    return loss_like(name, LOSSES, WITHOUT_LINK)


def _categories(
    infos: list[str],
    params: dict[str, str],
    label_lists: list[list[Any]],
    named_columns: Collection[int] | None,
) -> dict[int, Feature]:
    """Return the features that are categories, by position.

    `infos` describes what training saw of each feature: "[low:high]" for a number, codes such as
    "-1:0:2" for a category, or "none" if it was constant.
    """
    largest_codes = {}
    for j, info in enumerate(infos):
        if info[0] not in "[n":
            largest_codes[j] = _largest_code(info)
    unordered = set(largest_codes)
    declared = params.get("categorical_feature", "")
    if re.fullmatch(r"[\d,]+", declared):  # this also has the constant ones
        unordered.update(map(int, declared.split(",")))

    # A category's labels are its codes, unless it came from pandas.
    features = {}
    for j in unordered:
        n_levels = largest_codes.get(j, -1) + 1
        features[j] = labelled("category", range(n_levels), j)
    if named_columns is None:
        columns = _infer_pandas_columns(infos, unordered, label_lists)
    else:
        columns = _checked_pandas_columns(infos, unordered, label_lists, named_columns)
    for j, labels in zip(columns, label_lists, strict=True):
        kind = "category" if j in unordered else "ordered"
        features[j] = labelled(kind, labels, j)
    return features


def _largest_code(info: str) -> int:
    return max(map(int, info.split(":")))


def _may_have_labels(info: str, n_labels: int, *, is_unordered: bool, is_named: bool) -> bool:
    """Tell whether a column that LightGBM describes so can have had this many pandas categories.

    It reads an ordered column as numbers, whose range is then within that of its codes: training
    need not have held every level. A column that the user named gets the benefit of the doubt.
    """
    if info == "none":
        return is_unordered or is_named
    if is_unordered:
        return _largest_code(info) < n_labels
    whole_range = re.fullmatch(r"\[(\d+):(\d+)\]", info)
    if whole_range is None:
        return False
    low = int(whole_range[1])
    high = int(whole_range[2])
    if high >= n_labels:
        return False
    # Else every flag of 0 and 1 would be a rival to a column of many levels.
    is_flag = high <= 1 and n_labels > 3
    return is_named or (low < high and not is_flag)


def _checked_pandas_columns(
    infos: list[str], unordered: set[int], label_lists: list[list[Any]], named: Collection[int]
) -> list[int]:
    """Return the columns that the user named, in order, if the lists of labels suit them."""
    columns = sorted(named)
    is_match = len(columns) == len(label_lists) and all(
        _may_have_labels(infos[j], len(labels), is_unordered=j in unordered, is_named=True)
        for j, labels in zip(columns, label_lists, strict=True)
    )
    if not is_match:
        raise ValueError(
            f"categorical must name the {len(label_lists)} columns that had pandas categories. In "
            f"column order, their levels were {label_lists!r:.300}."
        )
    return columns


def _infer_pandas_columns(
    infos: list[str], unordered: set[int], label_lists: list[list[Any]]
) -> list[int]:
    """Return the column of each list of labels, which LightGBM stores in order but unnamed.

    It tries every choice of columns, and accepts one only if no other fits.
    """

    def fits(j: int, labels: list[Any]) -> bool:
        return _may_have_labels(infos[j], len(labels), is_unordered=j in unordered, is_named=False)

    n_ordered = len(label_lists) - len(unordered)
    if n_ordered >= 0:  # every category came from pandas, and so did this many of the numbers
        numeric = [j for j in range(len(infos)) if j not in unordered]
        maybe_ordered = [j for j in numeric if any(fits(j, labels) for labels in label_lists)]
        choices = (sorted([*unordered, *more]) for more in combinations(maybe_ordered, n_ordered))
    else:  # only some of the categories did
        choices = (list(some) for some in combinations(sorted(unordered), len(label_lists)))

    tried = list(islice(choices, MAX_ASSIGNMENTS + 1))
    fitting = [columns for columns in tried if all(map(fits, columns, label_lists))]
    if len(fitting) != 1 or len(tried) > MAX_ASSIGNMENTS:
        raise ValueError(
            "it does not say which columns its pandas categories belong to, and their ranges do "
            "not settle it. Name all the columns that had the category type, as in "
            "import_model(source, categorical=X.select_dtypes('category').columns)."
        )
    return fitting[0]

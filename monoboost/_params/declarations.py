"""What a user may declare about a column: its levels, its special codes or its edges."""

import math
from collections.abc import Iterable, Mapping, Set
from typing import Any

from monoboost._by_feature import ByFeature, checked_dict
from monoboost._data.features.feature import MEASURED
from monoboost._data.features.levels import MAX_LEVELS
from monoboost._data.input.values import Label, label_of, measure

MAX_SPECIAL = 100
MAX_EDGES = 65_534 - 2 * MAX_SPECIAL


def checked_levels(key: object, levels: Any) -> str | tuple[Label | None, ...]:
    """Return an entry of `categories`: "unordered", or labels from lowest to highest."""
    if isinstance(levels, str) and levels == "unordered":
        return "unordered"
    if isinstance(levels, str | bytes | Set | Mapping) or not isinstance(levels, Iterable):
        raise TypeError(
            f"categories: {key!r} must be 'unordered' or a list of its levels from lowest to "
            f"highest, not {levels!r:.60}"
        )
    labels = tuple(map(label_of, levels))
    if None in labels or len(set(labels)) < len(labels) or not 0 < len(labels) <= MAX_LEVELS:
        raise ValueError(
            f"categories: {key!r} must list 1 to {MAX_LEVELS} levels, each once and none missing, "
            f"not {labels!r:.200}"
        )
    return labels


def checked_special(key: object, codes: Any) -> tuple[float, ...]:
    """Return an entry of `special`, sorted."""
    return _points("special", key, codes, MAX_SPECIAL)


def checked_special_codes(special: Any) -> ByFeature | tuple[float, ...] | None:
    """Return `special`: a dict of codes by feature, or one list for every column of numbers."""
    if special is None or hasattr(special, "items"):
        return checked_dict("special", special, checked_special)
    if isinstance(special, str | bytes) or not isinstance(special, Iterable):
        raise TypeError(
            f"special must be a list of codes, or a dict of lists by name or position, "
            f"not {special!r:.60}"
        )
    return checked_special("the list", special)


def checked_positive(positive: Any) -> Label | None:
    """Return `positive` as a label."""
    if positive is None:
        return None
    label = None if isinstance(positive, list | tuple | Set | Mapping) else label_of(positive)
    if label is None:
        raise ValueError(f"positive must be the label of one class, not {positive!r:.60}")
    return label


def checked_edges(key: object, edges: Any) -> tuple[float, ...]:
    """Return an entry of `edges`, sorted."""
    return _points("edges", key, edges, MAX_EDGES)


def _points(field: str, key: object, values: Any, most: int) -> tuple[float, ...]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise TypeError(f"{field}: {key!r} must be a list of numbers, not {values!r:.60}")
    points = set()
    for value in values:
        kind, number = measure(value)
        if kind not in MEASURED or math.isinf(number):
            raise ValueError(
                f"{field}: {key!r} has {value!r:.60}, which is no finite number, date or duration"
            )
        points.add(number + 0.0)
    if len(points) > most:
        raise ValueError(f"{field}: {key!r} has {len(points)} values, and the limit is {most}")
    return tuple(sorted(points))

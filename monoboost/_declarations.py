"""What a user may declare about a column: its levels, its special codes or its edges."""

import math
from collections.abc import Iterable, Mapping, Set
from typing import Any

from monoboost._data.feature import MEASURED, MOST_LEVELS
from monoboost._data.values import Label, label_of, measure

MOST_SPECIAL = 100
MOST_EDGES = 65_534 - 2 * MOST_SPECIAL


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
    if None in labels or len(set(labels)) < len(labels) or not 0 < len(labels) <= MOST_LEVELS:
        raise ValueError(
            f"categories: {key!r} must list 1 to {MOST_LEVELS} levels, each once and none missing, "
            f"not {labels!r:.200}"
        )
    return labels


def checked_special(key: object, codes: Any) -> tuple[float, ...]:
    """Return an entry of `special`, sorted."""
    return _points("special", key, codes, MOST_SPECIAL)


def checked_edges(key: object, edges: Any) -> tuple[float, ...]:
    """Return an entry of `edges`, sorted."""
    return _points("edges", key, edges, MOST_EDGES)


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

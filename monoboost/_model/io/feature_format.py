"""Features in a model file."""

from typing import Any

from monoboost._checks import whole_number
from monoboost._data.features.feature import LABELLED, MEASURED, Feature
from monoboost._data.features.schema import Schema
from monoboost._data.input.values import Label
from monoboost._model.io.json_values import exactly, numbers_from, record
from monoboost._params.declarations import checked_levels, checked_special

KEYS = ("name", "kind", "direction")


def write_features(schema: Schema, monotone: tuple[int, ...]) -> list[dict[str, Any]]:
    """Return an object for each feature."""
    names = schema.names or [None] * schema.n_features
    written = []
    for name, feature, direction in zip(names, schema.features, monotone, strict=True):
        entry: dict[str, Any] = {"name": name, "kind": feature.kind, "direction": direction}
        if feature.kind in LABELLED:
            entry["levels"] = feature.levels
        elif feature.special:
            entry["special"] = feature.special
        if feature.is_empty:
            entry["empty"] = True
        written.append(entry)
    return written


def read_features(saved: Any) -> tuple[Schema, tuple[int, ...]]:
    """Return the schema and the directions of a file, checked."""
    names = []
    features = []
    directions = []
    for position, entry in enumerate(exactly(list, saved, "features")):
        where = f"features[{position}]"
        features.append(_read_feature(exactly(dict, entry, where), where))
        directions.append(whole_number(f"{where}.direction", entry["direction"], -1, 1))
        if directions[-1] and features[-1].kind == "category":
            raise ValueError(f"{where} has a direction, but no order")
        if entry["name"] is not None:
            names.append(exactly(str, entry["name"], f"{where}.name"))
    if not features:
        raise ValueError("features is empty")
    if names and len(set(names)) != len(features):
        raise ValueError("features must all have different names, or all have none")
    return Schema(tuple(features), tuple(names) or None), tuple(directions)


def read_labels(labels: Any, where: str) -> tuple[Label, ...]:
    """Return a list of levels or classes, checked."""
    if exactly(list, labels, where) and list(checked_levels(where, labels)) != labels:
        raise ValueError(f"{where} must hold text, finite numbers or booleans")
    return tuple(labels)


def _read_feature(entry: dict[str, Any], where: str) -> Feature:
    if entry.get("kind") in LABELLED:
        levels = record(entry, (*KEYS, "levels"), where)["levels"]
        return Feature(entry["kind"], read_labels(levels, f"{where}.levels"))
    optional_keys = entry.keys() & {"special", "empty"}
    record(entry, (*KEYS, *optional_keys), where)
    if entry["kind"] not in MEASURED:
        raise ValueError(f"{where} is of the unknown kind {entry['kind']!r}")
    special = numbers_from(entry.get("special", []), f"{where}.special").tolist()
    if entry.get("empty", True) is not True:
        raise ValueError(f"{where}.empty must be true, or absent")
    return Feature(
        entry["kind"], special=checked_special(where, special), is_empty="empty" in entry
    )

"""What a model file says of where the model came from: autofit's blend, or another library."""

from typing import Any

from monoboost._checks import real_number, whole_number
from monoboost._data.features.schema import Schema
from monoboost._model.io.json_values import exactly, record
from monoboost._model.state import BlendPart


def read_blend(saved: Any) -> tuple[BlendPart, ...] | None:
    """Return the settings that autofit averaged, if it made the model."""
    if saved is None:
        return None
    parts: list[BlendPart] = []
    for position, part in enumerate(exactly(list, saved, "blend")):
        where = f"blend[{position}]"
        record(part, BlendPart._fields, where)
        settings = exactly(dict, part["settings"], f"{where}.settings")
        record(settings, parts[0].settings if parts else settings, f"{where}.settings")
        for name, value in settings.items():
            real_number(f"{where}.settings.{name}", value)
        parts.append(
            BlendPart(
                share=real_number(f"{where}.share", part["share"], "(0, 1]"),
                folds=whole_number(f"{where}.folds", part["folds"], 1),
                settings={name: float(settings[name]) for name in sorted(settings)},
            )
        )
    return tuple(parts)


def read_source_monotone(saved: Any, schema: Schema) -> tuple[int, ...] | None:
    """Return the constraints that an imported model was trained with, if they are known."""
    if saved is None:
        return None
    if len(exactly(list, saved, "source_monotone")) != schema.n_features:
        raise ValueError("source_monotone must have one direction for each feature")
    return tuple(whole_number("source_monotone", direction, -1, 1) for direction in saved)

"""From a file of an earlier format version to the current one, with the same predictions."""

from typing import Any

from monoboost._core.tree.stored import StoredTrees
from monoboost._data.features.schema import Schema
from monoboost._model.io.json_values import exactly, record
from monoboost._params import ADDED_FIELDS

# The keys that version 1 lacks, with the values that its models had in effect.
ADDED_KEYS = {"negative": None, "positive": None, "source_monotone": None, "blend": None}


def with_added_keys(document: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    """Return a document of version 1 with all of today's `keys`."""
    record(document, [key for key in keys if key not in ADDED_KEYS], "the model")
    params = ADDED_FIELDS | exactly(dict, document["params"], "params")
    return document | ADDED_KEYS | {"params": params}


def with_special_left(trees: StoredTrees, schema: Schema) -> StoredTrees:
    """Return the trees of version 1, whose thresholds compared a special code like any number."""
    if (trees.nodes["n_members"] > 0)[trees.nodes["is_set"] == 0].any():
        raise ValueError("a tree of version 1 has the unknown key 'special_left'")
    codes = {j: feature.special for j, feature in enumerate(schema.features) if feature.special}
    return trees.with_special_codes(codes)

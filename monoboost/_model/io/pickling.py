"""What a pickle of a Model holds: the header of its file, and its trees as arrays.

Both are plain data, so a pickle names no private class and opens through the file's migrations.
"""

from typing import Any

import numpy as np

from monoboost._core.tree.packed_tree import NODE
from monoboost._core.tree.stored import StoredTrees
from monoboost._model.io.file_format import read_document, write_header
from monoboost._model.io.json_values import written
from monoboost._model.state import ModelState
from monoboost._strict_json import parse

NODE_FIELDS = NODE.names or ()


def to_pickled(state: ModelState) -> dict[str, Any]:
    """Return the plain data of a model."""
    trees = state.trees
    return {
        "header": written(write_header(state)),
        # A custom loss travels as an object, so that it needs no registration.
        "custom_loss": state.loss if state.loss._is_custom else None,
        # Field by field, so that the layout of a node in memory may change.
        "nodes": {field: np.ascontiguousarray(trees.nodes[field]) for field in NODE_FIELDS},
        "starts": trees.starts,
        "members": trees.members,
    }


def from_pickled(pickled: dict[str, Any]) -> ModelState:
    """Return the model that `to_pickled` described, checked as a file is."""
    starts = np.array(pickled["starts"], np.int64)
    nodes = np.zeros(starts[-1], NODE)
    for field in NODE_FIELDS:
        nodes[field] = pickled["nodes"][field]
    trees = StoredTrees(nodes, starts, np.array(pickled["members"], np.float64))
    return read_document(parse(pickled["header"]) | {"trees": trees}, pickled["custom_loss"])

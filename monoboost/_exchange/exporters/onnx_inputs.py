"""From a graph's inputs to the matrix that its trees read."""

import math
import sys
from collections.abc import Hashable
from typing import Any

import numpy as np

from monoboost._data.features.feature import LABELLED, Feature
from monoboost._data.features.schema import Schema
from monoboost._exchange.exporters.links import has_text_labels, level_forms
from monoboost._exchange.exporters.onnx_graph import ML, Graph
from monoboost._model.trees import Node


def missing_position(feature: Feature) -> int:
    """Return the position that stands for missing: the one after the levels or special codes.

    onnxruntime can send NaN the wrong way at a set split, so missing needs a number.
    """
    return len(feature.levels or feature.special)


class TreeInputs:
    """Adds the columns of the trees' matrix as the splits ask for them.

    One feature may take several: its values, its positions among its levels or special codes, and
    a copy of its values for each way in which the splits route those codes.

    Attributes
    ----------
    refusals
        Boolean columns that mark the rows which `predict` would refuse.
    """

    def __init__(self, graph: Graph, schema: Schema) -> None:
        self._graph = graph
        self._schema = schema
        self._parts: list[str] = []  # the tensors that make up the matrix, from left to right
        self._width = 0
        if not schema.names:  # the matrix starts with the whole input
            self._parts.append(graph.input("X", schema.n_features))
            self._width = schema.n_features
        self._columns: dict[Hashable, int] = {}  # where each added column is in the matrix
        self._values: dict[int, str] = {}  # by feature, the tensor of its values
        self._positions: dict[int, str] = {}  # and that of its positions
        self.refusals: list[str] = []
        for j, feature in enumerate(schema.features):
            self._read(j, feature)

    def matrix(self) -> str:
        """Return the matrix of all the columns that were asked for."""
        if len(self._parts) == 1:
            return self._parts[0]
        return self._graph.apply("Concat", *self._parts, axis=1)

    def column_and_threshold(self, node: Node) -> tuple[int, float]:
        """Return the column that a split reads, and its threshold there."""
        j = node.feature
        feature = self._schema.features[j]
        if node.members or feature.kind in LABELLED:
            return self._column((j, "positions"), self._positions[j]), node.threshold
        if not feature.special:
            column = self._column((j, "values"), self._values[j]) if self._schema.names else j
            return column, node.threshold

        # A special code is sent right by standing in as +inf, but that is not above an infinite
        # threshold. So there, the threshold and the ordinary values are capped at the largest
        # finite number.
        is_capped = node.default_left and node.threshold == math.inf
        threshold = sys.float_info.max if is_capped else node.threshold
        key = (j, node.special_left, node.default_left, is_capped)
        if key not in self._columns:
            self._column(key, self._with_stand_ins(node, is_capped))
        return self._columns[key], threshold

    def _column(self, key: Hashable, tensor: str) -> int:
        """Return a column's position in the matrix, and add it if it is new."""
        if key not in self._columns:
            self._columns[key] = self._width
            self._parts.append(tensor)
            self._width += 1
        return self._columns[key]

    def _read(self, j: int, feature: Feature) -> None:
        """Declare one feature's input, and add the operations that encode and check it."""
        graph = self._graph
        names = self._schema.names
        where = self._schema.describe(j)
        is_text = has_text_labels(feature, where)
        if is_text and not names:
            raise ValueError(f"{where} has text labels, so ONNX needs named columns")
        needs_positions = feature.kind in LABELLED or bool(feature.special)
        if names:
            if feature.kind == "category" and not feature.levels:
                # Its levels were all pooled, so it is never read. It most likely held text.
                is_text = True
            values = graph.input(names[j], text=is_text)
        elif needs_positions or feature.roundings.meant:
            values = graph.apply("Gather", "X", [j], axis=1)
        else:
            return  # the trees read it straight from X
        self._values[j] = values
        if needs_positions:
            self._positions[j] = self._encoded(feature, values, is_text, where)
        # `predict` refuses a double that is exactly a fixed edge as float32 rounds it.
        for rounded, meant in feature.roundings.meant.items():
            if meant not in feature.special:
                self.refusals.append(graph.apply("Equal", values, rounded))

    def _encoded(self, feature: Feature, values: str, is_text: bool, where: str) -> str:
        """Return each value's position among the levels or the special codes.

        Missing is the position after the last, and any other value the next. An unordered category
        takes an unseen label as missing. An ordered one has no set splits, so it keeps NaN.
        """
        graph = self._graph
        missing = missing_position(feature)
        forms = level_forms(feature)
        if is_text:
            forms[""] = missing
        elif len({float(form) for form in forms}) < len(forms):
            raise ValueError(f"{where} has labels that are one number as doubles")
        is_unordered = feature.kind == "category"
        default = missing if is_unordered else missing + 1
        # LabelEncoder needs at least one key.
        keys: list[Any] = list(forms) or [math.nan]
        key_positions = list(forms.values()) or [missing]
        encoded = graph.apply(
            f"{ML}:LabelEncoder",
            values,
            keys_tensor=np.array(keys, object if is_text else np.float64),
            values_tensor=np.array(key_positions, np.int64),
            default_tensor=np.array([default], np.int64),
        )
        positions = graph.to_double(encoded)
        if not is_text and not is_unordered:  # NaN matched no key, and got the default
            is_nan = graph.apply("IsNaN", values)
            positions = graph.apply("Where", is_nan, float(missing), positions)
        if feature.kind == "ordered":
            is_unseen = graph.apply("Greater", positions, float(missing))
            self.refusals.append(is_unseen)
            is_level = graph.apply("Less", positions, float(missing))
            return graph.apply("Where", is_level, positions, math.nan)
        return positions

    def _with_stand_ins(self, node: Node, is_capped: bool) -> str:
        """Return a feature's values, with each special code replaced by one that goes its way.

        That is NaN for a code that goes with missing, and an infinity for one that goes opposite.
        """
        graph = self._graph
        feature = self._schema.features[node.feature]
        values = self._values[node.feature]
        positions = self._positions[node.feature]

        opposite_to_missing = math.inf if node.default_left else -math.inf
        stand_ins = []
        for code in feature.special:
            goes_left = code in (node.special_left or ())
            stand_ins.append(math.nan if goes_left == node.default_left else opposite_to_missing)
        # The last two positions are for missing, and for an ordinary value, whose entry is unused.
        by_position = [*stand_ins, math.nan, 0.0]
        replaced = graph.apply("Gather", by_position, graph.to_integer(positions))

        if is_capped:
            values = graph.apply("Min", values, sys.float_info.max)
        is_ordinary = graph.apply("Greater", positions, float(missing_position(feature)))
        return graph.apply("Where", is_ordinary, values, replaced)

"""From a graph's inputs to the matrix that its trees read."""

import math
import sys
from collections.abc import Hashable
from typing import Any

import numpy as np

from monoboost._data.feature import LABELLED, Feature
from monoboost._data.schema import Schema
from monoboost._exchange.exporters.links import has_text_labels, level_forms
from monoboost._exchange.exporters.onnx_graph import ML, Graph
from monoboost._model.trees import Node


class TreeInputs:
    """Adds the columns of the trees' matrix as the splits ask for them.

    Attributes
    ----------
    refusals
        Boolean columns that mark the rows which `predict` would refuse.
    """

    def __init__(self, graph: Graph, schema: Schema) -> None:
        self._graph = graph
        self._schema = schema
        self._parts = [] if schema.names else [graph.input("X", schema.n_features)]
        self._width = 0 if schema.names else schema.n_features
        self._columns: dict[Hashable, int] = {}
        self._values: dict[int, str] = {}
        self._codes: dict[int, str] = {}
        self.refusals: list[str] = []
        for j, feature in enumerate(schema.features):
            self._read(j, feature)

    def matrix(self) -> str:
        """Return the matrix of all the columns that were asked for."""
        parts = self._parts
        return self._graph.apply("Concat", *parts, axis=1) if len(parts) > 1 else parts[0]

    def split_of(self, node: Node) -> tuple[int, float]:
        """Return the column that a split reads, and its threshold there."""
        j = node.feature
        feature = self._schema.features[node.feature]
        if node.members or feature.kind in LABELLED:
            return self._column((j, "codes"), self._codes[j]), node.threshold
        if not feature.special:
            column = self._column((j, "values"), self._values[j]) if self._schema.names else j
            return column, node.threshold
        # No infinity lies above an infinite threshold, so there the ordinary values are lowered.
        lowers = node.default_left and node.threshold == math.inf
        key = j, node.special_left, node.default_left, lowers
        if key not in self._columns:
            self._column(key, self._with_codes_placed(node, lowers))
        return self._columns[key], sys.float_info.max if lowers else node.threshold

    def _column(self, key: Hashable, tensor: str) -> int:
        if key not in self._columns:
            self._columns[key] = self._width
            self._parts.append(tensor)
            self._width += 1
        return self._columns[key]

    def _read(self, j: int, feature: Feature) -> None:
        graph = self._graph
        names = self._schema.names
        where = self._schema.describe(j)
        is_text = has_text_labels(feature, where)
        if is_text and not names:
            raise ValueError(f"{where} has text labels, so ONNX needs named columns")
        if names:
            # A category whose levels were all pooled is never read, and most likely held text.
            is_unread = feature.kind == "category" and not feature.levels
            values = graph.input(names[j], text=is_text or is_unread)
            is_text = is_text or is_unread
        elif feature.kind in LABELLED or feature.special or feature.roundings.meant:
            values = graph.apply("Gather", "X", [j], axis=1)
        else:
            return
        self._values[j] = values
        if feature.kind in LABELLED or feature.special:
            self._codes[j] = self._encoded(feature, values, is_text, where)
        for rounded, meant in feature.roundings.meant.items():
            if meant not in feature.special:
                self.refusals.append(graph.apply("Equal", values, rounded))

    def _encoded(self, feature: Feature, values: str, is_text: bool, where: str) -> str:
        """Return each value's position among the levels or the special codes.

        onnxruntime can lose a set's way for NaN, so missing is the position after the last, and an
        ordinary value the next. Only an ordered category, which has no sets, keeps NaN.
        """
        graph = self._graph
        missing = len(feature.levels or feature.special)
        forms = level_forms(feature)
        if not is_text and len({float(form) for form in forms}) < len(forms):
            raise ValueError(f"{where} has labels that are one number as doubles")
        if is_text:
            forms[""] = missing
        is_other_missing = feature.kind == "category"
        table: dict[str, Any] = {
            "keys_tensor": np.array(list(forms) or [math.nan], object if is_text else np.float64),
            "values_tensor": np.array(list(forms.values()) or [missing], np.int64),
            "default_tensor": np.array([missing + (not is_other_missing)], np.int64),
        }
        codes = graph.to_double(graph.apply(f"{ML}:LabelEncoder", values, **table))
        if not is_text and not is_other_missing:
            codes = graph.apply("Where", graph.apply("IsNaN", values), float(missing), codes)
        if feature.kind == "ordered":
            self.refusals.append(graph.apply("Greater", codes, float(missing)))
            return graph.apply("Where", graph.apply("Less", codes, float(missing)), codes, math.nan)
        return codes

    def _with_codes_placed(self, node: Node, lowers: bool) -> str:
        """Return a feature's values, with each special code as one that takes its way."""
        graph = self._graph
        values = self._values[node.feature]
        special = self._schema.features[node.feature].special
        other_side = math.inf if node.default_left else -math.inf
        stand_ins = [
            math.nan if (code in (node.special_left or ())) == node.default_left else other_side
            for code in special
        ]
        codes = self._codes[node.feature]
        placed = graph.apply("Gather", [*stand_ins, math.nan, 0.0], graph.to_integer(codes))
        if lowers:
            values = graph.apply("Min", values, sys.float_info.max)
        is_ordinary = graph.apply("Greater", codes, float(len(special)))
        return graph.apply("Where", is_ordinary, values, placed)

"""An ONNX graph, written one operation at a time."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from monoboost._build_info import __version__
from monoboost._extras import extra

ML = "ai.onnx.ml"
OPSETS = {"": 21, ML: 5}
IR_VERSION = 10


class Graph:
    """An operand is a tensor's name, or a constant. No inner name is among the `taken` ones."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._onnx = extra("onnx", "to_onnx")
        self._taken = set(taken)
        self._inputs = list[Any]()
        self._nodes = list[Any]()
        self._constants = list[Any]()

    def input(self, name: str, width: int = 1, *, text: bool = False) -> str:
        """Declare a matrix of doubles or strings."""
        if not name:
            raise ValueError("ONNX cannot have an input whose name is empty")
        if all(declared.name != name for declared in self._inputs):
            kind = self._onnx.TensorProto.STRING if text else self._onnx.TensorProto.DOUBLE
            self._inputs.append(
                self._onnx.helper.make_tensor_value_info(name, kind, ["rows", width])
            )
        return name

    def apply(self, operator: str, *operands: Any, outputs: int = 1, **attributes: Any) -> str:
        """Add an operation, and return its first output. An attribute may be an array."""
        domain, _, operator = operator.rpartition(":")
        tensor = self._onnx.numpy_helper.from_array
        names = [
            operand if isinstance(operand, str) else self._constant(operand) for operand in operands
        ]
        results = [self._fresh(operator) for _ in range(outputs)]
        given = {k: tensor(v) if isinstance(v, np.ndarray) else v for k, v in attributes.items()}
        self._nodes.append(
            self._onnx.helper.make_node(operator, names, results, domain=domain, **given)
        )
        return results[0]

    def to_double(self, operand: str) -> str:
        """Add a cast."""
        return self.apply("Cast", operand, to=self._onnx.TensorProto.DOUBLE)

    def to_integer(self, operand: str) -> str:
        """Add a cast."""
        return self.apply("Cast", operand, to=self._onnx.TensorProto.INT64)

    def model(self, result: str, name: str, width: int | None, metadata: dict[str, str]) -> Any:
        """Return the ModelProto. Its output is a matrix of this width, or else a vector."""
        helper = self._onnx.helper
        shape = ["rows"] if width is None else ["rows", width]
        result = self.apply("Reshape", result, [-1, *shape[1:]])
        self._nodes[-1].output[0] = result = self._fresh(name)
        output = helper.make_tensor_value_info(result, self._onnx.TensorProto.DOUBLE, shape)
        model = helper.make_model(
            helper.make_graph(self._nodes, "monoboost", self._inputs, [output], self._constants),
            opset_imports=[helper.make_opsetid(*pair) for pair in OPSETS.items()],
            ir_version=IR_VERSION,
            producer_name="monoboost",
            producer_version=__version__,
        )
        helper.set_model_props(model, metadata)
        return model

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.int64) if array.dtype.kind == "i" else array
        self._constants.append(self._onnx.numpy_helper.from_array(array, self._fresh("constant")))
        return str(self._constants[-1].name)

    def _fresh(self, name: str) -> str:
        while name in self._taken:
            name = f"{name}_{len(self._taken)}"
        self._taken.add(name)
        return name

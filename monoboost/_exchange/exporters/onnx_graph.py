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
    """A graph under construction. A tensor is known by its name.

    `taken` has the names of the inputs, which no inner tensor may get.
    """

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
            dtype = self._onnx.TensorProto.STRING if text else self._onnx.TensorProto.DOUBLE
            declaration = self._onnx.helper.make_tensor_value_info(name, dtype, ["rows", width])
            self._inputs.append(declaration)
        return name

    def apply(self, operator: str, *operands: Any, outputs: int = 1, **attributes: Any) -> str:
        """Add an operation, and return its first output.

        The operator is "Name" or "domain:Name". An operand is a tensor's name, or a constant. An
        attribute may be an array.
        """
        domain, _, operator = operator.rpartition(":")
        inputs = [self._tensor(operand) for operand in operands]
        results = [self._unique_name(operator) for _ in range(outputs)]
        for name, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[name] = self._onnx.numpy_helper.from_array(value)
        node = self._onnx.helper.make_node(operator, inputs, results, domain=domain, **attributes)
        self._nodes.append(node)
        return results[0]

    def to_double(self, operand: str) -> str:
        """Add a cast to double."""
        return self.apply("Cast", operand, to=self._onnx.TensorProto.DOUBLE)

    def to_integer(self, operand: str) -> str:
        """Add a cast to int64."""
        return self.apply("Cast", operand, to=self._onnx.TensorProto.INT64)

    def model(self, result: str, name: str, width: int | None, metadata: dict[str, str]) -> Any:
        """Return the ModelProto. Its output is a matrix of this width, or else a vector."""
        helper = self._onnx.helper
        shape = ["rows"] if width is None else ["rows", width]
        self.apply("Reshape", result, [-1, *shape[1:]])
        output_name = self._unique_name(name)
        self._nodes[-1].output[0] = output_name
        output = helper.make_tensor_value_info(output_name, self._onnx.TensorProto.DOUBLE, shape)
        model = helper.make_model(
            helper.make_graph(self._nodes, "monoboost", self._inputs, [output], self._constants),
            opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
            ir_version=IR_VERSION,
            producer_name="monoboost",
            producer_version=__version__,
        )
        helper.set_model_props(model, metadata)
        return model

    def _tensor(self, operand: Any) -> str:
        """Return an operand's name. One that is no name is added as a constant."""
        if isinstance(operand, str):
            return operand
        array = np.asarray(operand)
        if array.dtype.kind == "i":  # ONNX wants its shapes and counts in int64
            array = array.astype(np.int64)
        name = self._unique_name("constant")
        self._constants.append(self._onnx.numpy_helper.from_array(array, name))
        return name

    def _unique_name(self, name: str) -> str:
        while name in self._taken:
            name = f"{name}_{len(self._taken)}"
        self._taken.add(name)
        return name

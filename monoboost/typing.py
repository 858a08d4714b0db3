"""The types of the arguments, for annotating your own code."""

from monoboost._model.model import ModelLike
from monoboost._typing import MatrixLike, RowValues, VectorLike

__all__ = ["MatrixLike", "ModelLike", "RowValues", "VectorLike"]

"""UBJSON, as XGBoost writes its .ubj files.

XGBoost itself could read one, but would then stamp it with its own version and convert or lose
what its release does not know. The version decides how labels and quantiles are read.
"""

from typing import Any

import numpy as np

from monoboost._strict_json import MAX_NESTING

NUMBERS = {"i": ">i1", "U": ">u1", "I": ">i2", "l": ">i4", "L": ">i8", "d": ">f4", "D": ">f8"}
CONSTANTS = {"T": True, "F": False, "Z": None}


def parse_ubjson(data: bytes) -> Any:
    """Return the value as `json` would have it, or raise ValueError."""
    reader = _Reader(data)
    return reader.value(reader.marker(), 0)


class _Reader:
    """Reads from front to back. Each value starts with a marker, one letter for its type."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._position = 0

    def marker(self) -> str:
        return chr(self._bytes(1)[0])

    def value(self, marker: str, depth: int) -> Any:
        if depth > MAX_NESTING:
            raise ValueError("it nests too deeply")
        if marker in NUMBERS:
            return self._numbers(marker, 1)[0]
        if marker in CONSTANTS:
            return CONSTANTS[marker]
        if marker == "S":
            return self._text()
        if marker == "[":
            return self._array(depth + 1)
        if marker == "{":
            return self._object(depth + 1)
        raise ValueError(f"byte {self._position - 1} is no UBJSON marker")

    def _object(self, depth: int) -> dict[str, Any]:
        items = {}
        while not self._skip("}"):
            key = self._text()
            items[key] = self.value(self.marker(), depth)
        return items

    def _array(self, depth: int) -> list[Any]:
        # "$" may give one type for all the items, and "#" their count in place of a closing "]".
        item_type = self.marker() if self._skip("$") else None
        if self._skip("#"):
            count = self._length()
            if item_type is not None:
                return self._numbers(item_type, count)
            return [self.value(self.marker(), depth) for _ in range(count)]
        items = []
        while not self._skip("]"):
            items.append(self.value(self.marker(), depth))
        return items

    def _text(self) -> str:
        return self._bytes(self._length()).decode()

    def _length(self) -> int:
        return int(self._numbers(self.marker(), 1)[0])

    def _numbers(self, marker: str, count: int) -> list[Any]:
        if marker not in NUMBERS:
            raise ValueError(f"byte {self._position - 1} is no UBJSON number")
        dtype = np.dtype(NUMBERS[marker])
        return list(np.frombuffer(self._bytes(count * dtype.itemsize), dtype).tolist())

    def _skip(self, marker: str) -> bool:
        """Pass the next byte if it is this marker, and tell whether it was."""
        found = self._data.startswith(marker.encode(), self._position)
        if found:
            self._position += 1
        return found

    def _bytes(self, count: int) -> bytes:
        if not 0 <= count <= len(self._data) - self._position:
            raise ValueError("it is cut short")
        start = self._position
        self._position += count
        return self._data[start : self._position]

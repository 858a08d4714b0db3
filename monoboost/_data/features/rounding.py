"""Special codes and fixed edges that float32 cannot hold.

0.8 in float32 is 0.800000012, which lies above an edge of 0.8. And -99.9 in float32 is no longer
the special code -99.9. In a float32 column, the first is read as the edge. In any other, it may be
a float32 that was widened or a number of its own, so it is refused. The second is always refused.
"""

from typing import NoReturn

import numpy as np

from monoboost._typing import Array


def as_float32(number: float) -> float:
    """Return the float32 that is nearest to a number."""
    with np.errstate(over="ignore"):
        return float(np.float32(number))


class Roundings:
    """One feature's declared values that float32 would move to the wrong side of a split.

    Attributes
    ----------
    meant
        From each such float32 to the value that was declared.
    """

    def __init__(self, special: tuple[float, ...], edges: tuple[float, ...]) -> None:
        self._codes = [code for code in special if as_float32(code) != code]
        self.meant = {as_float32(edge): edge for edge in edges if as_float32(edge) > edge}
        self.meant.update({as_float32(code): code for code in self._codes})
        for exact in (np.inf, -np.inf, *special, *edges):
            self.meant.pop(exact, None)

    def refuse_float32(self, where: str) -> None:
        """Raise ValueError if a float32 column could not hold some special code."""
        if self._codes:
            raise ValueError(
                f"{where} is float32, which cannot hold its special code {self._codes[0]} "
                "exactly. Read the column as float64."
            )

    def read_one(self, number: float, is_float32: bool, where: str) -> float:
        """Return what a key of `meant` stands for."""
        if not is_float32:
            self._refuse_widened(number, where)
        self.refuse_float32(where)
        return self.meant[number]

    def read(self, values: Array, is_float32: bool, where: str) -> Array:
        """Return float64 values, in which each key of `meant` is what it stands for."""
        for number in self.meant.keys() & values[np.isin(values, list(self.meant))].tolist():
            values = np.where(values == number, self.read_one(number, is_float32, where), values)
        return values

    def _refuse_widened(self, number: float, where: str) -> NoReturn:
        meant = self.meant[number]
        role = "special code" if meant in self._codes else "edge"
        raise ValueError(
            f"{where} has {number!r}, which is its {role} {meant!r} after a trip through float32. "
            "Read the column as float64 from the start, or round it."
        )

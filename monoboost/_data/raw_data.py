"""Labelled rows, as the caller gave them."""

from dataclasses import dataclass, replace
from typing import Any

from monoboost._model.state import Outcome

EXTRAS = ("offset", "exposure", "group")  # what may be given as the name of a column


@dataclass(frozen=True, eq=False)
class RawData:
    """Rows as the caller gave them."""

    X: Any
    y: Any
    weight: Any = None
    offset: Any = None
    exposure: Any = None
    group: Any = None

    def named_columns(self) -> dict[str, str]:
        """Return the column that holds each of the offset, the exposure and the group, if any."""
        return {role: name for role in EXTRAS if isinstance(name := getattr(self, role), str)}

    def like(self, outcome: Outcome, whose: str) -> "RawData":
        """Return these rows with the same terms as others. A column's name need not be repeated."""
        terms = {}
        for name in ("offset", "exposure"):
            passed = getattr(self, name)
            used = getattr(outcome, name)
            terms[name] = used if passed is None and isinstance(used, str) else passed
            if (terms[name] is None) != (used is False):
                has = (
                    f"no {name}, but these rows do" if used is False else f"an {name}, so pass one"
                )
                raise ValueError(f"{whose} has {has}")
        return replace(self, **terms)

"""Labelled rows, as the caller gave them."""

from dataclasses import dataclass, replace
from typing import Any

from monoboost._data.targets.outcome import Outcome
from monoboost._data.targets.positive import ClassNames

NAMEABLE = ("offset", "exposure", "group")  # what may be given as the name of a column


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
        given = {role: getattr(self, role) for role in NAMEABLE}
        return {role: name for role, name in given.items() if isinstance(name, str)}

    def outcome(self, classes: ClassNames) -> Outcome:
        """Return what a model that is trained on these rows remembers of them."""
        return Outcome(
            classes=classes.classes,
            offset=_name_or_flag(self.offset),
            exposure=_name_or_flag(self.exposure),
            binary=classes.binary,
        )

    def like(self, outcome: Outcome, whose: str) -> "RawData":
        """Return these rows with the same terms as others. A column's name need not be repeated."""
        terms = {}
        for role in ("offset", "exposure"):
            passed = getattr(self, role)
            used = getattr(outcome, role)
            if passed is None and isinstance(used, str):
                passed = used
            if used is False and passed is not None:
                raise ValueError(f"{whose} has no {role}, but these rows do")
            if used is not False and passed is None:
                raise ValueError(f"{whose} has an {role}, so pass one")
            terms[role] = passed
        return replace(self, **terms)


def _name_or_flag(term: Any) -> str | bool:
    """Return the name of a term's column, or else whether there is such a term."""
    return term if isinstance(term, str) else term is not None

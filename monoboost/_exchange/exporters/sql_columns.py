"""How SQL reads each feature's column, so that a value is what it is to `predict`."""

from collections.abc import Collection

from monoboost._data.feature import LABELLED, Feature
from monoboost._data.values import Label, measure, parsed_time
from monoboost._exchange.exporters.links import has_text_labels, level_forms
from monoboost._exchange.exporters.sql_dialects import Dialect


class SqlColumn:
    """One feature's column.

    Attributes
    ----------
    value
        The expression that the splits compare.
    checks
        Conditions that fail for a value which `predict` would refuse.
    """

    def __init__(self, feature: Feature, column: str, where: str, sql: Dialect) -> None:
        self._sql = sql
        self._forms = level_forms(feature)
        self.checks: list[str] = []
        if feature.kind not in LABELLED:
            self.value = self._number(feature, column)
            return
        if not has_text_labels(feature, where):
            self.value = self._numeric_label(column)
            is_blank = f"COALESCE(LOWER(CAST({column} AS TEXT)), '') IN ('', 'nan')"
        elif (seconds := _seconds_of(feature.levels)) is not None:
            self._forms = {second: position for position, second in enumerate(seconds)}
            self.value = sql.seconds_of_label(column)
            is_blank = f"COALESCE(TRIM(CAST({column} AS TEXT)), '') = ''"
        else:
            self.value = self._text_label(column)
            is_blank = f"COALESCE(TRIM({self.value}), '') = ''"
            if feature.kind == "category":
                self.checks.append(self._is_not_misspelt())
        if feature.kind == "ordered":
            self.checks.append(f"({is_blank} OR {self.is_among(range(len(feature.levels)))})")

    def is_among(self, positions: Collection[float]) -> str:
        """Return a condition that the value is one of the levels at these positions."""
        labels = [form for form, position in self._forms.items() if position in positions]
        return f"{self.value} IN ({', '.join(map(self._sql.label, labels))})" if labels else "1 = 0"

    def _number(self, feature: Feature, column: str) -> str:
        sql = self._sql
        value = self._sql.value(column, feature.kind)
        if check := sql.holds_value(column, feature.kind):
            self.checks.append(check)
        arms = []
        for rounded, meant in feature.roundings.meant.items():
            arms.append(f"WHEN {sql.number(rounded)} THEN {sql.number(meant)}")
            if meant not in feature.special:
                is_other = f"({value} = {sql.number(rounded)}) IS NOT TRUE"
                self.checks.append(f"({sql.is_float32(column)} OR {is_other})")
        return f"CASE {value} {' '.join(arms)} ELSE {value} END" if arms else value

    def _numeric_label(self, column: str) -> str:
        """Integers are compared as they are, since a double cannot hold the long ones."""
        has_fractions = any(isinstance(form, float) for form in self._forms)
        return self._sql.value(column, "number") if has_fractions else column

    def _text_label(self, column: str) -> str:
        """A column of type char(n) pads its labels, and PostgreSQL's cast removes the padding."""
        text = f"CAST({column} AS TEXT)"
        trimmed = {str(form).rstrip(" "): position for form, position in self._forms.items()}
        if len(trimmed) == len(self._forms) and trimmed.keys() != self._forms.keys():
            self._forms = {**trimmed}  # type: ignore[dict-item]
            text = f"RTRIM({text})"
        return self._sql.exact_text(text)

    def _is_not_misspelt(self) -> str:
        """Return a condition that fails for an unseen label which is a level but for case or ends.

        Only ASCII is folded, since that is all that SQLite's LOWER does.
        """
        folded = {_ascii_lower(str(form).strip(" ")) for form in self._forms}
        listed = ", ".join(map(self._sql.text, sorted(folded)))
        is_known = self.is_among(set(self._forms.values()))
        return f"({is_known} OR (LOWER(TRIM({self.value})) IN ({listed})) IS NOT TRUE)"


def _ascii_lower(text: str) -> str:
    return "".join(letter.lower() if letter.isascii() else letter for letter in text)


def _seconds_of(levels: tuple[Label, ...]) -> list[float] | None:
    """Return the levels as seconds since 1970, if they are all different dates or times."""
    times = [parsed_time(str(level)) for level in levels]
    if None in times:
        return None
    seconds = [measure(time)[1] for time in times]
    return seconds if len(set(seconds)) == len(seconds) else None

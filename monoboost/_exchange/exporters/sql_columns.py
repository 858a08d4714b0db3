"""SQL that reads each feature's column in the same way as `predict` does."""

from collections.abc import Collection

from monoboost._data.features.feature import LABELLED, Feature
from monoboost._data.input.values import Label, measure, parsed_time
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

        # The labels are numbers, times or other text.
        if not has_text_labels(feature, where):
            self.value = self._numeric_label(column)
            is_blank = f"COALESCE(LOWER(CAST({column} AS TEXT)), '') IN ('', 'nan')"
        elif (seconds := _seconds_of(feature.levels)) is not None:
            # Each engine spells a time in its own way, so compare it as a number.
            self._forms = {second: position for position, second in enumerate(seconds)}
            self.value = sql.seconds_of_label(column)
            is_blank = f"COALESCE(TRIM(CAST({column} AS TEXT)), '') = ''"
        else:
            self.value = self._text_label(column)
            is_blank = f"COALESCE(TRIM({self.value}), '') = ''"
            if feature.kind == "category":
                self.checks.append(self._is_not_misspelt())
        if feature.kind == "ordered":  # an unseen label has no place in the order
            is_level = self.is_among(range(len(feature.levels)))
            self.checks.append(f"({is_blank} OR {is_level})")

    def is_among(self, positions: Collection[float]) -> str:
        """Return a condition that the value is one of the levels at these positions."""
        forms = [form for form, position in self._forms.items() if position in positions]
        if not forms:
            return "1 = 0"  # IN () is no standard SQL
        listed = ", ".join(map(self._sql.label, forms))
        return f"{self.value} IN ({listed})"

    def _number(self, feature: Feature, column: str) -> str:
        """Return a column of numbers or times, as a double."""
        sql = self._sql
        value = sql.value(column, feature.kind)
        if check := sql.holds_value(column, feature.kind):
            self.checks.append(check)
        # A float32 column holds a special code or a fixed edge rounded. Read it as the one meant.
        when_clauses = []
        for rounded, meant in feature.roundings.meant.items():
            when_clauses.append(f"WHEN {sql.number(rounded)} THEN {sql.number(meant)}")
            if meant not in feature.special:  # in a column of doubles, `predict` refuses it
                is_other = f"({value} = {sql.number(rounded)}) IS NOT TRUE"
                self.checks.append(f"({sql.is_float32(column)} OR {is_other})")
        if not when_clauses:
            return value
        return f"CASE {value} {' '.join(when_clauses)} ELSE {value} END"

    def _numeric_label(self, column: str) -> str:
        """Return a column of numeric labels. Integers stay so: a double cannot hold long ones."""
        has_fractions = any(isinstance(form, float) for form in self._forms)
        return self._sql.value(column, "number") if has_fractions else column

    def _text_label(self, column: str) -> str:
        """Return a column of text labels, to be compared byte for byte."""
        text = f"CAST({column} AS TEXT)"
        # A column of type char(n) pads its labels, and PostgreSQL's cast removes the padding. So
        # if the levels are padded, trim both them and the column, unless that would merge two.
        trimmed = {str(form).rstrip(" "): position for form, position in self._forms.items()}
        is_padded = trimmed.keys() != self._forms.keys()
        if is_padded and len(trimmed) == len(self._forms):
            self._forms = {**trimmed}  # type: ignore[dict-item]
            text = f"RTRIM({text})"
        return self._sql.exact_text(text)

    def _is_not_misspelt(self) -> str:
        """Return a condition that fails for a label that is a level but for case or outer spaces.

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
    seconds = [number for _, number in map(measure, times)]
    return seconds if len(set(seconds)) == len(seconds) else None

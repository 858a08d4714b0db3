"""How each SQL engine spells names, values and types."""

import math
from collections.abc import Sequence

from monoboost._data.input.values import Label

ISO_DATE = "^[0-9]{4}-[0-9]{2}-[0-9]{2}"
ISO_ZONE = ".[0-9:.]+(Z|[+-][0-9:]+)$"


class Dialect:
    """Writes pieces of SQL in their usual form. Each engine overrides those in which it differs."""

    least = "LEAST"
    greatest = "GREATEST"
    has_arrays = True

    def name(self, name: str) -> str:
        """Return an identifier."""
        return _quoted(name, '"')

    def text(self, text: str) -> str:
        """Return a string."""
        return _quoted(text, "'")

    def number(self, value: float) -> str:
        """Return a double. A shorter form may be read as a decimal, or misread."""
        if math.isfinite(value):
            return f"{value:.17e}"
        return f"CAST('{value}' AS DOUBLE PRECISION)"

    def label(self, label: Label) -> str:
        """Return a category's label."""
        if isinstance(label, str):
            return self.text(label)
        if isinstance(label, float):
            return self.number(label)
        return str(label).upper()  # an integer, TRUE or FALSE

    def value(self, column: str, kind: str) -> str:
        """Return a column of numbers or times as the double that the trees read."""
        number = column if kind == "number" else f"EXTRACT(EPOCH FROM {column})"
        return f"CAST({number} AS DOUBLE PRECISION)"

    def holds_value(self, column: str, kind: str) -> str | None:
        """Return a condition that a value is of this kind or missing; None if types ensure it."""
        return None

    def exact_text(self, text: str) -> str:
        """Return text that compares byte for byte, whatever its column's collation."""
        return f'({text} COLLATE "C")'

    def is_float32(self, column: str) -> str:
        """Return a condition that a column is of single precision."""
        raise NotImplementedError

    def matches(self, text: str, pattern: str) -> str:
        """Return a condition that a regular expression is found in some text."""
        raise NotImplementedError

    def seconds_of_label(self, column: str) -> str:
        """Return the seconds since 1970 of a column of any type of time, or of ISO text."""
        text = self.exact_text(f"CAST({column} AS TEXT)")
        zoned = self.value(f"CAST({text} AS TIMESTAMPTZ)", "instant")
        plain = self.value(f"CAST({text} AS TIMESTAMP)", "date")
        return (
            f"CASE WHEN {self.matches(text, ISO_DATE + ISO_ZONE)} THEN {zoned} "
            f"WHEN {self.matches(text, ISO_DATE)} THEN {plain} END"
        )

    def without_nan(self, value: str) -> str:
        """Return a double with NULL for NaN, which is otherwise above every number."""
        return f"NULLIF({value}, {self.number(math.nan)})"

    def score(self, position: int) -> str:
        """Return the name by which the body of `with_scores` refers to one score."""
        return f"scores.s{position}"

    def with_scores(self, scores: Sequence[str], body: str) -> str:
        """Return `body`, in which each score is worked out once."""
        named = ", ".join(f"{score} AS s{k}" for k, score in enumerate(scores))
        # LIMIT and OFFSET stop the planner from inlining a score at each of its uses.
        return f"(SELECT {body} FROM (SELECT {named} LIMIT 1 OFFSET 0) AS scores)"

    def ranked(self, values: Sequence[str], rank: int) -> str:
        """Return the value at this position, from 0, once the values are sorted."""
        rows = " UNION ALL ".join(f"SELECT {value} AS v" for value in values)
        return f"(SELECT v FROM ({rows}) AS ranked ORDER BY v LIMIT 1 OFFSET {rank})"


class DuckDB(Dialect):
    """Uses lists in place of subqueries, which DuckDB turns into joins that reorder the rows."""

    def is_float32(self, column: str) -> str:
        return f"typeof({column}) = 'FLOAT'"

    def matches(self, text: str, pattern: str) -> str:
        return f"regexp_matches({text}, {self.text(pattern)})"

    def score(self, position: int) -> str:
        return f"scores[{position + 1}]"

    def with_scores(self, scores: Sequence[str], body: str) -> str:
        return f"list_transform([[{', '.join(scores)}]], lambda scores: {body})[1]"

    def ranked(self, values: Sequence[str], rank: int) -> str:
        return f"list_sort([{', '.join(values)}])[{rank + 1}]"


class PostgreSQL(Dialect):
    """PostgreSQL reads a bare number as a decimal, and a backslash as its settings say."""

    def is_float32(self, column: str) -> str:
        return f"pg_typeof({column}) = 'real'::regtype"

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} ~ {self.text(pattern)}"

    def number(self, value: float) -> str:
        return f"'{value:.17e}'::float8"

    def text(self, text: str) -> str:
        if "\\" not in text:
            return super().text(text)
        # In an E'' string, a backslash is an escape under any setting.
        return "E" + super().text(text.replace("\\", "\\\\"))


class SQLite(Dialect):
    """SQLite has no NaN, no arrays and no types for times."""

    least = "MIN"
    greatest = "MAX"
    has_arrays = False

    def name(self, name: str) -> str:
        return _quoted(name, "`")  # in double quotes, an unknown name would be a string

    def number(self, value: float) -> str:
        return f"{value:.17e}".replace("inf", "9e999")  # which overflows to infinity

    def value(self, column: str, kind: str) -> str:
        if kind in ("date", "instant"):
            whole_since_1970 = f"strftime('%s', {column})"
            whole_in_minute = f"strftime('%S', {column})"
            exact_in_minute = f"strftime('%f', {column})"
            return f"({whole_since_1970} + ({exact_in_minute} - {whole_in_minute}))"
        # A cast alone would read any text as a number: 'NaN' as 0, and '1,5' as 1.
        return f"CASE WHEN CAST({column} AS NUMERIC) = {column} THEN CAST({column} AS REAL) END"

    def holds_value(self, column: str, kind: str) -> str | None:
        # Its CSV import leaves '' for missing.
        is_missing = f"LOWER(TRIM(COALESCE({column}, ''))) IN ('', 'nan', 'nat')"
        return f"({self.value(column, kind)} IS NOT NULL OR {is_missing})"

    def exact_text(self, text: str) -> str:
        return f"({text} COLLATE BINARY)"

    def is_float32(self, column: str) -> str:
        return "1 = 0"

    def seconds_of_label(self, column: str) -> str:
        return self.value(column, "date")

    def without_nan(self, value: str) -> str:
        return value


DIALECTS = {"duckdb": DuckDB(), "postgresql": PostgreSQL(), "sqlite": SQLite()}


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}")
    return mark + text.replace(mark, 2 * mark) + mark

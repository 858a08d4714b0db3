"""Text that would be read as categories, but is surely meant as something else."""

import re
import unicodedata
from typing import Any

from monoboost._data.input.arrays import is_plain_number
from monoboost._data.input.column import Distinct
from monoboost._data.input.values import label_of, measure

_MARK = r"[\s$€£¥%()+\-\u2212]|EUR|USD|GBP|CHF"
_DIGITS = r"[.,]?\d[\d\s.,'\u2019_]*(e[+-]?\d+)?"
_MONTH = r"(jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}\.?"
_DAY = r"\d{1,4}(st|nd|rd|th)?"
_CLOCK = r"\d{1,2}:\d\d"
NUMBER = rf"(?i)({_MARK})*{_DIGITS}({_MARK})*"
DATE = (
    rf"(?i)([a-z]{{3,9}},? )?(\d{{1,4}}([-/.]) ?\d{{1,2}}[-/.] ?\d{{1,4}}|(19|20)\d\d[-/][01]\d"
    rf"|[01]?\d/(19|20)\d\d|({_DAY}[-/. ]+)?{_MONTH}([-/., ]+{_DAY}){{1,2}})([T, ]+{_CLOCK}.*)?"
)
# Digits with at most a short word or sign on either side, such as "R$ 1,200.50" or "12 km".
AMOUNT = re.compile(
    r"(?P<before>\D{0,8}?)(?P<digits>\d+(?:[.,:'\u2019\s]\d+)*)"
    r"(?P<after>[^\d@]{0,16}[23]?(?:\d+ ?[^\W\d]{1,8} ?){0,2})"
)
LONGEST = 60  # characters in a number or a date
FEW_TERMS = 50  # so many amounts, such as "36 months", still work as labels
MAX_UNITS = 20  # more words than this around the digits are no units, as in "1234 AB"
CURES = {
    "dates": "Parse the column as dates, with their format",
    "numbers": "Parse the column as numbers, with its decimal mark and its words for missing",
}


def refuse_misread_text(column: Distinct, where: str, name: str | None) -> None:
    """Raise ValueError if the column is mostly numbers or dates, or is a whole line of a file."""
    held = [
        (label_of(value) if isinstance(value, bytes) else value, count)
        for value, count in column.held()
        if measure(value)[0]
    ]
    for mark in ";\t|":
        if mark in (name or "") and all(mark in str(value) for value, _ in held):
            raise ValueError(
                f"{where} holds {held[0][0]!r:.60}, which looks like several columns. "
                f"Read the file with the separator {mark!r}."
            )
    looks = [_looks_like(value) for value, _ in held]
    for position in _amounts([value for value, _ in held]):
        looks[position] = looks[position] or "numbers"
    n_rows = sum(count for _, count in held)
    for kind, cure in CURES.items():
        alike = [pair for pair, look in zip(held, looks, strict=True) if look == kind]
        most_rows = 2 * sum(count for _, count in alike) > n_rows
        most_values = 2 * len(alike) > len(held)
        if most_rows or most_values:
            # Show what kept the column from being parsed: marks among the digits, and odd values.
            example = min((value for value, _ in alike), key=is_plain_number)
            odd = [value for (value, _), look in zip(held, looks, strict=True) if look != kind]
            odd += [text for text in column.values if isinstance(text, str) and not text.strip()]
            shown = ", ".join(f"{value!r:.60}" for value in [example, *odd[:2]])
            raise ValueError(
                f"{where} is text that mostly holds {kind}: it has {shown}. {cure}. "
                "If they are labels, declare it in `categories`."
            )


def _looks_like(value: Any) -> str | None:
    """Return a key of CURES, or None for what looks like a label."""
    if not isinstance(value, str):
        return "numbers" if measure(value)[0] == "number" else "dates"
    text = value.strip()
    if len(text) > LONGEST:
        return None
    if re.fullmatch(DATE, text):
        return "dates"
    if re.fullmatch(NUMBER, text):
        return "numbers"
    return None


def _amounts(values: list[Any]) -> list[int]:
    """Return the positions of the amounts, if there are many and they share a few units.

    An amount's digits have a decimal or thousands mark, a clock's colon, a currency symbol, or a
    unit after them. A word before plain digits makes a name, such as "Store 12".
    """
    if len(values) <= FEW_TERMS:
        return []
    positions = []
    units = set()
    for position, value in enumerate(values):
        is_short_text = isinstance(value, str) and len(value) <= LONGEST
        if not (is_short_text and (parts := AMOUNT.fullmatch(value.strip()))):
            continue
        before, digits, after = parts.groups()
        has_currency = any(unicodedata.category(sign) == "Sc" for sign in before)
        has_mark = re.search("[.,:'\u2019]", digits)
        has_unit = after and not _has_word(before)
        if has_currency or has_mark or has_unit:
            positions.append(position)
            units.add((before, re.sub(r"\d", "", after)))
    is_amounts = len(positions) > FEW_TERMS and len(units) <= MAX_UNITS
    return positions if is_amounts else []


def _has_word(text: str) -> bool:
    return any(map(str.isalpha, text))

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
    for kind, cure in (
        ("dates", "Parse the column as dates, with their format"),
        ("numbers", "Parse the column as numbers, with its decimal mark and its words for missing"),
    ):
        rows = sum(count for (_, count), look in zip(held, looks, strict=True) if look == kind)
        if 2 * rows > sum(count for _, count in held) or 2 * looks.count(kind) > len(held):
            alike = [value for (value, _), look in zip(held, looks, strict=True) if look == kind]
            odd = [value for (value, _), look in zip(held, looks, strict=True) if look != kind]
            odd += [v for v in column.values if isinstance(v, str) and not v.strip()]
            shown = ", ".join(f"{v!r:.60}" for v in [min(alike, key=is_plain_number), *odd[:2]])
            raise ValueError(
                f"{where} is text that mostly holds {kind}: it has {shown}. {cure}. "
                "If they are labels, declare it in `categories`."
            )


def _looks_like(value: Any) -> str | None:
    if not isinstance(value, str):
        return "numbers" if measure(value)[0] == "number" else "dates"
    text = value.strip()
    if len(text) > LONGEST:
        return None
    return (
        "dates" if re.fullmatch(DATE, text) else "numbers" if re.fullmatch(NUMBER, text) else None
    )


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
        if has_currency or re.search("[.,:'\u2019]", digits) or (after and not _has_word(before)):
            positions.append(position)
            units.add((before, re.sub(r"\d", "", after)))
    is_amounts = len(positions) > FEW_TERMS and len(units) <= MAX_UNITS
    return positions if is_amounts else []


def _has_word(text: str) -> bool:
    return any(map(str.isalpha, text))

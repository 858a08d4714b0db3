"""When two labels are surely one value, and when they may be.

`aliases` and `identity` join the forms that one value takes in different types. A label that is
found through them is simply that level. `folded` joins what people and exports vary, such as case.
Those labels may be meant as one or as two, so they are refused.
"""

import ast
import contextlib
import re
import unicodedata
from collections.abc import Hashable, Iterable
from decimal import Decimal

import numpy as np

from monoboost._data.input.values import Label, label_of, parsed_time

INTERVAL = re.compile(r"([(\[])([^,]+),([^,]+)([)\]])")
PLAIN_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-][0-9]{1,3})?")
ACCENTS = re.compile("[\u0300-\u036f]")
# Marks at the end of a word. "+" and "-" there tell grades apart.
PUNCTUATION = re.compile(r"[.,;:!?]+(?=\s|$)")
QUOTED = re.compile(r"""(["'])(.+)\1""")
JOINER = re.compile(r"(?<=[^\W\d_])[-_](?=[^\W\d_])")


def identity(label: Label) -> Hashable:
    """Return what the text of an interval or a time has in common with its other forms."""
    if not isinstance(label, str):
        return label
    if interval := INTERVAL.fullmatch(label):
        opening, low, high, closing = interval.groups()
        with contextlib.suppress(ValueError):
            return opening, float(low), float(high), closing
    time = parsed_time(label)
    return label if time is None else label_of(time)


def aliases(level: Label) -> set[Hashable]:
    """Return the identities under which a level may arrive."""
    found = {identity(level)}
    if isinstance(level, float):
        found.update(float32_forms(level))
    elif isinstance(level, str) and level.startswith(("b'", 'b"')):
        # Files of version 1 hold bytes by their repr.
        with contextlib.suppress(ValueError, SyntaxError):
            found.add(label_of(ast.literal_eval(level)))
    return found


def other_forms(level: Label) -> list[Label]:
    """Return the usual other forms of a level, for an export that can only look labels up."""
    if isinstance(level, float):
        return sorted(float32_forms(level))
    if isinstance(key := identity(level), tuple):
        opening, *ends, closing = key
        with_point = [repr(end) for end in ends]
        plain = [end.removesuffix(".0") for end in with_point]
        return [f"{opening}{low}, {high}{closing}" for low, high in (with_point, plain)]
    time = parsed_time(level) if isinstance(level, str) else None
    return [] if time is None else [time.isoformat(), str(time)]


def float32_forms(number: float) -> set[float]:
    """Return what a fraction becomes in float32: as a float64 again, and as it prints."""
    with np.errstate(over="ignore"):
        single = np.float32(number)
    return set() if single.is_integer() else {float(single), float(str(single))}


def without_noise(number: float) -> float:
    """Return a number without the last digits, in which 0.1 + 0.2 differs from 0.3."""
    return float(f"{number:.13g}")


def rounded_forms(level: float) -> set[float]:
    """Return what a level is, `without_noise`, after arithmetic or a trip through float16."""
    with np.errstate(over="ignore"):
        half = np.float32(np.float16(level))
    return {without_noise(form) for form in (level, float(half), float(str(half)))}


def number_in(text: str) -> Label | None:
    """Return the number that text spells, such as 1 for "1.0" or "01"."""
    return label_of(Decimal(text)) if PLAIN_NUMBER.fullmatch(text) else None


def folded(label: Label) -> Label:
    """Return what a label shares with its other spellings.

    That is all but its case, accents, spacing, punctuation, invisible characters and Unicode form.
    Text that spells a number shares that number.
    """
    if not isinstance(label, str):
        return label
    if label.isascii() and label.isalpha():
        return label.lower()
    text = ACCENTS.sub("", unicodedata.normalize("NFKD", label).casefold())
    text = " ".join(map(_visible, text.split()))
    if (number := number_in(text)) is not None:
        return number
    if quoted := QUOTED.fullmatch(text):
        text = quoted[2]
    words = PUNCTUATION.sub("", JOINER.sub(" ", text)).split()
    return " ".join(words) or text


def _visible(word: str) -> str:
    return word if word.isprintable() else "".join(filter(str.isprintable, word))


def refuse_twins(labels: Iterable[Label], where: str, cure: str) -> None:
    """Raise ValueError if two labels are spellings of one. `cure` says how to keep both."""
    first: dict[Label, Label] = {}
    for label in labels:
        if (twin := first.setdefault(folded(label), label)) != label:
            raise ValueError(
                f"{where} has both {twin!r} and {label!r}, which differ only in case, spacing, "
                f"punctuation or encoding. Give them one spelling; if they are two {cure}."
            )


def refuse_numbers_as_text(labels: list[Label], where: str) -> None:
    """Raise ValueError if the labels hold a number both as itself and as text."""
    numbers = {label for label in labels if not isinstance(label, str)}
    if not numbers:
        return
    for label in labels:
        if isinstance(label, str) and (number := number_in(label.strip())) in numbers:
            raise ValueError(
                f"{where} has both the number {number} and the text {label!r}. Convert the "
                "column to one type."
            )

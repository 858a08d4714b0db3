"""JSON with nothing that two readers could take differently, and nothing that could crash one."""

import json
import re
from collections import Counter
from itertools import accumulate
from typing import Any, NoReturn

MAX_NESTING = 64
ESCAPE = re.compile(r"\\.")
NO_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


def parse(text: str | bytes, max_nesting: int = MAX_NESTING) -> Any:
    """Return the value. Raises ValueError for a repeated key, a bare NaN, or deep nesting."""
    if not isinstance(text, str):
        text = text.decode(json.detect_encoding(text), "surrogatepass")
    # The parser recurses in C, so a deep text could overflow the stack.
    if _nesting(text) > max_nesting:
        raise ValueError(f"it nests arrays and objects deeper than the limit of {max_nesting}")
    return json.loads(
        text.removeprefix("\N{BYTE ORDER MARK}"),
        parse_constant=_refuse_constant,
        object_pairs_hook=_unique_keys,
    )


def _nesting(text: str) -> int:
    """Return the greatest number of arrays and objects that are open at one place."""
    # Without the escapes, every second piece between quotes lies outside the strings.
    outside_strings = "".join(ESCAPE.sub("", text).split('"')[::2])
    brackets = outside_strings.encode(errors="ignore").translate(None, NO_BRACKETS)
    return max(accumulate(1 if bracket in b"[{" else -1 for bracket in brackets), default=0)


def _refuse_constant(word: str) -> NoReturn:
    raise ValueError(f"it holds a bare {word}")


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    unique = dict(pairs)
    if len(unique) < len(pairs):
        repeated, _ = Counter(key for key, _ in pairs).most_common(1)[0]
        raise ValueError(f"the key {repeated!r} repeats")
    return unique

"""JSON with nothing that two readers could take differently, and nothing that could crash one."""

import json
from collections import Counter
from typing import Any, NoReturn

import numpy as np

MOST_NESTING = 64
OTHER_BYTES = bytes(set(range(256)) - set(b'[]{}"'))


def parse(text: str | bytes, most_nesting: int = MOST_NESTING) -> Any:
    """Return the value, or raise ValueError."""
    if not isinstance(text, str):
        text = text.decode(json.detect_encoding(text), "surrogatepass")
    if _nesting(text) > most_nesting:  # the parser recurses in C
        raise ValueError(f"it nests arrays and objects deeper than the limit of {most_nesting}")
    return json.loads(
        text.removeprefix("\ufeff"), parse_constant=_refuse_constant, object_pairs_hook=_unique_keys
    )


def _nesting(text: str) -> int:
    marks = text.encode("ascii", "replace").replace(b"\\\\", b"").replace(b'\\"', b"")
    outside_strings = b"".join(marks.translate(None, OTHER_BYTES).split(b'"')[::2])
    opens = np.isin(np.frombuffer(outside_strings, np.uint8), list(b"[{"))
    return int(np.where(opens, 1, -1).cumsum().max(initial=0))


def _refuse_constant(word: str) -> NoReturn:
    raise ValueError(f"it holds a bare {word}")


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    unique = dict(pairs)
    if len(unique) < len(pairs):
        raise ValueError(f"the key {Counter(k for k, _ in pairs).most_common(1)[0][0]!r} repeats")
    return unique

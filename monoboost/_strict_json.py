"""JSON with nothing that two readers could take differently, and nothing that could crash one.

Python's json holds any integer and any string, so it reads what users have named or chosen. orjson
converts numbers several times faster, so it reads the bulk.
"""

import codecs
import json
import re
from collections import Counter
from typing import Any, NamedTuple, NoReturn

import numpy as np
import numpy.typing as npt
import orjson

MAX_NESTING = 64
ESCAPE = re.compile(rb"\\.")
IS_MARK = bytes(byte in b'[]{}":' for byte in range(256))
STEPS = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)])


class Unparsed(NamedTuple):
    """The text of an object of numbers."""

    text: memoryview
    n_keys: int

    def parse(self) -> dict[str, Any]:
        """Return the object, or raise ValueError. It may hold no other object."""
        value: dict[str, Any] = orjson.loads(self.text)
        if len(value) < self.n_keys:
            _loads(bytes(self.text))  # names the key that repeats
        return value


class Marks(NamedTuple):
    """The quotes, brackets and colons of a text, other than those inside its strings."""

    at: npt.NDArray[np.intp]
    signs: npt.NDArray[np.uint8]
    depths: npt.NDArray[np.intp]  # after each

    def part(self, start: int, stop: int) -> "Marks":
        """Return a run of the marks."""
        return Marks(self.at[start:stop], self.signs[start:stop], self.depths[start:stop])


def parse(text: str | bytes, max_nesting: int = MAX_NESTING, bulk: str | None = None) -> Any:
    """Return the value, or raise ValueError. The objects in its array `bulk` stay Unparsed."""
    data = _utf8(text).removeprefix(codecs.BOM_UTF8)
    marks = _marks(data)
    if marks.depths.max(initial=0) > max_nesting:  # the parsers recurse in C
        raise ValueError(f"it nests arrays and objects deeper than the limit of {max_nesting}")
    try:
        return _parse_around(data, _marks_of_array(data, marks, bulk), bulk)
    except json.JSONDecodeError:
        return _loads(data)  # gives the fault's place in the whole text


def _utf8(text: str | bytes) -> bytes:
    if isinstance(text, str):
        return text.encode(errors="surrogatepass")
    encoding = json.detect_encoding(text)
    return bytes(text) if encoding == "utf-8" else _utf8(text.decode(encoding, "surrogatepass"))


def _marks(data: bytes) -> Marks:
    plain = ESCAPE.sub(b"__", data) if b"\\" in data else data
    at = np.flatnonzero(np.frombuffer(plain.translate(IS_MARK), bool))
    signs = np.frombuffer(plain, np.uint8)[at]
    quotes = signs == ord('"')
    kept = quotes | ~np.logical_xor.accumulate(quotes)
    return Marks(at[kept], signs[kept], STEPS[signs[kept]].cumsum())


def _marks_of_array(data: bytes, marks: Marks, key: str | None) -> Marks:
    """Return the marks inside the array that the outermost object has under a key."""
    at, signs, depths = marks
    outer = np.flatnonzero(depths == 1)
    for found in re.finditer(rb'"":\]', signs[outer].tobytes()):
        opening, closing, colon, end = outer[found.start() : found.end()].tolist()
        if _loads(data[at[opening] : at[closing] + 1]) == key:
            return marks.part(colon + 2, end)
    return marks.part(0, 0)


def _parse_around(data: bytes, inside: Marks, key: str | None) -> Any:
    """Parse everything but the objects of one array, given the marks inside it."""
    at, signs, depths = inside
    firsts = np.flatnonzero((signs == ord("{")) & (depths == 3))
    lasts = np.flatnonzero((signs == ord("}")) & (depths == 2))
    if not len(firsts) or len(firsts) != len(lasts):
        return _loads(data)
    starts = at[firsts].tolist()
    stops = (at[lasts] + 1).tolist()
    view = memoryview(data)
    document = _loads(
        b"{}".join(view[a:b] for a, b in zip([0, *stops], [*starts, None], strict=True))
    )
    colons = (signs == ord(":")).cumsum()
    texts = (view[a:b] for a, b in zip(starts, stops, strict=True))
    objects = map(Unparsed, texts, (colons[lasts] - colons[firsts]).tolist())
    document[key] = [next(objects) if own == {} else own for own in document[key]]
    return document


def _loads(data: bytes) -> Any:
    text = data.decode(errors="surrogatepass")
    return json.loads(text, parse_constant=_refuse_constant, object_pairs_hook=_unique_keys)


def _refuse_constant(word: str) -> NoReturn:
    raise ValueError(f"it holds a bare {word}")


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    unique = dict(pairs)
    if len(unique) < len(pairs):
        raise ValueError(f"the key {Counter(k for k, _ in pairs).most_common(1)[0][0]!r} repeats")
    return unique

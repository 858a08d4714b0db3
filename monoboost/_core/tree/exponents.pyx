"""Exponents as Python spells them. orjson's spelling has changed between its releases."""

from libc.stdio cimport snprintf
from libc.stdlib cimport strtol
from libc.string cimport memcmp, memcpy, strspn


cdef inline bint is_digit(char byte) noexcept:
    return c"0" <= byte <= c"9"


def respelt(bytes text not None):
    """In an object of numbers, turn 1e-7 into 1e-07, 1e16 into 1e+16 and 0.000012 into 1.2e-05."""
    cdef bytearray room = bytearray(2 * len(text) + 8)
    cdef char* start = room
    cdef char* out = start
    cdef char* at = text
    cdef const char* end = at + len(text)
    cdef Py_ssize_t zeros, digits
    cdef long exponent
    while at < end:  # it starts with a brace, so every digit and letter has a byte before it
        if at[0] == c"e" and is_digit(at[-1]):
            exponent = strtol(at + 1, &at, 10)
        elif end - at > 6 and memcmp(at, b"0.0000", 6) == 0 and not is_digit(at[-1]):
            zeros = strspn(at + 2, "0")
            at += 2 + zeros
            digits = strspn(at, "0123456789")
            exponent = -1 - zeros
            out[0] = at[0]
            out[1] = c"."
            memcpy(out + 2, at + 1, digits - 1)
            at = at + digits
            out = out + digits + (digits > 1)
        else:
            out[0] = at[0]
            at = at + 1
            out = out + 1
            continue
        out += snprintf(out, 8, "e%+03ld", exponent)
    return start[:out - start]

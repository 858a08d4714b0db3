"""Random choices that depend only on the seed, the purpose, the round and the position."""

from libc.stdint cimport int64_t, uint32_t

import numpy as np

from monoboost._core.dispatch cimport kernels


def random_keys(Py_ssize_t count, tuple key):
    """One random uint32 for each position, all different."""
    from hashlib import blake2b  # it loads OpenSSL, which would slow every import of the package

    cdef bytes salt = blake2b(repr(key).encode(), digest_size=8).digest()
    cdef uint32_t inner = int.from_bytes(salt[:4]), outer = int.from_bytes(salt[4:])
    keys = np.empty(count, np.uint32)
    cdef uint32_t[::1] out = keys
    with nogil:
        kernels.draw_keys(inner, outer, count, &out[0])
    return keys


cdef uint32_t limit_for(const uint32_t* keys, Py_ssize_t count, Py_ssize_t size) noexcept nogil:
    """A key with exactly `size` keys up to it. Keys are uniform, so interpolation is quick."""
    cdef int64_t low = -1, high = 0xFFFFFFFFLL, guess
    cdef Py_ssize_t below = 0, above = count, found
    while above > size:
        guess = low + <int64_t>((high - low) * ((size - below + 0.5) / (above - below + 1.0)))
        guess = min(max(guess, low + 1), high - 1)
        found = kernels.count_up_to(keys, count, <uint32_t>guess)
        if found < size:
            low, below = guess, found
        else:
            high, above = guess, found
    return <uint32_t>high


def sample(Py_ssize_t count, double share, tuple key):
    """That share of the positions, and at least one, without replacement and in order."""
    cdef Py_ssize_t i, kept = 0, size = sample_size(count, share)
    chosen = random_keys(count, key)
    cdef uint32_t[::1] keys = chosen
    cdef uint32_t limit, drawn
    with nogil:
        limit = limit_for(&keys[0], count, size)
        for i in range(count):
            drawn = keys[i]
            keys[kept] = <uint32_t>i
            kept += drawn <= limit
    return chosen[:size]

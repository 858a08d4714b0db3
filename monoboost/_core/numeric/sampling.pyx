"""Random choices that depend only on the seed, the purpose, the round and the position."""

from libc.stdint cimport int64_t, uint32_t

import numpy as np

from monoboost._core.runtime.dispatch cimport kernels
from monoboost._core.runtime.memory cimport start_of

from monoboost._core.runtime.collective import allreduce_sum


def random_keys(Py_ssize_t count, tuple key, const uint32_t[::1] positions=None):
    """One random uint32 for each position, all different. Without `positions` they count from 0."""
    from hashlib import blake2b  # it loads OpenSSL, which would slow every import of the package

    cdef bytes salt = blake2b(repr(key).encode(), digest_size=8).digest()
    cdef uint32_t inner = int.from_bytes(salt[:4])
    cdef uint32_t outer = int.from_bytes(salt[4:])
    keys = np.empty(count, np.uint32)
    cdef uint32_t[::1] out = keys
    with nogil:
        kernels.draw_keys(inner, outer, NULL if positions is None else start_of(positions), count,
                          start_of(out))
    return keys


cpdef int64_t limit_for(const uint32_t[::1] keys, Py_ssize_t size, bint shared) except -2:
    """A key with exactly `size` keys up to it, counting all workers' keys if they are `shared`.

    Keys are uniform, so interpolation is quick.
    """
    cdef int64_t guess
    cdef int64_t low = -1
    cdef int64_t high = 0xFFFFFFFFLL
    cdef Py_ssize_t found
    cdef Py_ssize_t below = 0
    cdef Py_ssize_t above = allreduce_sum(len(keys)) if shared else len(keys)
    while above > size > 0:
        guess = low + <int64_t>((high - low) * ((size - below + 0.5) / (above - below + 1.0)))
        guess = min(max(guess, low + 1), high - 1)
        with nogil:
            found = kernels.count_up_to(start_of(keys), keys.shape[0], <uint32_t>guess)
        if shared:
            found = allreduce_sum(found)
        if found < size:
            low = guess
            below = found
        else:
            high = guess
            above = found
    return high if size else -1


def sample(Py_ssize_t count, double share, tuple key, positions=None):
    """That share of `count` places, and at least one, without replacement and in order.

    With their `positions` among all the workers' places, it is this worker's part of such a draw.
    """
    cdef bint shared = positions is not None
    cdef Py_ssize_t i
    cdef Py_ssize_t kept = 0
    cdef Py_ssize_t size = sample_size(allreduce_sum(count) if shared else count, share)
    chosen = random_keys(count, key, positions)
    cdef uint32_t[::1] keys = chosen
    cdef uint32_t drawn
    cdef uint32_t limit = <uint32_t>limit_for(keys, size, shared)
    with nogil:
        for i in range(count):
            # The chosen positions overwrite the keys that have been read.
            drawn = keys[i]
            keys[kept] = <uint32_t>i
            kept += drawn <= limit
    return chosen[:kept]

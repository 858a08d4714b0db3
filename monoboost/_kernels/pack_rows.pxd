# From columns of codes to the rows of a block.

from libc.stdint cimport uint8_t, uint16_t
from libc.string cimport memcpy

from monoboost._kernels.structs cimport BLOCK_ROWS, WORD, Block, Lane

ctypedef fused bin_code:
    uint8_t
    uint16_t


cdef inline const Lane* weave_word(const Lane* lane, const Lane* end, Py_ssize_t start,
                                   Py_ssize_t count, bin_code* words) noexcept nogil:
    """Fill one word for each row, from as many lanes as it takes. Return the next lane."""
    cdef bin_code slots[WORD][BLOCK_ROWS]
    cdef const bin_code* column
    cdef bin_code unit
    cdef Py_ssize_t i, k, n_slots = WORD // sizeof(bin_code)
    for k in range(n_slots):
        for i in range(count):
            slots[k][i] = 0
        while lane < end:
            column, unit, lane = <const bin_code*>lane.column + start, lane.unit, lane + 1
            for i in range(count):
                slots[k][i] += column[i] * unit
            if lane < end and lane.unit == 1:
                break
    for i in range(count):
        for k in range(n_slots):
            words[i * n_slots + k] = slots[k][i]
    return lane


cdef inline void weave(const Block* block, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    """Write up to BLOCK_ROWS rows of a dense block."""
    cdef uint16_t words[BLOCK_ROWS * WORD]
    cdef const Lane* lane = block.lanes
    cdef const Lane* end = lane + block.n_lanes
    cdef Py_ssize_t i, stride = block.stride
    cdef char* out = block.codes + start * stride
    while lane < end:
        if block.width == 1:
            lane = weave_word(lane, end, start, count, <uint8_t*>words)
        else:
            lane = weave_word(lane, end, start, count, <uint16_t*>words)
        for i in range(count):
            memcpy(out + i * stride, <char*>words + i * WORD, WORD)
        out += WORD

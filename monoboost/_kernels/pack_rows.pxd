# From columns of bins to the rows of a block.

from libc.stdint cimport uint8_t, uint16_t
from libc.string cimport memcpy

from monoboost._kernels.structs cimport BLOCK_ROWS, WORD, Block, PackedFeature

ctypedef fused bin_t:
    uint8_t
    uint16_t


cdef inline const PackedFeature* pack_word(const PackedFeature* lane, const PackedFeature* end,
                                           Py_ssize_t start, Py_ssize_t count,
                                           bin_t* words) noexcept nogil:
    """Fill one word for each row, from as many lanes as it takes. Return the next lane."""
    cdef bin_t slots[WORD][BLOCK_ROWS]
    cdef const bin_t* column
    cdef bin_t unit
    cdef Py_ssize_t i, k
    cdef Py_ssize_t n_slots = WORD // sizeof(bin_t)
    for k in range(n_slots):
        for i in range(count):
            slots[k][i] = 0
        while lane < end:
            column = <const bin_t*>lane.column + start
            unit = lane.unit
            lane = lane + 1
            for i in range(count):
                slots[k][i] += column[i] * unit
            if lane < end and lane.unit == 1:  # the next feature starts a new slot
                break
    for i in range(count):
        for k in range(n_slots):
            words[i * n_slots + k] = slots[k][i]
    return lane


cdef inline void pack(const Block* block, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    """Write up to BLOCK_ROWS rows of a dense block."""
    cdef uint16_t words[BLOCK_ROWS * WORD]
    cdef const PackedFeature* lane = block.lanes
    cdef const PackedFeature* end = lane + block.n_lanes
    cdef Py_ssize_t i
    cdef Py_ssize_t stride = block.stride
    cdef char* out = block.bins + start * stride
    while lane < end:
        if block.width == 1:
            lane = pack_word(lane, end, start, count, <uint8_t*>words)
        else:
            lane = pack_word(lane, end, start, count, <uint16_t*>words)
        for i in range(count):
            memcpy(out + i * stride, <char*>words + i * WORD, WORD)
        out += WORD

# Many trees on a block of rows, with one bit for each row.
#
# A byte is above a cut if its high half is above the cut's, or is level with it while its low half
# is above. So a few masks for each column answer every split on it.
#
# With the leaves in order, boundary k is the mask of the rows that end in leaf k or later. A split
# has one between its sides: its test chooses between the boundaries at either end of its subtree.

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from monoboost._kernels.prefetch cimport prefetch_span
from monoboost._kernels.structs cimport BLOCK_ROWS, MASK_WORDS, BitmaskTree, Gate, Mask
from monoboost._kernels.traverse cimport add_leaves

cdef enum:
    # Places in the array of masks.
    NO_ROW = 0
    EVERY_ROW = 1
    SPARE = 2
    BOUNDARIES = 3
    MAX_LEAVES = 2048  # in a larger tree, the masks outgrow the cache and walking is as quick

cdef enum:
    # Places among a column's masks. A column of up to 16 bins has none after MISSING.
    LOW = 0  # for each value of the low half, the rows above it
    MISSING = 16  # for each of the high half, the rows above it or missing, then those above it


cdef inline uint32_t high_place(uint32_t half, bint or_missing) noexcept nogil:
    """Return the place of the mask of the rows whose high half is above `half`."""
    return MISSING + 2 * half + (not or_missing)


cdef inline uint32_t boundary_place(uint32_t k, int n_bits) noexcept nogil:
    """Return the place of boundary k, in a tree whose leaves' numbers have `n_bits`.

    The odd multiples of each power of two lie together, in the order that `number_leaves` reads.
    """
    k += 1 << n_bits
    while k % 2 == 0:
        k //= 2
    return BOUNDARIES + k // 2


cdef inline void swap_bits(Mask* masks, int step, uint64_t kept) noexcept nogil:
    """One step of `transpose`: masks that lie `step` apart trade groups of `step` bits."""
    cdef uint64_t moved
    cdef int k, w, n_words
    for k in range(8):
        # Each pair is handled at its lower mask. With `continue`, gcc writes much longer code.
        n_words = 0 if k & step else MASK_WORDS
        for w in range(n_words):
            moved = ((masks[k].words[w] >> step) ^ masks[k + step].words[w]) & kept
            masks[k].words[w] ^= moved << step
            masks[k + step].words[w] ^= moved


cdef inline void transpose(Mask* masks) noexcept nogil:
    """Turn a byte for each row into a mask for each of its bits, or back."""
    swap_bits(masks, 4, 0x0F0F0F0F0F0F0F0FULL)
    swap_bits(masks, 2, 0x3333333333333333ULL)
    swap_bits(masks, 1, 0x5555555555555555ULL)


cdef inline void rows_above(const Mask* bits, Mask* above) noexcept nogil:
    """For each of 16 values, the rows in which four bits make a greater one."""
    cdef uint64_t found
    cdef int value, k, w
    for value in range(16):
        for w in range(MASK_WORDS):
            found = 0
            for k in range(4):
                # From the lowest bit up: where `value` has a 1, a row needs a 1 and must be above
                # already. Where it has a 0, either is enough.
                if (value >> k) & 1:
                    found = bits[k].words[w] & found
                else:
                    found = bits[k].words[w] | found
            above[value].words[w] = found


cdef inline void slice_column(const void* bins, uint32_t n_bins, uint32_t first_bin,
                              Mask* masks) noexcept nogil:
    """Write one column's masks from a block of byte bins. Bins before `first_bin` are missing."""
    cdef Mask bits[8]
    cdef Mask high[16]
    cdef Mask missing
    cdef uint64_t level
    cdef int half, w
    cdef uint32_t last = first_bin - 1  # the last bin that counts as missing
    memcpy(bits, bins, BLOCK_ROWS)
    transpose(bits)
    rows_above(bits, masks + LOW)
    if n_bins <= 16:
        for w in range(MASK_WORDS):
            masks[MISSING].words[w] = ~masks[LOW + last].words[w]
        return
    rows_above(bits + 4, high)
    for w in range(MASK_WORDS):
        level = high[(last >> 4) - 1].words[w] if last >> 4 else ~0ULL
        missing.words[w] = ~(high[last >> 4].words[w] | (level & masks[LOW + (last & 15)].words[w]))
    for half in range((n_bins + 15) // 16):
        for w in range(MASK_WORDS):
            masks[high_place(half, False)].words[w] = high[half].words[w]
            masks[high_place(half, True)].words[w] = high[half].words[w] | missing.words[w]


cdef inline uint64_t* words_at(Mask* masks, uint32_t offset) noexcept nogil:
    return <uint64_t*>(<char*>masks + offset)


cdef inline void apply_gates(const BitmaskTree* tree, Mask* masks) noexcept nogil:
    """Compute a tree's boundaries, one gate after another."""
    cdef uint64_t out[MASK_WORDS]
    cdef uint64_t test, no
    cdef Gate gate
    cdef int k, w
    for k in range(tree.n_gates):
        gate = tree.gates[k]
        for w in range(MASK_WORDS):
            test = words_at(masks, gate.level)[w] & words_at(masks, gate.within)[w]
            test = test | words_at(masks, gate.above)[w]
            no = words_at(masks, gate.no)[w]
            out[w] = no ^ ((no ^ words_at(masks, gate.yes)[w]) & test)  # `yes` where `test` is 1
        for w in range(MASK_WORDS):
            words_at(masks, gate.out)[w] = out[w]


cdef inline void number_leaves(const BitmaskTree* tree, const Mask* masks, int n_bytes,
                               Mask* out) noexcept nogil:
    """Write the low byte of each row's leaf, and then the high one if `n_bytes` is 2.

    Bit b of the number flips at every 2^b-th boundary.
    """
    cdef uint64_t bit[MASK_WORDS]
    cdef const uint64_t* words
    cdef Py_ssize_t b, k, w
    for w in range(MASK_WORDS):
        bit[w] = 0
    for b in range(tree.n_bits, 8 * n_bytes):
        memset(out + b, 0, sizeof(Mask))
    for b in reversed(range(tree.n_bits)):
        words = <const uint64_t*>(masks + BOUNDARIES + ((1 << tree.n_bits - 1) >> b))
        for k in range((((tree.n_leaves - 1) >> b) + 1) >> 1):  # the odd multiples of 2^b
            for w in range(MASK_WORDS):
                bit[w] ^= words[MASK_WORDS * k + w]
        memcpy(out + b, bit, sizeof(Mask))
    for k in range(n_bytes):
        transpose(out + 8 * k)


cdef inline void find_wide_leaves(const BitmaskTree* tree, const Mask* masks,
                                  uint16_t* leaves) noexcept nogil:
    """As `number_leaves`, for a tree that may have more than 256 leaves."""
    cdef Mask halves[16]
    cdef const uint8_t* low = <const uint8_t*>halves
    cdef const uint8_t* high = low + BLOCK_ROWS
    cdef Py_ssize_t i
    number_leaves(tree, masks, 2, halves)
    for i in range(BLOCK_ROWS):
        leaves[i] = low[i] | high[i] << 8


cdef inline void add_bitmask_trees(const BitmaskTree* trees, Py_ssize_t n_trees, Mask* masks,
                                   int count, double* raw) noexcept nogil:
    """As `add_trees`, once the columns have their masks."""
    cdef Mask leaves[4][8]
    cdef uint16_t wide_leaves[4][BLOCK_ROWS]
    cdef const double* values[4]
    cdef const BitmaskTree* later
    cdef Py_ssize_t k, together
    cdef Py_ssize_t t = 0
    cdef bint are_wide
    for k in range(MASK_WORDS):
        masks[NO_ROW].words[k] = 0
        masks[EVERY_ROW].words[k] = ~0ULL
    while t < n_trees:
        together = 4 if t + 4 <= n_trees else 1
        are_wide = False
        for k in range(together):
            are_wide |= trees[t + k].n_bits > 8
        for k in range(together):
            # A large model outgrows the caches. A wide tree is long enough for the CPU to see that.
            if t + k + 2 < n_trees and not are_wide:
                later = trees + t + k + 2
                prefetch_span(later.gates, later.values + later.n_leaves)
            apply_gates(trees + t + k, masks)
            if are_wide:
                find_wide_leaves(trees + t + k, masks, wide_leaves[k])
            else:
                number_leaves(trees + t + k, masks, 1, leaves[k])
            values[k] = trees[t + k].values
        if are_wide:
            add_leaves(values, <const uint16_t*>wide_leaves, together, count, raw)
        else:
            add_leaves(values, <const uint8_t*>leaves, together, count, raw)
        t += together

from libc.math cimport INFINITY

from monoboost._kernels.structs cimport Envelope, Node


cdef inline bint orders(const Node* split) noexcept nogil:
    """Whether a split can send one ordinary value left and another right."""
    return not split.is_set and split.threshold < INFINITY


cdef inline void divide(Envelope parent, int direction, double middle,
                        Envelope* left, Envelope* right) noexcept nogil:
    """Give the children of a split their envelopes, which meet at `middle` if it has a direction.

    Envelopes only shrink, so no leaf on the low side ends above a leaf on the high side.
    """
    left[0] = parent
    right[0] = parent
    if direction > 0:
        left.high = middle
        right.low = middle
    elif direction < 0:
        left.low = middle
        right.high = middle

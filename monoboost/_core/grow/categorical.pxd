from libc.stdint cimport uint8_t

from monoboost._core.binning.sorting cimport Keyed
from monoboost._kernels.structs cimport BinLookup, Split, SplitContext, Sums

cdef enum:
    EVERY_GROUP = 3  # as Split.left_groups
    FREE_CHOICE = 4  # the log of as many sets as a threshold has free choices, roughly


cdef struct Workspace:
    # One thread's. Each array has room for any feature's bins, and one more.
    Sums* gathered  # for a finder that keeps no histogram
    Sums* sums
    double* scores
    Keyed* levels
    Keyed* spare
    const double* log_factorials


cdef void scan_sets(const SplitContext* search, const BinLookup* lookup, const Sums* cells,
                    const Workspace* space, Split* best) noexcept nogil
cdef void write_set_sides(const SplitContext* search, const BinLookup* lookup, const Sums* cells,
                          const Workspace* space, const Split* split, uint8_t* sides) noexcept nogil

from libc.stdint cimport uint8_t

from monoboost._core.binning.sorting cimport Keyed
from monoboost._kernels.structs cimport BinLookup, Split, SplitContext, Sums

cdef enum:
    EVERY_GROUP = 3  # as Split.left_groups: both groups of special codes go left
    FREE_CHOICE = 4  # about the log of the number of independent cuts that a threshold has


cdef struct Workspace:
    # One thread's. Each array has room for any feature's bins, and one more.
    Sums* gathered  # a histogram, for a finder that keeps none
    Sums* sums  # to the left of each cut
    double* scores
    Keyed* levels  # each level's sort key and bin
    Keyed* spare  # for sorting them
    const double* log_factorials  # ln(n!) for each n


cdef void scan_sets(const SplitContext* context, const BinLookup* lookup, const Sums* cells,
                    const Workspace* space, Split* best) noexcept nogil
cdef void write_set_sides(const SplitContext* context, const BinLookup* lookup, const Sums* cells,
                          const Workspace* space, const Split* split, uint8_t* sides) noexcept nogil

# The table of kernels.

from libc.stdint cimport int32_t, int64_t, uint32_t

from monoboost._kernels.structs cimport (
    BinLookup,
    BinnedTree,
    BitmaskTree,
    Block,
    HistogramPass,
    LossKind,
    LossSpec,
    Mask,
    QueryCells,
    Route,
    RowEntry,
    ShapleyJob,
    Split,
    SplitContext,
    Sums,
    Walk,
    Weights,
)


cdef struct Kernels:
    void (*encode)(const BinLookup*, const double*, int, void*, int) noexcept nogil
    void (*find_leaves)(const BinnedTree*, const void*, int, int, int32_t*) noexcept nogil
    void (*add_trees)(const BinnedTree*, Py_ssize_t, const void*, int, int, double*) noexcept nogil
    bint (*holds_value)(const double*, Py_ssize_t, double) noexcept nogil
    void (*slice_column)(const void*, uint32_t, uint32_t, Mask*) noexcept nogil
    void (*add_bitmask_trees)(const BitmaskTree*, Py_ssize_t, Mask*, int, double*) noexcept nogil
    double (*walk_row)(const Walk*, const double*, Py_ssize_t) noexcept nogil
    void (*unfold)(const ShapleyJob*, Py_ssize_t, double*, double*) noexcept nogil

    void (*derivatives)(LossSpec, const double*, const double*, Py_ssize_t, double*,
                        double*) noexcept nogil
    void (*row_losses)(LossSpec, const double*, const double*, Py_ssize_t, double*) noexcept nogil
    void (*links)(LossKind, const double*, Py_ssize_t, double*) noexcept nogil
    void (*softmax)(const double*, Py_ssize_t, Py_ssize_t, int, double*) noexcept nogil
    double (*pull_pairs)(QueryCells, Py_ssize_t, Py_ssize_t) noexcept nogil

    double (*largest)(const double*, const double*, Py_ssize_t) noexcept nogil
    int64_t (*round_values)(const double*, Weights, double, bint, Py_ssize_t,
                            int64_t*) noexcept nogil
    int64_t (*sum_squares)(const double*, Weights, double, double, int) noexcept nogil
    void (*add_limbs)(const double*, Weights, double, double, Py_ssize_t,
                      int64_t*) noexcept nogil
    void (*pair_sums)(const int64_t*, const int64_t*, int, Sums*) noexcept nogil
    void (*pack_sums)(const int64_t*, int, int64_t*) noexcept nogil
    int64_t (*split_hessians)(Sums*, const double*, Py_ssize_t, double, double) noexcept nogil
    double (*select)(double*, int64_t*, Py_ssize_t, double, int64_t) noexcept nogil
    void (*draw_keys)(uint32_t, uint32_t, const uint32_t*, Py_ssize_t, uint32_t*) noexcept nogil
    Py_ssize_t (*count_up_to)(const uint32_t*, Py_ssize_t, uint32_t) noexcept nogil

    void (*pack)(const Block*, Py_ssize_t, Py_ssize_t) noexcept nogil
    void (*add_rows)(const Block*, const HistogramPass*, const void*, bint, void*) noexcept nogil
    void (*empty_scratch)(const Block*, void*, bint, bint, Sums*) noexcept nogil
    void (*sum_by_leaf)(const int32_t*, int, const void*, bint, Py_ssize_t, Py_ssize_t, Sums*,
                        Py_ssize_t) noexcept nogil
    void (*add_cells)(Sums*, const Sums*, Py_ssize_t) noexcept nogil
    void (*subtract_cells)(Sums*, const Sums*, Py_ssize_t) noexcept nogil
    void (*accumulate)(Sums*, Py_ssize_t, Py_ssize_t, Sums) noexcept nogil
    void (*scan_cells)(const SplitContext*, const Sums*, Split*) noexcept nogil
    void (*scan_entries)(const SplitContext*, const RowEntry*, Py_ssize_t, const Sums*,
                         Split*) noexcept nogil
    Py_ssize_t (*partition_rows)(Route, const uint32_t*, Py_ssize_t, uint32_t*) noexcept nogil
    void (*sort_rows)(const void*, int, const uint32_t*, int, RowEntry*) noexcept nogil
    void (*renumber)(Route, const RowEntry*, Py_ssize_t, uint32_t, uint32_t, const Sums*, uint32_t*,
                     Sums*) noexcept nogil
    void (*partition_entries)(const uint32_t*, uint32_t, const RowEntry*, Py_ssize_t, Py_ssize_t,
                              RowEntry*) noexcept nogil

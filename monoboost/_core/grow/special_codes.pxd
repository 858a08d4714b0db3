from libc.stdint cimport uint8_t

from monoboost._core.grow.categorical cimport Workspace
from monoboost._kernels.structs cimport Split, SplitContext, Sums


cdef void scan_thresholds(const SplitContext* context, const Sums* cells, const Workspace* space,
                          Split* best) noexcept nogil
cdef void write_threshold_sides(const SplitContext* context, const Sums* cells, const Split* split,
                                uint8_t* sides) noexcept nogil

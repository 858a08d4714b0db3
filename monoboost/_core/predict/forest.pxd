from monoboost._core.binning.bin_mapper cimport BinMapper
from monoboost._core.binning.columns cimport TableView
from monoboost._core.predict.bitmask_trees cimport BitmaskTrees
from monoboost._core.runtime.memory cimport Arena
from monoboost._core.runtime.thread_pool cimport ThreadRecord
from monoboost._kernels.structs cimport BinnedTree, Exceptions, Unordered, Walk


cdef struct Rounding:
    # A value of a feature that must be read in Python; see _data/features/rounding.py.
    Py_ssize_t feature
    double value


cdef class Forest:
    cdef Arena arena
    cdef ThreadRecord record  # whether threads have paid off in earlier calls
    cdef object stored
    cdef dict bin_specs  # of the features that have splits
    cdef Py_ssize_t min_length  # of a row
    cdef Rounding* roundings
    cdef Py_ssize_t n_roundings
    cdef Py_ssize_t n_features
    cdef Py_ssize_t n_outputs
    cdef tuple row_shape  # of one row's scores
    cdef Walk* walks  # one for each output
    cdef readonly double row_cost  # roughly the nanoseconds to score a row of a batch
    cdef BinMapper mapper
    cdef BinnedTree* trees  # output by output
    cdef BitmaskTrees bitmasks  # the same again, where that is quicker

    cdef int build_walks(self, base_score) except -1
    cdef const Exceptions* list_exceptions(self) except NULL
    cdef const Unordered* list_unordered(self) except? NULL
    cdef int list_roundings(self, dict roundings) except -1
    cdef bint block_has_rounding(self, TableView source, Py_ssize_t start) noexcept nogil
    cdef int prepare_batches(self) except -1
    cdef Py_ssize_t bins_size(self) noexcept nogil
    cdef Py_ssize_t scratch_size(self) noexcept nogil
    cdef void score_row(self, const double* row, Py_ssize_t length, double* raw) noexcept nogil
    cdef void score_block(self, TableView source, Py_ssize_t start, char* scratch,
                          double* raw) noexcept nogil
    cdef void score_matrix(self, const double* rows, Py_ssize_t n_rows, Py_ssize_t length,
                           double* raw) noexcept nogil

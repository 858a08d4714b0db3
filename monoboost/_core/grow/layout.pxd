from libc.stdint cimport uint8_t, uint32_t

from monoboost._core.binning.binned_matrix cimport BinnedMatrix
from monoboost._core.runtime.memory cimport Arena
from monoboost._kernels.structs cimport Block


cdef struct FeatureOffset:
    # Where one feature lies in the blocks and in a histogram.
    int feature
    int block
    Py_ssize_t first_cell
    uint32_t n_cells
    int common  # the bin that a sparse block leaves out, else -1


cdef class Layout:
    cdef Arena arena
    cdef BinnedMatrix binned
    cdef Block* blocks
    cdef int n_blocks
    cdef FeatureOffset* places  # in block order
    cdef int* block_starts  # each block's first place, then the number of places
    cdef int* by_size  # the places of each block, from the fewest cells to the most
    cdef Py_ssize_t* first_cells  # by feature
    cdef Py_ssize_t n_cells
    cdef Py_ssize_t scratch_cells
    cdef double updates  # cells that an average row touches

    cdef uint32_t max_slot_cells  # in a slot that several features share
    cdef uint8_t* packed  # whether the rows hold each feature now

    cdef int use(self, const uint8_t* in_use) except -1 nogil

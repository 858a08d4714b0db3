from libc.stdint cimport uint32_t

from monoboost._core.binning.bin_mapper cimport BinMapper
from monoboost._core.runtime.memory cimport Arena
from monoboost._kernels.structs cimport BinnedTree, BitmaskTree, Mask


cdef class BitmaskTrees:
    cdef Arena arena
    cdef BinMapper mapper
    cdef Py_ssize_t stride
    cdef uint32_t* firsts  # of each column's masks; 0 if no split uses it
    cdef Py_ssize_t n_used  # columns
    cdef Py_ssize_t n_masks
    cdef BitmaskTree* trees

    cdef uint32_t first_mask(self, Py_ssize_t column) noexcept
    cdef int add(self, Py_ssize_t position, const BinnedTree* tree, Py_ssize_t count) except -1
    cdef void write_masks(self, const char* bins, Mask* masks) noexcept nogil

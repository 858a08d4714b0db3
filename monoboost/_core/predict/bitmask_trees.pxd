from libc.stdint cimport uint32_t

from monoboost._core.binning.bin_mapper cimport Codebook
from monoboost._core.runtime.memory cimport Arena
from monoboost._kernels.structs cimport CodedTree, Mask, SlicedTree


cdef class Slices:
    cdef Arena arena
    cdef Codebook book
    cdef Py_ssize_t stride
    cdef uint32_t* firsts  # of each column's masks
    cdef Py_ssize_t n_masks
    cdef SlicedTree* trees

    cdef int add(self, Py_ssize_t position, const CodedTree* tree, Py_ssize_t count) except -1
    cdef void cut_up(self, const char* codes, Mask* masks) noexcept nogil

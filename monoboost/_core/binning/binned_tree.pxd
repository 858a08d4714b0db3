from monoboost._core.binning.bin_mapper cimport Codebook
from monoboost._core.runtime.memory cimport Arena
from monoboost._core.tree.packed_tree cimport PackedTree
from monoboost._kernels.structs cimport CodedTree


cdef int translate(Codebook book, PackedTree tree, const Py_ssize_t* columns,
                   const Py_ssize_t* offsets, Arena arena, CodedTree* out) except -1

from monoboost._core.binning.bin_mapper cimport BinMapper
from monoboost._core.runtime.memory cimport Arena
from monoboost._core.tree.packed_tree cimport PackedTree
from monoboost._kernels.structs cimport BinnedTree


cdef int translate(BinMapper mapper, PackedTree tree, const Py_ssize_t* columns,
                   const Py_ssize_t* offsets, Arena arena, BinnedTree* out) except -1

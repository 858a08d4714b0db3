from monoboost._core.codebook cimport Codebook
from monoboost._core.memory cimport Arena
from monoboost._core.tree cimport PackedTree
from monoboost._kernels.structs cimport CodedTree


cdef int translate(Codebook book, PackedTree tree, const Py_ssize_t* columns,
                   const Py_ssize_t* offsets, Arena arena, CodedTree* out) except -1

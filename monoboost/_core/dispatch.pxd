from monoboost._kernels.structs cimport Kernels

cdef Kernels kernels

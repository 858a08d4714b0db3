from monoboost._kernels.signatures cimport Kernels

cdef Kernels kernels

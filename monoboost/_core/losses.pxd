from monoboost._kernels.structs cimport LossSpec


cdef class LossKernel:
    cdef LossSpec spec
    cdef bint unit_hessian
    cdef double grad_bound
    cdef double hess_bound

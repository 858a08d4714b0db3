from monoboost._kernels.structs cimport LossSpec


cdef class LossKernel:
    cdef LossSpec spec
    cdef const double[:, ::1] bands
    cdef bint unit_hessian
    cdef double grad_bound
    cdef double hess_bound

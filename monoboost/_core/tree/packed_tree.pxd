from monoboost._kernels.structs cimport Node


cdef class PackedTree:
    cdef readonly object nodes
    cdef readonly object members
    # The same, for compiled code.
    cdef Node* at
    cdef const double* member_values
    cdef Py_ssize_t count

    cdef PackedTree copy(self)

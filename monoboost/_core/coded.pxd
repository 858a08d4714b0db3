from libc.stdint cimport uint32_t

from monoboost._core.columns cimport Source
from monoboost._core.memory cimport Arena, address
from monoboost._core.team cimport Team
from monoboost._kernels.structs cimport CodedNode, CodedTree, Node, Ruler


cdef class Codebook:
    cdef Arena arena
    cdef readonly list edges
    cdef Ruler* rulers
    cdef Py_ssize_t* features
    cdef Py_ssize_t n_columns
    cdef int width

    cdef uint32_t n_codes(self, Py_ssize_t column) noexcept nogil
    cdef void encode(self, Source source, Py_ssize_t start, int count, char* out,
                     Py_ssize_t stride) noexcept nogil
    cdef void translate(self, const Node* nodes, Py_ssize_t count, const Py_ssize_t* columns,
                        Py_ssize_t stride, CodedNode* out, double* values,
                        CodedTree* tree) noexcept nogil


cdef class Coded:
    cdef Arena arena
    cdef readonly Team team
    cdef readonly Codebook book
    cdef Py_ssize_t n_rows
    cdef char* codes
    cdef Py_ssize_t stride

    cdef const char* column(self, Py_ssize_t feature) noexcept nogil
    cdef uint32_t code(self, Py_ssize_t feature, Py_ssize_t row) noexcept nogil
    cdef const CodedTree* translate(self, list trees, Arena arena) except NULL


cdef inline Node* nodes_of(tree) except NULL:
    """A typed memoryview would take microseconds to check the fields of NODE."""
    return <Node*>address(tree)

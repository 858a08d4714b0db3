"""Prediction for other Cython code. `cimport` it; cython_api.pxd says what each function does."""

from libc.math cimport NAN

from monoboost._core.predict.forest cimport Forest as Trees
from monoboost._kernels.arithmetic cimport sigmoid

from monoboost._model.model import as_model


cdef const Forest* forest_of(object model) except NULL:
    cdef Trees forest = as_model(model)._forest
    forest.prepare_batches()
    return <const Forest*><void*>forest


cdef Py_ssize_t n_features(const Forest* forest) noexcept nogil:
    return (<Trees><void*>forest).n_features


cdef Py_ssize_t n_outputs(const Forest* forest) noexcept nogil:
    return (<Trees><void*>forest).n_outputs


cdef int predict_raw(const Forest* forest, const double* row, Py_ssize_t length,
                     double* out) noexcept nogil:
    return predict_raw_batch(forest, row, 1, length, out)


cdef int predict_raw_batch(const Forest* forest, const double* rows, Py_ssize_t n_rows,
                           Py_ssize_t length, double* out) noexcept nogil:
    cdef Py_ssize_t i
    if not 0 <= length <= n_features(forest):
        for i in range(n_rows * n_outputs(forest)):
            out[i] = NAN
        return -1
    (<Trees><void*>forest).score_matrix(rows, n_rows, length, out)
    return 0


cdef double logistic(double raw) noexcept nogil:
    return sigmoid(raw)

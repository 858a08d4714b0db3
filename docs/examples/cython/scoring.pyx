# cython: boundscheck=False, wraparound=False
"""Scores rows with a monoboost model, from compiled code and without the GIL."""

from cython.parallel cimport prange

from monoboost.cython_api cimport (
    Forest, forest_of, logistic, n_features, n_outputs, predict_raw, predict_raw_batch,
)

import numpy as np


def shape_of(model):
    cdef const Forest* forest = forest_of(model)
    return n_features(forest), n_outputs(forest)


def score_rows(model, const double[:, ::1] X, int threads=1):
    """One call for each row, inside a loop and threads of our own."""
    cdef const Forest* forest = forest_of(model)  # the argument keeps the model alive
    cdef double[:, ::1] scores = np.empty((X.shape[0], n_outputs(forest)))
    cdef Py_ssize_t i
    for i in prange(X.shape[0], nogil=True, num_threads=threads):
        predict_raw(forest, &X[i, 0], X.shape[1], &scores[i, 0])
    return np.asarray(scores)[:, 0] if n_outputs(forest) == 1 else np.asarray(scores)


def score_batch(model, const double[:, ::1] X):
    """One call for all rows, which is several times quicker."""
    cdef const Forest* forest = forest_of(model)
    cdef double[:, ::1] scores = np.empty((X.shape[0], n_outputs(forest)))
    cdef int status
    with nogil:
        status = predict_raw_batch(forest, &X[0, 0], X.shape[0], X.shape[1], &scores[0, 0])
    if status < 0:
        raise ValueError(f"X has {X.shape[1]} columns, but the model has {n_features(forest)}")
    return np.asarray(scores)[:, 0] if n_outputs(forest) == 1 else np.asarray(scores)


def probability(model, const double[::1] row):
    """For a model with the logistic loss."""
    cdef const Forest* forest = forest_of(model)
    cdef double raw
    if n_outputs(forest) != 1:
        raise ValueError("the model has several outputs")
    predict_raw(forest, &row[0], row.shape[0], &raw)
    return logistic(raw)

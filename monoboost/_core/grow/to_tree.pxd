from monoboost._core.grow.finder cimport Bud, SplitFinder
from monoboost._core.tree.packed_tree cimport PackedTree


cdef PackedTree harvest(SplitFinder finder, const Bud* root, Py_ssize_t count, double rate)

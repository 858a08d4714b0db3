from monoboost._core.grow.finder cimport GrowNode, SplitFinder
from monoboost._core.tree.packed_tree cimport PackedTree


cdef PackedTree to_tree(SplitFinder finder, const GrowNode* root, Py_ssize_t count, double rate)

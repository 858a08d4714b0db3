"""Build with `python setup.py build_ext --inplace`, where monoboost is installed."""

import sys

from Cython.Build import cythonize
from setuptools import Extension, setup

# Only the example's own prange wants OpenMP. Calling monoboost needs no flag, header or library.
openmp = ["-fopenmp"] if sys.platform == "linux" else []
scoring = Extension("scoring", ["scoring.pyx"], extra_compile_args=openmp, extra_link_args=openmp)
setup(name="scoring", ext_modules=cythonize([scoring]))

"""Has no names for Python: it is for `cimport`."""

"""Has no names for Python: it is for `cimport`."""

__pyx_capi__: dict[str, object]

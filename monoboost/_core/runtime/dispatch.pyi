ISA: str

__pyx_capi__: dict[str, object]

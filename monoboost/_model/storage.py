"""Reading and writing model files."""

import os
from pathlib import Path
from typing import IO, Any, TypeAlias

PathOrFile: TypeAlias = str | os.PathLike[str] | IO[str] | IO[bytes]


def read(source: Any) -> str | bytes:
    """Return the contents of a path or an open file."""
    if isinstance(source, str | os.PathLike):
        return Path(source).read_bytes()
    if not hasattr(source, "read"):
        raise TypeError(f"load takes a path or an open file, not {type(source).__name__}")
    return source.read()  # type: ignore[no-any-return]


def write(target: Any, data: bytes) -> None:
    """Write to an open file, or replace the file at a path in one step."""
    if isinstance(target, str | os.PathLike):
        _replace(Path(target), data)
    elif not hasattr(target, "write"):
        raise TypeError(f"save takes a path or an open file, not {type(target).__name__}")
    else:
        target.write(data.decode() if hasattr(target, "encoding") else data)


def _replace(path: Path, data: bytes) -> None:
    if path.exists() and not path.is_file():  # a pipe or a device must stay what it is
        path.write_bytes(data)
        return
    path = path.resolve()
    path.parent.stat()  # so that a missing folder is reported under its own name
    draft = path.with_name(f".monoboost-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if path.exists():
                draft.chmod(path.stat().st_mode & 0o7777)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)

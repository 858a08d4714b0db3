"""Reading and writing model files."""

import errno
import io
import os
import stat
from pathlib import Path
from typing import IO, Any, TypeAlias

PathOrFile: TypeAlias = str | os.PathLike[str] | IO[str] | IO[bytes]

ANY_WRITE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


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
        _write_whole(target, data.decode() if hasattr(target, "encoding") else data)


def _write_whole(file: Any, data: str | bytes) -> None:
    """An unbuffered file may take only a part of the data, and say how much."""
    while data:
        count = file.write(data)
        if count is None and not isinstance(file, io.RawIOBase):  # it does not count
            return
        if not count:
            raise BlockingIOError(errno.EAGAIN, "the file took only a part of the data")
        data = data[count:]


def _replace(path: Path, data: bytes) -> None:
    if path.exists() and not path.is_file():  # a pipe or a device must stay what it is
        path.write_bytes(data)
        return
    path = path.resolve()
    path.parent.stat()  # so that a missing folder is reported under its own name
    old = path.stat() if path.exists() else None
    # A rename would ignore the file's own permissions, and root passes os.access whatever they are.
    if old is not None and not (old.st_mode & ANY_WRITE and os.access(path, os.W_OK)):
        raise PermissionError(errno.EACCES, "the file is read-only", str(path))
    draft = path.with_name(f".monoboost-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if old is not None:
                _copy_permissions(old, draft, path)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _copy_permissions(old: os.stat_result, draft: Path, path: Path) -> None:
    """Give the draft the owner, the group and the mode of the file that it will replace."""
    new = draft.stat()
    if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
        try:
            os.chown(draft, old.st_uid, old.st_gid)
        except PermissionError as error:
            reason = "replacing the file would change its owner or group; save under another name"
            raise PermissionError(errno.EPERM, reason, str(path)) from error
    draft.chmod(stat.S_IMODE(old.st_mode))

"""Writing a file whole or not at all. The spam filter uses this, so it imports almost nothing."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any


@contextmanager
def replacing(
    path: str | os.PathLike[str], encoding: str | None = None, *, private: bool = False
) -> Iterator[IO[Any]]:
    """Open a file that takes the place of ``path`` only if the block ends without an error.

    The file is binary unless ``encoding`` is given; line ends are never translated. It keeps the
    permissions of the file it replaces. A new ``private`` file is readable by its owner alone.
    """
    options: dict[str, Any] = {"encoding": encoding, "newline": ""} if encoding else {}
    mode = "w" if encoding else "wb"
    path = Path(path)
    existing = path.stat() if path.exists() else None
    if existing and not stat.S_ISREG(existing.st_mode):
        # A pipe or a device, such as /dev/stdout, must be written to and not replaced.
        with path.open(mode, **options) as file:
            yield file
        return

    target = path.resolve()  # a link stays a link
    draft = target.with_name(f".{os.urandom(8).hex()}.part")
    permissions = stat.S_IMODE(existing.st_mode) if existing else 0o600 if private else 0o666
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    try:
        with os.fdopen(os.open(draft, flags, permissions), mode, **options) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if existing:
            draft.chmod(permissions)  # undo the umask
        draft.replace(target)
    except BaseException as error:
        draft.unlink(missing_ok=True)
        if isinstance(error, OSError) and error.filename in (draft, str(draft)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise

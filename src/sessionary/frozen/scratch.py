"""Temporary folders for unredacted files, which a later run removes if this one is killed.

Each is in use for as long as its lock is held, and the system frees a lock when its holder dies.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock

_PREFIX = "sessionary-scratch-"
_FILES = "files"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """An empty private folder, for the length of the block."""
    sweep_scratch()
    with tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as name:
        files = Path(name, _FILES)
        with _lock(name):
            files.mkdir(mode=0o700)  # Only now may a sweep try the lock.
            try:
                yield files
            finally:
                shutil.rmtree(files, ignore_errors=True)


def sweep_scratch() -> None:
    """Remove this user's folders whose processes have died."""
    with suppress(OSError):
        top = tempfile.gettempdir()
        for name in os.listdir(top):
            if name.startswith(_PREFIX):
                _remove_if_abandoned(Path(top, name))


def _remove_if_abandoned(folder: Path) -> None:
    with suppress(OSError):  # A lock that is held raises one too.
        # Where there are no user ids, the temporary folder is not shared.
        is_ours = not hasattr(os, "getuid") or folder.lstat().st_uid == os.getuid()
        if is_ours and not folder.is_symlink() and (folder / _FILES).exists():
            with _lock(folder):
                shutil.rmtree(folder / _FILES)
            shutil.rmtree(folder)


def _lock(folder: str | Path) -> BaseFileLock:
    return FileLock(Path(folder, "lock"), timeout=0, mode=0o600, thread_local=False)

"""The folder of snapshots.

A snapshot comes and goes by one rename, so readers need no lock and a kill damages nothing.
The folders are the truth; `index.json` only saves reading each one's manifest.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from sessionary.errors import SessionaryError, explained
from sessionary.files import NewFile, private_folder
from sessionary.frozen.manifest import MANIFEST, Snapshot, read_manifest
from sessionary.places import Places

FROZEN_ID = re.compile(r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-[\w.-]+", re.ASCII)

_INDEX = "index.json"
_LOCK = ".lock"
_UNFINISHED = ".sessionary-"
_LOCK_WAIT_SECONDS = 600


def vault_path(places: Places) -> Path:
    return places.folder("data") / "sessions"


class Vault:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.snapshots: dict[str, Snapshot] = {}
        self.unreadable: dict[str, SessionaryError] = {}
        """Snapshots of which only the id is known, each with what is wrong."""
        self._indexed: list[Snapshot] | None = None
        self._load()

    @property
    def is_index_stale(self) -> bool:
        if self._indexed is None:
            return (self.path / _INDEX).exists() or bool(self.snapshots)
        return self._indexed != self.newest_first()

    def newest_first(self) -> list[Snapshot]:
        return sorted(self.snapshots.values(), key=lambda s: (s.frozen_at, s.id), reverse=True)

    def damage_behind(self, id_prefix: str, after: str) -> SessionaryError | None:
        """What is wrong with an unreadable snapshot, later than `after`, that names the session."""
        mention = os.fsencode(f'"sessionId":"{id_prefix}')
        for frozen_id, error in self.unreadable.items():
            with suppress(OSError):
                if frozen_id > after and mention in (self.path / frozen_id / MANIFEST).read_bytes():
                    return error
        return None

    def mend_index(self) -> None:
        """Rebuild a stale index, unless the folder is read-only or a writer will do it."""
        if self.is_index_stale:
            with suppress(OSError, SessionaryError), self.changing(wait=0):
                pass

    @contextmanager
    def changing(self, wait: float = _LOCK_WAIT_SECONDS) -> Iterator[None]:
        """Be the only writer. `add` and `remove` belong inside this block."""
        from filelock import FileLock, Timeout

        from sessionary.frozen.scratch import sweep_scratch

        sweep_scratch()  # No unpacked copy may outlast the snapshot that is replaced or forgotten.
        lock = FileLock(private_folder(self.path) / _LOCK, timeout=wait, mode=0o600)
        try:
            lock.acquire()
        except Timeout as error:
            message = f"Another process is still changing {self.path}."
            raise SessionaryError("E_UNAVAILABLE", message, "Try again once it ends.") from error
        try:
            self._sweep()
            self._load()
            yield
        finally:
            sync_folder(self.path)
            with suppress(OSError):  # The snapshots are safe, and the next reader mends the index.
                self._save_index()
            with suppress(OSError):
                self._sweep()
            lock.release()

    @contextmanager
    def lease(self) -> Iterator[Path]:
        """A file that shows workers, on any machine, that their drafts are still wanted."""
        path = draft_path(self.path, f"lease-{os.urandom(8).hex()}")
        path.touch(mode=0o600)
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def add(self, snapshot: Snapshot) -> None:
        """Publish what has been written to `draft_path`."""
        draft_path(self.path, snapshot.id).rename(self.path / snapshot.id)
        self.snapshots[snapshot.id] = snapshot

    def remove(self, frozen_id: str) -> None:
        sync_folder(self.path)  # What replaces it must reach the disk first.
        doomed = (self.path / frozen_id).rename(draft_path(self.path, frozen_id))
        self.snapshots.pop(frozen_id, None)
        self.unreadable.pop(frozen_id, None)
        delete(doomed)

    def _load(self) -> None:
        self.snapshots, self.unreadable, self._indexed = {}, {}, self._read_index()
        indexed = {snapshot.id: snapshot for snapshot in self._indexed or ()}
        for name in filter(FROZEN_ID.fullmatch, self._names()):
            try:
                self.snapshots[name] = indexed.get(name) or read_manifest(self.path / name).snapshot
            except (SessionaryError, OSError) as error:
                self.unreadable[name] = explained(error)

    def _names(self) -> list[str]:
        try:
            return os.listdir(self.path)
        except FileNotFoundError:
            return []

    def _read_index(self) -> list[Snapshot] | None:
        try:
            return msgspec.json.decode((self.path / _INDEX).read_bytes(), type=list[Snapshot])
        except (OSError, msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            return None

    def _save_index(self) -> None:
        if self.is_index_stale:
            rows, draft = self.newest_first(), draft_path(self.path, _INDEX)
            with NewFile(draft) as stream:
                stream.write(msgspec.json.format(msgspec.json.encode(rows)) + b"\n")
            draft.replace(self.path / _INDEX)
            self._indexed = rows

    def _sweep(self) -> None:
        """Delete what a killed or failed writer left."""
        for name in self._names():
            if name.startswith(_UNFINISHED):
                with suppress(OSError):  # Its worker may be deleting it too.
                    delete(self.path / name)


def draft_path(vault: Path, frozen_id: str) -> Path:
    """Where a snapshot lies while it is written or deleted."""
    return vault / f"{_UNFINISHED}{frozen_id}"


def delete(path: Path) -> None:
    import shutil

    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def sync_folder(path: Path) -> None:
    """Make a folder's names outlast a power cut, on the systems that offer this."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

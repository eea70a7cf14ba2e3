"""Putting a snapshot's files back where their agent will resume the session."""

import hashlib
import os
import shutil
from pathlib import Path

from msgspec import Struct

from sessionary.discovery.selection import select_snapshots
from sessionary.errors import SessionaryError, explaining_os_errors, usage_error
from sessionary.files import NewFile, private_folder
from sessionary.frozen.manifest import Snapshot, StoredFile
from sessionary.frozen.thawing import in_layout, unpacked
from sessionary.places import Places
from sessionary.providers import store_type
from sessionary.providers.store import Store
from sessionary.sources.capture import open_regular

_BLOCK = 1 << 20


class Restored(Struct, frozen=True, rename="camel"):
    id: str
    session: str
    path: str
    """The main transcript."""
    written: list[str]
    kept: list[str]
    """Files that were there already, and were not written."""
    cwd: str | None
    resume_command: list[str]


@explaining_os_errors()
def restore(snapshot: str, *, places: Places | None = None) -> Restored:
    """Write a snapshot's files, unredacted, into their agent's store, with a fresh time.

    `snapshot` is a frozen id, or a session's own id for its latest snapshot. If any file is in
    the way, nothing is written.
    """
    places = places or Places()
    _, entry = select_snapshots(snapshot, places)[0]
    agent = store_type(entry.runtime)
    with unpacked(entry) as (manifest, copies):
        kept = manifest.snapshot
        if not agent.can_restore(kept.transcript):
            message = f"{agent.label} keeps the session where Sessionary never writes."
            hint = f"Read the snapshot where it is: `session export {kept.id}`."
            raise SessionaryError("E_UNAVAILABLE", message, hint)
        writable = [file for file in manifest.files if agent.can_restore(file.name)]
        root, files = _destination(kept, writable, copies, places)
        absent = [file for file in files if not _is_there(file, root / file.name)]
        lacking = [f for f in files if f not in absent and _lacks_title(f, agent, copies, root)]
        for file in lacking:
            _append(copies / file.name, root / file.name)
        # With the main transcript last, the agent never sees half a session.
        for file in sorted(absent, key=lambda file: file.name == kept.transcript):
            _copy(copies / file.name, root / file.name)
    written = absent + lacking
    present = [file for file in files if file not in written]
    for file in present:
        if file.role != "extract":
            os.utime(root / file.name)  # Or the agent's next clean-up deletes it.
    return Restored(
        kept.id,
        entry.selector,
        str(root / kept.transcript),
        [str(root / file.name) for file in written],
        [str(root / file.name) for file in present],
        kept.cwd,
        [*agent.resume_command, entry.id] if agent.resume_command else [],
    )


def _destination(
    snapshot: Snapshot, files: list[StoredFile], copies: Path, places: Places
) -> tuple[Path, list[StoredFile]]:
    """The folder to write to, and the files that belong there."""
    agent, original = store_type(snapshot.runtime), Path(snapshot.root)
    roots = agent.roots(places)
    if not roots or not (found := in_layout(snapshot, copies)):
        return original, files  # It was frozen from outside any store.
    root = original if original in roots else roots[0]
    moved = _moved(found[0], agent(str(root)), files)
    if elsewhere := moved.get(snapshot.transcript):
        raise _in_the_way(f"The session is still there, at {elsewhere}.")
    return root, [file for file in files if file.name not in moved]


def _moved(frozen: Store, live: Store, files: list[StoredFile]) -> dict[str, str]:
    """Where the agent has put threads of the snapshot that it has archived or compressed since.

    A second copy at the old place could hide the newer one.
    """
    moved, known = {}, {(Path(live.root, file.name), file.size) for file in files}
    for entry in frozen.entries:
        name = Path(entry.path).relative_to(frozen.root)
        sizes = {Path(other.path): other.size for other in live.by_id.get(entry.id, [])}
        if live.root / name not in sizes and (unknown := sizes.items() - known):
            moved[name.as_posix()] = str(min(unknown)[0])
    return moved


def _is_there(file: StoredFile, path: Path) -> bool:
    """Whether the file needs no writing. Anything else at its place is an error."""
    if not os.path.lexists(path):
        return False
    if file.role == "extract":
        return True  # All sessions share this file, so it is never replaced.
    if not (path.is_file() and _prefix_hash(path, file.size) == file.sha256):
        raise _in_the_way(f"{path} exists and differs from the snapshot.")
    if path.stat().st_size > file.size and file.role != "base":
        raise _in_the_way(f"{path} has grown since the snapshot, and holds all of it.")
    return True


def _lacks_title(file: StoredFile, agent: type[Store], copies: Path, root: Path) -> bool:
    """Whether the file is a log of titles, which has none for a thread that the snapshot names."""
    if not (file.role == "extract" and file.name.endswith(".jsonl")):
        return False
    frozen, live = agent(str(copies)), agent(str(root))
    is_lost = any(frozen.title(entry) and not live.title(entry) for entry in frozen.entries)
    return is_lost and not live.problems and (root / file.name).is_file()


def _append(source: Path, log: Path) -> None:
    """In one write, as the agent does it, so that the two may run at once."""
    with open(log, "a+b") as file:
        file.seek(max(0, file.tell() - 1))
        separator = b"" if file.read(1) in (b"", b"\n") else b"\n"
        file.write(separator + source.read_bytes())


def _prefix_hash(path: Path, size: int) -> str:
    digest = hashlib.sha256()
    with open_regular(path) as file:
        while block := file.read(min(_BLOCK, size - file.tell())):
            digest.update(block)
    return digest.hexdigest()


def _copy(source: Path, destination: Path) -> None:
    private_folder(destination.parent)
    with open(source, "rb") as file, NewFile(destination, durable=True) as copy:
        shutil.copyfileobj(file, copy, _BLOCK)


def _in_the_way(problem: str) -> SessionaryError:
    return usage_error(problem, "Nothing was written. Move it away to restore the snapshot.")

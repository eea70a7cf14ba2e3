"""A snapshot as its agent's own files again, for as long as it is read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from sessionary.frozen.manifest import Manifest, Snapshot, damaged, read_manifest
from sessionary.frozen.packing import unpack
from sessionary.frozen.scratch import scratch_folder
from sessionary.providers import store_type
from sessionary.providers.store import Entry, Session, Store


@contextmanager
def unpacked(entry: Entry) -> Iterator[tuple[Manifest, Path]]:
    """A frozen entry's checked manifest, and a private temporary folder with its files."""
    folder = Path(entry.path).parent
    manifest = read_manifest(folder)
    with scratch_folder() as root:
        unpack(folder, manifest, root)
        yield manifest, root


@contextmanager
def thawed(entry: Entry) -> Iterator[Session]:
    with unpacked(entry) as (manifest, root):
        snapshot = manifest.snapshot
        loose_file = str(root / snapshot.transcript)
        store, native = in_layout(snapshot, root) or store_type(entry.runtime).around(loose_file)
        session, top = store.session(native), store.root_of(native)
        session = replace(session, title=snapshot.title or session.title)
        if entry.id != snapshot.session_id:
            session = _subagent(session, entry)
        yield replace(
            session,
            entry=replace(session.entry, mtime_ns=snapshot.modified_ns),
            header=replace(session.header, cwd=snapshot.cwd),
            frozen_at=session.frozen_at or snapshot.frozen_at,
            within=None if top == session.entry else store.session(top),
            shown_root=snapshot.root,
        )


def _subagent(session: Session, entry: Entry) -> Session:
    for thread in session.threads():
        if thread.entry.id == entry.id:
            return thread
    raise damaged(Path(entry.path).parent.name, f"it lacks the sub-agent {entry.id}")


def in_layout(snapshot: Snapshot, root: Path) -> tuple[Store, Entry] | None:
    """The session below `root`, unless it was frozen from outside its agent's layout."""
    store, path = store_type(snapshot.runtime)(str(root)), root / snapshot.transcript
    entries = store.by_id.get(snapshot.session_id, [])
    entry = min(entries, key=lambda entry: Path(entry.path) != path, default=None)
    return (store, entry) if entry else None

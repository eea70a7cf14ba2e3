"""Which earlier snapshots a new one holds whole."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from sessionary.errors import SessionaryError
from sessionary.frozen.manifest import ARCHIVE, Manifest
from sessionary.frozen.store import FrozenStore
from sessionary.frozen.thawing import thawed
from sessionary.providers import store_type


def made_needless(
    draft: Path, held: set[tuple[str, str]], earlier: Sequence[Manifest]
) -> Iterator[str]:
    """Their ids. `held` is what `pack` gave for the draft, and `earlier` has the newest first."""
    for old in earlier:
        snapshot = old.snapshot
        lacking = {file.role for file in old.files if (file.name, file.sha256) not in held}
        # A database's file shifts with each row that is added, so its rows are compared.
        is_database = not store_type(snapshot.runtime).can_restore(snapshot.transcript)
        may_hold_rows = is_database and lacking == {"extract"} and old is earlier[0]
        if not lacking or (may_hold_rows and _holds_rows(draft, draft.with_name(snapshot.id))):
            yield snapshot.id


def _holds_rows(later: Path, earlier: Path) -> bool:
    try:
        return set(_rows(earlier)) <= set(_rows(later))
    except (OSError, SessionaryError):
        return False  # What cannot be compared is never replaced.


def _rows(folder: Path) -> Iterator[tuple[str, str | None]]:
    _, entry = FrozenStore.around(str(folder / ARCHIVE))
    agent = store_type(entry.runtime)
    with thawed(entry) as session:
        for thread in (session.within or session).threads():
            yield thread.entry.selector, thread.title
            for copy in thread.entry, *thread.copies:
                if not agent.can_restore(copy.path):
                    name = os.path.relpath(copy.path, copy.root)
                    for row in agent.rows(replace(thread, entry=copy, history=())):
                        yield f"{name}:{copy.id}", hashlib.sha256(row.source).hexdigest()

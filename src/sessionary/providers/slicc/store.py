"""Where SLICC's sessions lie: in a copy of its `/sessions` folder, or in a file of their own."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sessionary.config import configured_path, settings
from sessionary.errors import SessionaryError
from sessionary.events import Event, Facts
from sessionary.places import Places
from sessionary.providers.slicc import forms
from sessionary.providers.slicc.folder import INDEX, SNAPSHOT, SNAPSHOTS, index_rows, is_id
from sessionary.providers.slicc.forms import is_markdown
from sessionary.providers.store import Entry, Header, Piece, Session, Store
from sessionary.sources.folders import list_folder
from sessionary.sources.records import Record
from sessionary.sources.shapes import lenient_json
from sessionary.sources.walk import ScanProblem
from sessionary.times import instant, iso

if TYPE_CHECKING:
    from sessionary.providers.slicc.reader import About


class Settings(Struct, forbid_unknown_fields=True):
    """The table `[slicc]` of the configuration."""

    stores: tuple[str, ...] = ()


class SliccStore(Store):
    runtime = "slicc"
    label = "SLICC"
    is_restorable = False  # SLICC's own file system is inside a browser.

    def __init__(self, root: str) -> None:
        super().__init__(root)
        self._is_named = False
        self._abouts: dict[str, About] = {}

    @classmethod
    def roots(cls, places: Places) -> list[Path]:
        configured = settings(places, "slicc", Settings).stores
        return [*places.stores, *(configured_path(places, name) for name in configured)]

    @classmethod
    def at(cls, places: Places) -> list[Self]:
        stores = super().at(places)
        for store in stores:
            store._is_named = Path(store.root) in places.stores
        return stores

    @classmethod
    def recognises(cls, path: str, records: list[dict[str, Any]]) -> bool:
        if path.lower().endswith(".jsonl"):
            return any(map(forms.is_sidecar_line, records))
        return forms.is_archive(path) if is_markdown(path) else bool(forms.possible_reader(path))

    @classmethod
    def around(cls, path: str) -> tuple[Self, Entry]:
        file = Path(path)
        if file.suffix == ".jsonl" and (archive := file.with_suffix(".md")).is_file():
            file = archive if forms.is_archive(str(archive)) else file
        is_snapshot = file.name == SNAPSHOT and file.parent.parent.name == SNAPSHOTS
        store = cls(str(file.parents[2] if is_snapshot else file.parent))
        session_id = store._session_ids.get(file.name) if is_markdown(file.name) else None
        return store, store.entry(session_id or store._about(str(file)).id, str(file), file.stat())

    @classmethod
    def decode(
        cls, session: Session, facts: Facts, max_bytes: int | None = None
    ) -> Iterator[Event]:
        return forms.reader_of(session.entry.path)(session, facts).events(max_bytes)

    @classmethod
    def rows(cls, session: Session) -> Iterator[Record[dict[str, Any]]]:
        from sessionary.providers.slicc.reader import row_position

        conversations = forms.reader_of(session.entry.path)(session, Facts()).conversations()
        sources = (source for _, messages in conversations for source in messages)
        for number, source in enumerate(sources):
            value = lenient_json(source)
            yield Record(value if isinstance(value, dict) else {}, source, row_position(number))

    def scan(self) -> Iterator[Entry]:
        """Each snapshot, then each archive that has none. The index only tells which is whose."""
        names = os.listdir(self.root)  # It was named, so its absence is a problem too.
        folders = filter(is_id, list_folder(os.path.join(self.root, SNAPSHOTS), self.problems))
        found = (self._entry(name, SNAPSHOTS, name, SNAPSHOT) for name in folders)
        snapshots = {entry.id: entry for entry in found if entry}
        yield from snapshots.values()
        unindexed = [entry for entry in snapshots.values() if entry.id not in self._rows_by_id]
        twins = {self._frozen_at(entry.path) for entry in unindexed} - {None}
        for name in sorted({*filter(is_markdown, names), *self._rows}):
            session_id, path = self._session_ids.get(name, name), os.path.join(self.root, name)
            if session_id in snapshots:
                continue
            if not (entry := self._entry(session_id, name)):
                self.problems.append(ScanProblem("scan-inaccessible", path))
            elif self._stands_alone(entry, twins):
                yield entry

    def read_header(self, entry: Entry) -> Header:
        return Header()

    def is_in(self, entry: Entry, directory: str) -> bool:
        """SLICC's sessions have no directory. Naming their folder asks for them all."""
        return self._is_named

    def title(self, entry: Entry) -> str | None:
        title = self._row(entry).get("title")
        return title if isinstance(title, str) else None

    def session(self, entry: Entry, ancestors: frozenset[str] = frozenset()) -> Session:
        indexed = self._indexed_time(entry)
        frozen_at = iso(indexed) if indexed else self._frozen_at(entry.path)
        return Session(entry, title=self.title(entry), frozen_at=frozen_at)

    def pieces(self, session: Session) -> Iterator[Piece]:
        facts = Facts()
        for _ in self.decode(session, facts):  # Only reading it shows which files it names.
            pass
        yield self.piece(session.entry.path)
        yield from map(self.piece, sorted(filter(os.path.isfile, facts.side_files)))
        if row := self._row(session.entry):
            yield Piece(INDEX, msgspec.json.encode([row]))

    @cached_property
    def _rows(self) -> dict[str, dict[str, Any]]:
        try:
            return index_rows(self.root)
        except (OSError, SessionaryError, ValueError, RecursionError):
            path = os.path.join(self.root, INDEX)
            self.problems.append(ScanProblem("metadata-read-failed", path))
            return {}

    @cached_property
    def _session_ids(self) -> dict[str, str]:
        """By file name. A rebuilt index gives each row its chat's key, which identifies nothing."""
        given = {name: str(row.get("sessionId") or "") for name, row in self._rows.items()}
        uses = Counter(given.values())
        return {
            name: id_ if is_id(id_) and uses[id_] == 1 and not id_.startswith("session-") else name
            for name, id_ in given.items()
        }

    @cached_property
    def _rows_by_id(self) -> dict[str, dict[str, Any]]:
        return {self._session_ids[name]: row for name, row in self._rows.items()}

    def _row(self, entry: Entry) -> dict[str, Any]:
        is_indexed = is_markdown(entry.path) or os.path.basename(entry.path) == SNAPSHOT
        return self._rows_by_id.get(entry.id, {}) if is_indexed else {}

    def _indexed_time(self, entry: Entry) -> datetime | None:
        row = self._row(entry)
        return None if row.get("live") else instant(str(row.get("frozenAt")))

    def _stands_alone(self, entry: Entry, snapshot_times: set[str | None]) -> bool:
        """Whether a Markdown file is an archive, and no snapshot was taken at the same moment."""
        with suppress(OSError, SessionaryError):  # Reading it will report what is wrong.
            if os.path.basename(entry.path) not in self._rows and not forms.is_archive(entry.path):
                return False
        return not snapshot_times or self._frozen_at(entry.path) not in snapshot_times

    def _about(self, path: str) -> "About":
        if path not in self._abouts:
            self._abouts[path] = forms.reader_of(path).about(path)
        return self._abouts[path]

    def _frozen_at(self, path: str) -> str | None:
        try:
            return self._about(path).frozen_at
        except (OSError, SessionaryError):
            return None  # Decoding meets the same fault, where it costs only this session.

    def _entry(self, session_id: str, *names: str) -> Entry | None:
        path = os.path.join(self.root, *names)
        if not os.path.isfile(path):
            return None
        entry = self.entry(session_id, path, os.stat(path))
        if not (frozen_at := self._indexed_time(entry)):
            return entry
        # The file's own time is only that of copying the folder out of the browser.
        frozen_ns = max(0, round(frozen_at.timestamp() * 1000) * 1_000_000)
        return replace(entry, mtime_ns=min(entry.mtime_ns, frozen_ns))

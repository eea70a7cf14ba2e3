"""Where Cursor keeps its chats. One that lies in several stores is read from the richest."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from msgspec.structs import replace

from sessionary.errors import SessionaryError
from sessionary.events import Event, Facts
from sessionary.places import Places
from sessionary.providers.cursor.copies import Copy, Kind
from sessionary.providers.jsonl import Decoder
from sessionary.providers.rows import only_session
from sessionary.providers.store import EarlierFile, Entry, Header, Piece, Session, Store, file_id
from sessionary.sources.folders import list_folder
from sessionary.sources.records import Record
from sessionary.sources.sqlite import has_tables
from sessionary.sources.walk import ScanProblem, file_status, walk_files

_TRANSCRIPTS = "agent-transcripts"
_GENERIC_NAMES = ("transcript", "conversation", "messages")
_TEXT_ENDINGS = (".jsonl", ".txt")
_EDITOR_FILE = Path("globalStorage", "state.vscdb")


class CursorStore(Store):
    """Any root may hold `projects/`, `chats/` or `globalStorage/`."""

    runtime = "cursor"
    label = "Cursor"
    id_variables = ("CURSOR_CONVERSATION_ID", "CURSOR_SESSION_ID")

    def __init__(self, root: str, other_roots: Sequence[str] = (), file: str | None = None) -> None:
        """`file` narrows the store to one named file and its sub-agents."""
        super().__init__(root)
        self._roots = [root, *other_roots]
        self._file = file

    @classmethod
    def roots(cls, places: Places) -> list[Path]:
        home, moved_to = places.home, places.moved_to
        config = moved_to("XDG_CONFIG_HOME") or home / ".config"
        cli = moved_to("CURSOR_DATA_DIR"), moved_to("CURSOR_CONFIG_DIR"), home / ".cursor"
        # A copied home can come from any system.
        apps = moved_to("APPDATA") or home / "AppData/Roaming", home / "Library/Application Support"
        editors = (folder / "Cursor/User" for folder in (config, *apps))
        return [*filter(None, cli), config / "cursor", home / ".config/cursor", *editors]

    @classmethod
    def at(cls, places: Places) -> list[Self]:
        roots = list(map(str, cls.roots(places)))
        present = {os.path.realpath(root): root for root in roots if os.path.isdir(root)}
        first, *others = present.values() or roots[:1]
        return [cls(first, others)]

    @classmethod
    def recognises(cls, path: str, records: list[dict[str, Any]]) -> bool:
        match Kind.of(path):
            case Kind.CLI:
                return has_tables(path, "meta", "blobs")
            case Kind.EDITOR:
                return has_tables(path, "cursorDiskKV")
            case Kind.PLAIN:
                from sessionary.providers.cursor.plain import is_plain_transcript

                return is_plain_transcript(path)
        return any(
            {"role", "message"} <= record.keys() and "type" not in record for record in records
        )

    @classmethod
    def around(cls, path: str) -> tuple[Self, Entry]:
        store = cls(str(_root_of(path)), file=path)
        if Kind.of(path) == Kind.EDITOR:
            return store, only_session(store, path)
        return store, _copies_in(store.root, path, os.stat(path))[0].entry

    @classmethod
    def can_restore(cls, transcript: str) -> bool:
        return Kind.of(transcript) < Kind.EDITOR

    @classmethod
    def line_decoder(cls, entry: Entry) -> type[Decoder[Any]] | None:
        from sessionary.providers.cursor.decoder import CursorDecoder

        return CursorDecoder if Kind.of(entry.path) == Kind.TRANSCRIPT else None

    @classmethod
    def decode(
        cls, session: Session, facts: Facts, max_bytes: int | None = None
    ) -> Iterator[Event]:
        from sessionary.providers.cursor import readers

        return readers.events(readers.fullest(session), facts, max_bytes)

    @classmethod
    def rows(cls, session: Session) -> Iterator[Record[dict[str, Any]]]:
        from sessionary.providers.cursor import readers

        return readers.rows(readers.fullest(session).entry)

    def scan(self) -> Iterator[Entry]:
        self._set_aside_hollow_copies()
        for copies in self._copies.values():
            usable = [copy for copy in copies if copy.has_messages]
            # Transcripts in two projects are two candidates: nothing says which is the chat.
            richest = {_project(c.entry): c.entry for c in usable[::-1] if c.kind == usable[0].kind}
            yield from richest.values()

    def read_header(self, entry: Entry) -> Header:
        copies = self._copies.get(entry.id, [])
        parent_id = next((copy.parent_id for copy in copies if copy.parent_id), None)
        cwd = next((copy.cwd for copy in copies if copy.cwd), None)
        return Header(cwd, parent_id, name=self.title(entry) if parent_id else None)

    def remember(self, entry: Entry, header: Header) -> None:
        """Another copy of the chat may have changed it, and the scan has read them all."""

    def title(self, entry: Entry) -> str | None:
        return next((copy.title for copy in self._copies.get(entry.id, []) if copy.title), None)

    def history(self, entry: Entry) -> tuple[EarlierFile, ...]:
        """The transcript of a chat that is read from a database."""
        copies = self._copies.get(entry.id, []) if Kind.of(entry.path) >= Kind.EDITOR else []
        return tuple(EarlierFile(c.entry.path) for c in copies if c.kind < Kind.EDITOR)[:1]

    def copies(self, entry: Entry) -> tuple[Entry, ...]:
        """Not the transcripts in other projects, which are sessions of their own."""
        usable = (copy.entry for copy in self._copies.get(entry.id, []) if copy.has_messages)
        return tuple(each for each in usable if each not in (entry, *self.by_id.get(entry.id, [])))

    def is_in(self, entry: Entry, directory: str) -> bool:
        """Both layouts encode the directory in a way that cannot be undone."""
        import hashlib

        slug = re.sub(r"[^A-Za-z0-9]+", "-", directory).strip("-")
        digest = hashlib.md5(os.fsencode(directory), usedforsecurity=False).hexdigest()
        others = (c.entry for c in self._copies.get(entry.id, []) if c.kind != Kind.of(entry.path))
        names = {os.path.normcase(_project(copy) or os.sep) for copy in (entry, *others)}
        return bool(names & {os.path.normcase(slug), digest})

    def pieces(self, session: Session) -> Iterator[Piece]:
        from sessionary.providers.cursor import cli_store, editor_store

        by_name = defaultdict(list)
        for thread in session.threads():
            for entry in thread.entry, *thread.copies:
                name = Path(entry.path).relative_to(entry.root).as_posix()
                by_name[name].append(replace(thread, entry=entry))
        for name, threads in by_name.items():
            # Two roots can each have a file of this name. The first is the richer.
            path = threads[0].entry.path
            if Kind.of(path) == Kind.EDITOR:
                inside = (thread for thread in threads if thread.entry.path == path)
                yield Piece(name, editor_store.extract(path, inside))
            elif Kind.of(path) == Kind.CLI:
                yield Piece(name, cli_store.extract(threads[0]))
            else:
                yield Piece(name, Path(path))

    @cached_property
    def _copies(self) -> dict[str, list[Copy]]:
        """Each chat's copies, the richest first."""
        found = defaultdict(list)
        for root, path, status in self._files():
            try:
                for copy in _copies_in(root, path, status):
                    found[copy.entry.id].append(copy)
            except (OSError, SessionaryError):
                self.problems.append(ScanProblem("scan-inaccessible", path))
        for copies in found.values():
            copies.sort(key=lambda copy: (copy.kind, copy.entry.size), reverse=True)
        return dict(found)

    def _set_aside_hollow_copies(self) -> None:
        """The editor can store messages and list none. Then another store's copy is the richer."""
        contested = defaultdict(list)
        for richest, *others in self._copies.values():
            if others and richest.kind == Kind.EDITOR and richest.has_messages:
                contested[richest.entry.path].append(richest)
        for path, copies in contested.items():
            from sessionary.providers.cursor.editor_store import check_lists

            with suppress(OSError, SessionaryError):  # Reading the chat will say what is wrong.
                check_lists(path, copies)

    def _files(self) -> Iterator[tuple[str, str, os.stat_result]]:
        if self._file:
            yield self.root, self._file, os.stat(self._file)
            yield from self._walk(self.root, Path(self._file).with_name("subagents"), _TEXT_ENDINGS)
            return
        for root in self._roots:
            projects = Path(root, "projects")
            for name in list_folder(projects, self.problems):
                yield from self._walk(root, projects / name / _TRANSCRIPTS, _TEXT_ENDINGS)
            yield from self._walk(root, Path(root, "chats"), ("store.db",))
            if status := file_status(editor := os.path.join(root, _EDITOR_FILE), self.problems):
                yield root, editor, status

    def _walk(
        self, root: str, folder: Path, endings: tuple[str, ...]
    ) -> Iterator[tuple[str, str, os.stat_result]]:
        found = walk_files(str(folder), endings, self.problems)
        return ((root, path, status) for path, status in found if status.st_size)


def _copies_in(root: str, path: str, status: os.stat_result) -> list[Copy]:
    kind, folder = Kind.of(path), Path(path).parent
    is_named_by_folder = kind == Kind.CLI or file_id(path) in _GENERIC_NAMES
    chat_id = folder.name if is_named_by_folder else file_id(path)
    entry = CursorStore(root).entry(chat_id, path, status)
    if kind < Kind.EDITOR:
        parent_id = folder.parent.name if folder.name == "subagents" else None
        return [Copy(entry, kind, parent_id=parent_id)]
    from sessionary.providers.cursor import cli_store, editor_store

    return [cli_store.describe(entry)] if kind == Kind.CLI else editor_store.describe(entry)


def _project(entry: Entry) -> str | None:
    """The name of the folder that stands for the chat's directory."""
    parts = Path(entry.path).parts
    if _TRANSCRIPTS in parts:
        return parts[parts.index(_TRANSCRIPTS) - 1]
    return parts[-3] if parts[-4:-3] == ("chats",) else None


def _root_of(path: str) -> Path:
    folders = Path(path).parents
    layout = (f.parent for f in folders[:5] if f.name in ("projects", "chats", "globalStorage"))
    return next(layout, folders[0])

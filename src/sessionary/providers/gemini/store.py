"""Where Gemini CLI keeps its chats."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self

from sessionary.errors import SessionaryError
from sessionary.events import Event, Facts
from sessionary.places import Places
from sessionary.providers.store import Entry, Header, Piece, Session, Store, file_id
from sessionary.sources.capture import open_regular
from sessionary.sources.folders import list_folder
from sessionary.sources.records import Position, Record
from sessionary.sources.rows import optional_file, parse
from sessionary.sources.shapes import ANY_OBJECT
from sessionary.sources.walk import ScanProblem, walk_files

_CHATS = "chats"
_PROJECT_ROOT = ".project_root"
_HEAD_BYTES = 1024
_HEADER_FIELD = re.compile(rb'"(sessionId|projectHash)"\s*:\s*"([\w.-]+)"')


class GeminiStore(Store):
    runtime = "gemini"
    label = "Gemini CLI"
    resume_command = ("gemini", "--resume")

    def __init__(self, root: str, folder: Path | None = None) -> None:
        """`folder` narrows the store to one folder of chats, wherever that lies."""
        super().__init__(root)
        self._folder = folder

    @classmethod
    def roots(cls, places: Places) -> list[Path]:
        return [(places.moved_to("GEMINI_CLI_HOME") or places.home) / ".gemini"]

    @classmethod
    def recognises(cls, path: str, records: list[dict[str, Any]]) -> bool:
        if path.lower().endswith(".json"):
            return len(_header_fields(path)) == 2
        return any(
            {"sessionId", "projectHash"} <= record.keys() or record.get("type") == "gemini"
            for record in records
        )

    @classmethod
    def around(cls, path: str) -> tuple[Self, Entry]:
        chats, thread_id = _chats_folder(path), _thread_id(path)
        root = chats.parent.parent.parent if chats else Path(path).parent
        store = cls(str(root), chats or root / thread_id)
        return store, store.entry(thread_id, path, os.stat(path))

    @classmethod
    def decode(
        cls, session: Session, facts: Facts, max_bytes: int | None = None
    ) -> Iterator[Event]:
        from sessionary.providers.gemini.decoder import GeminiDecoder
        from sessionary.providers.gemini.replay import replayed

        with replayed(session.entry, facts, max_bytes) as replay:
            decoder = GeminiDecoder(session, facts, replay)
            yield from decoder.feed(decoder.records())

    @classmethod
    def rows(cls, session: Session) -> Iterator[Record[dict[str, Any]]]:
        """Each message as it was last written whole, in the order of the conversation."""
        from sessionary.providers.gemini.replay import replayed

        with replayed(session.entry, Facts()) as replay:
            for index, slot in enumerate(replay.slots):
                if row := parse(next(replay.versions(slot)), ANY_OBJECT, Position(index, index)):
                    yield row

    def scan(self) -> Iterable[Entry]:
        projects = Path(self.root, "tmp")
        folders = (
            [self._folder]
            if self._folder
            else [projects / name / _CHATS for name in list_folder(projects, self.problems)]
        )
        found = [entry for folder in folders for entry in self._chats(folder)]
        # A new client copies an old project's folder, and turns a chat that it resumes into a log.
        logs = {entry.id for entry in found if entry.path.endswith(".jsonl")}
        found = [entry for entry in found if entry.path.endswith(".jsonl") or entry.id not in logs]
        found.sort(key=lambda entry: (entry.size, entry.mtime_ns))
        return {(entry.id, os.path.basename(entry.path)): entry for entry in found}.values()

    def read_header(self, entry: Entry) -> Header:
        folder, chats = Path(entry.path).parent, _chats_folder(entry.path)
        recorded = optional_file(chats.with_name(_PROJECT_ROOT)) if chats else None
        cwd = (recorded or b"").decode("utf-8-sig", "replace").strip() or None
        is_child = folder != chats if chats else folder == self._folder
        return Header(cwd, parent_id=folder.name if is_child else None)

    def remember(self, entry: Entry, header: Header) -> None:
        """No cache can tell when `.project_root` has changed, and it is quick to read."""

    def is_in(self, entry: Entry, directory: str) -> bool:
        import hashlib

        digest = hashlib.sha256(os.fsencode(directory)).hexdigest()
        if digest in Path(entry.path).parts:
            return True
        try:
            return digest == _header_fields(entry.path).get("projectHash")
        except (OSError, SessionaryError):
            return False

    def possible_children(self, entry: Entry) -> Iterable[Entry]:
        folder = f"{os.sep}{entry.id}{os.sep}"
        return (other for other in self.entries if folder in other.path)

    def pieces(self, session: Session) -> Iterator[Piece]:
        yield from super().pieces(session)
        chats = _chats_folder(session.entry.path)
        if chats and (marker := chats.with_name(_PROJECT_ROOT)).is_file():
            yield self.piece(marker)

    def _chats(self, folder: Path) -> Iterator[Entry]:
        for path, status in walk_files(str(folder), (".jsonl", ".json"), self.problems):
            try:
                if status.st_size:
                    yield self.entry(_thread_id(path), path, status)
            except (OSError, SessionaryError):
                self.problems.append(ScanProblem("metadata-read-failed", path))


def _chats_folder(path: str) -> Path | None:
    return next((folder for folder in Path(path).parents[:2] if folder.name == _CHATS), None)


def _thread_id(path: str) -> str:
    """A file's name holds only the first characters of the id."""
    return _header_fields(path).get("sessionId") or file_id(path)


def _header_fields(path: str) -> dict[str, str]:
    """Both formats open with these, so the older one need not be parsed to its end."""
    with open_regular(path) as file:
        head = file.raw.read(_HEAD_BYTES) or b""
        if path.lower().endswith(".json") and b'"sessionId"' not in head:
            # A tool that sorts keys puts them after the messages.
            file.raw.seek(max(0, file.raw.seek(0, os.SEEK_END) - _HEAD_BYTES), os.SEEK_SET)
            head += file.raw.read(_HEAD_BYTES) or b""
    return {key.decode(): value.decode() for key, value in reversed(_HEADER_FIELD.findall(head))}

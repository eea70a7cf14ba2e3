"""Where Codex keeps threads, and how their rollout files relate."""

import os
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import msgspec

from sessionary.errors import SessionaryError
from sessionary.places import Places
from sessionary.providers.codex.meta import Meta, read_meta
from sessionary.providers.jsonl import Decoder, JsonlStore
from sessionary.providers.store import EarlierFile, Entry, Header, Piece, Session, file_id
from sessionary.sources.records import first_records
from sessionary.sources.shapes import ANY_OBJECT
from sessionary.sources.walk import ScanProblem, walk_files

_FOLDERS = ("sessions", "archived_sessions")
_TITLES = "session_index.jsonl"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_ROLLOUT_NAME = re.compile(rf"({_UUID})(?:_({_UUID}))?\.jsonl(?:\.zst)?$")
_ENVELOPE_TYPES = ("session_meta", "response_item", "event_msg", "turn_context")


class CodexStore(JsonlStore):
    runtime = "codex"
    label = "Codex"
    id_variables = ("CODEX_THREAD_ID",)
    resume_command = ("codex", "resume")

    def __init__(self, root: str, folders: tuple[str, ...] = _FOLDERS) -> None:
        super().__init__(root)
        self._folders = folders
        self._metas: dict[str, Meta] = {}

    @classmethod
    def line_decoder(cls, entry: Entry) -> type[Decoder[Any]]:
        from sessionary.providers.codex.decoder import CodexDecoder

        return CodexDecoder

    @classmethod
    def roots(cls, places: Places) -> list[Path]:
        return [places.moved_to("CODEX_HOME") or places.home / ".codex"]

    @classmethod
    def recognises(cls, path: str, records: list[dict[str, Any]]) -> bool:
        return any(
            (record.get("type") in _ENVELOPE_TYPES and "payload" in record)
            or (record.get("type") == "message" and {"role", "content"} <= record.keys())
            for record in records
        )

    @classmethod
    def around(cls, path: str) -> tuple[Self, Entry]:
        folders = Path(path).parents
        root = next((folder.parent for folder in folders[:4] if folder.name in _FOLDERS), None)
        # A rollout copied out of its store may have its relatives beside it.
        store = cls(str(root)) if root else cls(str(folders[0]), folders=())
        thread_id = store._meta(path).id or _ids(path)[0]
        return store, store.entry(thread_id, path, os.stat(path))

    def scan(self) -> Iterable[Entry]:
        # After a revert a thread has several rollouts, and the newest id is the current one.
        current: dict[str, str] = {}
        for rollout_id, (entry, *_) in self._rollouts.items():
            known = current.get(entry.id, entry.id)
            if known == entry.id or (rollout_id != entry.id and rollout_id > known):
                current[entry.id] = rollout_id
        return [entry for rollout_id in current.values() for entry in self._rollouts[rollout_id]]

    def read_header(self, entry: Entry) -> Header:
        meta = self._meta(entry.path)
        parent_id, name = meta.parent_thread_id, meta.agent_path or meta.agent_nickname
        match meta.source:
            case {"subagent": {"thread_spawn": {"parent_thread_id": str(spawner)}}}:
                parent_id = parent_id or spawner
            case {"subagent": str(role)}:
                name = name or role
        forked_from_id = None if parent_id else meta.forked_from_id
        # What a sub-agent inherits is its parent's conversation, not its own.
        has_history = bool(meta.history_base) and not parent_id
        return Header(
            meta.cwd, parent_id, name=name, forked_from_id=forked_from_id, has_history=has_history
        )

    def title(self, entry: Entry) -> str | None:
        return self._titles.get(entry.id, {}).get("thread_name") or None

    def history(self, entry: Entry) -> tuple[EarlierFile, ...]:
        if not self.header(entry).has_history:
            return ()
        files: list[EarlierFile] = []
        seen, path = {entry.path}, entry.path
        while base := self._meta(path).history_base:
            copies = self._rollouts.get(base.thread_id, [])
            rollout = max(copies, key=lambda copy: copy.size, default=None)
            if rollout is None or rollout.path in seen:
                files.append(EarlierFile(None))
                break
            seen.add(path := rollout.path)
            files.append(EarlierFile(path, base.end_ordinal_exclusive, base.end_byte_offset))
        return tuple(reversed(files))

    def superseded(self, entry: Entry) -> list[Entry]:
        if (ids := _ids(entry.path))[0] == ids[1]:
            return []
        return [old for old, *_ in self._rollouts.values() if old.id == entry.id and old != entry]

    def possible_children(self, entry: Entry) -> Iterable[Entry]:
        """Threads begun while this one was in use, as far as time-ordered ids can tell."""
        timed, untimed = self._by_id_order
        if not _is_timed(entry.id):
            return self.entries
        first = bisect_left(timed, entry.id[:8], key=lambda other: other.id)
        last = bisect_right(timed, _id_prefix_after(entry), key=lambda other: other.id)
        return timed[first:last] + untimed

    def pieces(self, session: Session) -> Iterator[Piece]:
        yield from super().pieces(session)
        if row := self._titles.get(session.entry.id):
            yield Piece(_TITLES, msgspec.json.encode(row) + b"\n")

    @cached_property
    def _rollouts(self) -> dict[str, list[Entry]]:
        """The files of each rollout id: one, unless somebody has copied it."""
        listed = self._files()
        files = {path: (status, archived) for path, status, archived in listed if status.st_size}
        found = defaultdict(list)
        for path, (status, archived) in files.items():
            if not (path.endswith(".zst") and path.removesuffix(".zst") in files):
                thread_id, rollout_id = _ids(path)
                found[rollout_id].append(self.entry(thread_id, path, status, archived=archived))
        return dict(found)

    def _files(self) -> Iterator[tuple[str, os.stat_result, bool]]:
        if not self._folders:
            beside = (p for p in Path(self.root).glob("rollout-*.jsonl*") if p.is_file())
            yield from ((str(path), path.stat(), False) for path in beside)
        for folder in self._folders:
            top = os.path.join(self.root, folder)
            files = walk_files(top, (".jsonl", ".jsonl.zst"), self.problems)
            yield from ((path, status, folder != "sessions") for path, status in files)

    @cached_property
    def _by_id_order(self) -> tuple[list[Entry], list[Entry]]:
        ordered = sorted(self.entries, key=lambda entry: entry.id)
        return [e for e in ordered if _is_timed(e.id)], [e for e in ordered if not _is_timed(e.id)]

    @cached_property
    def _titles(self) -> dict[str, dict[str, str]]:
        path = os.path.join(self.root, _TITLES)
        try:
            is_there = os.path.exists(path)
            rows = list(first_records(path, ANY_OBJECT, limit=1 << 30)) if is_there else []
        except (OSError, SessionaryError):
            self.problems.append(ScanProblem("metadata-read-failed", path))
            return {}
        return {str(row.get("id")): row for row in rows if isinstance(row.get("thread_name"), str)}

    def _meta(self, path: str) -> Meta:
        if path not in self._metas:
            self._metas[path] = Meta()  # What a file that cannot be read is left with.
            self._metas[path] = read_meta(path)
        return self._metas[path]


def _ids(path: str) -> tuple[str, str]:
    """The thread's id and the rollout's, from a file's name."""
    if named := _ROLLOUT_NAME.search(path[-90:]):
        return named[1], named[2] or named[1]
    return file_id(path), file_id(path)


def _is_timed(thread_id: str) -> bool:
    return thread_id[13:15] == "-7"


def _id_prefix_after(entry: Entry) -> str:
    """Sorts after the id of every thread begun up to a day after this one's last write."""
    milliseconds = entry.mtime_ns // 1_000_000 + 86_400_000
    prefix = f"{milliseconds:012x}"[:8] + "~"
    return prefix if prefix > entry.id else "~"  # A file older than its id has been copied.

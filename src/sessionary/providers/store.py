"""What a provider must supply. Each step costs more than the one before it:

`entries` lists files, `header` reads first records, `session` gathers all that one session
needs, and `decode` reads it through.
"""

import os
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from msgspec import Struct

from sessionary.errors import SessionaryError
from sessionary.events import Event, Facts
from sessionary.places import Places
from sessionary.sources.records import Record
from sessionary.sources.walk import ScanProblem
from sessionary.times import Timestamp

if TYPE_CHECKING:
    from sessionary.providers.jsonl import Decoder

MAX_NESTING = 32
"""Deeper sub-agents become siblings at this level, so a session can be walked by recursion."""


class Entry(Struct, frozen=True, gc=False):
    """One thread, a main agent's or a sub-agent's, as far as listing its store shows."""

    runtime: str
    id: str
    root: str
    path: str
    size: int
    mtime_ns: int
    archived: bool = False
    frozen_id: str | None = None
    ctime_ns: int = 0

    @property
    def selector(self) -> str:
        return f"{self.runtime}:{self.id}"

    @property
    def exact_selector(self) -> str:
        """Names this very snapshot, where `selector` would mean the live session or the latest."""
        return self.frozen_id or self.selector


class Header(Struct, frozen=True):
    """What a thread's first records say of it."""

    cwd: str | None = None
    parent_id: str | None = None
    """Set for a sub-agent: the id of the thread that started it."""
    call_id: str | None = None
    """The parent's call that started it."""
    name: str | None = None
    forked_from_id: str | None = None
    is_throwaway: bool = False
    """The client's own housekeeping: neither a session nor a sub-agent."""
    created: Timestamp = None
    """The first time in the file, for agents whose forks do not always name their originals."""
    has_history: bool = False
    """Whether it builds on earlier files, for agents that would have to read it to tell."""


class EarlierFile(Struct, frozen=True):
    """A file whose records before `end_ordinal` are part of a session's history."""

    path: str | None
    """None if the file is gone."""
    end_ordinal: int | None = None
    end_byte: int | None = None


class Session(Struct, frozen=True):
    """All that decoding needs, with no further look at the store. It can cross processes."""

    entry: Entry
    header: Header = Header()
    title: str | None = None
    """A title kept outside the transcript. It wins over `Facts.title`."""
    history: tuple[EarlierFile, ...] = ()
    """Oldest first."""
    children: tuple["Session", ...] = ()
    within: "Session | None" = None
    """For a sub-agent taken on its own, its whole session, which may give its secrets away."""
    frozen_at: str | None = None
    shown_root: str | None = None
    """For a snapshot unpacked to a temporary folder, the root that its files were frozen from."""
    copies: tuple[Entry, ...] = ()
    """The same thread in its agent's other stores. A snapshot holds these too."""

    def shown(self, text: str) -> str:
        """A path, or a message that holds one, as the user knows it."""
        return text.replace(self.entry.root, self.shown_root) if self.shown_root else text

    def threads(self) -> Iterator["Session"]:
        """This thread, then its sub-agents at every depth."""
        pending = [self]
        while pending:
            yield (thread := pending.pop())
            pending += reversed(thread.children)

    @property
    def size(self) -> int:
        return sum(thread.entry.size for thread in self.threads())


class Piece(Struct, frozen=True):
    """One file of a snapshot, named by its POSIX path below the store's root."""

    name: str
    content: Path | bytes
    """A file to copy as it is, or bytes made for this session, such as its database rows."""


class Store(ABC):
    """One folder in which an agent keeps sessions. It is listed once and never written to."""

    runtime: ClassVar[str]
    label: ClassVar[str]
    """The agent's name, for people."""
    id_variables: ClassVar[tuple[str, ...]] = ()
    """Variables in which the agent tells a shell the exact id of the running session."""
    resume_command: ClassVar[tuple[str, ...]] = ()
    """The words that, followed by an id, resume a session."""
    is_restorable: ClassVar[bool] = True
    """Whether writing a snapshot's files back into the store restores the session."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.problems: list[ScanProblem] = []
        self._headers: dict[tuple[str, str], Header] = {}

    @classmethod
    @abstractmethod
    def roots(cls, places: Places) -> list[Path]:
        """Where this agent's stores would be. They need not exist."""

    @classmethod
    def at(cls, places: Places) -> list[Self]:
        return [cls(str(root)) for root in dict.fromkeys(cls.roots(places))]

    @classmethod
    @abstractmethod
    def recognises(cls, path: str, records: list[dict[str, Any]]) -> bool:
        """Whether a file, given with its first JSON Lines records if any, is in this format."""

    @classmethod
    @abstractmethod
    def around(cls, path: str) -> tuple[Self, Entry]:
        """A file named by its path, and the store in which its relatives would lie."""

    @classmethod
    @abstractmethod
    def decode(
        cls, session: Session, facts: Facts, max_bytes: int | None = None
    ) -> Iterator[Event]:
        """The events of one thread, without those of `session.children`."""

    @classmethod
    def can_restore(cls, transcript: str) -> bool:
        """`is_restorable`, for agents that have several kinds of store."""
        return cls.is_restorable

    @classmethod
    def line_decoder(cls, entry: Entry) -> "type[Decoder[Any]] | None":
        """The decoder of a thread kept as JSON Lines, which can be paged by bytes. Else None."""
        return None

    @classmethod
    def rows(cls, session: Session) -> Iterator[Record[dict[str, Any]]]:
        """The raw records of a thread that has no `line_decoder`, less the agent's credentials.

        They count from 0 in `record_index` and `source_ordinal`, as the positions of their
        events do, and have no lines or bytes.
        """
        message = f"{cls.label} keeps no records that can be paged for this session."
        raise SessionaryError("E_UNAVAILABLE", message, "Use `session export` instead.")

    @abstractmethod
    def scan(self) -> Iterable[Entry]:
        """Every thread, at the cost of listing files. Failures go to `problems`."""

    @abstractmethod
    def read_header(self, entry: Entry) -> Header: ...

    @cached_property
    def entries(self) -> list[Entry]:
        found: list[Entry] = []
        try:
            found += self.scan()
        except OSError as error:  # One agent's store must not hide the others'.
            self.problems.append(ScanProblem("scan-inaccessible", str(error.filename or self.root)))
        return found

    @cached_property
    def by_id(self) -> dict[str, list[Entry]]:
        found = defaultdict(list)
        for entry in self.entries:
            found[entry.id].append(entry)
        return dict(found)

    def header(self, entry: Entry) -> Header:
        key = entry.path, entry.id
        if key not in self._headers:
            try:
                self._headers[key] = self.read_header(entry)
            except (OSError, SessionaryError):
                self.problems.append(ScanProblem("metadata-read-failed", entry.path))
                self._headers[key] = Header()
        return self._headers[key]

    def remember(self, entry: Entry, header: Header) -> None:
        """Take a header from a cache, to spare reading it."""
        self._headers[entry.path, entry.id] = header

    def parent(self, entry: Entry) -> Entry | None:
        """The thread that started this one. Of two with its id, the nearer in the store."""
        parent_id = self.header(entry).parent_id
        return self.nearest(parent_id, entry) if parent_id and parent_id != entry.id else None

    def nearest(self, thread_id: str, to: Entry) -> Entry | None:
        found = self.by_id.get(thread_id, [])
        if len(found) > 1:
            folders = set(Path(to.path).parents)
            return max(found, key=lambda other: len(folders.intersection(Path(other.path).parents)))
        return found[0] if found else None

    def root_of(self, entry: Entry) -> Entry:
        """The session that a thread belongs to, which may be the thread itself."""
        line = [entry]
        while (parent := self.parent(line[-1])) and parent not in line:
            line.append(parent)
        return line[-1]

    def is_session(self, entry: Entry) -> bool:
        """False for a sub-agent, unless its parent is missing."""
        return not (self.parent(entry) or self.header(entry).is_throwaway)

    def is_in(self, entry: Entry, directory: str) -> bool:
        """Whether the layout puts a thread that records no directory in `directory`."""
        return False

    def title(self, entry: Entry) -> str | None:
        """A title kept outside the transcript."""
        return None

    def history(self, entry: Entry) -> tuple[EarlierFile, ...]:
        return ()

    def copies(self, entry: Entry) -> tuple[Entry, ...]:
        return ()

    def superseded(self, entry: Entry) -> list[Entry]:
        """The files that held this thread before a revert, with the turns that it dropped."""
        return []

    def possible_children(self, entry: Entry) -> Iterable[Entry]:
        """The threads that may be its sub-agents. Narrowing them spares reading headers."""
        return self._by_parent.get(entry.id, [])

    def children(self, entry: Entry) -> list[Entry]:
        # A batch has read every header already, and then the look-up is the cheaper way.
        is_listed = len(self._headers) >= len(self.entries)
        near = self._by_parent.get(entry.id, []) if is_listed else self.possible_children(entry)
        own = (each for each in near if self._parent_id(each) == entry.id)
        found = (each for each in own if not self.header(each).is_throwaway)
        return sorted(found, key=lambda child: child.id)

    def _parent_id(self, entry: Entry) -> str | None:
        """A parent that was named by its path need not be among the entries."""
        return parent.id if (parent := self.parent(entry)) else self.header(entry).parent_id

    @cached_property
    def _by_parent(self) -> dict[str | None, list[Entry]]:
        found = defaultdict(list)
        for entry in self.entries:
            found[self._parent_id(entry)].append(entry)
        return dict(found)

    def session(self, entry: Entry, ancestors: frozenset[str] = frozenset()) -> Session:
        ancestors |= {entry.id}
        if len(ancestors) < MAX_NESTING:
            own = (child for child in self.children(entry) if child.id not in ancestors)
            return self._with_children(entry, (self.session(child, ancestors) for child in own))
        return self._with_children(entry, map(self._with_children, self._below(entry, ancestors)))

    def _with_children(self, entry: Entry, children: Iterable[Session] = ()) -> Session:
        header, title, history = self.header(entry), self.title(entry), self.history(entry)
        return Session(entry, header, title, history, tuple(children), copies=self.copies(entry))

    def _below(self, entry: Entry, ancestors: frozenset[str]) -> Iterator[Entry]:
        pending, seen = [entry], set(ancestors)
        while pending:
            for child in self.children(pending.pop()):
                if child.id not in seen:
                    seen.add(child.id)
                    pending.append(child)
                    yield child

    def pieces(self, session: Session) -> Iterator[Piece]:
        """All that a store holding only this session would have in it."""
        paths = {thread.entry.path: None for thread in session.threads()}
        paths |= {f.path: None for thread in session.threads() for f in thread.history if f.path}
        return map(self.piece, paths)

    def piece(self, path: str | Path) -> Piece:
        whole = os.fspath(path)
        name = whole.removeprefix(self.root + os.sep)  # Several times as fast as `relative_to`.
        if name == whole:
            name = str(Path(path).relative_to(self.root))
        return Piece(name.replace(os.sep, "/"), Path(path))

    def entry(
        self, thread_id: str, path: str, status: os.stat_result, *, archived: bool = False
    ) -> Entry:
        if not thread_id.isascii():  # It comes from a file's name, which need not be UTF-8.
            thread_id = thread_id.encode(errors="replace").decode()
        size, mtime, ctime = status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return Entry(self.runtime, thread_id, self.root, path, size, mtime, archived, None, ctime)


def file_id(path: str) -> str:
    """A transcript's file name without its endings."""
    name = os.path.basename(path).removesuffix(".zst")
    return name.rpartition(".")[0] or name

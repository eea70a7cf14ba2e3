"""A transcript as lines of raw records, whether its agent keeps a file or database rows."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from sessionary.discovery.selection import Found
from sessionary.errors import SessionaryError
from sessionary.events import Event, Facts
from sessionary.providers import decode
from sessionary.providers.native import Fields, native
from sessionary.providers.store import Session
from sessionary.sources.records import Diagnostic, Position, Record

SEEN_WHOLE = 16 << 20
"""Every page of a session up to this size knows all of its secrets and rewinds."""
NEAR = 4 << 20
"""Past that, this much is decoded around a page, and this much of the session's other files."""


class Line(Struct, gc=False):
    """What a page takes whole: a record, a problem, or a damaged line's records and problem.

    Offsets are bytes in a file, and row numbers in a database.
    """

    position: Position
    records: list[Record[Fields]]
    problems: list[Diagnostic]
    size: int

    @property
    def after(self) -> Position:
        at = self.position
        index = at.record_index + len(self.records)
        return Position(index, at.source_ordinal + 1, at.physical_line + 1, *[at.byte_end] * 2)

    @property
    def is_torn_tail(self) -> bool:
        return any(problem.kind == "partial-tail" for problem in self.problems)


class Source(ABC):
    """One thread, as it was when it was opened."""

    coordinate: str
    has_bytes: bool
    has_frames = False
    size: int
    end: int
    """The offset after the last line."""
    identity: object
    """What stays the same as the transcript grows."""
    generation: str
    """What changes whenever the transcript does."""

    def __init__(self, found: Found, session: Session) -> None:
        self._listing, self._listed = found
        self.session = session
        self.entry = session.entry
        self.native = native(session.entry.runtime)
        self.path = os.path.realpath(self._listed.path)

    @abstractmethod
    def lines(self, start: Position) -> Iterator[Line]: ...

    @abstractmethod
    def position_of(self, ordinal: int) -> Position:
        """The first line with at least this source ordinal, or the end."""

    @abstractmethod
    def window_start(self, end: int, max_bytes: int, max_records: int | None) -> tuple[int, bool]:
        """Where the lines that fit before `end` start, and whether `max_records` decided."""

    @abstractmethod
    def events_around(self, start: int, end: int, facts: Facts) -> Iterable[tuple[int, Event]]:
        """The events between two offsets and near them, each with the offset of its record."""

    def is_near(self, offset: int, start: int, end: int) -> bool:
        """Whether an event from `events_around` can bear on the page, but for its secrets."""
        return True

    def looks_to_the_end(self, start: int, end: int) -> bool:
        """Whether `events_around` takes in all that follows, and so every rewind."""
        return True

    def events_of_relatives(self) -> Iterator[Event]:
        """A bounded part of the session's other files: its history, parents and sub-agents."""
        room = max(NEAR, SEEN_WHOLE - self.size)
        for thread in self._relatives():
            own = Facts()
            with suppress(OSError, SessionaryError):  # They are not what was asked for.
                yield from decode(thread, own, room)
            if (room := room - own.bytes_read) <= 0:
                return

    def _relatives(self) -> Iterator[Session]:
        for path in filter(None, (file.path for file in self.session.history)):
            yield Session(replace(self.entry, path=path))
        family = self.session.within or self.session
        if not self._listed.frozen_id:
            family = self._listing.session(self._listing.root_of(self._listed))
        others = (thread for thread in family.threads() if thread.entry.id != self.entry.id)
        yield from (replace(thread, history=()) for thread in others)

    def seal(self, offset: int) -> bytes:
        """Changes if what lies just before `offset` is rewritten."""
        return b""

    def end_after(self, last: Position) -> Position:
        """The end, given the position after the last line."""
        return last

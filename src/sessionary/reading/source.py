"""A transcript as lines of raw records, whether its agent keeps a file or database rows."""

import hashlib
import os
from abc import ABC, abstractmethod
from array import array
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from itertools import chain, groupby, islice, takewhile
from typing import IO, Any, Self

from msgspec import Struct
from msgspec.structs import replace

from sessionary.discovery.selection import Found
from sessionary.discovery.stores import opened
from sessionary.errors import SessionaryError
from sessionary.events import Event, Facts
from sessionary.providers import decode, store_type
from sessionary.providers.jsonl import Decoder
from sessionary.providers.native import Fields, native
from sessionary.providers.store import Entry, Session, Store
from sessionary.reading.tokens import digest, short_digest
from sessionary.sources.capture import Capture, DamagedStream
from sessionary.sources.records import START, Diagnostic, Position, Record, read_records
from sessionary.sources.rows import parse_or
from sessionary.sources.shapes import ANY_OBJECT, Shape

LEAST_CONTEXT = 1 << 20
"""Bytes decoded on each side of a page, since one message can depend on several records."""
_SEEN_WHOLE = 4 << 20  # A small page gets more context, so all pages of such a file agree.
_HEADER_RECORDS = 16
_SEALED_BYTES = 4096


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

    def events_of_relatives(self, facts: Facts) -> Iterator[Event]:
        """A bounded part of the session's other files: its history, parents and sub-agents."""
        room = _SEEN_WHOLE
        for thread in self._relatives(has_children=bool(facts.delegations)):
            own = Facts()
            with suppress(OSError, SessionaryError):  # They are not what was asked for.
                yield from decode(thread, own, room)
            if (room := room - own.bytes_read) <= 0:
                return

    def _relatives(self, *, has_children: bool) -> Iterator[Session]:
        for path in filter(None, (file.path for file in self.session.history)):
            yield Session(replace(self.entry, path=path))
        family = self.session.within or self.session
        if not self._listed.frozen_id and (has_children or family.header.parent_id):
            family = self._listing.session(self._listing.root_of(self._listed))
        others = (thread for thread in family.threads() if thread.entry.id != self.entry.id)
        yield from (replace(thread, history=()) for thread in others)

    def seal(self, offset: int) -> bytes:
        """Changes if what lies just before `offset` is rewritten."""
        return b""

    def end_after(self, last: Position) -> Position:
        """The end, given the position after the last line."""
        return last


class _Skimmed(Struct, gc=False):
    """A record that is only counted."""


class FileSource(Source):
    has_bytes = True

    def __init__(
        self, found: Found, session: Session, capture: Capture, decoder: type[Decoder[Any]]
    ) -> None:
        super().__init__(found, session)
        self.capture = capture
        self._decoder = decoder
        self._stop: int | None = None
        self.has_frames = decoder.shape.counts_blank_lines
        self.coordinate = (
            "zero-based-jsonl-frame-index"
            if self.has_frames
            else "zero-based-nonblank-source-record"
        )
        status = capture.status
        is_plain = not capture.is_compressed
        self.size = self.end = status.st_size if is_plain else sum(map(_length, self.texts(0)))
        # A snapshot is unpacked anew for each call, so its file tells nothing.
        self.device_and_inode = (0, 0) if self._listed.frozen_id else (status.st_dev, status.st_ino)
        self.identity = self._listed.frozen_id or self.device_and_inode
        times = None if self._listed.frozen_id else (status.st_mtime_ns, status.st_ctime_ns)
        self.generation = digest(self.identity, self.size, times)

    def up_to(self, end: int) -> Self:
        """The same file, as if it ended at this offset."""
        prefix = copy(self)
        prefix.size = prefix.end = prefix._stop = end
        return prefix

    def lines(self, start: Position) -> Iterator[Line]:
        return self._lines(dict[str, Any], start)

    def position_of(self, ordinal: int) -> Position:
        last = None
        for last in self._lines(_Skimmed, START):
            if last.position.source_ordinal >= ordinal or last.is_torn_tail:
                return last.position
        return self.end_after(last.after if last else START)

    def window_start(self, end: int, max_bytes: int, max_records: int | None) -> tuple[int, bool]:
        start = max(0, end - max_bytes)
        if start:
            start += _length(next(self.texts(start, end), b""))
            start = min(start, self._line_start(end - 1))
        if max_records is None:
            return start, False
        lines = takewhile(
            lambda line: line.position.byte_start < end,
            self._lines(_Skimmed, Position(byte_start=start)),
        )
        starts = deque((n.position.byte_start for n in lines for _ in n.records), max_records + 1)
        if len(starts) > max_records and starts[1] > start:
            return starts[1], True
        return start, False

    def events_around(self, start: int, end: int, facts: Facts) -> Iterator[tuple[int, Event]]:
        context = _context(start, end)
        first = self._line_start(max(0, start - context))
        # The header says whose records these are, such as a sub-agent's copy of its parent's.
        header = islice(self._records_between(0, first), _HEADER_RECORDS)
        decoder = self._decoder(self.session, facts)
        events = decoder.feed(chain(header, self._records_between(first, end + context)))
        yield from ((event.origin.position.byte_start, event) for event in events)
        yield from ((event.origin.position.byte_start, event) for event in decoder.finish())

    def looks_to_the_end(self, start: int, end: int) -> bool:
        return end + _context(start, end) >= self.end

    def seal(self, offset: int) -> bytes:
        return short_digest(*self.texts(max(0, offset - _SEALED_BYTES), offset))

    def end_after(self, last: Position) -> Position:
        rest = self.texts(last.byte_start, self.end) if last.byte_start < self.end else ()
        blanks = sum(1 for _ in rest)
        ordinal = last.source_ordinal + blanks * self.has_frames
        return Position(last.record_index, ordinal, last.physical_line + blanks, self.end, self.end)

    def texts(self, start: int, stop: int | None = None) -> Iterator[bytes | int]:
        """As `Capture.lines`. Damage is reported where the records are read."""
        with suppress(DamagedStream):
            yield from self.capture.lines(start, stop)

    def _lines(self, record_type: type[Any], start: Position) -> Iterator[Line]:
        like = self._decoder.shape
        shape = Shape(record_type, like.envelope, counts_blank_lines=like.counts_blank_lines)
        index = start.record_index
        for _, group in groupby(read_records(self.capture, shape, start, self._stop), _line_number):
            items = list(group)
            records = [item for item in items if isinstance(item, Record)]
            problems = [item for item in items if isinstance(item, Diagnostic)]
            at = _position(problems[0], index) if problems else records[0].position
            index += len(records)
            yield Line(at, records, problems, at.byte_end - at.byte_start)

    def _records_between(self, start: int, end: int) -> Iterator[Record[Any]]:
        """The records that start between two offsets. `lines` reports the problems."""
        if start >= end:
            return
        first = Position(byte_start=start)
        for item in read_records(self.capture, self._decoder.shape, first, self._stop):
            if (item.position if isinstance(item, Record) else item).byte_start >= end:
                return
            if isinstance(item, Record):
                yield item

    def _line_start(self, offset: int) -> int:
        reach = _SEALED_BYTES
        while offset:
            low = max(0, offset - reach)
            last = next(iter(deque(self.texts(low, offset), 1)), b"\n")
            if isinstance(last, bytes) and last.endswith(b"\n"):
                break
            if low == 0 or _length(last) < offset - low:
                return offset - _length(last)
            reach *= 8
        return offset


class RowSource(Source):
    coordinate = "zero-based-row-index"
    has_bytes = False

    def __init__(self, found: Found, session: Session, rows: IO[bytes]) -> None:
        """The rows are set aside in `rows`, since their agent may change them meanwhile."""
        super().__init__(found, session)
        self._store = store_type(session.entry.runtime)
        self._rows = rows
        self._offsets = array("Q", [0])
        content = hashlib.sha256()
        for row in self._store.rows(session):
            self._offsets.append(self._offsets[-1] + rows.write(row.source))
            content.update(row.source)
        self.size, self.end = self._offsets[-1], len(self._offsets) - 1
        self.identity = self._listed.frozen_id or self._listed.selector
        self.generation = digest(self.identity, self.end, content.digest())

    def lines(self, start: Position) -> Iterator[Line]:
        for index, number in enumerate(range(start.byte_start, self.end), start.record_index):
            self._rows.seek(self._offsets[number])
            source = self._rows.read(self._size_of(number))
            at = Position(index, index, index + 1, number, number + 1)
            yield Line(at, [Record(parse_or({}, source, ANY_OBJECT), source, at)], [], len(source))

    def position_of(self, ordinal: int) -> Position:
        number = min(ordinal, self.end)
        return Position(number, number, number + 1, number, number)

    def window_start(self, end: int, max_bytes: int, max_records: int | None) -> tuple[int, bool]:
        for start in range(end, 0, -1):
            max_bytes -= self._size_of(start - 1)
            if end - start == max_records or (max_bytes < 0 and start < end):
                return start, end - start == max_records
        return 0, False

    def events_around(self, start: int, end: int, facts: Facts) -> Iterator[tuple[int, Event]]:
        events = self._store.decode(self.session, facts)
        return ((event.origin.position.record_index, event) for event in events)

    def is_near(self, offset: int, start: int, end: int) -> bool:
        if start <= offset < end:
            return True
        row, first, last = (self._offsets[min(at, self.end)] for at in (offset, start, end))
        return max(first - row, row - last) <= _SEEN_WHOLE

    def _size_of(self, number: int) -> int:
        return self._offsets[number + 1] - self._offsets[number]


@contextmanager
def open_source(store: Store, entry: Entry) -> Iterator[Source]:
    # A page shows no sub-agent, and finding them can cost more than reading the page.
    alone = Session(entry, store.header(entry), history=store.history(entry))
    with opened(alone) as session:
        if decoder := store_type(session.entry.runtime).line_decoder(session.entry):
            with Capture(session.entry.path) as capture:
                yield FileSource((store, entry), session, capture, decoder)
        else:
            import tempfile

            # The size of a bundle says little of the size of its rows.
            with tempfile.SpooledTemporaryFile(_SEEN_WHOLE) as rows:
                yield RowSource((store, entry), session, rows)


def _context(start: int, end: int) -> int:
    return max(LEAST_CONTEXT, _SEEN_WHOLE - (end - start))


def _length(text: bytes | int) -> int:
    return text if isinstance(text, int) else len(text)


def _line_number(item: Record[Any] | Diagnostic) -> int:
    return (item.position if isinstance(item, Record) else item).physical_line


def _position(problem: Diagnostic, record_index: int) -> Position:
    place = problem.source_ordinal, problem.physical_line, problem.byte_start, problem.byte_end
    return Position(record_index, *place)

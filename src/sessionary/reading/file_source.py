"""A transcript in JSON Lines, paged by bytes."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from itertools import chain, groupby, islice, takewhile
from typing import Any, Self

from msgspec import Struct

from sessionary.discovery.selection import Found
from sessionary.events import Event, Facts
from sessionary.providers.jsonl import Decoder, aside
from sessionary.providers.store import Session
from sessionary.reading.source import NEAR, SEEN_WHOLE, Line, Source
from sessionary.reading.tokens import digest, short_digest
from sessionary.sources.capture import Capture, DamagedStream
from sessionary.sources.records import START, Diagnostic, Position, Record, read_records
from sessionary.sources.shapes import Shape

LEAST_CONTEXT = 1 << 20
"""Bytes decoded on each side of a page, since one message can depend on several records."""
_HEADER_RECORDS = 16
_SEALED_BYTES = 4096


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
        context = self._context(start, end)
        first = self._line_start(max(0, start - context))
        # The header says whose records these are, such as a sub-agent's copy of its parent's.
        damaged: list[Record[None]] = []
        header = islice(self._records_between(0, first, damaged), _HEADER_RECORDS)
        decoder = self._decoder(self.session, facts)
        events = decoder.feed(chain(header, self._records_between(first, end + context, damaged)))
        yield from ((event.origin.position.byte_start, event) for event in events)
        yield from ((event.origin.position.byte_start, event) for event in decoder.finish())
        yield from ((line.position.byte_start, aside(line)) for line in damaged)

    def looks_to_the_end(self, start: int, end: int) -> bool:
        return end + self._context(start, end) >= self.end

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

    def _context(self, start: int, end: int) -> int:
        return self.end if self.end <= SEEN_WHOLE else max(LEAST_CONTEXT, NEAR - (end - start))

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

    def _records_between(
        self, start: int, end: int, damaged: list[Record[None]]
    ) -> Iterator[Record[Any]]:
        """The records that start between two offsets. `lines` reports the problems."""
        if start >= end:
            return
        first = Position(byte_start=start)
        for item in read_records(
            self.capture, self._decoder.shape, first, self._stop, damaged.append
        ):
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


def _length(text: bytes | int) -> int:
    return text if isinstance(text, int) else len(text)


def _line_number(item: Record[Any] | Diagnostic) -> int:
    return (item.position if isinstance(item, Record) else item).physical_line


def _position(problem: Diagnostic, record_index: int) -> Position:
    place = problem.source_ordinal, problem.physical_line, problem.byte_start, problem.byte_end
    return Position(record_index, *place)

"""A transcript in a database, a JSON document or a bundle, paged by rows."""

import hashlib
from array import array
from collections.abc import Iterator
from typing import IO

from sessionary.discovery.selection import Found
from sessionary.events import Event, Facts
from sessionary.providers import store_type
from sessionary.providers.store import Session
from sessionary.reading.source import NEAR, Line, Source
from sessionary.reading.tokens import digest
from sessionary.sources.records import Position, Record
from sessionary.sources.rows import parse_or
from sessionary.sources.shapes import ANY_OBJECT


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
        return max(first - row, row - last) <= NEAR

    def _size_of(self, number: int) -> int:
        return self._offsets[number + 1] - self._offsets[number]

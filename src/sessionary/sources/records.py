"""The one JSON Lines reader: every record or problem, each with where it lies."""

import codecs
from collections.abc import Callable, Iterator
from typing import Any, Generic, Literal, TypeVar

import msgspec
from msgspec import Struct

from sessionary.sources.capture import MAX_LINE_BYTES, Capture, DamagedStream
from sessionary.sources.shapes import Shape, lenient_json

R = TypeVar("R")
DiagnosticKind = Literal[
    "malformed", "not-object", "partial-tail", "oversize", "too-deep", "odd-field", "unreadable"
]


class Position(Struct, frozen=True, gc=False, array_like=True):
    """Where a record lies. Only `physical_line` counts from 1, and `byte_end` covers the LF."""

    record_index: int = 0
    source_ordinal: int = 0
    physical_line: int = 1
    byte_start: int = 0
    byte_end: int = 0


START = Position()


class Record(Struct, Generic[R], gc=False):
    value: R
    source: bytes
    position: Position
    odd_fields: dict[str, Any] | None = None
    """Fields that had an unexpected type and are missing from `value`."""


class Diagnostic(Struct, frozen=True, rename="camel"):
    """A problem in a source. `detail` never quotes the source."""

    kind: DiagnosticKind
    detail: str
    path: str
    source_ordinal: int
    physical_line: int
    byte_start: int
    byte_end: int
    lost: bool = True
    """False if everything was recovered."""

    @classmethod
    def at(
        cls, where: Position, path: str, kind: DiagnosticKind, detail: str, *, lost: bool = True
    ) -> "Diagnostic":
        line = where.source_ordinal, where.physical_line, where.byte_start, where.byte_end
        return cls(kind, detail, path, *line, lost)


def read_records(
    capture: Capture,
    shape: Shape[R],
    start: Position = START,
    stop: int | None = None,
    on_loss: Callable[[Record[None]], None] | None = None,
) -> Iterator[Record[R] | Diagnostic]:
    """Read from `start`, the position of a line, up to the byte `stop`.

    A diagnostic quotes nothing, so a line that is not wholly read goes to `on_loss` first.
    """
    decode = shape.decode
    index, ordinal = start.record_index, start.source_ordinal
    number, offset = start.physical_line, start.byte_start
    try:
        for line in capture.lines(offset, stop):
            end = offset + (line if isinstance(line, int) else len(line))
            position = Position(index, ordinal, number, offset, end)
            number, offset = number + 1, end
            if isinstance(line, int):
                detail = f"the line is longer than {MAX_LINE_BYTES >> 20} MiB"
                yield Diagnostic.at(position, capture.path, "oversize", detail)
                ordinal += 1
                continue
            try:
                value = decode(line)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                if not line.removeprefix(codecs.BOM_UTF8).strip():
                    ordinal += shape.counts_blank_lines
                    continue
                for item in _salvage(line, position, capture.path, shape):
                    if isinstance(item, Record):
                        index += 1
                    elif item.lost and on_loss:
                        on_loss(Record(None, line, position))
                    yield item
            else:
                index += 1
                yield Record(value, line, position)
            ordinal += 1
    except DamagedStream:
        position = Position(index, ordinal, number, offset, offset)
        yield Diagnostic.at(position, capture.path, "malformed", "the compressed data ends badly")


def _salvage(
    line: bytes, where: Position, path: str, shape: Shape[R]
) -> list[Record[R] | Diagnostic]:
    from sessionary.sources.recovery import whole_objects

    items: list[Record[R] | Diagnostic] = []
    try:
        spans, has_debris = whole_objects(line, shape.envelope)
        is_alone, content_end = len(spans) == 1 and not has_debris, len(line.rstrip())
        for index, (first, last) in enumerate(spans, where.record_index):
            value, odd_fields = shape.decode_leniently(line[first:last])
            # A record keeps its line's edges where only white space lies beyond it.
            first, last = 0 if is_alone else first, len(line) if last >= content_end else last
            byte_range = where.byte_start + first, where.byte_start + last
            position = Position(index, where.source_ordinal, where.physical_line, *byte_range)
            items.append(Record(value, line[first:last], position, odd_fields or None))
        if not is_alone:
            kind, detail = _describe(line, len(spans), has_debris)
            items.append(Diagnostic.at(where, path, kind, detail, lost=has_debris))
    except RecursionError:
        items.append(Diagnostic.at(where, path, "too-deep", "the record is nested too deeply"))
    except (ValueError, OverflowError):
        items.append(Diagnostic.at(where, path, "malformed", "the record cannot be decoded"))
    return items


def _describe(line: bytes, recovered: int, has_debris: bool) -> tuple[DiagnosticKind, str]:
    if not has_debris:
        return "malformed", f"{recovered} records share the line; all were read"
    if recovered:
        return "malformed", f"the line is damaged; {recovered} whole record(s) were recovered"
    try:
        lenient_json(line)
    except ValueError:
        if line.endswith(b"\n"):
            return "malformed", "the line is not valid JSON"
        return "partial-tail", "the file ends inside a record"
    return "not-object", "the line is JSON, but not an object"


def first_records(path: str, shape: Shape[R], limit: int = 128) -> Iterator[R]:
    """The values among a file's first `limit` lines, for callers that only want a header."""
    with Capture(path) as capture:
        for count, item in enumerate(read_records(capture, shape), 1):
            if isinstance(item, Record):
                yield item.value
            if count >= limit:
                return

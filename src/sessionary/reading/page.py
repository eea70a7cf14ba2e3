"""One bounded page of a transcript: its raw records, its messages and where it lies."""

from datetime import UTC, datetime
from typing import Any

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from sessionary.providers.native import Fields, Meta
from sessionary.reading.extent import Extent, next_cursor, previous_cursor, within_messages
from sessionary.reading.messages import Conversation, PageMessage, Said
from sessionary.reading.options import ReadOptions
from sessionary.reading.source import Source
from sessionary.reading.summary import ActivitySummary, summarise
from sessionary.sources.records import Diagnostic, DiagnosticKind, Position, Record
from sessionary.times import iso


class Located(Struct, rename="camel", omit_defaults=True, kw_only=True):
    """A database row has no lines or bytes."""

    source_ordinal: int
    physical_line: int | None
    frame_index: int | None = None
    byte_start: int | None
    byte_end: int | None


class PageRecord(Located, kw_only=True):
    """Sensitive: a record just as its agent wrote it."""

    record: Fields
    source_carrier: str
    record_index: int
    closed: bool


class PageDiagnostic(Located, kw_only=True):
    kind: DiagnosticKind
    detail: str


class Coverage(Struct, rename="camel", omit_defaults=True):
    """Describes the range that was read, not whether all in it could be decoded."""

    complete: bool
    reasons: list[str]
    from_byte: int | None
    through_byte: int | None
    omitted_start: bool | None = None
    omitted_end: bool | None = None
    full_source: bool | None = None


class EarlierHistory(Struct, frozen=True, rename="camel"):
    """A file whose start is part of the session, but is on none of its pages."""

    path: str | None
    """None if the file is gone."""
    end_ordinal: int | None
    end_byte: int | None


class Page(Struct, rename="camel", omit_defaults=True, kw_only=True):
    runtime: str
    session: str
    path: str
    coordinate: str
    captured_at: str
    source_bytes: int
    bytes_read: int
    generation: str
    metadata: Meta | None
    records: list[PageRecord]
    messages: list[PageMessage]
    diagnostics: list[PageDiagnostic]
    next_offset: int
    next_cursor: str | None
    prev_cursor: str | UnsetType | None = UNSET
    index_scope: str | None = None
    coverage: Coverage
    earlier_history: list[EarlierHistory] | None = None
    unknown_types: list[str] | None = None
    """Types of record, on the page or near it, that the decoder does not know."""
    later_rewinds_unchecked: bool = False
    """The file goes on far past the page, and may rewind a turn that the page shows."""
    activity: ActivitySummary | None = None


def limited(conversation: Conversation, extent: Extent, limit: int | None) -> Extent:
    """The part of an extent that `--max-messages` allows."""
    if limit is None:
        return extent
    said = conversation.said(extent)
    return within_messages(extent, [each.offset for each in said], limit)


def page_of(
    source: Source,
    extent: Extent,
    conversation: Conversation,
    said: list[Said],
    options: ReadOptions,
) -> Page:
    page = Page(
        runtime=source.entry.runtime,
        session=source.entry.selector,
        path=source.path,
        coordinate=source.coordinate,
        captured_at=iso(datetime.now(UTC)),
        source_bytes=source.size,
        bytes_read=bytes_read(source, extent),
        generation=source.generation,
        metadata=source.native.metadata([r.value for r in extent.records], source.entry),
        records=[] if options.no_records else records_of(source, extent),
        messages=conversation.messages(said, extent),
        diagnostics=diagnostics_of(source, extent, conversation.facts.diagnostics),
        next_offset=extent.end.source_ordinal,
        next_cursor=next_cursor(source, options, extent),
        coverage=coverage_of(source, extent),
        earlier_history=history_of(source),
        unknown_types=sorted(map(conversation.safe, conversation.facts.unknown)) or None,
    )
    span = extent.start.byte_start, extent.end.byte_start
    page.later_rewinds_unchecked = not source.looks_to_the_end(*span)
    if options.no_records and page.metadata:
        cwd = page.metadata.recorded_cwd and conversation.safe(page.metadata.recorded_cwd)
        page.metadata = replace(page.metadata, recorded_cwd=cwd, record_lineage=None)
    if options.include_activity:
        page.activity = summarise(source, extent, conversation)
    if options.is_backward:
        page.prev_cursor, page.index_scope = previous_cursor(source, options, extent), "page"
        page.coverage.omitted_start = extent.start.byte_start > 0
        page.coverage.omitted_end = extent.end.byte_start < source.end
    return page


def history_of(source: Source) -> list[EarlierHistory] | None:
    shown, files = source.session.shown, source.session.history
    history = [EarlierHistory(f.path and shown(f.path), f.end_ordinal, f.end_byte) for f in files]
    return history or None


def bytes_read(source: Source, extent: Extent) -> int:
    spanned = extent.end.byte_start - extent.start.byte_start
    return max(spanned * source.has_bytes, sum(line.size for line in extent.lines))


def coverage_of(source: Source, extent: Extent) -> Coverage:
    span = (extent.start.byte_start, extent.end.byte_start) if source.has_bytes else (None, None)
    return Coverage(not extent.reasons, list(extent.reasons), *span)


def records_of(source: Source, extent: Extent) -> list[PageRecord]:
    return [_record(source, record) for record in extent.records]


def diagnostics_of(
    source: Source, extent: Extent, from_decoder: list[Diagnostic]
) -> list[PageDiagnostic]:
    """A decoder's own findings are placed by offset, as its ordinals start before the page."""
    by_offset: dict[int, list[Diagnostic]] = {}
    for problem in from_decoder:
        nearest_row = min(problem.source_ordinal, source.end - 1)
        offset = problem.byte_start if source.has_bytes else nearest_row
        by_offset.setdefault(offset, []).append(problem)
    return [
        PageDiagnostic(kind=problem.kind, detail=problem.detail, **_place(source, line.position))
        for line in extent.lines
        for problem in line.problems or by_offset.get(line.position.byte_start, [])
    ]


def _record(source: Source, record: Record[Fields]) -> PageRecord:
    return PageRecord(
        record=record.value,
        source_carrier=record.source.removesuffix(b"\n").decode(errors="replace"),
        record_index=record.position.record_index,
        closed=record.source.endswith(b"\n") or not source.has_bytes,
        **_place(source, record.position),
    )


def _place(source: Source, at: Position) -> dict[str, Any]:
    in_file = {"physical_line": at.physical_line, "byte_start": at.byte_start}
    in_file["byte_end"] = at.byte_end
    return {
        "source_ordinal": at.source_ordinal,
        "frame_index": at.physical_line - 1 if source.has_frames else None,
        **(in_file if source.has_bytes else dict.fromkeys(in_file)),
    }

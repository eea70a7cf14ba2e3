"""A page's tool activity in full. It is raw, and as sensitive as the transcript itself."""

from collections import Counter
from datetime import UTC, datetime
from typing import Literal

import msgspec

from sessionary.discovery.selection import select
from sessionary.errors import explaining_os_errors
from sessionary.events import Facts
from sessionary.files import NewFile
from sessionary.places import Places, StrPath
from sessionary.providers.native_events import ActivityDiagnostic, ActivityEvent, Part
from sessionary.reading.extent import Extent, extent_of, next_cursor
from sessionary.reading.extraction import (
    ActivitySource,
    DataCoverage,
    Extraction,
    Placed,
    SourceMetadata,
    SourceSnapshot,
)
from sessionary.reading.messages import Conversation
from sessionary.reading.opening import open_source
from sessionary.reading.options import Bounds, ReadOptions
from sessionary.reading.page import (
    Coverage,
    EarlierHistory,
    PageDiagnostic,
    PageRecord,
    bytes_read,
    coverage_of,
    diagnostics_of,
    history_of,
    limited,
    records_of,
)
from sessionary.reading.source import Source
from sessionary.times import iso


class Support(Part):
    calls: Literal["recorded"]
    results: Literal["recorded", "not-recorded"]
    usage: Literal["recorded-when-present", "not-recorded"]


class CallCounts(Part):
    captured: int
    counted: int
    owned: int
    inherited: int
    unknown: int


class ResultCounts(Part):
    matched: int
    unmatched: int


class ItemCounts(Part):
    linked: int
    standalone: int


class CorrelationCounts(Part):
    response_stream_calls: CallCounts
    results: ResultCounts
    item_evidence: ItemCounts


class FrameCounts(Part):
    captured_calls: int
    settled_calls: int
    pending_lifecycle_calls: int
    emitted_calls: int
    deferred_pending_calls: int


class Frames(Part):
    index_base: str
    mode: Literal["stateless-snapshot"]
    counts: FrameCounts


class SourceRead(Part):
    coordinate: str
    generation: str
    source_bytes: int
    bytes_read: int
    records: list[PageRecord]
    diagnostics: list[PageDiagnostic]
    next_offset: int
    next_cursor: str | None
    coverage: Coverage
    earlier_history: list[EarlierHistory] | None = None


class ActivityArtifact(Part):
    kind: Literal["sensitive-activity-artifact"]
    out: str
    source: ActivitySource
    coverage: Coverage
    next_offset: int
    next_cursor: str | None


class Activity(Part, kw_only=True):
    kind: Literal["sensitive-activity"]
    scope: Literal["captured-page"]
    activity_schema_version: int
    source: ActivitySource
    source_snapshot: SourceSnapshot
    support: Support
    events: list[ActivityEvent]
    coverage: list[DataCoverage]
    diagnostics: list[ActivityDiagnostic]
    source_metadata: SourceMetadata
    correlation_counts: CorrelationCounts
    cursor: Frames | None = None
    """Set for Cursor, the agent. The token for the next page is in `source_read`."""
    source_read: SourceRead

    @explaining_os_errors()
    def save(self, out: StrPath, *, places: Places | None = None) -> ActivityArtifact:
        """Write the capture as indented JSON, to a new file that only its owner can read."""
        path, read = (places or Places()).resolve(out), self.source_read
        with NewFile(path) as file:
            file.write(msgspec.json.format(msgspec.json.encode(self), indent=2) + b"\n")
        onward = read.next_offset, read.next_cursor
        return ActivityArtifact(
            "sensitive-activity-artifact", str(path), self.source, read.coverage, *onward
        )


@explaining_os_errors()
def activity(
    session: StrPath,
    bounds: Bounds | None = None,
    *,
    runtime: str | None = None,
    places: Places | None = None,
) -> Activity:
    """Sensitive: the calls, results and usage on one page, unredacted and uncut."""
    places, bounds = places or Places(), bounds or Bounds()
    options = ReadOptions(**{name: getattr(bounds, name) for name in Bounds.__struct_fields__})
    with open_source(*select(session, places, runtime)) as source:
        extent = extent_of(source, options)
        if options.max_messages:
            conversation = Conversation(source, extent, options, places)
            extent = limited(conversation, extent, options.max_messages)
        return _activity(source, extent, options)


def _activity(source: Source, extent: Extent, options: ReadOptions) -> Activity:
    span = extent.start.byte_start, extent.end.byte_start

    def decoded() -> Placed:
        around = source.events_around(*span, Facts())
        return (placed for placed in around if source.is_near(placed[0], *span))

    extraction = Extraction(source, extent, decoded)
    return Activity(
        kind="sensitive-activity",
        scope="captured-page",
        activity_schema_version=1,
        source=ActivitySource.of(source),
        source_snapshot=SourceSnapshot(iso(datetime.now(UTC)), source.size),
        support=Support(
            "recorded",
            "recorded" if extraction.found.records_results else "not-recorded",
            "recorded-when-present" if source.native.records_usage else "not-recorded",
        ),
        events=extraction.events,
        coverage=extraction.coverage,
        diagnostics=extraction.diagnostics,
        source_metadata=extraction.metadata,
        correlation_counts=_correlation_counts(extraction.events),
        cursor=_frames(source, extraction.events) if source.has_frames else None,
        source_read=_source_read(source, extent, options),
    )


def _source_read(source: Source, extent: Extent, options: ReadOptions) -> SourceRead:
    coverage, diagnostics = coverage_of(source, extent), diagnostics_of(source, extent, [])
    more = {"prefix-not-read": extent.start.byte_start, "source-diagnostics": diagnostics}
    coverage.reasons += (reason for reason, applies in more.items() if applies)
    coverage.full_source = not coverage.reasons
    return SourceRead(
        source.coordinate,
        source.generation,
        source.size,
        bytes_read(source, extent),
        records_of(source, extent),
        diagnostics,
        extent.end.source_ordinal,
        next_cursor(source, options, extent),
        coverage,
        history_of(source),
    )


def _correlation_counts(events: list[ActivityEvent]) -> CorrelationCounts:
    calls = Counter(event.ownership for event in events if event.kind == "call")
    linked = Counter((event.kind, event.related_call_key is not None) for event in events)
    owned = calls["owned"]
    return CorrelationCounts(
        CallCounts(calls.total(), owned, owned, calls["inherited"], calls["unknown"]),
        ResultCounts(linked["result", True], linked["result", False]),
        ItemCounts(linked["item", True], linked["item", False]),
    )


def _frames(source: Source, calls: list[ActivityEvent]) -> Frames:
    settled = sum(call.lifecycle_availability == "settled" for call in calls)
    counts = FrameCounts(len(calls), settled, len(calls) - settled, len(calls), 0)
    return Frames(source.coordinate, "stateless-snapshot", counts)

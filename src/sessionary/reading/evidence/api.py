"""An evidence reply: the digest of a prefix, or the expansion of one reference in it."""

from datetime import UTC, datetime
from itertools import accumulate

from msgspec.structs import asdict

from sessionary.discovery.selection import select
from sessionary.errors import SessionaryError, explaining_os_errors, usage_error
from sessionary.places import Places, StrPath
from sessionary.providers import runtimes
from sessionary.providers.native import native
from sessionary.providers.native_events import ActivityEvent
from sessionary.reading import tokens
from sessionary.reading.evidence.exhibits import Exhibits
from sessionary.reading.evidence.fields import WINDOW_BYTES
from sessionary.reading.evidence.model import (
    MAX_OUTPUT_BYTES,
    Accounting,
    DeliveryRange,
    Evidence,
    EvidenceActivity,
    ParseDiagnostic,
    PrefixSource,
    Provenance,
    SourceCapture,
    Span,
)
from sessionary.reading.evidence.prefix import Prefix, refusal
from sessionary.reading.extraction import ActivitySource, SourceSnapshot
from sessionary.reading.file_source import FileSource
from sessionary.reading.messages import Conversation
from sessionary.reading.opening import open_source
from sessionary.reading.options import EvidenceOptions, ReadOptions
from sessionary.reading.page import history_of, limited
from sessionary.reading.summary import MAX_REPORT_BYTES, Report, bounded_report, json_size
from sessionary.times import iso

_FITTING = MAX_OUTPUT_BYTES - 1024  # The same cutoff must still fit once the file has grown.
_PARSE_DIAGNOSTICS = 256


@explaining_os_errors()
def read_evidence(
    session: StrPath,
    options: EvidenceOptions | None = None,
    *,
    runtime: str | None = None,
    places: Places | None = None,
) -> Evidence:
    """Redacted evidence from the start of a Codex session, as much as fits in one reply."""
    places, options = places or Places(), options or EvidenceOptions()
    named = runtime or str(session).partition(":")[0]
    if named in runtimes() and not native(named).offers_evidence:
        raise _unsupported(named)
    with open_source(*select(session, places, runtime)) as source:
        if not (source.native.offers_evidence and isinstance(source, FileSource)):
            raise _unsupported(source.entry.runtime)
        if options.cutoff is None:
            return _largest_digest(_first_prefix(source, options, places), places)
        exhibits = Exhibits(Prefix.at(source, options.cutoff), places)
        return _digest(exhibits) if options.expand is None else _expanded(exhibits, options)


def _unsupported(runtime: str) -> SessionaryError:
    hint = "Use `read` or `activity` for it; `capabilities` says which agents have evidence."
    return usage_error(f"A {runtime} session offers no evidence.", hint)


def _first_prefix(source: FileSource, options: EvidenceOptions, places: Places) -> Prefix:
    prefix = Prefix.within(source, options)
    if options.max_messages is None:
        return prefix
    conversation = Conversation(prefix.source, prefix.extent, ReadOptions(), places)
    extent = limited(conversation, prefix.extent, options.max_messages)
    return Prefix(source, extent.end.byte_start, [*extent.reasons] or prefix.reasons)


def _largest_digest(prefix: Prefix, places: Places) -> Evidence:
    """Activity has a limit of its own, so it is messages that end the prefix early."""
    while True:
        exhibits = Exhibits(prefix, places)
        digest = _digest(exhibits)
        if (excess := json_size(digest) - _FITTING) <= 0:
            return digest
        # Leave room for activity that a shorter prefix would show instead.
        room = json_size(digest.entries) - excess - MAX_REPORT_BYTES // 16
        sizes = accumulate(json_size(entry) + 1 for entry in digest.entries)
        ends = (said.offset for said, size in zip(exhibits.said, sizes, strict=True) if size > room)
        if not (end := next(ends, 0)):
            raise refusal("OUTPUT_LIMIT")
        prefix = Prefix(prefix.whole, end, ["output-limit"])


def _digest(exhibits: Exhibits) -> Evidence:
    def size_of(event: ActivityEvent) -> int:
        return json_size(exhibits.previewed(event))

    shown, report = bounded_report(exhibits.extraction, size_of, exhibits.conversation)
    evidence = _frame(exhibits, report)
    evidence.entries = exhibits.entries
    evidence.activity.events = [exhibits.previewed(event) for event in shown]
    evidence.evidence.skill_loads = exhibits.skill_loads(shown)
    return _measured(evidence)


def _expanded(exhibits: Exhibits, options: EvidenceOptions) -> Evidence:
    """The caller has the digest already, so its entries, events and usage are left out."""
    chosen, more = exhibits.chosen(options.expand or "", related=options.related)
    offset, size = options.expand_offset or 0, WINDOW_BYTES
    if offset and not any(value and offset <= len(value.content) for value in chosen[0].fields):
        raise refusal("EXPAND_OFFSET_OUT_OF_RANGE")
    _, report = bounded_report(
        exhibits.extraction, lambda _: MAX_REPORT_BYTES, exhibits.conversation
    )
    report.omitted.usage_samples += len(report.source_metadata.usage.samples)
    report.source_metadata.usage.samples = []
    evidence = _measured(_frame(exhibits, report))
    evidence.evidence.related_omitted = more
    while size:  # Sixteen events of three full windows each would not fit.
        evidence.evidence.expansion = [exhibits.expansion(each, offset, size) for each in chosen]
        if json_size(evidence) <= MAX_OUTPUT_BYTES:
            return evidence
        size //= 2
    raise refusal("OUTPUT_LIMIT")


def _frame(exhibits: Exhibits, report: Report) -> Evidence:
    """A reply with no entries or events yet."""
    prefix = exhibits.prefix
    source, records = prefix.source, [record.value for record in prefix.extent.records]
    if (meta := source.native.metadata(records, source.entry)) is None:
        raise refusal("SOURCE_IDENTITY_MISMATCH")
    accounting = Accounting(len(records), len(exhibits.entries), not prefix.reasons)
    activity = EvidenceActivity(
        **asdict(report),
        source=ActivitySource.of(source),
        source_snapshot=SourceSnapshot(iso(datetime.now(UTC)), source.size),
        delivery_range=DeliveryRange(0, len(records)),
        events=[],
    )
    names = source.entry.runtime, source.entry.id, source.path
    cwd = meta.recorded_cwd and exhibits.conversation.safe(meta.recorded_cwd)
    provenance = _provenance(prefix, accounting, report)
    return Evidence(1, *names, cwd, [], accounting, activity, provenance, history_of(source))


def _provenance(prefix: Prefix, accounting: Accounting, report: Report) -> Provenance:
    source, (device, inode) = prefix.source, prefix.source.device_and_inode
    problems = [problem for line in prefix.extent.lines for problem in line.problems]
    return Provenance(
        cutoff=prefix.cutoff,
        generation_id=tokens.digest(prefix.cutoff),
        source=PrefixSource(
            **asdict(ActivitySource.of(source)),
            device=device,
            inode=inode,
            prefix_sha256=prefix.sha256,
            source_bytes=source.size,
        ),
        selected_range=Span(0, accounting.source_records),
        rendered_coverage=accounting,
        source_capture=SourceCapture(
            not prefix.reasons, source.size, prefix.whole.size, prefix.reasons
        ),
        parse_diagnostics=[
            ParseDiagnostic(problem.kind, problem.physical_line)
            for problem in problems[:_PARSE_DIAGNOSTICS]
        ],
        coverage=report.coverage,
        diagnostics=report.diagnostics,
        skill_loads=[],
    )


def _measured(evidence: Evidence) -> Evidence:
    activity = evidence.activity
    while activity.rendered_bytes != (size := json_size(activity)):  # The figure counts itself.
        activity.rendered_bytes = size
    return evidence

"""What a search takes and what it returns."""

from typing import Literal

from msgspec import Struct

from sessionary.catalog.ranking import Role, Tier
from sessionary.catalog.records import Unread
from sessionary.places import StrPath

LARGE_SCAN_BYTES = 2 << 30


class SearchOptions(Struct, frozen=True, kw_only=True):
    literal: bool = False
    """Patterns are plain text."""
    runtimes: tuple[str, ...] = ()
    """With none, every agent."""
    cwds: tuple[StrPath, ...] = ()
    """Look in these directories and below, and everywhere only if they have nothing."""
    since: str | None = None
    until: str | None = None
    tiers: tuple[str, ...] | None = None
    """By default `meta` and `content`, and for patterns `history` too."""
    include_tools: bool = False
    no_deep: bool = False
    """Do not turn to tool output when nothing else matches."""
    allow_large_scan: bool = False
    large_scan_bytes: int | None = None
    """Refuse to search more than this. By default, patterns refuse to index over 2 GiB unasked."""
    limit: int = 15
    deadline_ms: int | None = None
    use_cache: bool = True


class Location(Struct, frozen=True, rename="camel"):
    """The record that holds a hit. `session read SESSION --from-offset ORDINAL` starts there."""

    session: str
    thread_id: str
    """The id of the session, or of the sub-agent whose words these are."""
    source_ordinal: int
    record_index: int
    physical_line: int
    byte_start: int


class Snippet(Struct, frozen=True, rename="camel", omit_defaults=True):
    role: Role
    tier: Tier
    text: str
    highlights: list[tuple[int, int]]
    """Where each match starts and ends, in characters of `text`."""
    via: Literal["subagent"] | None = None
    location: Location | None = None


class Opening(Struct, frozen=True):
    command: str | None
    hint: str


class SearchResult(Struct, frozen=True, rename="camel", kw_only=True):
    rank: int
    score: float
    runtime: str
    session_id: str
    frozen_id: str | None
    selector: str
    """The name by which the other commands take this very session."""
    archived: bool
    is_subagent: bool
    cwd: str | None
    title: str | None
    first_prompt: str | None
    started_at: str | None
    last_activity: str | None
    matched_patterns: list[str]
    matched_tiers: list[Tier]
    transcript_path: str | None
    open: Opening
    snippets: list[Snippet]


class Source(Struct, frozen=True, omit_defaults=True):
    runtime: str
    root: str
    status: Literal["ok", "absent", "degraded"]
    sessions: int
    note: str | None = None


class SizedSource(Source, frozen=True, kw_only=True):
    files: int
    bytes: int


class Bounds(Struct, frozen=True, rename="camel"):
    since: str | None
    until: str | None
    cwd_hints: list[str]
    runtimes: list[str]


class Asked(Bounds, frozen=True):
    patterns: list[str]
    literal: bool


class Host(Struct, frozen=True):
    hostname: str
    platform: str


class Effort(Struct, frozen=True, rename="camel"):
    files_scanned: int
    bytes_scanned: int
    lines_skipped_oversize: int
    parse_errors: int
    elapsed_ms: int
    scope_reads: int
    files_indexed: int
    """Those that were new or had changed, and so were read from their stores."""


Skipped = Literal[
    "reasoning",
    "tool-output",
    "scattered-words",
    "conversation",
    "titles",
    "prompt-history",
    "other-directories",
    "past-deadline",
    "unreadable-files",
    "damaged-records",
]


class Search(Struct, frozen=True, rename="camel", kw_only=True):
    schema: str = "session-search/v1"
    query: Asked
    host: Host
    tools: dict[str, str | None]
    tiers_run: list[Tier]
    widened: bool
    needs_confirmation: None = None
    incomplete: bool
    sources: list[Source]
    results: list[SearchResult]
    total_matches: int
    omitted_results: int
    not_searched: list[Skipped]
    unread: list[Unread]
    diagnostics: Effort


class Estimate(Struct, frozen=True, rename="camel", kw_only=True):
    schema: str = "session-search-estimate/v1"
    query: Bounds
    host: Host
    incomplete: bool
    total_files: int
    total_bytes: int
    unindexed_bytes: int
    runtimes: list[SizedSource]
    large_scan_bytes: int
    exceeds_large_scan: bool

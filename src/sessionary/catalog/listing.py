"""The sessions of a directory and a span of time, with what tells them apart."""

import os
import time
from bisect import bisect_left
from functools import partial
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from sessionary.catalog.cards import cards_of
from sessionary.catalog.current import Catalog, size_of, with_catalog
from sessionary.catalog.inventory import Family, Thread
from sessionary.catalog.records import Card, Unread
from sessionary.catalog.showing import bare_card, time_text
from sessionary.discovery.scope import DiscoveryCoverage, Scope
from sessionary.discovery.selection import select
from sessionary.discovery.stores import frozen_store, live_stores, open_stores, sole_name
from sessionary.errors import SessionaryError, explaining_os_errors, usage_error
from sessionary.frozen.vault import FROZEN_ID
from sessionary.parallel import Executor
from sessionary.places import Places, StrPath
from sessionary.progress import OnProgress, unobserved
from sessionary.providers.native import Meta
from sessionary.providers.store import Store
from sessionary.text import shared_length

# Each run goes on from where the last one's budget ended, since the cache keeps what was read.
ENTRY_BUDGET = 50_000
SECONDS_BUDGET = 30
BYTE_BUDGET = 1 << 30

_SHORTEST_ID = 8


class Candidate(Struct, frozen=True, rename="camel"):
    runtime: str
    session_id: str
    session: str
    short_id: str
    """The shortest name of this session that the other commands accept."""
    frozen_id: str | None
    transcript_path: str
    recorded_cwd: str | None
    metadata: Meta
    title: str | None
    first_prompt: str | None
    started_at: str | None
    last_activity: str | None
    mtime: float
    size: int
    archived: bool
    subagents: int
    cwd_evidence: Literal["metadata", "project-layout", "none"]
    matched_tier: Literal["cwd", "global-recent"]
    metadata_incomplete: bool


class Listing(Struct, frozen=True, rename="camel", kw_only=True):
    kind: Literal["historical"] = "historical"
    candidates: list[Candidate]
    coverage: DiscoveryCoverage
    unread: list[Unread]


@explaining_os_errors()
def list_sessions(
    cwd: StrPath | None = None,
    *,
    runtime: str | None = None,
    session: str | None = None,
    since: str | None = None,
    until: str | None = None,
    limit: int | None = 100,
    frozen: bool = False,
    use_cache: bool = True,
    places: Places | None = None,
    executor: Executor | None = None,
    on_progress: OnProgress = unobserved,
) -> Listing:
    """The sessions of `cwd`, or of every directory, newest first.

    `session` keeps those that a selector names, and `frozen` lists snapshots instead.
    """
    places = places or Places()
    scope = Scope.of(places, cwd, since, until)
    if limit is not None and limit < 1:
        raise usage_error(f"A limit of {limit} leaves nothing to list.", "Give 1 or more.")
    named = None if session is None else _named(session, places, runtime)
    frozen = frozen or any(map(FROZEN_ID.fullmatch, named or ()))

    def work(catalog: Catalog) -> Listing:
        deadline = time.monotonic() + SECONDS_BUDGET
        families = catalog.inventory.families(deadline, ENTRY_BUDGET, scope.directory)
        if frozen:
            families = [family for family in families if _is_frozen(family.main)]
        if named is not None:
            families = [family for family in families if _is_named(family.main, named)]
        found = _in_scope(families, scope)
        if scope.directory and not found:
            with os.scandir(scope.directory):
                pass  # A mistyped directory must not look like one with no sessions.
        ids = _ShortIds(catalog, is_one_runtime=runtime is not None, of_snapshots=frozen)
        return _listing(catalog, found[:limit], len(found), scope, ids)

    stores = partial(_frozen_stores if frozen else open_stores, places, runtime)
    return with_catalog(
        work, places, stores, use_cache=use_cache, executor=executor, on_progress=on_progress
    )


def _named(selector: str, places: Places, runtime: str | None) -> set[str]:
    """The selectors or frozen ids that fit. To a listing, none and several are both answers."""
    try:
        _, entry = select(selector, places, runtime)
    except SessionaryError as error:
        if error.code == "E_UNAVAILABLE":
            return set()
        if error.code == "E_AMBIGUOUS" and isinstance(error.details, dict):
            return {candidate["session"] for candidate in error.details["candidates"]}
        raise
    return {entry.exact_selector}


def _is_named(thread: Thread, named: set[str]) -> bool:
    return thread.entry.selector in named or thread.entry.frozen_id in named


def _frozen_stores(places: Places, runtime: str | None) -> list[Store]:
    """A store that its agent never reads back may be an archive of that agent's own."""
    archives = (store for store in live_stores(places, runtime) if not store.is_restorable)
    return [frozen_store(places, runtime), *archives]


def _is_frozen(thread: Thread) -> bool:
    return bool(thread.entry.frozen_id or thread.store.session(thread.entry).frozen_at)


def _in_scope(families: list[Family], scope: Scope) -> list[Family]:
    def order(family: Family) -> tuple[bool, int, str, str]:
        entry = family.main.entry
        is_by_layout = scope.directory is not None and not family.header.cwd
        return is_by_layout, -entry.mtime_ns, entry.runtime, entry.id

    if scope != Scope():
        families = [f for f in families if scope.covers(f.main.store, f.main.entry)]
    return sorted(families, key=order)


class _ShortIds:
    def __init__(self, catalog: Catalog, *, is_one_runtime: bool, of_snapshots: bool) -> None:
        entries = (thread.entry for thread in catalog.inventory.threads)
        self._ids = sorted({entry.id.lower() for entry in entries})
        self._stores = catalog.inventory.stores
        self._is_one_runtime = is_one_runtime
        self._of_snapshots = of_snapshots

    def of(self, family: Family) -> str:
        entry = family.main.entry
        if self._of_snapshots and entry.frozen_id:
            return entry.frozen_id
        if sole_name(entry, self._stores) == entry.path:
            return entry.path
        own = entry.id.lower()
        at = bisect_left(self._ids, own)
        neighbours = self._ids[max(0, at - 1) : at] + self._ids[at + 1 : at + 2]
        shared = max((shared_length(own, other) for other in neighbours), default=0)
        # An id that opens with a date or a word needs more to be told from those yet to come.
        least = _SHORTEST_ID if own[:_SHORTEST_ID].isalnum() else 2 * _SHORTEST_ID
        prefix = entry.id[: max(least, shared + 1)]
        # The other agents' stores were not listed, so a bare prefix might fit one of theirs.
        return f"{entry.runtime}:{prefix}" if self._is_one_runtime else prefix


def _listing(
    catalog: Catalog, shown: list[Family], total: int, scope: Scope, ids: _ShortIds
) -> Listing:
    cards = cards_of(catalog, _within_budget(catalog, shown))
    inventory = catalog.inventory
    budget = "entry-budget" if inventory.header_count == ENTRY_BUDGET else "deadline"
    reasons = {f"{thread.entry.runtime}:{budget}" for thread in inventory.unreached}
    reasons |= {f"{unread.runtime}:metadata-read-failed" for unread in catalog.unread.values()}
    faults = [_fault(catalog, family, cards.get(family)) for family in shown]
    unread = [family for family in shown if family not in cards]
    bare = {cwd: bare_card(catalog.places, cwd)[0] for cwd in {f.header.cwd for f in unread}}
    cards |= {family: bare[family.header.cwd] for family in unread}
    reasons |= {f"{f.main.entry.runtime}:{x}" for f, x in zip(shown, faults, strict=True) if x}
    candidates = [
        _candidate(family, cards[family], ids.of(family), scope, is_whole=not fault)
        for family, fault in zip(shown, faults, strict=True)
    ]
    omitted = total - len(shown)
    coverage = DiscoveryCoverage.of(inventory.stores, omitted, reasons, catalog.bytes_read)
    return Listing(candidates=candidates, coverage=coverage, unread=catalog.problems())


def _within_budget(catalog: Catalog, families: list[Family]) -> list[Family]:
    """A title is redacted with all that its session teaches, so it costs a whole reading."""
    affordable, left = [], BYTE_BUDGET
    for family in families:
        cost = size_of(thread for thread in family.threads if not catalog.is_learned(thread))
        if cost <= left:
            affordable.append(family)
            left -= cost
    return affordable


def _fault(catalog: Catalog, family: Family, card: Card | None) -> str | None:
    if card is None or family.main.summary is None:
        return "metadata-read-failed" if family.main in catalog.unread else "source-byte-budget"
    if card.meta == "invalid":
        return "invalid-metadata"
    return "metadata-malformed-record" if family.main.summary.is_start_damaged else None


def _metadata(family: Family, card: Card) -> Meta:
    if isinstance(card.meta, Meta):
        return replace(card.meta, recorded_cwd=card.cwd)
    own_id, header = family.main.entry.id, family.header
    return Meta(own_id, card.cwd, own_id, None, header.parent_id, header.forked_from_id)


def _candidate(
    family: Family, card: Card, short_id: str, scope: Scope, *, is_whole: bool
) -> Candidate:
    entry, header = family.main.entry, family.header
    return Candidate(
        runtime=entry.runtime,
        session_id=entry.id,
        session=entry.selector,
        short_id=short_id,
        frozen_id=entry.frozen_id,
        transcript_path=entry.path,
        recorded_cwd=card.cwd,
        metadata=_metadata(family, card),
        title=card.title,
        first_prompt=card.first_prompt,
        started_at=time_text(family.started),
        last_activity=time_text(family.last_active),
        mtime=entry.mtime_ns / 1e6,
        size=entry.size,
        archived=entry.archived,
        subagents=len(family.threads) - 1,
        cwd_evidence="metadata" if header.cwd else "project-layout" if scope.directory else "none",
        matched_tier="cwd" if scope.directory else "global-recent",
        metadata_incomplete=not is_whole,
    )

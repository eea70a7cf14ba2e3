"""Searching all history, and saying what that would cost."""

import os
import platform
import shlex
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeVar

from sessionary.catalog.current import Catalog, size_of, with_catalog
from sessionary.catalog.inventory import Family
from sessionary.catalog.query import Query
from sessionary.catalog.ranking import TIERS, Match, ranked
from sessionary.catalog.records import Card
from sessionary.catalog.results import (
    LARGE_SCAN_BYTES,
    Asked,
    Bounds,
    Effort,
    Estimate,
    Host,
    Opening,
    Search,
    SearchOptions,
    SearchResult,
    SizedSource,
    Skipped,
    Source,
)
from sessionary.catalog.showing import bare_card, showing, time_text
from sessionary.catalog.snippets import snippets
from sessionary.catalog.sweep import Sweep, TooLarge, chosen_tiers
from sessionary.discovery.scope import Scope
from sessionary.discovery.stores import open_stores, sole_name
from sessionary.errors import SessionaryError, explaining_os_errors, usage_error
from sessionary.frozen.store import FrozenStore
from sessionary.parallel import Executor
from sessionary.places import Places
from sessionary.privacy.redactor import Redactor
from sessionary.progress import OnProgress, unobserved
from sessionary.providers import runtimes, store_type
from sessionary.providers.store import Store
from sessionary.text import counted, file_size
from sessionary.times import iso

T = TypeVar("T")

_USUAL = SearchOptions()


@explaining_os_errors()
def search(
    words: str | None = None,
    options: SearchOptions = _USUAL,
    *,
    patterns: Sequence[str] = (),
    places: Places | None = None,
    executor: Executor | None = None,
    on_progress: OnProgress = unobserved,
) -> Search:
    """The sessions that have all of `words`, or any of `patterns`, best first."""
    return _with_sweep(_search, words, patterns, options, places, executor, on_progress)


@explaining_os_errors()
def estimate_search(
    words: str | None = None,
    options: SearchOptions = _USUAL,
    *,
    patterns: Sequence[str] = (),
    places: Places | None = None,
) -> Estimate:
    """How much the first pass of the same `search` would cover. Only headers are read."""
    return _with_sweep(_estimate, words, patterns, options, places, None, unobserved)


def _with_sweep(
    work: Callable[[Sweep], T],
    words: str | None,
    patterns: Sequence[str],
    options: SearchOptions,
    places: Places | None,
    executor: Executor | None,
    on_progress: OnProgress,
) -> T:
    places = places or Places()
    sources = [patterns] if isinstance(patterns, str) else patterns
    query = Query(words, sources, is_literal=options.literal)
    scope = Scope.of(places, None, options.since, options.until, may_be_instant=True)
    chosen_tiers(options, query)  # A bad flag is refused before any store is listed.
    if options.limit < 1:
        raise usage_error(f"A limit of {options.limit} leaves no results.", "Give 1 or more.")
    agents: list[str | None] = [*dict.fromkeys(options.runtimes)] or [None]
    return with_catalog(
        lambda catalog: work(Sweep(catalog, query, options, scope)),
        places,
        lambda: [store for runtime in agents for store in open_stores(places, runtime)],
        use_cache=options.use_cache,
        executor=executor,
        on_progress=on_progress,
    )


def _search(sweep: Sweep) -> Search:
    try:
        sweep.run()
    except TooLarge as refusal:
        raise _needs_confirmation(sweep, refusal) from None
    matches = ranked(sweep.query, sweep.matches())
    results, echo = _results(sweep, matches[: sweep.options.limit])
    sources, effort = _sources(sweep), _effort(sweep)
    skipped = _skipped(sweep, sources, effort)
    bounds = _bounds(sweep)
    return Search(
        query=Asked(
            bounds.since,
            bounds.until,
            bounds.cwd_hints,
            bounds.runtimes,
            patterns=echo,
            literal=sweep.options.literal or sweep.query.is_words,
        ),
        host=_host(),
        tools={"rg": None, "sqlite3": None},
        tiers_run=sweep.tiers,
        widened=sweep.is_widened,
        incomplete=bool({"past-deadline", "unreadable-files", "damaged-records"} & {*skipped}),
        sources=sources,
        results=results,
        total_matches=len(matches),
        omitted_results=len(matches) - len(results),
        not_searched=skipped,
        unread=sweep.catalog.problems(),
        diagnostics=effort,
    )


def _estimate(sweep: Sweep) -> Estimate:
    threads = [thread for family in sweep.first for thread in family.threads]
    stale = sweep.catalog.stale(threads)
    sized = []
    for store, source in zip(_stores(sweep), _sources(sweep), strict=True):
        own = [thread for thread in threads if thread.store is store]
        sessions = sum(family.main.store is store for family in sweep.first)
        place = source.runtime, source.root, source.status
        sized.append(SizedSource(*place, sessions, source.note, files=len(own), bytes=size_of(own)))
    return Estimate(
        query=_bounds(sweep),
        host=_host(),
        incomplete=sweep.is_cut_short or any(source.status == "degraded" for source in sized),
        total_files=len(threads),
        total_bytes=size_of(threads),
        unindexed_bytes=size_of(stale),
        runtimes=sized,
        large_scan_bytes=sweep.options.large_scan_bytes or LARGE_SCAN_BYTES,
        exceeds_large_scan=sweep.excess(threads, stale) is not None,
    )


def _needs_confirmation(sweep: Sweep, refusal: TooLarge) -> SessionaryError:
    size, files = size_of(refusal.threads), len(refusal.threads)
    estimate = {"reason": "large-scan", "estimatedBytes": size, "fileCount": files}
    partial, _ = _results(sweep, ranked(sweep.query, sweep.matches())[: sweep.options.limit])
    return SessionaryError(
        "E_SCAN_CONFIRMATION",
        f"This search would scan {file_size(size)} in {counted(files, 'file')}.",
        "Add --allow-large-scan, or narrow it with --cwd, --since or --runtime.",
        details={
            "estimate": estimate | {"rerunFlag": "--allow-large-scan"},
            "sources": _sources(sweep),
            "partialResults": partial,
        },
    )


def _results(sweep: Sweep, matches: list[Match]) -> tuple[list[SearchResult], list[str]]:
    """The results, and the query's own terms without any secret of those sessions."""
    catalog, query = sweep.catalog, sweep.query
    families = [match.family for match in matches if match.family]
    echo = query.sources(query.all_terms)
    results = []
    with showing(catalog, families) as shown:
        for rank, match in enumerate(matches, 1):
            if match.family:
                card, redactor = shown[match.family]
            else:
                card, redactor = bare_card(catalog.places, (match.prompts or [])[0].cwd)
            for prompt in match.prompts or ():
                redactor.learn(prompt.text)
            results.append(_result(sweep, rank, match, card, redactor))
            echo = [redactor.redact_learned(source) for source in echo]
    return results, echo


def _result(sweep: Sweep, rank: int, match: Match, card: Card, redactor: Redactor) -> SearchResult:
    family, query = match.family, sweep.query
    entry = family.main.entry if family else None
    stores = sweep.catalog.inventory.stores
    selector = sole_name(entry, stores) if entry else f"{match.runtime}:{match.session_id}"
    started = family.started if family else (match.prompts or [])[0].time
    return SearchResult(
        rank=rank,
        score=match.score,
        runtime=match.runtime,
        session_id=match.session_id,
        frozen_id=entry.frozen_id if entry else None,
        selector=selector,
        archived=bool(entry and entry.archived),
        is_subagent=bool(family and family.header.parent_id),
        cwd=card.cwd,
        title=card.title,
        first_prompt=card.first_prompt,
        started_at=time_text(started),
        last_activity=time_text(match.last_active or None),
        matched_patterns=[*map(redactor.redact_learned, query.sources(match.terms))],
        matched_tiers=[tier for tier in TIERS if any(hit.tier == tier for hit in match.hits)],
        transcript_path=entry.path if entry else None,
        open=_opening(family, selector, card.cwd),
        snippets=snippets(query, match, sweep.catalog, redactor),
    )


def _opening(family: Family | None, selector: str, cwd: str | None) -> Opening:
    if family is None:
        return Opening(None, "The transcript is gone; only the prompt history remembers it.")
    entry, header = family.main.entry, family.header
    if entry.frozen_id:
        return Opening(None, f"Only a snapshot is left: session export {entry.frozen_id}")
    resume = store_type(entry.runtime).resume_command
    if not resume or header.parent_id or entry.id.startswith("-"):
        return Opening(None, f"Read it with: {shlex.join(['session', 'read', selector])}")
    hint = f"Run it in {cwd}" if cwd else "Run it in the session's project."
    return Opening(shlex.join([*resume, entry.id]), hint)


def _stores(sweep: Sweep) -> list[Store]:
    """Those worth reporting: every agent's, and the vault if it had anything to search."""
    stores = sweep.catalog.inventory.stores
    return [s for s in stores if not isinstance(s, FrozenStore) or s.entries or s.problems]


def _sources(sweep: Sweep) -> list[Source]:
    sessions = Counter(family.main.store for family in sweep.families)
    return [_source(sweep.catalog, s, sessions[s]) for s in _stores(sweep)]


def _source(catalog: Catalog, store: Store, sessions: int) -> Source:
    paths = [problem.path for problem in store.problems]
    paths += [thread.entry.path for thread in catalog.unread if thread.store is store]
    if paths:
        note = f"{counted(len(set(paths)), 'path')} could not be read, such as {paths[0]}"
        return Source(store.runtime, store.root, "degraded", sessions, note)
    is_there = store.entries or os.path.exists(store.root)
    return Source(store.runtime, store.root, "ok" if is_there else "absent", sessions)


def _effort(sweep: Sweep) -> Effort:
    summaries = [thread.summary for thread in sweep.searched if thread.summary]
    return Effort(
        files_scanned=len(sweep.searched),
        bytes_scanned=size_of(sweep.searched),
        lines_skipped_oversize=sum(summary.oversize for summary in summaries),
        parse_errors=sum(summary.unparsable for summary in summaries) + sweep.history.unparsable,
        elapsed_ms=round((time.monotonic() - sweep.began) * 1000),
        scope_reads=sweep.catalog.inventory.header_count,
        files_indexed=sweep.catalog.files_read,
    )


def _skipped(sweep: Sweep, sources: list[Source], effort: Effort) -> list[Skipped]:
    tiers = sweep.tiers
    conditions: dict[Skipped, object] = {
        "reasoning": True,
        "tool-output": "deep" not in tiers,
        "scattered-words": sweep.wants_only_phrase,
        "conversation": "content" not in tiers and "deep" not in tiers,
        "titles": "meta" not in tiers,
        "prompt-history": "history" not in tiers,
        "other-directories": sweep.directories and not sweep.is_widened,
        "past-deadline": sweep.is_cut_short,
        "unreadable-files": any(source.status == "degraded" for source in sources),
        "damaged-records": effort.parse_errors or effort.lines_skipped_oversize,
    }
    return [name for name, holds in conditions.items() if holds]


def _bounds(sweep: Sweep) -> Bounds:
    bounds = sweep.scope.since, sweep.scope.until
    since, until = (iso(bound) if bound else None for bound in bounds)
    agents = list(dict.fromkeys(sweep.options.runtimes or runtimes()))
    return Bounds(since, until, sweep.directories, agents)


def _host() -> Host:
    return Host(platform.node(), sys.platform)

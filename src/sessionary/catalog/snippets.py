"""The few passages that show why a session matched: redacted whole, and only then cut."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Literal

from msgspec import Struct

from sessionary.catalog.blocks import SEPARATOR, Kind
from sessionary.catalog.cache import Cache
from sessionary.catalog.current import Catalog
from sessionary.catalog.inventory import Thread
from sessionary.catalog.patterns import Span, Term
from sessionary.catalog.query import Found, Query
from sessionary.catalog.ranking import ROLES, Hit, Match
from sessionary.catalog.results import Location, Snippet
from sessionary.discovery.stores import sole_name
from sessionary.events import Origin
from sessionary.frozen.store import FrozenStore
from sessionary.privacy.markers import MARKER
from sessionary.privacy.redactor import Redactor
from sessionary.providers.store import Store
from sessionary.text import clip, printable

_MOST = 3
_SIDE = 80
_LONGEST = 240
_LOOKED_AT = 4000  # Characters beside a hit, of which white space may be the most.


class _Passage(Struct, frozen=True, gc=False):
    hit: Hit
    text: bytes
    origin: Origin | None = None


def snippets(query: Query, match: Match, catalog: Catalog, redactor: Redactor) -> list[Snippet]:
    waiting = list(_passages(query, match, catalog.cache))
    chosen: dict[str, Snippet] = {}
    shown_terms = 0
    while waiting and len(chosen) < _MOST:
        passage = min(waiting, key=lambda each: _preference(query, each.hit, shown_terms))
        waiting = [each for each in waiting if each.text != passage.text]
        shown_terms |= passage.hit.found.terms
        snippet = _snippet(query, passage, redactor, catalog.inventory.stores)
        chosen.setdefault(snippet.text, snippet)
    return list(chosen.values())


def _preference(query: Query, hit: Hit, shown_terms: int) -> tuple[int, ...]:
    found = hit.found
    unshown = -(found.terms & ~shown_terms).bit_count()
    if query.is_words:
        return not found.is_phrase, unshown, -found.terms.bit_count(), -hit.weight
    # Of two copies of a prompt, the transcript's has coordinates.
    return ROLES.index(hit.role), hit.is_delegated, unshown, hit.tier == "history"


def _passages(query: Query, match: Match, cache: Cache) -> Iterator[_Passage]:
    if match.family and match.family.main.summary:
        title = (match.family.title or "").encode(errors="replace")
        yield from (_Passage(hit, title) for hit in match.hits if hit.kind == "title")
    texts = (prompt.text.encode() for prompt in match.prompts or ())
    remembered = (_Passage(Hit(f, "user", "history"), t) for t in texts if (f := query.scan(t)))
    if any(hit.tier == "history" for hit in match.hits):
        yield from islice(remembered, _MOST * len(query.terms))
    places: dict[tuple[Thread, Kind], list[Hit]] = {}
    for hit in match.hits:
        if hit.thread and hit.thread.summary and hit.kind != "title":
            places.setdefault((hit.thread, hit.kind), []).append(hit)
    for (thread, kind), hits in places.items():
        is_child = match.family is not None and thread is not match.family.main
        unseen, count = _merits(hit.found for hit in hits), 0
        for block in cache.blocks(thread.number, kind):
            text = block.text()
            spans = query.passages(text, _MOST)
            origins = block.origins() if spans else []
            for start, end in spans:
                if found := query.scan(text[start:end]):
                    unseen, count = unseen & ~_merits([found]), count + 1
                    hit = Hit(found, kind, hits[0].tier, is_child or block.is_inline, thread)
                    yield _Passage(hit, text[start:end], origins[text.count(SEPARATOR, 0, start)])
            if count >= _MOST and not unseen:
                break


def _merits(findings: Iterable[Found]) -> int:
    """A bit for each thing that makes a passage worth showing."""
    merits = 0
    for found in findings:
        merits |= found.terms << 2 | found.is_together << 1 | found.is_phrase
    return merits


def _snippet(query: Query, passage: _Passage, redactor: Redactor, stores: list[Store]) -> Snippet:
    hit, original = passage.hit, passage.text.decode()
    text = printable(redactor.redact_learned(original))
    terms = [term for term in (query.phrase, *query.terms) if term]
    span = _first_match(terms, text) or _stand_in(text, _first_match(terms, original))
    line, main = _window(text, span)
    others = (found for term in terms if not term.is_anchored for found in _matches(term, line))
    location = _location(passage, stores)
    via: Literal["subagent"] | None = "subagent" if hit.is_delegated else None
    return Snippet(hit.role, hit.tier, line, _merged([main, *others]), via, location)


def _matches(term: Term, text: str) -> Iterator[Span]:
    """In characters. The words of a marker are ours, and match nothing."""
    if "⟦" in text:
        text = MARKER.sub(lambda marker: "\udcff" * len(marker[0]), text)
    data, start = text.encode(errors="surrogateescape"), 0
    while found := term.find(data, start):
        first, last = (len(data[:offset].decode(errors="surrogateescape")) for offset in found)
        yield first, last
        start = max(found[1], found[0] + 1)


def _first_match(terms: list[Term], text: str) -> Span | None:
    return next((found for term in terms for found in _matches(term, text)), None)


def _stand_in(text: str, removed: Span | None) -> Span:
    """The marker of the secret that matched."""
    start = removed[0] if removed else 0
    markers = (marker.span() for marker in MARKER.finditer(text))
    return min(markers, key=lambda span: abs(span[0] - start), default=(0, 0))


def _window(text: str, span: Span) -> tuple[str, Span]:
    """One line around a match, and the match's place in it."""
    start, end = span
    before = _collapsed(text[max(0, start - _LOOKED_AT) : start]).lstrip()
    if len(before) > _SIDE or start > _LOOKED_AT:
        before = before[-_SIDE:]
        if "⟧" in (unopened := before.partition("⟦")[0]):
            before = before[unopened.index("⟧") + 1 :]
        before = "…" + before
    matched = _collapsed(text[start : min(end, start + _LOOKED_AT)])
    rest = _collapsed(text[start : min(end, start + _LOOKED_AT) + _LOOKED_AT]).rstrip()
    if not before or before.endswith(" "):
        matched, rest = matched.lstrip(), rest.lstrip()
    line = clip(before + rest, min(len(before) + len(matched) + _SIDE, _LONGEST - len("…")))
    return line, (len(before), min(len(before) + len(matched), len(line)))


def _collapsed(text: str) -> str:
    return " ".join(f"|{text}|".split())[1:-1]


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        elif start < end:
            merged.append((start, end))
    return merged


def _location(passage: _Passage, stores: list[Store]) -> Location | None:
    thread, origin = passage.hit.thread, passage.origin
    if not (thread and origin and (session := _name_to_read(thread, origin, stores))):
        return None
    at, thread_id = origin.position, origin.thread or thread.entry.id
    coordinates = at.source_ordinal, at.record_index, at.physical_line, at.byte_start
    return Location(session, thread_id, *coordinates)


def _name_to_read(thread: Thread, origin: Origin, stores: list[Store]) -> str | None:
    """The selector of the file that holds a record."""
    store, entry = thread.store, thread.entry
    if origin.inherited:
        history = store.history(entry)  # A snapshot's earlier files have no names.
        return history[origin.inherited - 1].path if origin.inherited <= len(history) else None
    if isinstance(store, FrozenStore) and origin.thread in store.snapshot(entry).subagent_ids:
        return f"{entry.frozen_id}:{origin.thread}"
    return sole_name(entry, stores)

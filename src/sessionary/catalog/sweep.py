"""The passes of one search: near the given directories, then everywhere, then tool output."""

import time
from collections import defaultdict
from collections.abc import Iterator

from sessionary.catalog.blocks import SEPARATOR, Kind
from sessionary.catalog.current import Catalog, size_of
from sessionary.catalog.history import History
from sessionary.catalog.inventory import Family, Thread, is_past
from sessionary.catalog.query import Query
from sessionary.catalog.ranking import TIERS, Hit, Match, Prompt, Tier
from sessionary.catalog.results import LARGE_SCAN_BYTES, SearchOptions
from sessionary.catalog.scanning import Scan, scanned
from sessionary.discovery.scope import Scope, as_recorded, is_below, is_laid_out_in
from sessionary.errors import usage_error


class TooLarge(Exception):
    def __init__(self, threads: list[Thread]) -> None:
        self.threads = threads


class Sweep:
    def __init__(
        self, catalog: Catalog, query: Query, options: SearchOptions, scope: Scope
    ) -> None:
        self.began = time.monotonic()
        self.catalog, self.query, self.options, self.scope = catalog, query, options, scope
        self.directories = [as_recorded(cwd, catalog.places) for cwd in options.cwds]
        self.tiers = chosen_tiers(options, query)
        self.history = History()
        self.searched: list[Thread] = []
        self.is_widened = False
        self.wants_only_phrase = False
        """An earlier pass has found the words apart, so only the phrase would be better."""
        milliseconds = options.deadline_ms
        self._deadline = None if milliseconds is None else self.began + milliseconds / 1000
        self.families = catalog.inventory.families(self._deadline)
        self.is_cut_short = bool(catalog.inventory.unreached)
        recent = [f for f in self.families if scope.overlaps(float("-inf"), f.last_active)]
        self.near = {f for f in recent if self._is_near(f)} if self.directories else set()
        self.first = [f for f in recent if f in self.near] if self.directories else recent
        self.rest = [f for f in recent if f not in self.near] if self.directories else []
        self._matches: dict[object, Match] = {}

    def run(self) -> None:
        self._search(self.first, is_near=bool(self.directories))
        if self.directories and self._goes_on():
            self.is_widened = True
            self._search(self.rest, is_near=False)
        if "content" in self.tiers and not self.options.no_deep and self._goes_on():
            self.tiers.append("deep")
            self._search_blocks(self.first + self.rest, ["tool"], "deep")

    def matches(self) -> Iterator[Match]:
        found = (m for m in self._matches.values() if not m.family or self._is_in_time(m.family))
        needed = self.query.all_terms
        return (match for match in found if not self.query.is_words or match.terms == needed)

    def excess(self, threads: list[Thread], stale: list[Thread]) -> list[Thread] | None:
        """The files that make a pass too large, if it is.

        The usual threshold guards against a long wait, so it counts only what must be indexed.
        """
        if (limit := self.options.large_scan_bytes) is not None:
            return threads if size_of(threads) > limit else None
        return stale if not self.query.is_words and size_of(stale) > LARGE_SCAN_BYTES else None

    def _goes_on(self) -> bool:
        """Several words are answered only by their phrase: apart, they turn up by chance."""
        if self.query.phrase is None:
            return all(match.is_incidental for match in self.matches())
        if any(hit.found.is_phrase for match in self.matches() for hit in match.hits):
            return False
        self.wants_only_phrase = any(self.matches())
        return True

    @property
    def _scan(self) -> Scan:
        return self.query.scan_for_phrase if self.wants_only_phrase else self.query.scan_each

    def _search(self, families: list[Family], *, is_near: bool) -> None:
        if "history" in self.tiers:
            self._search_history(is_near)
        threads = [thread for family in families for thread in family.threads]
        stale = self.catalog.stale(threads) if self.tiers != ["history"] else []
        tier = next((tier for tier in self.tiers if tier in ("content", "deep")), None)
        is_guarded = tier and not self.options.allow_large_scan
        excess = self.excess(threads, stale) if is_guarded else None
        if not excess:
            self.catalog.read(stale, self._deadline)
            self.is_cut_short |= bool(self.catalog.stale(stale))
        if "meta" in self.tiers:
            self._search_titles(families)
        if excess:
            raise TooLarge(excess)
        if tier:
            kinds: list[Kind] = ["opening", "user", "assistant"]
            if not self.query.is_words:
                kinds.append("context")
            if tier == "deep":
                kinds.append("tool")
            self.searched += self._search_blocks(families, kinds, tier)

    def _search_titles(self, families: list[Family]) -> None:
        titles = [(family.title or "").encode(errors="replace") for family in families]
        for index, found in self._scan(titles).items():
            self._match(families[index]).hits.append(Hit(found, "title", "meta"))

    def _search_blocks(self, families: list[Family], kinds: list[Kind], tier: Tier) -> list[Thread]:
        timely = filter(self._is_in_time, families) if self.scope.until else families
        owners = {t.number: (f, t) for f in timely for t in f.threads if t.summary}
        with self.catalog.cache.reading(owners):
            findings = scanned(self.catalog.cache, owners, kinds, self._scan, self._has_time)
            for (number, kind, is_inline, _), found in findings:
                family, thread = owners[number]
                is_delegated = bool(is_inline) or thread is not family.main
                self._match(family).hits.append(Hit(found, kind, tier, is_delegated, thread))
        return [thread for _, thread in owners.values()]

    def _has_time(self) -> bool:
        is_late = is_past(self._deadline)
        self.is_cut_short |= is_late
        return not is_late

    def _search_history(self, is_near: bool) -> None:
        sessions: defaultdict[tuple[str, str], list[Prompt]] = defaultdict(list)
        self.history = History()
        for store in self.catalog.inventory.stores:
            for prompt in self.history.prompts(store):
                sessions[prompt.runtime, prompt.session_id].append(prompt)
        families = {(f.main.entry.runtime, f.main.entry.id): f for f in self.families}
        listed = list(sessions.items())
        texts = [SEPARATOR.join(p.text.encode() for p in prompts) for _, prompts in listed]
        for index, found in self._scan(texts).items():
            key, prompts = listed[index]
            family = families.get(key)
            match = self._blank(family) if family else self._remembered(prompts)
            if match and match.is_near == is_near:
                match = self._matches.setdefault(family or key, match)
                match.prompts = prompts
                match.hits.append(Hit(found, "user", "history"))

    def _remembered(self, prompts: list[Prompt]) -> Match | None:
        """A session whose transcript is gone."""
        times = [prompt.time for prompt in prompts if prompt.time] or [0]
        if not self.scope.overlaps(min(times), max(times)):
            return None
        first = prompts[0]
        is_near = any(first.cwd and is_below(first.cwd, name) for name in self.directories)
        return Match(first.runtime, first.session_id, max(times), is_near, None, [])

    def _match(self, family: Family) -> Match:
        if (match := self._matches.get(family)) is None:
            match = self._matches[family] = self._blank(family)
        return match

    def _blank(self, family: Family) -> Match:
        entry = family.main.entry
        return Match(entry.runtime, entry.id, family.last_active, family in self.near, family, [])

    def _is_in_time(self, family: Family) -> bool:
        if not (self.scope.since or self.scope.until):
            return True
        end = family.last_active
        return self.scope.overlaps(min(family.started or end, end), end)

    def _is_near(self, family: Family) -> bool:
        if recorded := family.header.cwd:
            return any(is_below(recorded, directory) for directory in self.directories)
        main = family.main
        return any(is_laid_out_in(main.store, main.entry, name) for name in self.directories)


def chosen_tiers(options: SearchOptions, query: Query) -> list[Tier]:
    usual = ("meta", "content") if query.is_words else ("history", "meta", "content")
    chosen = {name.lower() for name in (usual if options.tiers is None else options.tiers)}
    if not chosen or chosen.difference(TIERS):
        message = f"{','.join(options.tiers or ())!r} is not a list of tiers."
        raise usage_error(message, f"Choose among {', '.join(TIERS)}.")
    if options.include_tools or "deep" in chosen:
        chosen = chosen - {"content"} | {"deep"}
    return [tier for tier in TIERS if tier in chosen]

"""Which threads the stores hold now, which of them the cache knows, and how they form sessions."""

import os
import time
from collections.abc import Iterator

from msgspec import Struct

from sessionary.catalog.cache import Address, Cache, State
from sessionary.catalog.records import Summary, entry_stamp, file_stamp
from sessionary.frozen.store import FrozenStore
from sessionary.providers.store import Entry, Header, Store


class Thread(Struct, gc=False, eq=False):
    """A thread of a store, with what the cache knows of its present file."""

    store: Store
    entry: Entry
    number: int = 0
    """Its key in the cache, once it has a `summary`."""
    header: Header | None = None
    summary: Summary | None = None

    @property
    def address(self) -> Address:
        return _store_key(self.store), _name(self.entry), entry_stamp(self.entry)

    def is_read(self) -> bool:
        """Whether the cache has its text, and no other file that it draws on has changed."""
        if (summary := self.summary) is None:
            return False
        if summary.lacks_history and all(file.path for file in self.store.history(self.entry)):
            return False
        companions = summary.companions
        return not companions or all(file_stamp(path) == stamp for path, stamp in companions)


class Family(Struct, gc=False, eq=False):
    """A session: its main thread, then its sub-agents at every depth."""

    main: Thread
    header: Header
    threads: list[Thread]

    @property
    def title(self) -> str | None:
        """Not yet redacted."""
        main = self.main
        recorded = main.summary.title if main.summary else None
        return main.store.title(main.entry) or recorded or self.header.name

    @property
    def started(self) -> float | None:
        return self.main.summary.started if self.main.summary else None

    @property
    def last_active(self) -> float:
        return self.main.entry.mtime_ns / 1e9


class Inventory:
    """Making one drops from the cache every thread whose file has gone."""

    def __init__(self, stores: list[Store], cache: Cache) -> None:
        self.stores = stores
        self.threads: list[Thread] = []
        self.unreached: list[Thread] = []
        """Those whose headers `families` had no budget left to read."""
        self.header_count = 0
        self._cache = cache
        ours = {_store_key(store) for store in stores}
        # The stores of other homes are left alone, for as long as they exist.
        keys = [key for key in cache.stores() if key in ours or not file_stamp(_root(key))]
        unmatched = {key: cache.threads(key) for key in keys}
        for store in stores:
            self.threads += _threads(store, unmatched.get(_store_key(store), {}))
        rows = ((key, name, row) for key in keys for name, row in unmatched[key].items())
        if gone := [row[0] for key, name, row in rows if not _is_other_snapshot(key, name)]:
            with cache.writing():
                cache.forget(gone)

    def families(
        self, deadline: float | None = None, budget: int | None = None, first: str | None = None
    ) -> list[Family]:
        """Every session. Of new files, those that seem to be of `first` are looked at first."""
        self._read_headers(deadline, budget, first)
        families: dict[int, Family] = {}
        children = []
        for thread in self.threads:
            if (header := thread.header) is None or header.is_throwaway:
                continue
            if header.parent_id is None or thread.store.is_session(thread.entry):
                families[id(thread.entry)] = Family(thread, header, [thread])
            else:
                children.append((thread, header))
        for child, header in children:
            if family := next(filter(None, map(families.get, _ancestors(child))), None):
                family.threads.append(child)
            else:
                families[id(child.entry)] = Family(child, header, [child])
        return list(families.values())

    def _read_headers(self, deadline: float | None, budget: int | None, first: str | None) -> None:
        waiting = [thread for thread in self.threads if thread.header is None]
        waiting.sort(key=lambda thread: -thread.entry.mtime_ns)
        if first:
            waiting.sort(key=lambda thread: not thread.store.is_in(thread.entry, first))
        read = []
        for thread in waiting[:budget]:
            if is_past(deadline):
                break
            problems = len(thread.store.problems)
            thread.header = thread.store.header(thread.entry)
            read.append((thread, thread.header, len(thread.store.problems) == problems))
        self.header_count, self.unreached = len(read), waiting[len(read) :]
        if read:
            with self._cache.writing():
                for thread, header, is_sound in read:
                    self._cache.save_header(thread.address, header if is_sound else None)


def is_past(deadline: float | None) -> bool:
    return deadline is not None and time.monotonic() >= deadline


def _threads(store: Store, cached: dict[bytes, tuple[int, str, State]]) -> Iterator[Thread]:
    """Takes each thread's row out of `cached`, which leaves the rows of those that have gone."""
    for entry in store.entries:
        row = cached.pop(_name(entry), None)
        if row is None or row[1] != entry_stamp(entry):
            yield Thread(store, entry)
            continue
        number, _, state = row
        if state.header:
            store.remember(entry, state.header)  # A store that has a fresher one keeps that.
        yield Thread(store, entry, number, state.header and store.header(entry), state.summary)


def _ancestors(thread: Thread) -> Iterator[int]:
    """The identities of their entries, nearest first. Parents that form a ring end it."""
    seen, entry = {id(thread.entry)}, thread.store.parent(thread.entry)
    while entry is not None and id(entry) not in seen:
        seen.add(id(entry))
        yield id(entry)
        entry = thread.store.parent(entry)


def _is_other_snapshot(store_key: bytes, name: bytes) -> bool:
    """The vault lists only the snapshots that a command wants, but the others still exist."""
    is_vault = store_key.startswith(f"{FrozenStore.runtime}:".encode())
    return is_vault and bool(file_stamp(name.partition(b"\0")[2]))


def _store_key(store: Store) -> bytes:
    return os.fsencode(f"{store.runtime}:{store.root}")


def _root(store_key: bytes) -> bytes:
    return store_key.partition(b":")[2]


def _name(entry: Entry) -> bytes:
    """A database holds many threads under one path."""
    return f"{entry.id}\0{entry.path}".encode(errors="surrogateescape")

"""The cache, brought up to date for the threads that a command needs."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from sessionary.catalog.cache import (
    IN_MEMORY,
    TEMPORARY,
    Cache,
    Damaged,
    Unavailable,
    cache_path,
    discard,
    is_damage,
)
from sessionary.catalog.inventory import Inventory, Thread, is_past
from sessionary.catalog.records import Digest, Unread
from sessionary.files import scratch_file
from sessionary.parallel import Executor, run_batch
from sessionary.places import Places
from sessionary.privacy.fingerprint import rules_fingerprint
from sessionary.progress import OnProgress, Progress, unobserved
from sessionary.providers.store import Store
from sessionary.sources.walk import ScanProblem

T = TypeVar("T")

# Learning a thread's secrets slows its reading, and only a thread that is shown needs them. So a
# large batch leaves that for later, except for files that it would hurt to read a second time.
_SMALL_BATCH = 32 << 20
_LARGE_FILE = 32 << 20
_TOO_LARGE_TO_HOLD = 256 << 20
_SOURCE_BYTES_PER_COMMIT = 32 << 20
_THREADS_PER_COMMIT = 1000


class Catalog:
    def __init__(
        self,
        cache: Cache,
        places: Places,
        stores: list[Store],
        executor: Executor | None,
        on_progress: OnProgress,
    ) -> None:
        self.cache = cache
        self.places = places
        self.inventory = Inventory(stores, cache)
        self.unread: dict[Thread, Unread] = {}
        self.files_read = self.bytes_read = 0
        self._executor = executor
        self._on_progress = on_progress

    @cached_property
    def _rules(self) -> str:
        return rules_fingerprint(self.places)

    def problems(self) -> list[Unread]:
        """Every file or folder that could not be read, once each."""
        found = {
            problem.path: Unread(store.runtime, problem.path, _why(problem))
            for store in self.inventory.stores
            for problem in store.problems
        }
        found |= {unread.path: unread for unread in self.unread.values()}
        return [found[path] for path in sorted(found)]

    def stale(self, threads: Iterable[Thread]) -> list[Thread]:
        return [thread for thread in threads if not thread.is_read() and thread not in self.unread]

    def is_learned(self, thread: Thread) -> bool:
        summary = thread.summary
        return summary is not None and summary.rules == self._rules and thread.is_read()

    def read(self, stale: list[Thread], deadline: float | None = None) -> None:
        """Put the text of these threads in the cache. Those that time ran out for have none."""
        is_small = size_of(stale) <= _SMALL_BATCH
        self._read({t: is_small or t.entry.size >= _LARGE_FILE for t in stale}, deadline)

    def learn(self, threads: Iterable[Thread]) -> None:
        """Put in the cache the secrets that these threads teach, as well as their text."""
        self._read({t: True for t in threads if not self.is_learned(t) and t not in self.unread})

    def _read(self, learning: dict[Thread, bool], deadline: float | None = None) -> None:
        if not learning:
            return
        for thread in learning:
            thread.summary = None
        total, done, saved = size_of(learning), 0, 0
        ready: list[tuple[Thread, Digest | Unread]] = []
        for thread, outcome in () if is_past(deadline) else self._digests(learning):
            ready.append((thread, outcome))
            done += thread.entry.size
            if done - saved >= _SOURCE_BYTES_PER_COMMIT or len(ready) >= _THREADS_PER_COMMIT:
                self._save(ready)
                ready, saved = [], done
            self._on_progress(Progress("collecting", done, total))
            if is_past(deadline):
                break
        self._save(ready)

    def _digests(self, learning: dict[Thread, bool]) -> Iterator[tuple[Thread, Digest | Unread]]:
        from sessionary.catalog.digest import digest, job_for  # A warm command decodes nothing.

        threads = list(learning)
        jobs = [
            job_for(thread.store, thread.entry, index, self._rules if learning[thread] else None)
            for index, thread in enumerate(threads)
        ]
        ordinary = [job for job in jobs if job.size < _TOO_LARGE_TO_HOLD]
        work = partial(digest, self.places)
        for job, outcome in run_batch(work, ordinary, lambda job: job.size, self._executor):
            yield threads[job.index], outcome
        for job in jobs:
            if job.size >= _TOO_LARGE_TO_HOLD:
                # Its size makes the caller save it at once, while the shelf is still open.
                with scratch_file(job.size) as shelf:
                    yield threads[job.index], work(job, shelf)

    def _save(self, ready: list[tuple[Thread, Digest | Unread]]) -> None:
        with self.cache.writing():
            for thread, outcome in ready:
                if isinstance(outcome, Unread):
                    self.unread[thread] = outcome
                    self.cache.forget_at(thread.address)
                else:
                    thread.number = self.cache.save(thread.address, thread.header, outcome)
                    thread.summary = outcome.summary
                    self.files_read += 1
                    self.bytes_read += thread.entry.size


def with_catalog(
    work: Callable[[Catalog], T],
    places: Places,
    stores: Callable[[], list[Store]],
    *,
    use_cache: bool = True,
    executor: Executor | None = None,
    on_progress: OnProgress = unobserved,
) -> T:
    """Run `work`, and run it again if the cache fails it: on a new file, or on a private one."""
    path = cache_path(places)

    def attempt(location: Path | str, *, is_seeded: bool = False) -> T:
        with Cache(location) as cache:
            if is_seeded:
                cache.copy(path)
            return work(Catalog(cache, places, stores(), executor, on_progress))

    is_sound = False
    for _ in range(2 if use_cache else 0):
        try:
            return attempt(path)
        except (sqlite3.Error, Damaged, Unavailable) as error:
            if is_sound := not is_damage(error):
                break
            discard(path)
    try:
        return attempt(TEMPORARY, is_seeded=is_sound)
    except (sqlite3.Error, Damaged, Unavailable):
        return attempt(IN_MEMORY)


def _why(problem: ScanProblem) -> str:
    if problem.reason == "depth-budget":
        return "It lies too deep in its store. Name its transcripts by their paths."
    return "It cannot be read. Check that it is whole, its permissions, and where any link leads."


def size_of(threads: Iterable[Thread]) -> int:
    return sum(thread.entry.size for thread in threads)

"""The sessions of a directory and a span of time."""

import os
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cache
from pathlib import PureWindowsPath

from msgspec import Struct

from sessionary.errors import SessionaryError, usage_error
from sessionary.places import Places, StrPath
from sessionary.providers.store import Entry, Store
from sessionary.times import parse_bound


class Scope(Struct, frozen=True):
    directory: str | None = None
    """None means everywhere."""
    since: datetime | None = None
    until: datetime | None = None

    @classmethod
    def of(
        cls,
        places: Places,
        directory: StrPath | None,
        since: str | None,
        until: str | None,
        *,
        may_be_instant: bool = False,
    ) -> "Scope":
        now = datetime.now(UTC)
        scope = cls(
            None if directory is None else as_recorded(directory, places),
            None if since is None else parse_bound(since, upper=False, now=now),
            None if until is None else parse_bound(until, upper=True, now=now),
        )
        is_instant = may_be_instant and scope.since == scope.until
        if scope.since and scope.until and scope.since >= scope.until and not is_instant:
            raise usage_error("--since is not before --until.", "Swap them, or widen the span.")
        return scope

    def covers_time(self, entry: Entry) -> bool:
        return self.overlaps(entry.mtime_ns / 1e9, entry.mtime_ns / 1e9)

    def overlaps(self, start: float, end: float) -> bool:
        """Whether any of a span, in seconds since 1970, lies between the bounds."""
        if self.since and end < self.since.timestamp():
            return False
        return not self.until or start < self.until.timestamp()

    def covers(self, store: Store, entry: Entry) -> bool:
        if not self.covers_time(entry):
            return False
        if self.directory is None:
            return True
        if recorded := store.header(entry).cwd:
            return _real(recorded) == _real(self.directory)
        return is_laid_out_in(store, entry, self.directory)


def as_recorded(directory: StrPath, places: Places) -> str:
    """An absolute name. One from Windows is that already, wherever its sessions were copied to."""
    return str(directory if _is_foreign(os.fspath(directory)) else places.resolve(directory))


def is_laid_out_in(store: Store, entry: Entry, directory: str) -> bool:
    return any(store.is_in(entry, name) for name in {directory, _real(directory)})


def is_below(recorded: str, directory: str) -> bool:
    """Whether a recorded directory is `directory` or one of its descendants."""
    return os.path.join(_real(recorded), "").startswith(os.path.join(_real(directory), ""))


class DiscoveryCoverage(Struct, frozen=True, rename="camel"):
    complete: bool
    reasons: list[str]
    entries_inspected: int
    source_bytes: int
    metadata_bytes_read: int
    omitted_candidates: int

    @classmethod
    def of(
        cls, stores: list[Store], omitted: int, reasons: Iterable[str] = (), bytes_read: int = 0
    ) -> "DiscoveryCoverage":
        """`omitted` sessions were cut by a limit, and `reasons` add to the stores' own."""
        problems = {f"{s.runtime}:{problem.reason}" for s in stores for problem in s.problems}
        reasons = sorted(problems.union(reasons)) + ["result-limit"] * bool(omitted)
        sizes = [entry.size for store in stores for entry in store.entries]
        return cls(not reasons, reasons, len(sizes), sum(sizes), bytes_read, omitted)


def sessions_in(
    stores: Iterable[Store], scope: Scope, limit: int | None = None
) -> tuple[list[tuple[Store, Entry]], DiscoveryCoverage]:
    """The sessions in scope, newest first, and what the scan could not see."""
    stores = list(stores)
    listed = [(store, entry) for store in stores for entry in store.entries]
    found = [(s, entry) for s, entry in listed if scope.covers(s, entry) and s.is_session(entry)]
    found.sort(key=lambda pair: (-pair[1].mtime_ns, pair[1].selector))
    return found[:limit], DiscoveryCoverage.of(stores, len(found[limit:]) if limit else 0)


def require_whole_scan(coverage: DiscoveryCoverage) -> None:
    if not coverage.complete:
        message = f"Not every session could be checked ({', '.join(coverage.reasons)})."
        hint = "Name the session by its id, or run `session doctor` to see what is in the way."
        raise SessionaryError("E_UNAVAILABLE", message, hint, details={"discovery": coverage})


def _is_foreign(directory: str) -> bool:
    return not os.path.isabs(directory) and PureWindowsPath(directory).is_absolute()


@cache
def _real(directory: str) -> str:
    if _is_foreign(directory):
        return PureWindowsPath(directory).as_posix().lower()
    # A path recorded on another system must not be taken as relative to ours.
    is_local = os.path.isabs(directory) and "\0" not in directory
    return os.path.normcase(os.path.realpath(directory)) if is_local else directory

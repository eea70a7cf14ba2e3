"""Taking snapshots of one session or many."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import Struct, field

from sessionary.catalog.current import Catalog, with_catalog
from sessionary.discovery.scope import DiscoveryCoverage, sessions_in
from sessionary.discovery.stores import live_stores
from sessionary.errors import Failed, SessionaryError, explaining_os_errors, usage_error
from sessionary.exporting.choosing import choose_one, scope_of
from sessionary.exporting.options import Criteria
from sessionary.frozen.manifest import ARCHIVE, Manifest, Snapshot, read_manifest
from sessionary.frozen.vault import Vault, delete, draft_path, sync_folder, vault_path
from sessionary.keeping.planning import Ids, Plan, slug
from sessionary.parallel import Executor, run_batch
from sessionary.places import Places, StrPath
from sessionary.progress import Meter, OnProgress, Progress, unobserved
from sessionary.providers import store_type
from sessionary.providers.store import Store

_Draft = tuple[Snapshot, list[str]]
"""A snapshot that is written but not published, and the ids of those that it makes needless."""


class Frozen(Struct, frozen=True, rename="camel"):
    id: str
    session: str
    frozen_at: str
    path: str
    source_bytes: int
    stored_bytes: int
    is_new: bool
    """False if this snapshot was there already, and the session has not changed since."""
    replaced: list[str]
    """Earlier snapshots that were deleted because this one holds all their bytes."""


class FreezeResult(Struct, rename="camel"):
    frozen: list[Frozen] = field(default_factory=list)
    unchanged: int = 0
    failed: list[Failed] = field(default_factory=list)
    discovery: DiscoveryCoverage | None = None


class _Task(Struct, frozen=True):
    plan: Plan
    snapshot: Snapshot
    replaceable: list[str]


@explaining_os_errors()
def freeze(
    session: StrPath | None = None,
    *,
    name: str | None = None,
    criteria: Criteria | None = None,
    places: Places | None = None,
) -> FreezeResult:
    """Take a snapshot of one session, which is chosen as `export` chooses it.

    `name` ends the snapshot's id, and keeps it from ever being replaced. Without a name, a
    session that has not changed keeps the snapshot that it has.
    """
    places = places or Places()
    if name is not None:
        _check_name(name, places)
    chosen, discovery = choose_one(session, criteria or Criteria(), places, None)
    entry = chosen.entry
    if entry.frozen_id:
        message = f"{entry.frozen_id} is a snapshot already."
        raise usage_error(message, f"To freeze it anew, first `session restore {entry.frozen_id}`.")
    plan = Plan.of(store_type(entry.runtime)(entry.root), chosen)
    vault = Vault(vault_path(places))
    with vault.changing():
        kept = None if name else _Kept(vault).current(plan)
        if kept and _is_intact(vault.path / kept.id):
            return FreezeResult([_frozen(vault, kept, None)], 1, [], discovery)
        (task,) = _tasks(vault, [plan], name)
        return FreezeResult([_publish(vault, *_write(vault.path, task))], 0, [], discovery)


@explaining_os_errors()
def freeze_all(
    *,
    criteria: Criteria | None = None,
    places: Places | None = None,
    executor: Executor | None = None,
    on_progress: OnProgress = unobserved,
) -> FreezeResult:
    """Take a snapshot of each session that meets `criteria` and has changed since its last.

    One failure does not stop the rest: see `failed`. Compressing and hashing release the GIL,
    so threads will do for `executor`.
    """
    places, result = places or Places(), FreezeResult()
    plans = list(_plans(criteria or Criteria(), places, result))
    vault = Vault(vault_path(places))
    if all(map(_Kept(vault).current, plans)):
        vault.mend_index()
        result.unchanged = len(plans)
        return result
    with vault.changing():
        kept = _Kept(vault)  # Another process may have done the work while we waited.
        tasks = _tasks(vault, [plan for plan in plans if not kept.current(plan)], None)
        result.unchanged = len(plans) - len(tasks)
        meter = Meter(on_progress, "packaging", sum(map(_size, tasks)))
        with vault.lease() as lease:
            work = partial(_try_write, vault.path, lease)
            for task, outcome in run_batch(work, tasks, _size, executor):
                _record(result, vault, outcome)
                meter.advance(_size(task))
    result.frozen.sort(key=lambda frozen: frozen.id)
    on_progress(Progress("complete"))
    return result


def _check_name(name: str, places: Places) -> None:
    """An id is shown wherever sessions are listed, and cannot be redacted there."""
    from sessionary.privacy.redactor import Redactor

    if Redactor.for_project(places, str(places.cwd)).redact_id(name) != name:
        raise usage_error("The name holds a credential, which its id would show.", "Use another.")
    slug(name)


class _Kept:
    """The vault's snapshots by session, newest first."""

    def __init__(self, vault: Vault) -> None:
        self._path = str(vault.path)
        self._of: defaultdict[tuple[str, str], list[Snapshot]] = defaultdict(list)
        for snapshot in vault.newest_first():
            self._of[snapshot.key].append(snapshot)

    def current(self, plan: Plan) -> Snapshot | None:
        """A snapshot of the session as it is now, whose archive has the size that it should."""
        for snapshot in self._of[plan.key]:
            with suppress(OSError):
                if snapshot.fingerprint == plan.fingerprint:
                    size = os.path.getsize(f"{self._path}/{snapshot.id}/{ARCHIVE}")
                    return snapshot if size == snapshot.stored_bytes else None
        return None

    def replaceable(self, plan: Plan) -> list[str]:
        return [snapshot.id for snapshot in self._of[plan.key] if snapshot.name is None]


def _plans(criteria: Criteria, places: Places, result: FreezeResult) -> Iterator[Plan]:
    if criteria.match is not None:
        raise usage_error("Sessions to freeze cannot be chosen by their words.", "Name each one.")
    scope = scope_of(criteria, places)
    stores = with_catalog(_with_headers, places, partial(live_stores, places, criteria.runtime))
    found, result.discovery = sessions_in(stores, scope, criteria.limit)
    for store, entry in found:
        try:
            yield Plan.of(store, store.session(entry))
        except Exception as error:
            result.failed.append(Failed.of(entry.selector, error))


def _with_headers(catalog: Catalog) -> list[Store]:
    """The stores, told each header by the cache so that no unchanged file is opened."""
    catalog.inventory.families()
    return catalog.inventory.stores


def _tasks(vault: Vault, plans: Sequence[Plan], name: str | None) -> list[_Task]:
    kept, ids = _Kept(vault), Ids([*vault.snapshots, *vault.unreadable])
    return [_Task(plan, plan.snapshot(name, ids), kept.replaceable(plan)) for plan in plans]


def _size(task: _Task) -> int:
    return task.snapshot.source_bytes


def _try_write(vault: Path, lease: Path, task: _Task) -> _Draft | Failed:
    """A worker can outlast a batch that was stopped, and must then leave no draft behind."""
    try:
        lease.stat()
        draft = _write(vault, task)
        if not lease.exists():
            delete(draft_path(vault, task.snapshot.id))
        return draft
    except Exception as error:  # Even a fault of ours in one session must not cost the others.
        return Failed.of(task.plan.session.entry.selector, error)


def _write(vault: Path, task: _Task) -> _Draft:
    from sessionary.frozen.packing import pack
    from sessionary.keeping.replacing import made_needless

    earlier: list[Manifest] = []
    for frozen_id in task.replaceable:
        with suppress(OSError, SessionaryError):  # What cannot be compared is never replaced.
            earlier.append(read_manifest(vault / frozen_id))
    draft = draft_path(vault, task.snapshot.id)
    draft.mkdir(mode=0o700)
    try:
        snapshot, held = pack(draft, task.snapshot, task.plan.pieces(), earlier)
        covered = list(made_needless(draft, held, earlier))
    except BaseException:
        delete(draft)  # On a full disk, this makes room for the next session.
        raise
    sync_folder(draft)
    return snapshot, covered


def _record(result: FreezeResult, vault: Vault, outcome: _Draft | Failed) -> None:
    if isinstance(outcome, Failed):
        result.failed.append(outcome)
        return
    try:
        result.frozen.append(_publish(vault, *outcome))
    except OSError as error:
        result.failed.append(Failed.of(outcome[0].selector, error))


def _publish(vault: Vault, snapshot: Snapshot, covered: list[str]) -> Frozen:
    vault.add(snapshot)
    replaced = [frozen_id for frozen_id in covered if frozen_id in vault.snapshots]
    for frozen_id in replaced:
        vault.remove(frozen_id)
    return _frozen(vault, snapshot, replaced)


def _frozen(vault: Vault, snapshot: Snapshot, replaced: list[str] | None) -> Frozen:
    return Frozen(
        snapshot.id,
        snapshot.selector,
        snapshot.frozen_at,
        str(vault.path / snapshot.id),
        snapshot.source_bytes,
        snapshot.stored_bytes,
        is_new=replaced is not None,
        replaced=replaced or [],
    )


def _is_intact(folder: Path) -> bool:
    from sessionary.frozen.packing import checked_archive

    with suppress(OSError, SessionaryError), checked_archive(folder, read_manifest(folder)):
        return True
    return False

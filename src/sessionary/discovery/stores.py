"""All the stores in which sessions may lie."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from sessionary.frozen.store import FrozenStore
from sessionary.frozen.vault import vault_path
from sessionary.places import Places
from sessionary.providers import runtimes, store_type
from sessionary.providers.store import Entry, Session, Store


def live_stores(places: Places, runtime: str | None = None) -> list[Store]:
    """The stores of one agent, or of all. Nothing is listed until a store is asked."""
    names = runtimes() if runtime is None else [runtime]
    return [store for name in names for store in store_type(name).at(places)]


def open_stores(places: Places, runtime: str | None = None) -> list[Store]:
    """Stores that hold each session once: live, or else as its latest snapshot."""
    live = live_stores(places, runtime)
    return [*live, FrozenStore(str(vault_path(places)), runtime, live)]


def frozen_store(places: Places, runtime: str | None = None) -> FrozenStore:
    """Every snapshot, whether or not its session is still live."""
    return FrozenStore(str(vault_path(places)), runtime)


def sole_name(entry: Entry, stores: Iterable[Store]) -> str:
    """A selector that fits no other thread: the path, where a copied file has the same id."""
    namesakes = sum(len(s.by_id.get(entry.id, ())) for s in stores if s.runtime == entry.runtime)
    return entry.path if namesakes > 1 and not entry.frozen_id else entry.exact_selector


@contextmanager
def opened(session: Session) -> Iterator[Session]:
    """The session with its files in place. Decode a session only inside this block."""
    if session.entry.frozen_id is None:
        yield session
        return
    from sessionary.frozen.thawing import thawed

    with thawed(session.entry) as native:
        yield native

"""The SQLite file that holds each thread's digest.

It keeps a rollback journal, not a write-ahead log: then it can be read on a read-only disk, and
what is deleted is gone from every file once the deletion is committed.
"""

import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

import msgspec
from isal.isal_zlib import crc32
from msgspec import Struct

from sessionary.catalog.blocks import BULKY, Block, Kind
from sessionary.catalog.records import Card, Details, Digest, Spend, Spending, Summary
from sessionary.events import Origin
from sessionary.files import private_folder
from sessionary.places import Places
from sessionary.providers.store import Header
from sessionary.version import __version__

TEMPORARY = ""
IN_MEMORY = ":memory:"

# Apart, so that the usual search does not leaf through the pages of tool output.
_BLOCK_TABLES = ("bulk", "talk")
_SCHEMA = """
CREATE TABLE threads (id INTEGER PRIMARY KEY AUTOINCREMENT, store BLOB, name BLOB, stamp TEXT,
    state BLOB, checksum INTEGER, UNIQUE (store, name));
CREATE INDEX threads_in_file_order ON threads (store);
CREATE TABLE details (thread INTEGER PRIMARY KEY, value BLOB, checksum INTEGER);
CREATE TABLE cards (thread INTEGER PRIMARY KEY, basis BLOB, value BLOB, checksum INTEGER);
CREATE TABLE spending (thread INTEGER PRIMARY KEY, value BLOB, checksum INTEGER);
""" + "".join(
    f"""
CREATE TABLE {table} (thread INTEGER, kind TEXT, is_inline INTEGER, text_checksum INTEGER,
    origins_checksum INTEGER, text BLOB, origins BLOB);
CREATE INDEX {table}_of_thread ON {table} (thread, kind);"""
    for table in _BLOCK_TABLES
)
_PARTS = ("details", "cards", "spending", *_BLOCK_TABLES)
_KEPT = Summary, Details, Card, Spend, Spending, Origin, Header
_LAYOUT = [kind.__struct_fields__ for kind in _KEPT]
# Another release may decode the same file differently, so its cache is of no use.
_VERSION = crc32(f"{__version__}{_SCHEMA}{_LAYOUT}".encode()) >> 1
_LOCK_WAIT_SECONDS = 20
_AMONG = "IN (SELECT value FROM json_each(?))"


class Damaged(Exception):
    """The file is corrupt, or another release wrote it."""


class Unavailable(Exception):
    """The file cannot be made, or another process removed what this one was about to read."""


class State(Struct, frozen=True, gc=False, array_like=True):
    """What is known of a thread's file. A listing needs only the header."""

    header: Header | None
    summary: Summary | None = None


Address = tuple[bytes, bytes, str]
"""A thread's store, its name within that, and the stamp of the file that was read."""

Text = tuple[int, Kind, bool, bytes]
"""A block's thread, kind, `is_inline` and stored text."""

_STATE = msgspec.msgpack.Decoder(State)
_DETAILS = msgspec.msgpack.Decoder(Details)
_CARD = msgspec.msgpack.Decoder(Card)


def cache_path(places: Places) -> Path:
    return places.folder("cache") / "catalog.sqlite"


def is_damage(error: BaseException) -> bool:
    """As opposed to a lock, or a disk that is full or cannot be written."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
    wrong = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR
    return isinstance(error, Damaged | sqlite3.DatabaseError) and code in wrong


def discard(path: Path) -> None:
    for name in (f"{path}-journal", path):
        with suppress(OSError):
            os.unlink(name)


class Cache:
    def __init__(self, location: Path | str) -> None:
        """`location` is a file, `TEMPORARY` or `IN_MEMORY`."""
        self.path = location if isinstance(location, Path) else None
        if self.path:
            _create_privately(self.path)
        self._db = sqlite3.connect(location, timeout=_LOCK_WAIT_SECONDS, isolation_level=None)

    def __enter__(self) -> Self:
        try:
            self._prepare()
        except BaseException:
            self._db.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def copy(self, path: Path) -> None:
        """Start from what another cache holds, if that is of any use."""
        with suppress(sqlite3.Error):
            source = sqlite3.connect(f"{path.as_uri()}?mode=ro", timeout=0, uri=True)
            try:
                source.execute("BEGIN")
                if source.execute("PRAGMA user_version").fetchone() == (_VERSION,):
                    source.backup(self._db)
            finally:
                source.close()

    def size(self) -> int:
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return int(self._db.execute(query).fetchone()[0])

    def stores(self) -> list[bytes]:
        return [store for (store,) in self._db.execute("SELECT DISTINCT store FROM threads")]

    def threads(self, store: bytes) -> dict[bytes, tuple[int, str, State]]:
        """Each thread's number, stamp and state, by its name."""
        query = "SELECT name, id, stamp, state, checksum FROM threads WHERE store = ? ORDER BY id"
        return {
            name: (number, stamp, _STATE.decode(_checked(state, checksum)))
            for name, number, stamp, state, checksum in self._db.execute(query, (store,))
        }

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def save_header(self, address: Address, header: Header | None) -> None:
        """Note a new or changed file, unless another process has just read all of it."""
        if self._find(address)[1] != address[2]:
            self._save_state(address, State(header))

    def save(self, address: Address, header: Header | None, digest: Digest) -> int:
        number = self._save_state(address, State(header, digest.summary))
        details = msgspec.msgpack.encode(digest.details)
        for table, value in (("details", details), ("spending", digest.spending)):
            self._db.execute(f"INSERT INTO {table} VALUES (?, ?, ?)", (number, value, crc32(value)))
        for block in digest.blocks:
            stored = block.stored_text, block.stored_origins
            row = number, block.kind, block.is_inline, *map(crc32, stored), *stored
            self._db.execute(f"INSERT INTO {_table(block.kind)} VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        return number

    def forget(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            self._db.execute("DELETE FROM threads WHERE id = ?", (number,))
            for table in _PARTS:
                self._db.execute(f"DELETE FROM {table} WHERE thread = ?", (number,))

    def forget_at(self, address: Address) -> None:
        if number := self._find(address)[0]:
            self.forget([number])

    @contextmanager
    def reading(self, numbers: Collection[int]) -> Iterator[None]:
        """A view that no other process can change, in which all these threads have digests."""
        with self._db:
            self._db.execute("BEGIN")
            query = f"SELECT count(*) FROM details WHERE thread {_AMONG}"
            if self._db.execute(query, (_array(numbers),)).fetchone() != (len(numbers),):
                raise Unavailable
            yield

    def details(self, numbers: Collection[int]) -> dict[int, Details]:
        query = f"SELECT thread, value, checksum FROM details WHERE thread {_AMONG}"
        rows = self._db.execute(query, (_array(numbers),))
        return {number: _DETAILS.decode(_checked(*stored)) for number, *stored in rows}

    def cards(self, numbers: Collection[int]) -> dict[tuple[int, bytes], Card]:
        """By the main thread's number, and the basis on which the card was made."""
        query = f"SELECT thread, basis, value, checksum FROM cards WHERE thread {_AMONG}"
        rows = self._db.execute(query, (_array(numbers),))
        return {(n, basis): _CARD.decode(_checked(*stored)) for n, basis, *stored in rows}

    def save_cards(self, cards: dict[tuple[int, bytes], Card]) -> None:
        """They only save time, so a cache that cannot be written does without."""
        query = "REPLACE INTO cards SELECT id, ?2, ?3, ?4 FROM threads WHERE id = ?1"
        with suppress(sqlite3.OperationalError), self.writing():
            for (number, basis), card in cards.items():
                value = msgspec.msgpack.encode(card)
                self._db.execute(query, (number, basis, value, crc32(value)))

    def spending(self, number: int) -> Spending:
        query = "SELECT value, checksum FROM spending WHERE thread = ?"
        return Spending.decode(_checked(*self._db.execute(query, (number,)).fetchone() or ()))

    def texts(self, numbers: Collection[int], kinds: Collection[Kind]) -> Iterator[Text]:
        """Every search runs this loop."""
        query = "SELECT thread, kind, is_inline, text, text_checksum FROM {}"
        query += f" WHERE thread {_AMONG} AND +kind IN ({','.join('?' * len(kinds))})"
        for table in sorted(set(map(_table, kinds))):
            rows = self._db.execute(query.format(table), (_array(numbers), *kinds))
            for number, kind, is_inline, text, checksum in rows:
                yield number, kind, is_inline, _checked(text, checksum)

    def blocks(self, number: int, kind: Kind) -> Iterator[Block]:
        query = "SELECT is_inline, text, text_checksum, origins, origins_checksum"
        query += f" FROM {_table(kind)} WHERE thread = ? AND kind = ?"
        for is_inline, *stored in self._db.execute(query, (number, kind)):
            yield Block(kind, is_inline, _checked(*stored[:2]), _checked(*stored[2:]))

    def _prepare(self) -> None:
        # Checksums catch what a power cut can do to a file that never waits for the disk.
        self._db.executescript("PRAGMA secure_delete = ON; PRAGMA synchronous = OFF")
        if self._version() == 0:
            self._db.executescript("PRAGMA page_size = 16384; PRAGMA auto_vacuum = FULL")
            with self.writing():
                if self._version() == 0:
                    for statement in _SCHEMA.split(";"):
                        self._db.execute(statement)
                    self._db.execute(f"PRAGMA user_version = {_VERSION}")
        if self._version() != _VERSION:
            raise Damaged

    def _version(self) -> object:
        return self._db.execute("PRAGMA user_version").fetchone()[0]

    def _save_state(self, address: Address, state: State) -> int:
        """A thread keeps its number, so that a process that knows it reads the newer digest."""
        try:
            value = msgspec.msgpack.encode(state)
        except UnicodeEncodeError:  # The header quotes a file name that is not UTF-8.
            value = msgspec.msgpack.encode(State(None, state.summary))
        known, _ = self._find(address)
        row = known, *address, value, crc32(value)
        if known:
            self.forget([known])
        return self._db.execute("INSERT INTO threads VALUES (?, ?, ?, ?, ?, ?)", row).lastrowid or 0

    def _find(self, address: Address) -> tuple[int | None, str | None]:
        """The number and stamp that a thread has now."""
        query = "SELECT id, stamp FROM threads WHERE store = ? AND name = ?"
        return self._db.execute(query, address[:2]).fetchone() or (None, None)


def _create_privately(path: Path) -> None:
    """An existing file is never opened here: closing it would drop this process's locks."""
    try:
        private_folder(path.parent)
        with suppress(FileExistsError):
            path.touch(mode=0o600, exist_ok=False)
        if path.stat().st_mode & 0o077:
            path.chmod(0o600)
    except OSError as error:
        raise Unavailable from error


def _table(kind: Kind) -> str:
    return "bulk" if kind in BULKY else "talk"


def _checked(value: object = None, checksum: object = None) -> bytes:
    """SQLite notices damage to its own structure, but not to the bytes that it holds."""
    if not isinstance(value, bytes) or crc32(value) != checksum:
        raise Damaged
    return value


def _array(values: Collection[int]) -> str:
    return msgspec.json.encode(list(values)).decode()

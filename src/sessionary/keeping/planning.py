"""What a snapshot of a live session would hold, learnt without reading the session."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from sessionary.errors import SessionaryError, usage_error
from sessionary.frozen.manifest import Role, Snapshot
from sessionary.providers import store_type
from sessionary.providers.store import Piece, Session, Store
from sessionary.times import iso

_LONGEST_NAME = 80
_ID_SHOWN = 8


class Plan(Struct, frozen=True):
    session: Session
    fingerprint: str
    listed: list[Piece] | None
    """None for a database, whose rows are not copied out until they are to be written."""

    @classmethod
    def of(cls, store: Store, session: Session) -> "Plan":
        whole = session.within or session  # A sub-agent's secrets are learnt from its session.
        listed = _listed(store, whole) if store.can_restore(session.entry.path) else None
        entries = (entry for t in whole.threads() for entry in (t.entry, *t.copies))
        threads = [(entry.id, entry.size, entry.mtime_ns) for entry in entries]
        state = session.title, threads, sorted(map(_state, listed or ()))
        return cls(session, hashlib.sha256(ascii(state).encode()).hexdigest(), listed)

    @property
    def key(self) -> tuple[str, str]:
        return self.session.entry.runtime, self.session.entry.id

    def pieces(self) -> Iterator[tuple[Piece, Role]]:
        whole, entry = self.session.within or self.session, self.session.entry
        others = {t.entry.path for t in whole.threads()}
        others -= {t.entry.path for t in self.session.threads()}
        others |= {file.path for t in whole.threads() for file in t.history if file.path}
        bases = set(map(Path, others))
        for piece in self.listed or store_type(entry.runtime)(entry.root).pieces(whole):
            if isinstance(piece.content, bytes):
                yield piece, "extract"
            else:
                yield piece, "base" if piece.content in bases else "own"

    def snapshot(self, name: str | None, ids: "Ids") -> Snapshot:
        session, entry = self.session, self.session.entry
        return Snapshot(
            id=ids.new(name or f"{entry.runtime}-{entry.id[:_ID_SHOWN]}"),
            name=name,
            frozen_at=iso(ids.now),
            runtime=entry.runtime,
            session_id=entry.id,
            title=session.title,
            cwd=session.header.cwd,
            forked_from_id=session.header.forked_from_id,
            root=entry.root,
            transcript=self._transcript(),
            archived=entry.archived,
            modified_ns=entry.mtime_ns,
            source_bytes=session.size,
            fingerprint=self.fingerprint,
            subagent_ids=tuple(thread.entry.id for thread in session.threads())[1:],
        )

    def _transcript(self) -> str:
        """A provider may give a file from outside its layout the name that it would have in it."""
        path, root = Path(self.session.entry.path), self.session.entry.root
        named = (piece.name for piece in self.listed or () if piece.content == path)
        return next(named, None) or path.relative_to(root).as_posix()


class Ids:
    """Frozen ids of one moment: `<time>-<name>`, or `<time>-<number>-<name>` after the first."""

    def __init__(self, taken: Iterable[str]) -> None:
        self.now = datetime.now(UTC)
        self._time = f"{self.now:%Y-%m-%dT%H-%M-%S}-"
        self._highest: dict[str, int] = {}
        for id_ in taken:
            if id_.startswith(self._time):
                self._take(id_.removeprefix(self._time))

    def new(self, name: str) -> str:
        """Numbers only rise, so that the id of a replaced snapshot is not given out again."""
        ending = slug(name)
        if ending in self._highest:
            ending = f"{self._highest[ending] + 1}-{ending}"
        self._take(ending)
        return self._time + ending

    def _take(self, ending: str) -> None:
        """`2-a` is both the first of that name and the second `a`."""
        self._highest.setdefault(ending, 1)
        number, _, name = ending.partition("-")
        if number.isdigit():
            self._highest[name] = max(int(number), self._highest.get(name, 1))


def slug(name: str) -> str:
    """A name as the last part of an id, which is also a folder's name on any system."""
    letters = unicodedata.normalize("NFKD", name.casefold()).encode("ascii", "ignore").decode()
    words = re.findall(r"\w+(?:\.\w+)*", letters)
    if not words:
        raise usage_error(f"{name!r} cannot be part of an id.", "Use a Latin letter or a digit.")
    return "-".join(words)[:_LONGEST_NAME].rstrip(".-")


def _listed(store: Store, session: Session) -> list[Piece]:
    """A folder that cannot be listed fails the snapshot, as a file that cannot be read does."""
    known = len(store.problems)
    pieces = list(store.pieces(session))
    for problem in store.problems[known:]:
        if problem.reason == "scan-inaccessible":
            message = f"{problem.path} cannot be listed, so the snapshot would not be whole."
            raise SessionaryError("E_IO", message, "Check its permissions.")
    return pieces


def _state(piece: Piece) -> tuple[object, ...]:
    if isinstance(piece.content, bytes):
        return piece.name, piece.content
    status = piece.content.stat()
    return piece.name, status.st_size, status.st_mtime_ns

"""The credentials in one session, with every place where they lie."""

import hashlib
from collections.abc import Iterable, Iterator

from msgspec import Struct, field

from sessionary.discovery.stores import opened
from sessionary.errors import SessionaryError, explained, explaining_os_errors
from sessionary.events import Event, Facts, Message, ToolCall, ToolResult, Usage, Withheld
from sessionary.places import Places
from sessionary.privacy.attachments import text_in
from sessionary.privacy.redactor import Redactor
from sessionary.privacy.rules.rule import Finding
from sessionary.providers import decode
from sessionary.providers.store import Session
from sessionary.tools import input_text

MOST_LOCATIONS = 20
_SHOWN = 4
_SHORTEST_SHOWN = 20
_HELD_IN_MEMORY = 24 << 20  # Bytes of transcript. The rest is decoded again if it is needed.
_RUN = 2 << 20
_EVENT_OVERHEAD = 400
_NEVER_SHOWN = ("password", "private-key")


class Location(Struct, frozen=True, rename="camel"):
    session: str
    path: str
    line: int
    part: str
    """Such as `user message`, `tool result` or `reasoning`."""


class Credential(Struct, rename="camel"):
    """One distinct value."""

    kind: str
    """Its issuer where the format tells, and otherwise its category."""
    category: str
    masked: str
    length: int
    occurrences: int = 0
    sessions: list[str] = field(default_factory=list)
    locations: list[Location] = field(default_factory=list)
    """The first 20 in each session."""


class Unread(Struct, frozen=True):
    """A session that could not be searched, or not all of it."""

    session: str
    problem: str


class Searched(Struct):
    credentials: dict[bytes, Credential] = field(default_factory=dict)
    """By a digest of the value, so that the value never leaves the process that read it."""
    unread: list[Unread] = field(default_factory=list)


def search_session(places: Places, session: Session) -> Searched:
    search = _Search(session, Redactor.for_project(places, session.header.cwd))
    try:
        with opened(session) as readable:
            search.run(readable)
    except Exception as problem:  # Even a fault of ours in one session must not cost the others.
        search.report(explained(problem).message)
    return search.result


class _Search:
    def __init__(self, session: Session, redactor: Redactor) -> None:
        self.result = Searched()
        self._redactor = redactor
        self._selector = f"{session.entry.runtime}:{redactor.redact_id(session.entry.id)}"
        self._snapshot = session.entry.path if session.entry.frozen_id else None
        self._room = _HELD_IN_MEMORY

    def run(self, session: Session) -> None:
        """Twice over, since a value may be given away only after it first appears."""
        threads = [(thread, self._learn(thread)) for thread in session.threads()]
        for thread, events in threads if self._redactor.has_found_any else ():
            path = self._redactor.redact(self._snapshot or thread.entry.path)
            for run in _runs(events):
                for event, part, found in self._findings(run):
                    line = event.origin.position.physical_line
                    self._note(found, Location(self._selector, path, line, part))

    def report(self, problem: str) -> None:
        self.result.unread.append(Unread(self._selector, self._redactor.redact(problem)))

    def _learn(self, thread: Session) -> Iterable[Event]:
        """Returns the events for the second pass: none, if the thread cannot be read."""
        facts, held, size = Facts(), [], thread.entry.size
        try:
            with explaining_os_errors():
                for event in decode(thread, facts):
                    self._redactor.learn_event(event)
                    if event.origin.position.byte_end > size:  # The file is compressed.
                        size = event.origin.position.byte_end
                    if size <= self._room:
                        held.append(event)
        except SessionaryError as error:
            self.report(error.message)
            return ()
        if lost := [problem for problem in facts.diagnostics if problem.lost]:
            self.report(f"{lost[0].path}:{lost[0].physical_line}: {lost[0].detail}")
        if size > self._room:
            return decode(thread, Facts())
        self._room -= size
        return held

    def _findings(self, run: list[Event]) -> Iterator[tuple[Event, str, Finding]]:
        redactor = self._redactor
        for event, is_suspect in zip(run, redactor.screen(run), strict=True):
            for found in redactor.find(_text(event)) if is_suspect else ():
                yield event, _part(event), found
            for attachment in getattr(event, "attachments", ()):
                text = text_in(data := attachment.data or b"")
                inside = redactor.find_in_binary(data) if text is None else redactor.find(text)
                for found in redactor.find(attachment.name) + inside:
                    yield event, "attachment", found

    def _note(self, found: Finding, location: Location) -> None:
        digest, credentials = hashlib.sha256(found.value).digest(), self.result.credentials
        if digest not in credentials:
            kind = found.issuer or found.category
            credentials[digest] = Credential(kind, found.category, _masked(found), len(found.value))
        credential = credentials[digest]
        credential.sessions = [self._selector]
        is_repeat = any(
            (known.path, known.line) == (location.path, location.line)
            for known in credential.locations[-1:]
        )
        credential.occurrences += not (is_repeat and location.part == "copy")
        if not is_repeat and len(credential.locations) < MOST_LOCATIONS:
            credential.locations.append(location)


def _runs(events: Iterable[Event]) -> Iterator[list[Event]]:
    """The events, a few megabytes at a time."""
    run, size = [], 0
    for event in events:
        run.append(event)
        size += _EVENT_OVERHEAD + len(_text(event))
        size += sum(len(each.data or b"") for each in getattr(event, "attachments", ()))
        if size >= _RUN:
            yield run
            run, size = [], 0
    yield run


def _text(event: Event) -> str:
    if isinstance(event, ToolCall):
        return input_text(event.input)
    return "" if isinstance(event, Usage) else event.text


def _part(event: Event) -> str:
    if isinstance(event, Message):
        return f"{event.role} message"
    if isinstance(event, Withheld):
        return event.kind
    return {ToolCall: "tool call", ToolResult: "tool result"}.get(type(event), "notice")


def _masked(found: Finding) -> str:
    """A long token shows its start, by which its owner can tell it. A password shows nothing."""
    start = found.value[:_SHOWN].decode("ascii", "replace")
    is_token = len(found.value) >= _SHORTEST_SHOWN and found.category not in _NEVER_SHOWN
    may_be_password = found.category == "known-secret" and not found.issuer
    shows_start = is_token and start.isprintable() and not may_be_password
    return f"{start if shows_start else ''}{'*' * 8}"

"""Sessions made fit to share. Renderers accept these types and nothing else."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from itertools import chain
from typing import Literal, final

from msgspec import Struct
from msgspec.structs import replace

from sessionary.errors import SessionaryError
from sessionary.events import Attachment, Gap, Message, Notice, ToolCall, ToolResult, Usage
from sessionary.places import Places
from sessionary.privacy.attachments import text_in
from sessionary.privacy.redactor import Redactor
from sessionary.progress import OnProgress, unobserved
from sessionary.providers import runtimes, store_type
from sessionary.providers.store import Session
from sessionary.text import one_line
from sessionary.times import instant
from sessionary.transcript.first_pass import FirstPass
from sessionary.transcript.spool import Spool
from sessionary.transcript.threads import Thread, Wanted

SharedEvent = Message | ToolCall | ToolResult | Notice | Usage

_TITLE_LENGTH = 80
_USAGE_NAMES = ("model", "provider", "api", "stop_reason")


class Policy(Struct, frozen=True):
    """The user's choices about what else to remove. None of them turns redaction off."""

    no_attachments: bool = False
    anonymize: bool = False
    """Also replace home folders, user names and e-mail addresses."""


class SharedFile(Struct, frozen=True):
    """An attachment's content, as it may be handed over."""

    handling: Literal["text-redacted", "binary-unchanged"]
    data: bytes | None


@final
class SharedThread:
    """A thread whose every text has been, or will be, through the redactor."""

    def __init__(self, thread: Thread, redactor: Redactor, file_time: datetime) -> None:
        self._thread = thread
        self._redactor = redactor
        self._names: dict[str, str] = {}
        self.id = redactor.redact_id(thread.id)
        self.name = one_line(redactor.redact(thread.name or "") or self.id, _TITLE_LENGTH)
        self.is_named = thread.name is not None
        self.is_peer = thread.is_peer
        self.folder = self._optional(thread.folder)
        self.call_id = thread.call_id and redactor.redact_id(thread.call_id)
        self.started = instant(thread.started) or file_time
        self.updated = instant(thread.updated) or file_time
        self.models = [self._name(model) for model, _ in thread.models.most_common()]
        self.tally = thread.tally()
        self.rewound = thread.tally(rewound=True)
        self.children = [SharedThread(child, redactor, file_time) for child in thread.children]

    def walk(self) -> Iterator["SharedThread"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def changed_files(self) -> dict[str, list[str]]:
        """The files that each call changed, by its id."""
        changes, redact_id = self._thread.changed_files(), self._redactor.redact_id
        return {redact_id(call): [*map(self._name, files)] for call, files in changes.items()}

    def events(self, turns: range | None = None) -> Iterator[SharedEvent]:
        """The thread's wanted events, redacted. `turns` counts prompts from 1.

        An attachment here has a safe name; only `SharedSession.file` gives safe content.
        """
        redactor, redact_id, turn = self._redactor, self._redactor.redact_id, 0
        screened = (zip(run, redactor.screen(run), strict=True) for run in self._thread.runs())
        for event, is_suspect in chain.from_iterable(screened):
            turn += isinstance(event, Message) and event.is_prompt and bool(event.text)
            if turns is not None and max(turn, 1) not in turns:
                continue
            origin, redact = event.origin, redactor.redact if is_suspect else str
            if isinstance(event, Message):
                text, files = redact(event.text), self._renamed(event.attachments)
                names = self._optional(event.model), self._optional(event.tool_name)
                yield Message(origin, event.role, text, files, event.kind, *names, event.is_final)
            elif isinstance(event, ToolCall):
                given = redactor.redact_json(event.input) if is_suspect else event.input
                name, model = self._name(event.name), self._optional(event.model)
                yield ToolCall(origin, redact_id(event.id), name, given, model, event.role)
            elif isinstance(event, ToolResult):
                text, files = redact(event.text), self._renamed(event.attachments)
                call_id, tool = redact_id(event.call_id), self._optional(event.tool_name)
                yield ToolResult(origin, call_id, text, event.is_error, files, tool)
            elif isinstance(event, Notice):
                yield Notice(origin, event.kind, redact(event.text))
            elif isinstance(event, Usage):
                yield replace(event, **{n: self._optional(getattr(event, n)) for n in _USAGE_NAMES})

    def _renamed(self, attachments: tuple[Attachment, ...]) -> tuple[Attachment, ...]:
        return attachments and tuple(
            Attachment(self._name(a.name), self._name(a.media_type), a.data, a.is_damaged)
            for a in attachments
        )

    def _optional(self, name: str | None) -> str | None:
        return name and self._name(name)

    def _name(self, name: str) -> str:
        """Names of tools and models recur thousands of times."""
        if name not in self._names:
            self._names[name] = self._redactor.redact(name)
        return self._names[name]


@final
class SharedSession:
    def __init__(
        self, session: Session, main: Thread, redactor: Redactor, wanted: Wanted, size: int
    ) -> None:
        entry, facts = session.entry, [thread.facts for thread in main.walk()]
        title = session.title or main.facts.title or main.first_prompt() or "Untitled session"
        for text in (title, *(thread.name or "" for thread in main.walk())):
            redactor.learn(text)
        redactor.learn_cut_value(title)
        self.redactor = redactor
        self.wanted = wanted
        self.size = size
        """Roughly the bytes of the wanted events."""
        written_by = main.facts.runtime
        self.runtime = written_by if written_by and written_by in runtimes() else entry.runtime
        self.id = redactor.redact_id(entry.id)
        self.agent = store_type(self.runtime).label
        self.frozen_at = instant(session.frozen_at)
        self.title = one_line(redactor.redact(title), _TITLE_LENGTH)
        self.main = SharedThread(main, redactor, datetime.fromtimestamp(entry.mtime_ns / 1e9, UTC))
        _tell_apart(self.main)
        self.bytes_read = main.facts.bytes_read
        self.diagnostics = [diagnostic for each in facts for diagnostic in each.diagnostics]
        unknown = sum((each.unknown for each in facts), Counter[str]())
        self.unknown = {redactor.redact(kind): count for kind, count in unknown.items()}
        shown = facts if wanted.subagents else facts[:1]
        self.gaps: set[Gap] = {gap for each in shown for gap in each.gaps}
        """Why the output is not whole. What the user chose to leave out cannot be missing."""
        if main.facts.is_turn_open:
            self.gaps.add("turn-in-progress")
        if not wanted.subagents:
            self.gaps.discard("subagent-missing")
        if not wanted.tool_results:
            self.gaps.discard("tool-output-missing")

    @property
    def selector(self) -> str:
        return f"{self.runtime}:{self.id}"

    def file(self, attachment: Attachment) -> SharedFile:
        """An attachment's content: text redacted, a binary unchanged, or nothing and a gap."""
        if attachment.is_damaged and attachment.media_type.startswith("text/"):
            message = f"The text attachment {attachment.name!r} cannot be decoded."
            hint = "Export with --no-attachments to leave attachments out."
            raise SessionaryError("E_IO", message, hint, "attachment-unreadable")
        if attachment.data is None:
            if self.wanted.attachments:
                self.gaps.add("attachment-missing")
            return SharedFile("binary-unchanged", None)
        if (text := text_in(attachment.data)) is not None:
            return SharedFile("text-redacted", self.redactor.redact(text).encode())
        if self.redactor.find_in_binary(attachment.data):
            self.gaps.add("attachment-withheld")
            return SharedFile("binary-unchanged", None)
        return SharedFile("binary-unchanged", attachment.data)


def _tell_apart(main: SharedThread) -> None:
    """A sub-agent can have records both in its parent's file and in its own, under one id."""
    taken: set[str] = set()
    for number, thread in enumerate(main.walk()):
        while thread.id in taken:
            thread.id = f"{thread.id}-{number}"
        taken.add(thread.id)


def _redactor(places: Places, project: str | None, policy: Policy) -> Redactor:
    if not policy.anonymize:
        return Redactor.for_project(places, project)
    from sessionary.privacy.anonymizer import Anonymizer

    anonymizer = Anonymizer.for_project(places, project)
    anonymizer.learn_user(places, project)
    return anonymizer


@contextmanager
def share(
    session: Session,
    places: Places,
    wanted: Wanted,
    policy: Policy,
    *,
    max_bytes: int | None = None,
    on_progress: OnProgress = unobserved,
) -> Iterator[SharedSession]:
    """Read all of a session, learn its secrets, and offer the `wanted` parts redacted."""
    wanted = replace(wanted, attachments=wanted.attachments and not policy.no_attachments)
    redactor = _redactor(places, session.header.cwd, policy)
    with closing(Spool()) as spool:
        main = FirstPass(wanted, redactor.learn_event, spool, on_progress).read(session, max_bytes)
        yield SharedSession(session, main, redactor, wanted, spool.size)

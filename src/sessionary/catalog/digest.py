"""Reading one thread into all that the cache keeps of it. This runs in worker processes."""

import io
import os
from collections.abc import Callable, Iterator
from typing import IO, Any, Literal

import msgspec
from msgspec.structs import replace

from sessionary.catalog.blocks import Kind
from sessionary.catalog.gathering import BlockWriter
from sessionary.catalog.records import (
    Details,
    Digest,
    Job,
    Spend,
    Spending,
    Summary,
    Unread,
    file_stamp,
)
from sessionary.discovery.stores import opened
from sessionary.errors import explained
from sessionary.events import (
    Event,
    Facts,
    Message,
    Notice,
    Origin,
    ToolCall,
    ToolResult,
    Usage,
    Withheld,
)
from sessionary.places import Places
from sessionary.privacy.attachments import text_in
from sessionary.privacy.redactor import Redactor
from sessionary.providers import decode
from sessionary.providers.native import Meta, native
from sessionary.providers.store import Entry, Session, Store
from sessionary.sources.records import first_records
from sessionary.sources.shapes import ANY_OBJECT
from sessionary.times import Timestamp, seconds
from sessionary.transcript.threads import first_prompt

_EARLY_PROMPTS = 256  # The first prompt that was not rewound is looked for among these.
_HEADER_RECORDS = 128
_MOST_TOKENS = 2**53


def job_for(store: Store, entry: Entry, index: int = 0, rules: str | None = None) -> Job:
    """To read one thread, without its sub-agents."""
    thread = Session(entry, store.header(entry), store.title(entry), store.history(entry))
    # The file before each is read too, since counters run on from there.
    old = (Session(each, history=store.history(each)[-1:]) for each in store.superseded(entry))
    return Job(index, thread, rules, tuple(old))


def digest(places: Places, job: Job, shelf: IO[bytes] | None = None) -> Digest | Unread:
    """With a `shelf`, the blocks are read back from that file instead of being held in memory."""
    entry = job.thread.entry
    redactor = Redactor.for_project(places, job.thread.header.cwd) if job.rules else None
    try:
        found = _digest(job, redactor, shelf or io.BytesIO())
        return found if shelf else replace(found, blocks=list(found.blocks))
    except Exception as problem:  # One file that trips its decoder must not hide all the others.
        if (error := explained(problem)).reason == "redaction-unavailable":
            raise
        return Unread(entry.runtime, entry.path, error.message)


def _digest(job: Job, redactor: Redactor | None, shelf: IO[bytes]) -> Digest:
    """A live thread comes alone, but a snapshot opens with its sub-agents."""
    thread = job.thread
    paths = {file.path for file in thread.history if file.path}
    earlier = _stamped(paths.union(old.entry.path for old in job.superseded))
    with opened(thread) as readable:
        readers = [_Reader(t, redactor, shelf, t is not readable) for t in readable.threads()]
        for reader in readers:
            reader.read()
        main = readers[0]
        details = _details(readers, redactor, thread)
    for old in job.superseded:
        main.count_reverted(old)
    # A snapshot's side files were unpacked for this reading, and cannot change.
    beside = () if thread.entry.frozen_id else _stamped(main.facts.side_files)
    return Digest(
        _summary(job, readers, earlier + beside),
        details,
        msgspec.msgpack.encode(_spending(readers)),
        (block for reader in readers for block in reader.writer.blocks(reader.facts.abandoned)),
    )


class _Reader:
    def __init__(
        self, thread: Session, redactor: Redactor | None, shelf: IO[bytes], is_child: bool
    ) -> None:
        self.thread = thread
        self.writer = BlockWriter(shelf)
        self.facts = Facts()
        self.started: Timestamp = None
        self.opening: str | None = None
        self._redactor = redactor
        self._is_child = is_child
        self._borrows_history = _borrows_history(thread)
        self._early_prompts: list[Message] = []
        self._usages: dict[object, Usage] = {}

    def read(self) -> None:
        entry = self.thread.entry
        for event in decode(self.thread, self.facts):
            if self._is_child:
                event.origin = replace(event.origin, thread=entry.id)
            if self._redactor:
                self._redactor.learn_event(event)
            _TAKE[type(event)](self, event)
        live = [p for p in self._early_prompts if p.origin.branch not in self.facts.abandoned]
        self.opening = first_prompt(live)
        for prompt in live:
            kind: Kind = "opening" if prompt.text == self.opening else "user"
            self._add(kind, prompt.origin, prompt.text)

    def count_reverted(self, old: Session) -> None:
        """The turns that a revert dropped were paid for. Their keys tell them from the others."""
        for event in decode(old, Facts()):
            if isinstance(event, Usage) and event.key and not event.origin.inherited:
                self._usages.setdefault(event.key, event)

    def replies(self) -> Iterator[Spend]:
        for usage in self._usages.values():
            origin = usage.origin
            counts = usage.input, usage.output, usage.cache_read, usage.cache_write
            if min(counts) >= 0 and max(counts) <= _MOST_TOKENS:
                is_borrowed = self._borrows_history and origin.inherited > 0
                is_rewound = origin.branch in self.facts.abandoned
                time = seconds(origin.time)
                yield Spend(usage.key, usage.model, time, is_borrowed, is_rewound, *counts)

    def message(self, message: Message) -> None:
        origin = message.origin
        self.started = self.started or origin.time
        if message.is_prompt and not origin.thread and len(self._early_prompts) < _EARLY_PROMPTS:
            self._early_prompts.append(replace(message, attachments=()))
        else:
            self._add(message.role, origin, message.text)
        self._add_attached(message)

    def call(self, call: ToolCall) -> None:
        self.started = self.started or call.origin.time
        words = _input_words(call.input)
        if self._redactor:
            self._redactor.learn(words)  # A snippet shows it in this form.
        self._add("tool", call.origin, words)

    def result(self, result: ToolResult) -> None:
        self.started = self.started or result.origin.time
        self._add("tool", result.origin, result.text)
        self._add_attached(result)

    def notice(self, notice: Notice) -> None:
        self.started = self.started or notice.origin.time

    def withheld(self, withheld: Withheld) -> None:
        if withheld.kind == "context":
            self._add("context", withheld.origin, withheld.text)

    def usage(self, usage: Usage) -> None:
        """A reply that was rewound was still paid for. Of a split reply, the last record counts."""
        self._usages[usage.key or len(self._usages)] = usage

    def _add_attached(self, event: Message | ToolResult) -> None:
        for attachment in event.attachments:
            self._add("tool", event.origin, text_in(attachment.data or b"") or "")

    def _add(self, kind: Kind, origin: Origin, text: str) -> None:
        if text and not (origin.inherited and self._borrows_history):
            self.writer.add(kind, origin, text)


_TAKE: dict[type[Event], Callable[[_Reader, Any], None]] = {
    Message: _Reader.message,
    ToolCall: _Reader.call,
    ToolResult: _Reader.result,
    Notice: _Reader.notice,
    Withheld: _Reader.withheld,
    Usage: _Reader.usage,
}


def _spending(readers: list[_Reader]) -> Spending:
    read = {id_ for r in readers for id_ in (r.thread.entry.id, *r.facts.inline_threads)}
    delegated = {id_ for reader in readers for id_ in reader.facts.delegations}
    return Spending([spend for reader in readers for spend in reader.replies()], delegated - read)


def _details(readers: list[_Reader], redactor: Redactor | None, listed: Session) -> Details:
    main = readers[0]
    if redactor is None:
        return Details(main.opening, None)
    names = listed.title, listed.header.cwd, main.facts.title, main.facts.conversation_name
    own = tuple(filter(None, (*names, main.thread.header.name)))
    inline = (each.name for reader in readers for each in reader.facts.inline_threads.values())
    for name in filter(None, (*own, *inline, *(r.thread.header.name for r in readers[1:]))):
        redactor.learn(name)
    return Details(main.opening, redactor.learned(), own, _header_meta(main.thread.entry))


def _header_meta(entry: Entry) -> Meta | Literal["invalid"] | None:
    if not (fields := native(entry.runtime)).has_header:
        return None
    meta = fields.metadata(list(first_records(entry.path, ANY_OBJECT, limit=1)), entry)
    if meta is None:
        return "invalid"
    return meta if meta.native_session_id else None


def _summary(
    job: Job, readers: list[_Reader], companions: tuple[tuple[bytes, str], ...]
) -> Summary:
    main = readers[0]
    lost = [problem for reader in readers for problem in reader.facts.diagnostics if problem.lost]
    oversize = sum(problem.kind == "oversize" for problem in lost)
    damaged = (p for p in main.facts.diagnostics if p.lost and p.kind != "partial-tail")
    return Summary(
        title=main.facts.title,
        started=seconds(main.started),
        unparsable=len(lost) - oversize,
        oversize=oversize,
        is_start_damaged=any(problem.source_ordinal < _HEADER_RECORDS for problem in damaged),
        lacks_history=any(file.path is None for file in job.thread.history),
        companions=companions,
        rules=job.rules,
    )


def _borrows_history(thread: Session) -> bool:
    """A fork's earlier files are another session's. A reverted thread's bear its own id."""
    names = (os.path.basename(file.path) for file in thread.history if file.path)
    return bool(thread.header.forked_from_id) and not any(thread.entry.id in n for n in names)


def _input_words(tool_input: Any) -> str:
    """A call's input without the escapes of JSON. Keys stay, since they give secrets away."""
    if isinstance(tool_input, str):
        return tool_input
    if isinstance(tool_input, dict):
        return "\n".join([f"{key}: {_input_words(value)}" for key, value in tool_input.items()])
    if isinstance(tool_input, list):
        return " ".join(map(_input_words, tool_input))
    return "" if tool_input is None else str(tool_input)


def _stamped(paths: set[str]) -> tuple[tuple[bytes, str], ...]:
    return tuple((path, file_stamp(path)) for path in map(os.fsencode, sorted(paths)))

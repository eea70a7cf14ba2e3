"""The messages of a page, from the same events that an export is made of."""

from collections.abc import Callable, Iterator
from functools import cache, cached_property
from itertools import chain
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sessionary.events import Event, Facts, Message, Notice, Role, ToolCall, ToolResult, Withheld
from sessionary.exporting.previews import call_preview, result_preview
from sessionary.places import Places
from sessionary.privacy.redactor import Redactor
from sessionary.providers import store_type
from sessionary.providers.native import Fields, text_at
from sessionary.providers.questions import questions_in
from sessionary.providers.wake import Wake, wake_envelope
from sessionary.reading.extent import Extent
from sessionary.reading.options import ReadOptions
from sessionary.reading.source import Source
from sessionary.sources.records import Position, Record
from sessionary.text import printable

S = TypeVar("S", bound=Struct)
Hidden = Literal["injected", "rewound", "sub-agent"]


class PageMessage(Struct, rename="camel", omit_defaults=True):
    role: Role
    kind: Literal["message", "tool_call", "tool_result", "ask_user"]
    text: str
    record_index: int
    source_ordinal: int
    physical_line: int | None
    source_record_index: int | None = None
    tool_name: str | None = None
    attachments: list[str] | None = None
    """Their names."""
    display_role: str | None = None
    origin: str | None = None
    automatic_control: Wake | None = None
    hidden: Hidden | None = None
    """Why only `raw` shows the message."""


class Said(Struct, gc=False):
    """An event that a page would show, and the offset of its record."""

    offset: int
    event: Message | ToolCall | ToolResult | Notice | Withheld
    hidden: Hidden | None


class Conversation:
    """The events in and around an extent. Each belongs to the page that holds its record."""

    def __init__(self, source: Source, extent: Extent, options: ReadOptions, places: Places):
        self._source = source
        self._options = options
        self._places = places
        self._safe_name = cache(self.safe)  # Names and ids recur thousands of times.
        self.facts = Facts()
        self.events: list[tuple[int, Event]] = []
        span = extent.start.byte_start, extent.end.byte_start
        for offset, event in source.events_around(*span, self.facts):
            if source.is_near(offset, *span):
                self.events.append((offset, event))
            else:
                self._learner.learn_event(event)
        self.events.sort(key=lambda placed: placed[0])
        _name_results(self.events)
        self._records = {record.position.byte_start: record for record in extent.records}

    def said(self, extent: Extent) -> list[Said]:
        return self.sanitized(self.between(extent.start.byte_start, extent.end.byte_start))

    def between(self, start: int, end: int) -> list[Said]:
        events = [placed for placed in self.events if start <= placed[0] < end]
        return [
            Said(at, part, self._hidden(event))
            for at, event in self._shown(events)
            for part in (self._by_block(at, event) if isinstance(event, Message) else [event])
        ]

    def sanitized(self, said: list[Said]) -> list[Said]:
        return [each for each in said if self._options.raw or not each.hidden]

    def messages(self, said: list[Said], extent: Extent) -> list[PageMessage]:
        records = extent.records
        by_offset = {record.position.byte_start: record for record in records}
        terminals = self._terminals(records)
        messages = []
        for each in said:
            record = by_offset.get(each.offset, records[0])
            message = self._message(each, record.value, terminals[record.position.record_index])
            if self._source.native.has_terminal_frames:
                message.source_record_index = record.position.record_index
            messages.append(message)
        return messages

    def safe(self, text: str) -> str:
        return text if self._options.raw else printable(self.redactor.redact(text))

    def safe_part(self, part: S) -> S:
        """A struct with each of its strings made safe."""
        return msgspec.convert(self._safe_strings(msgspec.to_builtins(part)), type(part))

    def _safe_strings(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._safe_strings(member) for key, member in value.items()}
        if isinstance(value, list):
            return [self._safe_strings(member) for member in value]
        return self._safe_name(value) if isinstance(value, str) else value

    @cached_property
    def redactor(self) -> Redactor:
        """It has seen all the events, shown or not, since any may give a secret away."""
        own = (event for _, event in self.events)
        for event in chain(own, self._source.events_of_relatives()):
            self._learner.learn_event(event)
        return self._learner

    @cached_property
    def _learner(self) -> Redactor:
        return Redactor.for_project(self._places, self._source.session.header.cwd)

    def _shown(
        self, events: list[tuple[int, Event]]
    ) -> Iterator[tuple[int, Message | ToolCall | ToolResult | Notice | Withheld]]:
        # A question and its answer stand for the call and the result that carry them.
        asked = {(at, e.tool_name) for at, e in events if isinstance(e, Message) and e.tool_name}
        calls = {(at, e.name): e for at, e in events if isinstance(e, ToolCall)}
        for at, event in events:
            if isinstance(event, Message):
                call = calls.get((at, event.tool_name or ""))
                is_detailed = call and self._options.include_tool_calls
                yield at, _with_descriptions(event, call) if call and is_detailed else event
            elif isinstance(event, ToolCall):
                if self._options.include_tool_calls and (at, event.name) not in asked:
                    yield at, event
            elif isinstance(event, ToolResult):
                if self._options.include_tool_results and (at, event.tool_name) not in asked:
                    yield at, event
            elif (isinstance(event, Notice) and event.kind != "compaction") or (
                isinstance(event, Withheld) and event.kind == "context" and event.text
            ):
                yield at, event

    def _by_block(self, at: int, message: Message) -> Iterator[Message]:
        """An export joins the text blocks of a prompt. The contract wants them apart."""
        record = self._records.get(at)
        content = self._source.native.content(record.value) if record else None
        for block in content[:-1] if isinstance(content, list) else ():
            text, whole = (text_at(block, "text") or "").strip(), message.text.lstrip()
            if text and whole.startswith(text) and whole[len(text) :].lstrip(" ")[:1] == "\n":
                yield replace(message, text=text, attachments=())
                message = replace(message, text=whole[len(text) :].lstrip(" ").lstrip("\n"))
        yield message

    def _hidden(self, event: Event) -> Hidden | None:
        if isinstance(event, Withheld):
            return "injected"
        if event.origin.thread:
            return "sub-agent"
        return "rewound" if event.origin.branch in self.facts.abandoned else None

    def _terminals(self, records: list[Record[Fields]]) -> dict[int, Position]:
        """By record index: the terminal frame that follows on the page, or the record itself."""
        found, terminal = {}, None
        for record in reversed(records):
            if self._source.native.turn_status(record.value):
                terminal = record.position
            found[record.position.record_index] = terminal or record.position
        return found

    def _message(self, said: Said, record: Fields, at: Position) -> PageMessage:
        line = at.physical_line if self._source.has_bytes else None
        message = PageMessage("user", "message", "", at.record_index, at.source_ordinal, line)
        message.hidden = said.hidden
        match said.event:
            case ToolCall() as call:
                given = call.input if self._options.raw else self.redactor.redact_json(call.input)
                message.role, message.kind = call.role, "tool_call"
                name = message.tool_name = self._safe_name(call.name)
                message.text = self._plain(call_preview(replace(call, name=name, input=given)))
            case ToolResult() as result:
                message.kind = "tool_result"
                name = message.tool_name = self._safe_name(result.tool_name or "tool_result")
                shown = replace(result, text=self.safe(result.text), tool_name=name)
                message.text = result_preview(shown)
            case Notice() as notice:
                message.role, message.origin = "assistant", "runtime-diagnostic"
                message.text = self.safe(self._notice_text(notice, record))
            case Message() | Withheld() as words:
                message.text = self.safe(words.text)
                _label(message, words, self._source.native.sender(record), self.safe)
        return message

    def _plain(self, redacted: str) -> str:
        return redacted if self._options.raw else printable(redacted)

    def _notice_text(self, notice: Notice, record: Fields) -> str:
        agent = store_type(self._source.entry.runtime).label
        status = self._source.native.turn_status(record) or notice.kind
        detail = "" if notice.text == status else notice.text
        return f"[{agent} turn ended with status: {status}] {detail}".rstrip()


def _label(
    message: PageMessage, event: Message | Withheld, sender: str | None, safe: Callable[[str], str]
) -> None:
    if sender == "runtime-notification":
        message.origin = message.display_role = sender
    elif isinstance(event, Withheld) and (wake := wake_envelope(event.text)):
        message.origin = message.display_role = "automatic-control"
        message.automatic_control = wake
    if isinstance(event, Withheld):
        return
    message.role = event.role
    message.tool_name = event.tool_name and safe(event.tool_name)
    message.attachments = [safe(attachment.name) for attachment in event.attachments] or None
    message.text = message.text or placeholders(message)
    if event.kind == "ask_user":
        message.kind = "ask_user"
    elif event.kind == "queued":
        message.display_role = message.display_role or "queued-user"
    if event.role == "user" and (sender == "human" or event.kind == "ask_user"):
        message.origin = message.origin or "human"


def placeholders(message: PageMessage) -> str:
    return "\n".join(f"[Attachment: {name}]" for name in message.attachments or ())


def _name_results(events: list[tuple[int, Event]]) -> None:
    names: dict[str, str] = {}
    for _, event in events:
        if isinstance(event, ToolCall):
            names[event.id] = event.name
        elif isinstance(event, ToolResult):
            event.tool_name = names.get(event.call_id, event.tool_name)


def _with_descriptions(message: Message, call: ToolCall) -> Message:
    text = message.text
    for question in questions_in(call):
        brief = "   options: " + " | ".join(label for label, _ in question.options)
        full = ("   - " + " — ".join(filter(None, option)) for option in question.options)
        text = text.replace(brief, "\n".join(full), 1) if question.options else text
    return replace(message, text=text)

"""The one model into which every agent's records are decoded.

A decoder yields `Event`s in order, and notes in `Facts` what is known only at the end.
"""

from collections import Counter
from typing import Any, Literal

from msgspec import Struct, field

from sessionary.sources.records import START, Diagnostic, Position
from sessionary.times import Timestamp

MAX_DIAGNOSTICS = 1000

Role = Literal["user", "assistant"]
Gap = Literal[
    "malformed-records",
    "incomplete-tail",
    "byte-budget",
    "turn-in-progress",
    "history-missing",
    "legacy-archive",
    "subagent-missing",
    "tool-output-missing",
    "attachment-missing",
    "attachment-withheld",
    "attachment-unmatched",
    "model-missing",
]
"""A reason why an output is not the whole session."""


class Origin(Struct, frozen=True, gc=False, array_like=True):
    """Where and when an event was recorded."""

    position: Position = START
    time: Timestamp = None
    branch: int = 0
    """Events are rewound by the branch: see `Facts.abandoned`."""
    thread: str = ""
    """A key of `Facts.inline_threads`, if the event is a sub-agent's."""
    inherited: int = 0
    """If `position` is in a file of `Session.history`, that file's number, counted from 1."""


class Attachment(Struct, frozen=True, gc=False):
    name: str
    media_type: str
    data: bytes | None
    """None if the agent kept no copy, or if the copy `is_damaged`."""
    is_damaged: bool = False


class _Event(Struct, gc=False, tag=True, array_like=True):
    origin: Origin


class Message(_Event):
    """What a person typed, or what the agent showed in reply."""

    role: Role
    text: str
    attachments: tuple[Attachment, ...] = ()
    kind: Literal["message", "command", "queued", "ask_user"] = "message"
    model: str | None = None
    tool_name: str | None = None
    """The tool that carried an `ask_user` question or answer."""
    is_final: bool = False
    """The agent recorded that it ended its turn with these words."""

    @property
    def is_prompt(self) -> bool:
        return self.role == "user" and self.kind != "ask_user"


class ToolCall(_Event):
    id: str
    name: str
    input: Any
    model: str | None = None
    role: Role = "assistant"
    """`user` for a `!` command."""


class ToolResult(_Event):
    call_id: str
    text: str
    is_error: bool = False
    attachments: tuple[Attachment, ...] = ()
    tool_name: str | None = None
    """Filled in from the call by whoever reads the events in order; decoders may leave it."""


class Notice(_Event):
    """Something that happened to the conversation and explains a break in it."""

    kind: Literal["compaction", "interrupted", "error"]
    text: str = ""


class Withheld(_Event):
    """Recorded text that is never shared. The redactor still learns from it.

    `context` is what the client injected, and `copy` is a second copy of tool output. An `aside`
    is any other text that a tool may have written, such as its progress or an unknown record.
    """

    kind: Literal["reasoning", "context", "copy", "aside"]
    text: str


class Usage(_Event):
    """The tokens of one model reply, after that reply's other events. `input` excludes caches."""

    key: str | None
    """The same for every copy of the reply, in forks too. None if the agent gave it no id."""
    model: str | None
    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0
    cost: dict[str, float] | None = None
    provider: str | None = None
    api: str | None = None
    stop_reason: str | None = None

    @property
    def total(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write


Event = Message | ToolCall | ToolResult | Notice | Withheld | Usage


class InlineThread(Struct, frozen=True):
    """A sub-agent whose records are mixed in with its parent's."""

    name: str | None = None
    call_id: str | None = None
    parent: str = ""
    folder: str | None = None
    is_peer: bool = False
    """A second main agent, rather than a sub-agent."""


class Facts(Struct):
    """What decoding a thread showed, beside its events. Final once the events have ended."""

    title: str | None = None
    runtime: str | None = None
    """The agent that wrote the session, where the source is an export of it."""
    client_version: str | None = None
    conversation_id: str | None = None
    """The main thread's own id and name, where they are not the session's."""
    conversation_name: str | None = None
    reasoning_removed: int = 0
    """Blocks that an earlier export has dropped already."""
    abandoned: set[int] = field(default_factory=set)
    """Branches that were rewound. Their events have been yielded, and are not conversation."""
    delegations: dict[str, str | None] = field(default_factory=dict)
    """The id of each sub-agent known to have started, and the call that started it."""
    inline_threads: dict[str, InlineThread] = field(default_factory=dict)
    is_turn_open: bool = False
    gaps: set[Gap] = field(default_factory=set)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    """The first `MAX_DIAGNOSTICS`."""
    unknown: Counter[str] = field(default_factory=Counter)
    """Record and block types that the decoder does not know."""
    side_files: set[str] = field(default_factory=set)
    """The files beside the transcript that were read, or looked for."""
    bytes_read: int = 0

    def report(self, diagnostic: Diagnostic) -> None:
        if len(self.diagnostics) < MAX_DIAGNOSTICS:
            self.diagnostics.append(diagnostic)
        if diagnostic.kind == "partial-tail":
            self.gaps.add("incomplete-tail")
        elif diagnostic.lost:
            self.gaps.add("malformed-records")

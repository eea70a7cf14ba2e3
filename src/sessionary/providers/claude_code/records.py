"""The fields that we read from Claude Code's records. The rest is skipped undecoded."""

from typing import Any

from msgspec import Raw, Struct, field

from sessionary.providers.claude_code.layout import ENVELOPE
from sessionary.sources.shapes import Shape
from sessionary.times import Timestamp


class Source(Struct, gc=False):
    type: str = ""
    media_type: str = ""
    data: str | None = None


class Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: "str | list[Block] | Block | None" = None
    is_error: bool | None = None
    source: Source | str | None = None
    title: str | None = None
    tool_name: str = ""


class Tokens(Struct, gc=False):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None


class Body(Struct, gc=False):
    role: str = ""
    id: str | None = None
    model: str | None = None
    content: str | list[Block] = ""
    stop_reason: str | None = None
    usage: Tokens | None = None


class ResultDetails(Struct, gc=False, rename="camel"):
    """The parts of `toolUseResult` that the result block does not repeat."""

    agent_id: Any = None
    answers: Any = None
    annotations: Any = None
    original_file: Any = None
    stdout: Any = None
    stderr: Any = None


class Sender(Struct, gc=False):
    kind: str = ""


class Context(Struct, gc=False, rename="camel"):
    """An `attachment` record's payload: mostly injected context, despite the name."""

    type: str = ""
    prompt: str | list[Block] = ""
    command_mode: str = "prompt"
    origin: Sender | str | None = None
    is_meta: bool = False
    filename: str = ""
    content: Any = None
    snippet: Any = None
    stdout: Any = None
    stderr: Any = None


class Progress(Struct, gc=False, rename="camel"):
    """A running command's output so far, or a sub-agent's latest record."""

    output: Any = None
    full_output: Any = None
    message: Any = None


class Line(Struct, gc=False, rename="camel"):
    type: str = ""
    role: str = ""
    subtype: str = ""
    uuid: str | None = None
    parent_uuid: str | None = None
    logical_parent_uuid: str | None = None
    timestamp: Timestamp = None
    version: str | None = None
    is_sidechain: bool = False
    agent_id: str | None = None
    is_meta: bool = False
    is_compact_summary: bool = False
    is_api_error_message: bool = False
    origin: Sender | str | None = None
    prompt_source: str | None = None
    message: Body | str | None = None
    details: ResultDetails | list[Raw] | str | None = field(default=None, name="toolUseResult")
    attachment: Context | None = None
    data: Progress | list[Raw] | str | float | None = None
    operation: str = ""
    content: str | list[Block | str] | None = None
    custom_title: str | None = None
    ai_title: str | None = None
    summary: str | None = None
    leaf_uuid: str | None = None


LINE = Shape(Line, ENVELOPE)

BOOKKEEPING = frozenset(
    {
        "agent-name",
        "api-request",
        "api-request-blob",
        "api-request-route",
        "api-request-shape",
        "atis-latch",
        "bridge-session",
        "call-started",
        "cost-state",
        "file-history-snapshot",
        "last-prompt",
        "mode",
        "permission-mode",
        "pr-link",
        "saved_hook_context",
        "tools-used",
    }
)

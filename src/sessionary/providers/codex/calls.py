"""Codex's tool calls, joined from the model's items and the screen's richer ones."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from sessionary.events import Attachment, Event, Origin, ToolCall, ToolResult, Withheld
from sessionary.providers.codex.records import Payload
from sessionary.providers.content import element, url_attachment
from sessionary.providers.jsonl import Decoder
from sessionary.providers.questions import Question, answered, asked, questions_in
from sessionary.sources.shapes import lenient_json
from sessionary.tools import input_text

_ASK_TOOL = "request_user_input"
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)$", re.MULTILINE)
_CUT = re.compile(r"…\d+ (?:tokens|chars) truncated")
_PATCH_VERBS = {"add": "Add", "delete": "Delete"}


class Calls:
    def __init__(self, decoder: Decoder[Any]) -> None:
        self._decoder = decoder
        self._open: dict[str, str] = {}
        self._executions: dict[str, Payload] = {}
        self._answered: set[int] = set()
        self._cut_short: set[str] = set()
        self._is_shell_escape_logged = False
        self._questions: dict[str, list[Question]] = {}

    def call(self, origin: Origin, payload: Payload, model: str | None) -> Iterator[Event]:
        call_id = payload.call_id or payload.id or f"call-{origin.position.byte_start}"
        name = payload.name or payload.type.removesuffix("_call")
        given = payload.action or payload.input or _parsed(payload.arguments)
        call = self._decoder.call(origin, call_id, name, given, model)
        self._open[call_id] = name
        if name == _ASK_TOOL and (questions := questions_in(call)):
            self._questions[call_id] = questions
            may_lapse = "autoResolutionMs" in call.input
            yield asked(call, questions, "Codex may answer this itself" if may_lapse else "")
        yield call

    def output(self, origin: Origin, payload: Payload) -> Iterator[Event]:
        call_id = payload.call_id or ""
        name = self._open.pop(call_id, "")
        self._answered.add(hash(call_id))
        text, images, exit_code = _unwrap(payload.output)
        text = text or bytes(payload.tools).decode(errors="replace")
        is_cut = "…" in text and _CUT.search(text)
        if execution := self._executions.pop(call_id, None):
            exit_code = execution.exit_code
            if is_cut and len(whole := _output_of(execution)) > len(text):
                text = whole
        elif is_cut or text.endswith("aborted by user"):
            self._cut_short.add(call_id)
        yield ToolResult(origin, call_id, text, bool(exit_code), images)
        if name in ("spawn_agent", _ASK_TOOL):
            match _parsed(text):
                case {"agent_id": str(child)}:
                    self._decoder.facts.delegations[child] = call_id
                case {"answers": dict(answers)} if answers:
                    chosen = {key: _choice(answer) for key, answer in answers.items()}
                    yield answered(origin, name, self._questions.pop(call_id, []), chosen)

    def shell_escape(self, origin: Origin, text: str) -> Iterator[Event]:
        """A `!` command as the model was told of it, for rollouts that have no other record."""
        if not text.startswith("<user_shell_command>"):
            return
        is_logged, self._is_shell_escape_logged = self._is_shell_escape_logged, False
        if not is_logged and (command := element("command", text.partition("<result>")[0])):
            call_id = f"shell-{origin.position.byte_start}"
            output, _, exit_code = _unwrap((element("result", text) or "").strip())
            yield ToolCall(origin, call_id, "exec_command", {"cmd": command.strip()}, role="user")
            yield ToolResult(origin, call_id, output, bool(exit_code))

    def execution(self, origin: Origin, item: Payload, model: str | None) -> Iterator[Event]:
        """A command, patch or MCP call as the screen showed it.

        In code mode, and for a `!` command, no other record holds it.
        """
        call_id = item.call_id or item.id or f"call-{origin.position.byte_start}"
        failed = bool(item.exit_code) or item.status in ("failed", "declined")
        if call_id in self._open:
            self._executions[call_id] = item
        elif hash(call_id) not in self._answered:
            call = self._decoder.call(origin, call_id, *_as_call(item), model)
            if item.source == "user_shell":
                call.role, call.model = "user", None
                self._is_shell_escape_logged = True
            yield call
            yield ToolResult(origin, call_id, _output_of(item), failed)
        elif output := _output_of(item):
            if call_id in self._cut_short:
                yield ToolResult(origin, call_id, output, failed)
            else:
                yield Withheld(origin, "copy", output)


def _choice(answer: Any) -> Any:
    return answer.get("answers") if isinstance(answer, dict) else answer


def _parsed(arguments: Any) -> Any:
    try:
        return lenient_json(arguments.encode()) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return arguments


def _unwrap(output: Any) -> tuple[str, tuple[Attachment, ...], int | None]:
    """An output's text, images and exit code, in each form that Codex has given it."""
    if isinstance(output, str) and output.startswith('{"output":'):
        match _parsed(output):
            case {"output": str(text), "metadata": {"exit_code": int(code)}}:
                return text, (), code
    match output:
        case str(text) | {"content": str(text)}:
            status = _EXIT_CODE.search(text, 0, max(0, text.find("\nOutput:")))
            return text, (), int(status[1][:10]) if status else None
        case list():
            blocks = [block if isinstance(block, dict) else {"text": block} for block in output]
            texts = (str(block["text"]).removesuffix("\n") for block in blocks if block.get("text"))
            urls = (str(block["image_url"]) for block in blocks if block.get("image_url"))
            return "\n".join(texts), tuple(url_attachment("image", url) for url in urls), None
    return "" if output is None else input_text(output), (), None


def _output_of(item: Payload) -> str:
    streams = (item.stdout or "") + (item.stderr or "")
    return item.aggregated_output or streams or bytes(item.result).decode(errors="replace")


def _as_call(item: Payload) -> tuple[str, Any]:
    if item.type == "McpToolCall":
        return f"mcp__{item.server}__{item.tool}", item.arguments
    if isinstance(item.changes, dict):
        return "apply_patch", _patch(item.changes)
    match item.command:
        case str(command) | [_, "-lc" | "-c", command]:
            return "exec_command", {"cmd": command}
    return "exec_command", {"cmd": shlex.join(item.command)}


def _patch(changes: dict[str, Any]) -> str:
    """File changes in the form that the `apply_patch` tool takes."""
    lines = ["*** Begin Patch"]
    for path, change in changes.items():
        fields = change if isinstance(change, dict) else {}
        verb = _PATCH_VERBS.get(str(fields.get("type")), "Update")
        lines.append(f"*** {verb} File: {path}")
        if moved_to := fields.get("move_path"):
            lines.append(f"*** Move to: {moved_to}")
        sign = {"Add": "+", "Delete": "-"}.get(verb, "")
        if body := str(fields.get("unified_diff") or fields.get("content") or ""):
            lines += (sign + line for line in body.removesuffix("\n").split("\n"))
    return "\n".join([*lines, "*** End Patch"])

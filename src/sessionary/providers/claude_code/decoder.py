"""Claude Code's records as events."""

from collections.abc import Iterable, Iterator
from typing import Any

from sessionary.events import (
    Event,
    Facts,
    InlineThread,
    Message,
    Notice,
    Origin,
    ToolCall,
    ToolResult,
    Usage,
    Withheld,
)
from sessionary.providers.claude_code.branches import Branches
from sessionary.providers.claude_code.prompts import (
    REMINDERS,
    SHELL_ESCAPE,
    mentioned_file,
    rejection_reason,
    typed,
)
from sessionary.providers.claude_code.queue import PromptQueue
from sessionary.providers.claude_code.records import (
    BOOKKEEPING,
    LINE,
    Block,
    Body,
    Context,
    Line,
    ResultDetails,
    Sender,
)
from sessionary.providers.claude_code.results import (
    PERSISTED,
    progress_texts,
    result_content,
    side_file_text,
)
from sessionary.providers.content import element, reply
from sessionary.providers.jsonl import Decoder
from sessionary.providers.questions import Question, answered, asked, questions_in
from sessionary.providers.store import Session
from sessionary.sources.records import Position, Record
from sessionary.tools import input_text

_ASK_TOOL = "AskUserQuestion"
_NO_DETAILS = ResultDetails()


class ClaudeDecoder(Decoder[Line]):
    shape = LINE

    def __init__(self, session: Session, facts: Facts) -> None:
        super().__init__(session, facts)
        self._branches = Branches()
        self._queue = PromptQueue()
        self._titles: dict[str, str | None] = {}
        self._summaries: list[tuple[str | None, str | None]] = []
        self._is_subagent_file: bool | None = True if session.header.parent_id else None
        self._inline_thread_of: dict[str | None, str] = {}
        self._questions: dict[str, list[Question]] = {}
        self._shell_call_id = ""
        self._last_reply: tuple[Origin, Body] | None = None

    def decode(self, record: Record[Line]) -> Iterable[Event] | None:
        line = record.value
        if line.uuid:
            if not self._branches.add(line.uuid, line.parent_uuid or line.logical_parent_uuid):
                return ()
            if self._is_subagent_file is None:
                is_own = self.session.entry.id.encode(errors="replace") in record.source
                self._is_subagent_file = line.is_sidechain and not is_own
        if line.type in BOOKKEEPING:
            return ()
        if line.type == "progress":
            origin = Origin(record.position)
            return [Withheld(origin, "aside", text) for text in progress_texts(line.data)]
        body = line.message if isinstance(line.message, Body) else _bare_body(line)
        origin = self._origin(record.position, line)
        match line.type or body.role or line.role:
            case "assistant":
                return self._assistant(origin, line, body)
            case "user":
                return self._user(origin, line, body)
            case "attachment":
                return self._attachment(origin, line.attachment or Context())
            case "system":
                return self._system(origin, line)
            case "queue-operation":
                self._queue_operation(origin, line)
            case "custom-title" | "ai-title":
                self._titles[line.type] = line.custom_title or line.ai_title
            case "summary":
                self._summaries.append((line.leaf_uuid, line.summary))
            case _:
                self.unknown(line.type)
                return None
        return ()

    def finish(self) -> Iterator[Event]:
        yield from self._usage_of_last_reply()
        yield from self._queue.release()
        # Some versions write the summaries of other sessions into this one's file.
        own = [text for leaf, text in self._summaries if not leaf or leaf in self._branches]
        titles = self._titles.get("custom-title"), self._titles.get("ai-title"), *reversed(own)
        self.facts.title = next(filter(None, titles), None)
        self.facts.abandoned |= self._branches.abandoned()

    def _origin(self, position: Position, line: Line) -> Origin:
        if not line.is_sidechain or self._is_subagent_file:
            return Origin(position, line.timestamp, self._branches.current)
        # Early versions write sub-agents into the main file, each as a tree of its own.
        thread = line.agent_id or self._inline_thread_of.get(line.parent_uuid) or line.uuid or "?"
        thread = self._inline_thread_of[line.uuid] = f"agent-{thread.removeprefix('agent-')}"
        self.facts.inline_threads.setdefault(thread, InlineThread())
        return Origin(position, line.timestamp, self._branches.current, thread)

    def _assistant(self, origin: Origin, line: Line, body: Body) -> Iterator[Event]:
        blocks = body.content if isinstance(body.content, list) else [Block("text", body.content)]
        if body.model == "<synthetic>" or line.is_api_error_message:
            self._set_turn_open(origin, False)
            if line.is_api_error_message:
                yield Notice(origin, "error", "\n".join(block.text for block in blocks))
            return
        if not (body.id and self._last_reply and self._last_reply[1].id == body.id):
            self._branches.note_use()
            self.facts.client_version = line.version
            yield from self._usage_of_last_reply()
            if self._queue.removed and not origin.thread:
                yield from self._queue.release()
        self._last_reply = origin, body
        is_open = body.stop_reason == "tool_use"
        for block in blocks:
            if block.type == "tool_use":
                is_open = True
                call = self.call(origin, block.id, block.name, block.input, body.model)
                yield from self._tool_use(call)
            elif block.type == "text":
                is_final = body.stop_reason == "end_turn"
                yield from reply(origin, block.text, body.model, is_final=is_final)
            elif block.type in ("thinking", "redacted_thinking"):
                yield Withheld(origin, "reasoning", block.thinking)
            else:
                self.unknown(f"assistant/{block.type}")
        self._set_turn_open(origin, is_open)

    def _usage_of_last_reply(self) -> Iterator[Usage]:
        """Each record of a split reply repeats its usage, and only the last one is final."""
        if self._last_reply and (tokens := self._last_reply[1].usage):
            origin, body = self._last_reply
            yield Usage(
                origin,
                body.id,
                body.model,
                tokens.input_tokens or 0,
                tokens.output_tokens or 0,
                tokens.cache_read_input_tokens or 0,
                tokens.cache_creation_input_tokens or 0,
            )

    def _tool_use(self, call: ToolCall) -> tuple[Event, ...]:
        if call.name == _ASK_TOOL and (questions := questions_in(call)):
            self._questions[call.id] = questions
            return asked(call, questions), call
        return (call,)

    def _user(self, origin: Origin, line: Line, body: Body) -> Iterator[Event]:
        content = body.content
        blocks = content if isinstance(content, list) else ()
        results = [block for block in blocks if block.type == "tool_result"]
        if not results:
            yield from self._user_text(origin, line, content)
            return
        details = line.details if isinstance(line.details, ResultDetails) else _NO_DETAILS
        for block in results:
            yield from self._tool_result(origin, block, details)
        if len(results) < len(content) and not line.is_meta:
            yield from self._prompt(typed(origin, content))

    def _user_text(self, origin: Origin, line: Line, content: str | list[Block]) -> Iterable[Event]:
        text = content if isinstance(content, str) else "\n".join(block.text for block in content)
        sender = _sender(line.origin) or ("human" if line.prompt_source == "sdk" else "")
        if line.is_meta or line.is_compact_summary or sender == "task-notification":
            return (Withheld(origin, "context", text),)
        if origin.thread and text == "Warmup" and not line.parent_uuid:
            self.facts.abandoned.add(origin.branch)
        if sender != "human" and SHELL_ESCAPE.enclose(text):
            if text.startswith("<bash-input>"):
                origin = self._branch_off(origin, line)
            return self._shell_escape(origin, text)
        events = list(typed(origin, content, is_human=sender == "human"))
        if events and isinstance(events[-1], Message):
            events[-1].origin = self._branch_off(origin, line)
        elif text.startswith("<local-command-std"):
            self._set_turn_open(origin, False)
        return self._prompt(events)

    def _branch_off(self, origin: Origin, line: Line) -> Origin:
        """What a person typed starts a branch, which a later rewind may abandon."""
        if not line.uuid or origin.thread:
            return origin
        self._branches.start_prompt(line.uuid, line.parent_uuid)
        return Origin(origin.position, origin.time, self._branches.current)

    def _prompt(self, events: Iterable[Message | Notice | Withheld]) -> Iterator[Event]:
        for event in events:
            if isinstance(event, Message):
                self._set_turn_open(event.origin, event.kind != "command")
                if not self._queue.deliver(event.text, is_queued=event.kind == "queued"):
                    if not event.attachments:
                        continue
                    event.text = ""
                elif event.kind != "queued":
                    yield from self._queue.release()
            elif isinstance(event, Notice):
                self._set_turn_open(event.origin, False)
            yield event

    def _tool_result(self, origin: Origin, block: Block, details: ResultDetails) -> Iterator[Event]:
        text, attachments = result_content(block.content)
        if "</system-reminder>" in text[-64:]:
            text, reminders = REMINDERS.split_trailing(text)
            yield Withheld(origin, "context", reminders)
        if text.startswith(PERSISTED):
            text = self._persisted_output(text, details)
        for copy in details.original_file, details.stdout, details.stderr:
            if isinstance(copy, str) and copy not in text:
                yield Withheld(origin, "copy", copy)
        if details.agent_id:
            self.facts.delegations.setdefault(f"agent-{details.agent_id}", block.tool_use_id)
        self._set_turn_open(origin, True)
        yield ToolResult(origin, block.tool_use_id, text, bool(block.is_error), attachments)
        questions = self._questions.pop(block.tool_use_id, [])
        if isinstance(details.answers, dict) and details.answers:
            notes = _notes(details.annotations)
            yield answered(origin, _ASK_TOOL, questions, details.answers, notes)
        elif questions and not block.is_error:
            yield answered(origin, _ASK_TOOL, questions, text)
        elif block.is_error and (reason := rejection_reason(text)):
            yield Message(origin, "user", reason)

    def _persisted_output(self, preview: str, details: ResultDetails) -> str:
        if (whole := side_file_text(preview, self.path, self.facts)) is not None:
            return whole
        self.facts.gaps.add("tool-output-missing")
        return max(preview, details.stdout, key=len) if isinstance(details.stdout, str) else preview

    def _shell_escape(self, origin: Origin, text: str) -> Iterator[Event]:
        """A `!` command and its output are two user records."""
        if (command := element("bash-input", text)) is not None:
            self._shell_call_id = f"shell-{origin.position.byte_start}"
            yield ToolCall(origin, self._shell_call_id, "Bash", {"command": command}, role="user")
        streams = element("bash-stdout", text), element("bash-stderr", text)
        if streams != (None, None):
            output = "\n".join(filter(None, streams))
            if output.startswith(PERSISTED):
                output = self._persisted_output(output, _NO_DETAILS)
            yield ToolResult(origin, self._shell_call_id, output)

    def _attachment(self, origin: Origin, context: Context) -> Iterator[Event]:
        sender = _sender(context.origin)
        is_typed = not context.is_meta and sender in ("", "human")
        if context.type == "queued_command" and context.command_mode == "prompt" and is_typed:
            events = typed(origin, context.prompt, is_human=sender == "human")
            yield from self._prompt(_queued(events))
        elif context.type == "file":
            yield Message(origin, "user", "", (mentioned_file(context),))
        elif text := context.content or context.prompt:
            yield Withheld(origin, "context", input_text(text))
        for text in filter(None, (context.snippet, context.stdout, context.stderr)):
            yield Withheld(origin, "aside", input_text(text))

    def _system(self, origin: Origin, line: Line) -> Iterator[Event]:
        if line.subtype == "compact_boundary":
            yield Notice(origin, "compaction")
        elif line.subtype == "turn_duration":
            self._set_turn_open(origin, False)
        elif line.subtype == "local_command" and line.content:
            for event in typed(origin, line.content):
                if isinstance(event, Message) and event.kind == "command":
                    yield from self._prompt([event])

    def _queue_operation(self, origin: Origin, line: Line) -> None:
        events = _queued(typed(origin, line.content or ""))
        prompt = next((event for event in events if isinstance(event, Message)), None)
        self._queue.apply(line.operation, prompt, is_named=bool(line.content))

    def _set_turn_open(self, origin: Origin, is_open: bool) -> None:
        if not origin.thread:
            self.facts.is_turn_open = is_open


def _bare_body(line: Line) -> Body:
    """A message given as plain content, as a script or an importer may write it."""
    content = line.message if isinstance(line.message, str) else line.content or ""
    if isinstance(content, str):
        return Body(content=content)
    return Body(content=[Block("text", b) if isinstance(b, str) else b for b in content])


def _sender(origin: Sender | str | None) -> str:
    return origin.kind if isinstance(origin, Sender) else origin or ""


def _queued(events: Iterable[Message | Notice | Withheld]) -> Iterator[Message | Notice | Withheld]:
    for event in events:
        if isinstance(event, Message):
            event.kind = "queued"
        yield event


def _notes(annotations: Any) -> dict[str, Any]:
    listed = annotations.items() if isinstance(annotations, dict) else ()
    return {question: note.get("notes") for question, note in listed if isinstance(note, dict)}

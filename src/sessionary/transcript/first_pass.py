"""The first pass over a session.

Rewinds, titles and secrets are known only at the end, so the wanted events are set aside while
every text, wanted or not, goes to a `Listener`.
"""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from sessionary.errors import SessionaryError, explained
from sessionary.events import (
    Attachment,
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
from sessionary.progress import OnProgress, Progress
from sessionary.providers import decode
from sessionary.providers.store import Session
from sessionary.sources.records import START, Diagnostic
from sessionary.tools import category, changed_files, input_text
from sessionary.transcript.spool import Spool
from sessionary.transcript.threads import (
    Tally,
    Thread,
    Wanted,
    link_children,
    nest_inline,
    task_key,
)

_PROGRESS_STEP = 4 << 20


Listener = Callable[[Event], None]


class _Collector:
    """Takes one thread's events. With nothing `wanted`, it only counts them."""

    def __init__(self, thread: Thread, wanted: Wanted | None) -> None:
        self.thread = thread
        self._wanted = wanted or Wanted()
        self._is_shown = wanted is not None
        self._open_calls: dict[str, str] = {}

    def message(self, message: Message) -> None:
        tally = self._tally(message.origin)
        tally.messages += 1
        tally.prompts += message.is_prompt and bool(message.text)
        if message.model:
            self.thread.models[message.model] += 1
        self._take_content(message, self._is_shown)

    def call(self, call: ToolCall) -> None:
        self._tally(call.origin).calls += 1
        self._open_calls[call.id] = call.name
        if files := changed_files(call.name, call.input):
            self.thread.changes[call.id] = call.origin.branch, files
        if is_task := category(call.name) == "task":
            self.thread.branch_of_task[call.id] = call.origin.branch
            if isinstance(call.input, dict):
                self.thread.call_by_task[task_key(str(call.input.get("prompt")))] = call.id
        # A sub-agent is shown where it was started, so that call is its anchor.
        if self._wanted.tool_calls or (is_task and self._wanted.subagents):
            self.thread.log.append(call, len(input_text(call.input)))

    def result(self, result: ToolResult) -> None:
        tally = self._tally(result.origin)
        tally.results += 1
        if result.is_error:
            tally.failures += 1
            self.thread.changes.pop(result.call_id, None)
            self.thread.failed_tasks += result.call_id in self.thread.branch_of_task
        result.tool_name = self._open_calls.pop(result.call_id, result.tool_name)
        self._take_content(result, self._wanted.tool_results)

    def notice(self, notice: Notice) -> None:
        if self._is_shown:
            self.thread.log.append(notice, len(notice.text))

    def withheld(self, withheld: Withheld) -> None:
        if withheld.kind == "reasoning":
            self.thread.tallies[withheld.origin.branch].reasoning += 1

    def usage(self, usage: Usage) -> None:
        if self._wanted.usage:
            self.thread.log.append(usage, 0)

    def _take_content(self, event: Message | ToolResult, is_wanted: bool) -> None:
        size = len(event.text)
        if event.attachments:
            if self._wanted.attachments:
                size += sum(len(attachment.data or b"") for attachment in event.attachments)
            else:
                emptied = (Attachment(a.name, a.media_type, None) for a in event.attachments)
                event.attachments = tuple(emptied)
        if is_wanted:
            self.thread.log.append(event, size)

    def _tally(self, origin: Origin) -> Tally:
        thread = self.thread
        if origin.time:
            thread.started = thread.started or origin.time
            thread.updated = origin.time
        return thread.tallies[origin.branch]


_TAKE: dict[type[Event], Callable[[_Collector, Any], None]] = {
    Message: _Collector.message,
    ToolCall: _Collector.call,
    ToolResult: _Collector.result,
    Notice: _Collector.notice,
    Withheld: _Collector.withheld,
    Usage: _Collector.usage,
}


class FirstPass:
    def __init__(
        self, wanted: Wanted, listener: Listener, spool: Spool, on_progress: OnProgress
    ) -> None:
        self._wanted = wanted
        self._for_subagents = wanted if wanted.subagents else None
        self._listener = listener
        self._spool = spool
        self._on_progress = on_progress
        self._total_bytes = self._bytes_done = 0

    def read(self, session: Session, max_bytes: int | None = None) -> Thread:
        self._total_bytes = session.size
        if session.within:
            self._read(session.within, None, None)
        main = self._read(session, self._wanted, max_bytes)
        for facts in (thread.facts for thread in main.walk()):
            facts.diagnostics = [
                replace(d, path=session.shown(d.path), detail=session.shown(d.detail))
                for d in facts.diagnostics
            ]
        return main

    def _read(self, session: Session, wanted: Wanted | None, max_bytes: int | None) -> Thread:
        thread = Thread(session.entry.id, Facts(), self._spool)
        thread.name, thread.call_id = session.header.name, session.header.call_id
        threads = self._collect(session, _Collector(thread, wanted), max_bytes)
        facts = thread.facts
        if "byte-budget" in facts.gaps:  # What lies past the cut can give away a value before it.
            for event in decode(session, Facts()):
                self._listener(event)
        thread.id = facts.conversation_id or thread.id
        thread.name = facts.conversation_name or thread.name
        thread.tallies[0].reasoning += facts.reasoning_removed
        nest_inline(threads)
        for child in session.children:
            try:
                thread.children.append(self._read(child, wanted and self._for_subagents, max_bytes))
            except (OSError, SessionaryError) as error:
                if not _is_about(error, child):
                    raise
                path, detail = child.entry.path, explained(error).message
                facts.gaps.add("subagent-missing")
                facts.report(Diagnostic.at(START, path, "unreadable", detail, lost=False))
        for each in threads.values():
            link_children(each)
        return thread

    def _collect(
        self, session: Session, own: _Collector, max_bytes: int | None
    ) -> dict[str, Thread]:
        """One transcript's own thread, keyed "", and those of its inline sub-agents."""
        collectors = {"": own}
        next_report = 0
        for event in decode(session, own.thread.facts, max_bytes):
            self._listener(event)
            origin = event.origin
            if (collector := collectors.get(origin.thread)) is None:
                inline = Thread(origin.thread, Facts(), self._spool)
                collector = collectors[origin.thread] = _Collector(inline, self._for_subagents)
            _TAKE[type(event)](collector, event)
            if origin.position.byte_end >= next_report:
                next_report = origin.position.byte_end + _PROGRESS_STEP
                done = min(self._bytes_done + origin.position.byte_end, self._total_bytes)
                self._on_progress(Progress("collecting", done, self._total_bytes))
        self._bytes_done += session.entry.size
        return {key: collector.thread for key, collector in collectors.items()}


def _is_about(error: OSError | SessionaryError, child: Session) -> bool:
    """Whether a sub-agent's own file failed, rather than our disk, the redactor or the caller."""
    return error.filename == child.entry.path if isinstance(error, OSError) else not error.reason

"""The view for a pull request or a hand-off: prompts, final answers, tools in a line, files."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from typing import IO

from sessionary.errors import usage_error
from sessionary.events import Message, Notice, ToolCall
from sessionary.exporting.markdown import blocks
from sessionary.exporting.markdown.inert import code_span, inert, literal
from sessionary.exporting.options import ExportOptions
from sessionary.exporting.rendering import Rendered, left_out
from sessionary.privacy.sharing import SharedSession, SharedThread
from sessionary.text import clip, counted, one_line

_SHORTEST_MESSAGE = 400  # Below this, whole turns are better dropped than all of them maimed.
_CHARS_PER_FILE_LISTED = 600  # Keeps the list of files to about a tenth of the document.

_Run = Counter[str]
_Turn = list[Message | Notice | _Run]


class _Outline:
    """A thread's turns, without what the agent said along the way."""

    def __init__(self, thread: SharedThread, options: ExportOptions) -> None:
        self.turns: list[_Turn] = [[]]
        self.forgotten = 0
        """Turns after the first that so many others follow that they can never fit."""
        self.remarks = 0
        self._room = options.max_chars
        self._latest_words: list[Message] = []  # The answer, unless more words follow a tool.
        self._is_after_tool = False
        calls: set[str] | None = None if options.turns is None else set()
        for event in thread.events(options.turns):
            if isinstance(event, ToolCall):
                if calls is not None:
                    calls.add(event.id)
                self._add_call(event)
            elif isinstance(event, Message | Notice) and event.kind != "compaction":
                event.text = clip(event.text, options.max_chars)
                self._add_words(event)
        self._keep_latest_words()
        self.files = list(dict.fromkeys(_files(thread, calls)))

    def _add_call(self, call: ToolCall) -> None:
        turn = self.turns[-1]
        if not (turn and isinstance(run := turn[-1], Counter)):
            turn.append(run := Counter())
        run[call.name] += 1
        self._is_after_tool = True

    def _add_words(self, event: Message | Notice) -> None:
        if isinstance(event, Message) and (event.role, event.kind) == ("assistant", "message"):
            if self._is_after_tool:
                self.remarks += len(self._latest_words)
                self._latest_words, self._is_after_tool = [], False
            self._latest_words.append(event)
            if event.is_final:
                self._keep_latest_words()
            return
        self._keep_latest_words()
        if isinstance(event, Message) and event.is_prompt and event.text and self.turns[-1]:
            self._start_turn()
        self.turns[-1].append(event)

    def _start_turn(self) -> None:
        if len(self.turns) > 1:
            self._room -= _least_size(self.turns[-1])
        while self._room < 0:
            self._room += _least_size(self.turns.pop(1))
            self.forgotten += 1
        self.turns.append([])

    def _keep_latest_words(self) -> None:
        self.turns[-1] += self._latest_words
        self._latest_words = []


def _least_size(turn: _Turn) -> int:
    texts = (item.text for item in turn if isinstance(item, Message))
    return sum(min(len(text), _SHORTEST_MESSAGE) for text in texts)


def _files(thread: SharedThread, calls: set[str] | None) -> Iterator[str]:
    """The files changed by these calls, or by all, and by the sub-agents that they started."""
    for call, files in thread.changed_files().items():
        if calls is None or call in calls:
            yield from files
    for child in thread.children:
        if calls is None or child.call_id in calls:
            yield from _files(child, None)


def render_brief(session: SharedSession, options: ExportOptions, out: IO[bytes]) -> Rendered:
    text, messages = _Brief(session, options).fitted()
    out.write(text.encode())
    return Rendered(messages)


class _Brief:
    def __init__(self, session: SharedSession, options: ExportOptions) -> None:
        self._session = session
        self._options = options
        self._outline = _Outline(session.main, options)

    def fitted(self) -> tuple[str, int]:
        """Drop as few turns as will do, then shorten the longest messages as little as will do."""
        limit, count = self._options.max_chars, len(self._outline.turns)

        def overflows(turns: int, cap: int) -> bool:
            return len(self._document(turns, cap)[0]) > limit

        counts = range(1, min(count, limit // len("## User")) + 1)
        turns = bisect_left(counts, True, key=lambda n: overflows(n, _SHORTEST_MESSAGE)) or 1
        cap = limit
        if overflows(turns, cap):
            cap = bisect_left(range(1, limit), True, key=lambda cap: overflows(turns, cap))
        if not cap or overflows(turns, cap):
            message = f"Not even one turn fits in {limit} characters."
            raise usage_error(message, "Raise --max-chars.")
        return self._document(turns, cap)

    def _document(self, turn_count: int, cap: int) -> tuple[str, int]:
        """The first turn, which sets the task, and the latest ones."""
        first, *later = self._outline.turns
        skipped = len(later) - (turn_count - 1)
        dropped = skipped + self._outline.forgotten
        latest = [item for turn in later[skipped:] for item in turn]
        messages = [item for item in first + latest if isinstance(item, Message)]
        cuts = {
            "progress remark": self._outline.remarks,
            "middle turn": dropped,
            "long message's end": sum(len(message.text) > cap for message in messages),
        }
        omitted = left_out(self._session, self._options.turns)
        omitted += [counted(count, noun) for noun, count in cuts.items() if count]
        body = [
            *_items(first, cap),
            *([f"*{counted(dropped, 'turn')} cut to fit --max-chars.*"] if dropped else []),
            *_items(latest, cap),
            *self._file_list(),
            *(blocks.activity_summary(self._session) if self._options.include_activity else []),
        ]
        header = blocks.front_matter(self._session, omitted)
        return header + "".join(f"\n{block}\n" for block in body), len(messages)

    def _file_list(self) -> Iterator[str]:
        files = self._outline.files
        listed = files[: self._options.max_chars // _CHARS_PER_FILE_LISTED]
        lines = [f"- {code_span(one_line(path, 200))}" for path in listed]
        lines += [f"- and {len(files) - len(listed)} more"] * (len(files) > len(listed))
        if lines:
            yield "## Files changed"
            yield "\n".join(lines)


def _items(items: _Turn, cap: int) -> Iterator[str]:
    for item in items:
        if isinstance(item, Counter):
            names = (name if n == 1 else f"{name} ×{n}" for name, n in item.most_common())
            yield f"*Tools: {literal(one_line(', '.join(names), 300))}*"
        elif isinstance(item, Notice):
            yield blocks.notice(item)
        else:
            if item.text:
                yield blocks.heading(item)
                yield inert(clip(item.text, cap))
            if len(item.text) > cap:
                yield "*Cut to fit --max-chars.*"
            yield from (blocks.placeholder(file.name, file.media_type) for file in item.attachments)

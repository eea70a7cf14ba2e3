"""A tool's result that is one bare value, which only its call names: `echo $DB_PASSWORD`."""

from sessionary.events import ToolCall, ToolResult
from sessionary.privacy.patterns import lazy, to_bytes
from sessionary.privacy.rules.literals import GUTTER
from sessionary.privacy.rules.printed import category_printed_by
from sessionary.privacy.rules.rule import Finding
from sessionary.tools import category, key_argument

_MOST_OPEN = 64
_LONGEST = 600
# A tool may put lines such as `Wall time: 1 s` and `Output:` first.
_HEADING = r"(?:[A-Z](?=.*?(?::\s| code \d)).*\n)*+"
_ONE_VALUE = lazy(rf"""{_HEADING}{GUTTER}["']?([^\s"']{{6,}})["']?\s*""")


class Answers:
    """Pairs each result with its call."""

    def __init__(self) -> None:
        self._open: dict[str, ToolCall] = {}

    def expect(self, call: ToolCall) -> None:
        self._open[call.id] = call
        if len(self._open) > _MOST_OPEN:
            del self._open[next(iter(self._open))]

    def credential_in(self, result: ToolResult) -> Finding | None:
        call = self._open.pop(result.call_id, None)
        if not call or len(result.text) > _LONGEST or category(call.name) not in ("shell", "read"):
            return None
        if not (answer := _ONE_VALUE.fullmatch(to_bytes(result.text))):
            return None
        question = to_bytes(key_argument(call.name, call.input)[-_LONGEST:].strip())
        kind = category_printed_by(question, answer[1])
        return Finding(*answer.span(1), answer[1], kind) if kind else None

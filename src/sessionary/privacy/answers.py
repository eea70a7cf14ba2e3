"""A tool's result that is one bare value, which only its call names: `echo $DB_PASSWORD`."""

from sessionary.events import ToolCall, ToolResult
from sessionary.privacy.patterns import lazy, to_bytes
from sessionary.privacy.rules.headings import is_named_secret, is_new_secret
from sessionary.privacy.rules.literals import GUTTER
from sessionary.privacy.rules.names import Strength, category_of, strength_of
from sessionary.privacy.rules.rule import Finding
from sessionary.tools import category, key_argument

_MOST_OPEN = 64
_LONGEST = 600
# A tool may put lines such as `Wall time: 1 s` and `Output:` first.
_HEADING = r"(?:[A-Z](?=.*?(?::\s| code \d)).*\n)*+"
_ONE_VALUE = lazy(rf"""{_HEADING}{GUTTER}["']?([^\s"']{{6,}})["']?\s*""")
_BETWEEN_COMMANDS = lazy(r"&&|;|\n")
_PRINTS_A_HASH = lazy(r"\bgit |sum\b")
_NAME = lazy(r"(?<![\w-])[\w-]{2,64}+(?:\.key)?(?![=:]|\.(?!txt)\w|/)")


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
        if is_new_secret(question, answer[1]):
            return Finding(*answer.span(1), answer[1], "api-key")
        command = _BETWEEN_COMMANDS.split(question)[-1]
        names = [] if _PRINTS_A_HASH.search(command) else _NAME.findall(command)
        name = max(names, key=strength_of, default=b"")
        if strength_of(name) <= Strength.HINT or not is_named_secret(name, answer[1]):
            return None
        return Finding(*answer.span(1), answer[1], category_of(name))

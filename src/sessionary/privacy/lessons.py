"""The texts of an event that the rules must read, in the form that is quickest to read."""

from functools import lru_cache
from typing import Any

from sessionary.events import Event, ToolCall, Usage
from sessionary.privacy.patterns import to_bytes
from sessionary.privacy.rules.names import Strength, strength_of
from sessionary.tools import input_text

_CONTAINERS = frozenset({dict, list})
_STEP = 1024
_FILES_REMEMBERED = 64
_LONGEST_REMEMBERED = 512 << 10


@lru_cache(1024)
def strength_of_key(key: str) -> Strength:
    return strength_of(to_bytes(key[-64:]))


def has_telling_keys(value: Any) -> bool:
    """Whether a tool's input may say more as a whole than its strings do one by one."""
    if not isinstance(value, dict):
        return isinstance(value, list)
    return any(map(_is_telling, value)) or not _CONTAINERS.isdisjoint(map(type, value.values()))


@lru_cache(1024)
def _is_telling(key: str) -> bool:
    """It names a secret, is half of a pair such as `name` and `value`, or is a JSON Web Key's."""
    return bool(strength_of_key(key)) or key.lower().endswith(("value", "default")) or len(key) < 3


def texts_in(value: Any) -> list[str]:
    """A tool's input string by string, and also as JSON if that may say more.

    The JSON goes without scripts and file contents, which spares unescaping their every line.
    """
    if not has_telling_keys(value):
        return _strings_of(value)
    members = value.items() if isinstance(value, dict) else ()
    long = [k for k, v in members if isinstance(v, str) and "\n" in v and not _is_telling(k)]
    return [*_strings_of(value), input_text(value | dict.fromkeys(long) if long else value)]


def shown_texts(event: Event) -> list[str]:
    """An event's text, or the strings of its input, each as it would be redacted."""
    if isinstance(event, ToolCall):
        return _strings_of(event.input)
    return [] if isinstance(event, Usage) else [event.text]


def _strings_of(value: Any) -> list[str]:
    """Keys and integers count too."""
    members = [value]
    for member in members:  # It grows on the way, which costs less than recursion.
        if type(member) is dict:
            members += *member, *member.values()
        elif type(member) is list:
            members += member
    return [str(member) for member in members if type(member) in (str, int)]


class Revisions:
    """An agent may record a whole file again with each edit. Only what changed is news."""

    def __init__(self) -> None:
        self._by_opening: dict[str, str] = {}

    def news_in(self, text: str) -> str:
        """What differs from the last text that opened so, with a wide margin for context."""
        if not 4 * _STEP < len(text) < _LONGEST_REMEMBERED:
            return text
        earlier = self._by_opening.pop(text[:_STEP], "")
        self._by_opening[text[:_STEP]] = text
        if len(self._by_opening) > _FILES_REMEMBERED:
            del self._by_opening[next(iter(self._by_opening))]
        if not earlier:
            return text
        steps = range(_STEP, len(text), _STEP)
        head = next((n for n in steps if text[n : n + _STEP] != earlier[n : n + _STEP]), len(text))
        tail = next(
            (n for n in steps if text[-n : _STEP - n or None] != earlier[-n : _STEP - n or None]),
            len(text),
        )
        start = text.rfind("\n", 0, max(0, head - _STEP)) + 1
        end = text.find("\n", max(head, len(text) - tail + _STEP) + _STEP)
        return text[start:end] if end >= 0 else text[start:]

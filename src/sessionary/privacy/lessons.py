"""The texts of an event that the rules must read, in the form that is quickest to read."""

from functools import lru_cache
from typing import Any

from sessionary.privacy.patterns import to_bytes
from sessionary.privacy.rules.names import Strength, strength_of
from sessionary.tools import input_text

_STEP = 1024
_FILES_REMEMBERED = 64
_LONGEST_REMEMBERED = 512 << 10


@lru_cache(1024)
def strength_of_key(key: str) -> Strength:
    return strength_of(to_bytes(key[-64:]))


def texts_in(value: Any) -> list[str]:
    """A tool's input as JSON, in which a key speaks for its value, and what stands apart."""
    apart = standing_apart(value)
    return [input_text(value | dict.fromkeys(apart) if apart else value), *apart.values()]


def standing_apart(value: Any) -> dict[str, str]:
    """An input's scripts and file contents. Read by themselves, they need no unescaping."""
    return {
        key: member
        for key, member in (value.items() if isinstance(value, dict) else ())
        if isinstance(member, str) and "\n" in member and not strength_of_key(key)
    }


def strings_of(value: Any) -> set[str]:
    """The strings, keys and integers of a JSON value, each as it will be redacted."""
    members = [value]
    for member in members:  # It grows on the way, which costs less than recursion.
        if type(member) is dict:
            members += *member, *member.values()
        elif type(member) is list:
            members += member
    return {str(member) for member in members if type(member) in (str, int)}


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

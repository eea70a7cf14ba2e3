"""Sparing the rules the parts of a file that they have read in an earlier copy."""

_STEP = 1024
_FILES_REMEMBERED = 64
_LONGEST_REMEMBERED = 512 << 10


def is_comparable(text: str) -> bool:
    """Long enough to be worth comparing with an earlier copy, and short enough to keep."""
    return 4 * _STEP < len(text) < _LONGEST_REMEMBERED


class Revisions:
    """An agent may record a whole file again with each edit. Only what changed is news."""

    def __init__(self) -> None:
        self._by_opening: dict[str, str] = {}

    def news_in(self, text: str) -> str:
        """What differs from the last text that opened so, with a wide margin for context."""
        if not is_comparable(text):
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

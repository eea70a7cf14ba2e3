"""What a rule is, and what it is given to work with."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

TEXT_BREAK = b"\n\x1e\n"
"""Parts texts that are searched together. No rule reads across it."""
LINE_REACH = 400
"""How far along a line a rule looks. Minified files have lines of megabytes."""


class Finding(NamedTuple):
    start: int
    end: int
    value: bytes
    """The credential itself. The span may hold it encoded, or broken over lines."""
    category: str
    issuer: str = ""
    """The vendor or format, where a rule can tell."""

    def at(self, span: tuple[int, int]) -> "Finding":
        return Finding(*span, self.value, self.category, self.issuer)


class Scan:
    """A text being searched, and what has been found in it."""

    def __init__(self, data: bytes, look_inside: Callable[[bytes], list[Finding]]) -> None:
        self.data = data
        self.found: list[Finding] = []
        self.look_inside = look_inside
        """Runs all rules on text that was decoded from this one."""
        self.encoded_texts: list[slice] = []
        """The texts that show signs of an encoding, and so have a second reading."""
        self._done: dict[Examine, int] = {}

    def ask(self, examine: "Examine", start: int) -> None:
        """Have a rule look here, unless it has read past here already."""
        if start >= self._done.get(examine, 0):
            self._done[examine] = examine(self, start) or 0

    def report(self, start: int, end: int, category: str, issuer: str = "") -> None:
        self.found.append(Finding(start, end, self.data[start:end], category, issuer))

    def line_start(self, position: int, reach: int = LINE_REACH) -> int:
        least = max(0, position - reach)
        return self.data.rfind(b"\n", least, position) + 1 or least

    def line_end(self, position: int, reach: int = LINE_REACH) -> int:
        end = self.data.find(b"\n", position, position + reach)
        return end if end >= 0 else min(len(self.data), position + reach)


Examine = Callable[[Scan, int], int | None]


class Rule(NamedTuple):
    cue: str | list[str]
    """Marks the places worth a closer look: an RE2 pattern, or fixed texts, which cost less."""
    examine: Examine
    """Reports what is where the cue starts. A rule that reads far returns where it stopped, and is
    not asked about that stretch again: this keeps the time linear."""
    takes_cue: bool = False
    """No other cue is sought inside this one, which would match again at each of its letters."""
    words: Sequence[str] = ()
    """Given these, the pattern is tried only where one stands, in any case. It may take in the
    byte before the word, and it reads the end of the text as a line break."""

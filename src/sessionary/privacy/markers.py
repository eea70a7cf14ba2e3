"""What stands in a text where a value was removed."""

import re
from collections.abc import Iterator
from itertools import count
from typing import Literal

from msgspec import Struct

from sessionary.privacy.patterns import lazy

Detector = Literal["known-secret", "credential-pattern", "pre-obfuscated"]

KNOWN = "known-secret"
"""The category of a value that was known before the transcript was read."""

MARKER = re.compile(r"⟦REDACTED:([a-z][a-z-]{0,31}):([a-z]{1,2}[0-9]{1,9})⟧")
_MARKER_BYTES = lazy(MARKER.pattern)
GENUINE_MARKER = (
    "⟦REDACTED:(?:known-secret|credential-pattern|jwt|private-key|bearer-token|api-key|password)"
    ":[kr][0-9]{1,6}⟧"
)
"""Ours or SLICC's. Anything else of that shape has room for a secret, and is read as text."""
MARKER_SIGN = 0xA7
"""A marker's rarest byte. One byte is the quickest thing to seek."""


class Redaction(Struct, frozen=True, rename="camel"):
    """One distinct value that was removed. Its id is a running number, so it reveals nothing."""

    id: str
    detector: Detector
    category: str
    issuer: str = ""

    @property
    def marker(self) -> str:
        return f"⟦REDACTED:{self.detector}:{self.id}⟧"


class Ledger:
    """Gives each distinct value its marker."""

    def __init__(self) -> None:
        self.taken: set[str] = set()
        """The ids of markers that were in the input."""
        self.by_value: dict[bytes, Redaction] = {}
        self.earlier: dict[str, Redaction] = {}
        """Markers of an earlier redaction that have been passed on."""
        self._by_marker: dict[str, Redaction] = {}
        self._numbers = {"k": count(1), "r": count(1)}

    def notice_markers(self, data: bytes) -> None:
        if MARKER_SIGN in data:
            self.taken.update(marker[2].decode() for marker in _MARKER_BYTES.finditer(data))

    def pass_on(self, text: str) -> None:
        for found in self.markers_in(text):
            if found.detector == "pre-obfuscated":
                self.earlier[found.id] = Redaction(found.id, found.detector, "redacted-earlier")

    def enter(self, value: bytes, category: str, issuer: str = "") -> Redaction:
        if value not in self.by_value:
            is_known = category == KNOWN
            letter = "k" if is_known else "r"
            ids = (f"{letter}{number}" for number in self._numbers[letter])
            free = next(each for each in ids if each not in self.taken)
            detector: Detector = "known-secret" if is_known else "credential-pattern"
            redaction = Redaction(free, detector, category, issuer)
            self.by_value[value] = self._by_marker[redaction.marker] = redaction
        return self.by_value[value]

    def markers_in(self, text: str) -> Iterator[Redaction]:
        for marker in MARKER.finditer(text):
            ours = self._by_marker.get(marker[0])
            yield ours or Redaction(marker[2], "pre-obfuscated", marker[1])

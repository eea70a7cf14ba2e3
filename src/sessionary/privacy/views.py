"""Text with the disguises of a transcript taken off, and the way back to where it stood."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import NamedTuple

from sessionary.privacy.markers import GENUINE_MARKER, MARKER_SIGN
from sessionary.privacy.patterns import lazy, to_bytes
from sessionary.text import TERMINAL_SEQUENCE

GAP = b"\x1a"
"""Stands in a view for a marker, so that no rule takes a marker's words for text."""

_CONTROLS = {b"r": b"\r", b"t": b"\t", b"e": b"\x1b", b"033": b"\x1b"}


class _Disguise(NamedTuple):
    sign: int
    """One of its bytes. Most texts lack it, and that is quick to tell."""
    pattern: re.Pattern[bytes]
    meaning: Callable[[bytes], bytes]


def _disguise(sign: bytes, pattern: str, meaning: Callable[[bytes], bytes]) -> _Disguise:
    return _Disguise(sign[0], lazy(f"({pattern})"), lru_cache(1024)(meaning))


def _unescaped(escape: bytes) -> bytes:
    """However many backslashes lead it, so that any depth of nesting reads the same."""
    code = escape.lstrip(b"\\")
    if code[:1] == b"u":
        units = bytes.fromhex(code.replace(b"\\", b"").replace(b"u", b"").decode())
        return to_bytes(units.decode("utf-16-be", "surrogatepass"))
    if code[:1] == b"n":
        return b"\n"
    if code[:1] == b"x":
        return bytes.fromhex(code[1:].decode())
    return b"" if code.endswith(b"\n") else _CONTROLS.get(code, code or b"\\")


def _unquoted(code: bytes) -> bytes:
    return bytes.fromhex("".join(byte[-2:] for byte in code.decode().split("%")))


def _entity(entity: bytes) -> bytes:
    import html

    return to_bytes(html.unescape(re.sub("&(amp;)+", "&", entity.decode())))


def _nothing(_: bytes) -> bytes:
    return b""


_HEX = "[0-9A-Fa-f]"
_TERMINAL = _disguise(b"\x1b", TERMINAL_SEQUENCE.pattern, _nothing)
_NEXT_STRING = r'\\*+",(?:\r?\n|\\++n) *+\\*+"(?![\w-]*+\\*+":)'
"""A notebook keeps each line as a string of its own."""
_BACKSLASHES = _disguise(
    b"\\",
    rf"\\\\*+(?:n(?:{_NEXT_STRING})?|[rt -/:-@\[\]-`{{-~]|u[dD][89abAB]{_HEX}{{2}}\\+u{_HEX}{{4}}"
    rf"|u{_HEX}{{4}}|x{_HEX}{{2}}|(?:e|033)(?=\[)|\r?\n|(?<=\\\\))",
    _unescaped,
)
_WIDE_CHARACTERS = _disguise(b"\0", r"\0(?:(?=[^\0]\0)|(?<=\0[^\0]\0))", _nothing)
_INVISIBLES = _disguise(b"\xe2", r"\xe2(?:\x80[\x8b-\x8d]|\x81\xa0)", _nothing)
# A marker in the middle of a word would otherwise cut a token into two harmless halves.
_INNER_MARKERS = _disguise(bytes([MARKER_SIGN]), rf"⟦(?<=\w⟦){GENUINE_MARKER[1:]}(?=\w)", _nothing)
_MARKERS = _disguise(bytes([MARKER_SIGN]), GENUINE_MARKER, lambda _: GAP)
_PERCENT = _disguise(
    b"%",
    rf"%(?:25){{0,3}}(?:[0-7]{_HEX}|[C-Fc-f]{_HEX}(?:%(?:25)?[89ABab]{_HEX}){{1,3}})",
    _unquoted,
)
_ENTITIES = _disguise(
    b"&", rf"&(?:amp;){{0,3}}(?:#[0-9]{{1,7}}|#[xX]{_HEX}{{1,6}}|[a-z]{{2,6}});", _entity
)
# A terminal's link or title is text too, and a code that was cut short swallows the next letter.
_SEQUENCE_WITH_TEXT = lazy(r"\x1b(?:\]|\[[0-?]*+[ -/]*+[@-JL-ln-~]\w{8})")
_ENCODING = (_PERCENT, _ENTITIES, _INVISIBLES)

SIGNS_OF_ENCODING = [
    *("%0A", "%0a", "%2", "%3", "%4", "%5", "%6", "%7"),
    *("%C", "%D0", "%D1", "%E", "%F0", "&#", "&quot;", "&apos;", "&amp;", "&lt;", "&gt;"),
    *"\u200b\u200c\u200d\u2060",
]
"""A text with none of these has no second reading worth a search."""


class View:
    """One reading of a text."""

    def __init__(self, data: bytes) -> None:
        self.data = data

    def source(self, start: int, end: int) -> tuple[int, int]:
        """Where a span of this reading lies in the text as it was written."""
        return start, end

    def without(self, *disguises: _Disguise) -> "View":
        view = self
        for sign, pattern, meaning in disguises:
            if sign in view.data and len(pieces := pattern.split(view.data)) > 1:
                view = _Decoded(view, pieces, meaning)
        return view


class _Decoded(View):
    def __init__(self, outer: View, pieces: list[bytes], meaning: Callable[[bytes], bytes]) -> None:
        """`pieces` are plain text and disguises by turns."""
        self._outer = outer
        self._written = pieces
        self._read = pieces.copy()
        self._read[1::2] = map(meaning, pieces[1::2])
        super().__init__(b"".join(self._read))

    @cached_property
    def _offsets(self) -> tuple[list[int], list[int]]:
        return (
            [0, *accumulate(map(len, self._read))],
            [0, *accumulate(map(len, self._written))],
        )

    def source(self, start: int, end: int) -> tuple[int, int]:
        read, written = self._offsets
        first, last = bisect_right(read, start) - 1, bisect_left(read, end) - 1
        return self._outer.source(
            written[first] + (0 if first % 2 else start - read[first]),
            written[last + 1] if last % 2 else written[last] + end - read[last],
        )


def readings(data: bytes) -> list[View]:
    """The ways in which a text must be read. Mostly there is one.

    Percent-encoding is read both ways, since decoding it can bring out a URL's own delimiters.
    """
    views = unescaped(data)
    return [*decoded(views[0]), *views]


def unescaped(data: bytes) -> list[View]:
    written = View(data)
    # Terminal codes stand both outside and inside escapes.
    inner = written.without(_TERMINAL, _WIDE_CHARACTERS, _BACKSLASHES)
    views = [inner.without(_TERMINAL, _INNER_MARKERS, _MARKERS)]
    for view in dict.fromkeys((inner, written)):
        if _TERMINAL.sign in view.data and _SEQUENCE_WITH_TEXT.search(view.data):
            views.append(view.without(_MARKERS))
    return views


def decoded(view: View) -> list[View]:
    """The view without its encodings, if it has any."""
    plain = view.without(*_ENCODING)
    return [] if plain is view else [plain]


def as_written(data: bytes) -> View:
    return View(data).without(_MARKERS)

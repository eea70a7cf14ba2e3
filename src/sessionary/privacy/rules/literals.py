"""Where a value begins and ends, with or without quotes, in any language."""

from typing import NamedTuple

from sessionary.privacy.patterns import lazy
from sessionary.privacy.rules.values import is_scrambled, looks_random
from sessionary.privacy.views import GAP

LONGEST = 4096
WORD_CHARACTERS = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz"
GUTTER = (
    r"(?:[ ]*\d+(?:→|\t|[ ]+│)|[\w.-]{1,40}[ ]+\|[ ]"
    r"|(?:[^\t\n]{1,80}\t){0,2}\d{4}-\d\d-\d\d[T ][\d:.,]+Z?[ ]"
    r"(?:[\w.-]{1,40}[ ]+\|[ ])?(?:\[?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR)\]?[ ])?"
    r"|[0-9a-f^]{7,40}[ ]\([^()\n]{1,80}\)[ ]"
    r"|(?![0-9a-f]{8}-|[A-Z\d]{4,8}-)[\w./-]{1,200}[:-]\d+[:-]"
    r"|>[ ]|\+(?![\w+/]{63}\b)|-(?=[ ]{2})){0,3}+"
)
"""What tools put before each line: its number, file, job, time or commit, or a diff's mark."""
NEXT_LINE = rf"[ ]?\r?\n{GUTTER}[ \t]*+"

# A view has lost the backslash of an escaped quote, so a quote before a letter closes nothing.
_QUOTED = lazy(
    r"""(?x)(?:[bruLNE@]|\$(?='))?(?:
        (?:\"\"\"|''')\s*+([^\n]{1,4096}?)\s*(?:\"\"\"|''')
        | ""([^\s",;)\]}][^\s"]{0,4096}+)""
        | "([^"\n]{0,4096}+(?:"(?=\w)[^"\n]{0,512}+){0,8}+)"
        | '([^'\n]{0,4096}+(?:'(?=\w)[^'\n]{0,512}+){0,8}+)' | `([^`\n]{0,4096}+)`
        | “([^\n]{1,200}?)” | ‘([^\n]{1,200}?)’ | «\ ?([^\n]{1,200}?)\ ?» | 「([^\n]{1,200}?)」
        | \*\*([^\s*][^\s]{0,200}?)\*\*(?!\*) | <!\[CDATA\[([^\n]{1,4096}?)\]\]>
        | "(?![,;)\]}])([^\s"]{1,200}+(?:\n[^\s"]{1,200}+){1,40})"
    )"""
)
# Bytes from E3 to E9, and EF, start CJK text, which follows a value with no space between.
_BARE = lazy(
    r"""["'`\x1a]*+((?:[^\x00-\x20"'`<\\\xe3-\xe9\xef]{1,128}+"""
    r"""|(?:["'\\]|(?<!:)`)(?=\w)|<(?!/|br)){1,32}+)"""
)
_NAME_OF_ANOTHER = lazy(r"""[^\s=]++=["']?\x1a""")
"""Its value was removed by an earlier redaction."""
_NEXT_FIELD = lazy(
    r"[;&,](?:amp;)?[A-Za-z_][\w.-]*(?:=(?!=)|:|$(?<=;User)|$(?<=;Initial))"
    r"|&&|\]\(http|&(?:quot|lt|gt|#\w+);|[\]}],|\|\|"
)
_PLAIN_FIELD = lazy(
    r"[;&,](?:amp;)?(?:[a-z_][a-z\d_.-]*=|[A-Z_]{2,}=|[\w.-]*[a-z]{3}|[lg]t;|#)|\]\(h"
    r"""|(?:&&|\|\||[\]}],)(?:[a-z]{2}|[{\["']|$)"""
)
"""The rest of `_NEXT_FIELD` turns up by chance in generated passwords."""
_CONTINUATION = lazy(
    rf"""(?:{NEXT_LINE}|["'][ \t]*[+.]?\s*[+.]?[ \t]*["'])"""
    r"""([\w+/-]{6,4096}+=*+)(?![=:(\w]|\.\w)"""
)
_PREFIX = lazy(r"^(?:[A-Za-z]{1,12}[_-])+")
_LAST_WORD = lazy(r"(?<![\w+/-])([\w+/-]++)\r?\n\Z")
_OPENERS = {ord(")"): b"(", ord("]"): b"[", ord("}"): b"{", ord(">"): b"<"}
_NARROWEST_WRAP = 30
_WIDEST_WRAP = 400
_SHORTEST_PIECE = 4
_MOST_PIECES = 4


class Literal(NamedTuple):
    start: int
    end: int
    value: bytes
    is_quoted: bool


def word_start(data: bytes, position: int, characters: bytes, reach: int) -> int:
    """Where the run of these characters begins that leads up to a position."""
    least = position - reach if position > reach else 0
    return least + len(data[least:position].rstrip(characters))


def literal_at(data: bytes, position: int) -> Literal | None:
    if quoted := _QUOTED.match(data, position):
        value, start = quoted[quoted.lastindex or 0], quoted.start(quoted.lastindex or 0)
        # What stands beside an earlier marker may still be a secret. Many such pieces go together.
        if GAP in value and sum(len(piece) >= 8 for piece in value.split(GAP)) < _MOST_PIECES:
            piece = max(value.split(GAP), key=len).strip()
            value, start = piece, start + value.index(piece)
            is_secret = len(value) >= 8 and not value.endswith((b"=", b":"))
            return Literal(start, start + len(value), value, False) if is_secret else None
        return Literal(start, start + len(value), value, True) if value else None
    bare = _BARE.match(data, position)
    if not bare or (bare.start(1) > position and not bare[1][:1].isalnum()):
        return None
    value = bare[1]
    if value.endswith(b"=") and _NAME_OF_ANOTHER.match(data, bare.start(1)):
        return None
    for field in _NEXT_FIELD.finditer(value):
        if _PLAIN_FIELD.match(value, field.start()) or not is_scrambled(value):
            value = value[: field.start()]
            break
    value = _without_punctuation(value)
    return Literal(bare.start(1), bare.start(1) + len(value), value, False) if value else None


def _without_punctuation(value: bytes) -> bytes:
    """Less what belongs to the sentence or the code around it."""
    for _ in range(8):
        if not value or value[-1] not in b".,;:|)]}>" or value.endswith(b"..."):
            break
        opener = _OPENERS.get(value[-1])
        if opener and value.count(opener) >= value.count(value[-1]):
            break
        value = value[:-1]
    return value


def continued(data: bytes, start: int, end: int) -> tuple[int, bytes]:
    """The end and the whole of a token that a line wrap or `"…" + "…"` may have broken."""
    value = data[start:end]
    while _SHORTEST_PIECE <= len(value) < LONGEST and (more := _CONTINUATION.match(data, end)):
        piece = more[1]
        if data[end] not in b"\"'":
            width = end - data.rfind(b"\n", max(0, end - _WIDEST_WRAP), end) - 1
            is_sibling = piece[:4] == value[:4] or (len(piece) == len(value) and piece.isalnum())
            if width < max(_NARROWEST_WRAP, len(piece)) or is_sibling or value.endswith(b"="):
                break
        tail = _PREFIX.sub(b"", value)[-12:]
        if not looks_random(tail + piece):
            break
        if min(len(piece), len(tail)) >= 12 and piece[:12].islower() != tail.islower():
            break
        value, end = value + piece, more.end()
    return end, value


def unbroken(data: bytes, start: int, end: int) -> tuple[int, int, bytes]:
    """The span and the whole of a token, which may have begun on the line above."""
    if data.endswith(b"\n", 0, start) and (
        above := _LAST_WORD.search(data, max(0, start - _WIDEST_WRAP), start)
    ):
        whole_end, value = continued(data, *above.span(1))
        head = _PREFIX.sub(b"", above[1])
        is_word = head.isalpha() and head[1:].islower()
        is_part = head != above[1] or data.endswith(b".", 0, above.start()) or looks_random(head)
        if whole_end >= end and not is_word and is_part:
            return above.start(1), whole_end, value
    return start, *continued(data, start, end)

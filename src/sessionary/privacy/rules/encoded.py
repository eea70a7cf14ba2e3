"""Text inside base64, hex, hex dumps and forms.

It is searched, and goes whole if it has a credential. Of a form, only the credential goes.
"""

from collections.abc import Callable
from functools import lru_cache

from sessionary.privacy.patterns import lazy
from sessionary.privacy.rules import values
from sessionary.privacy.rules.literals import NEXT_LINE, WORD_CHARACTERS, word_start
from sessionary.privacy.rules.rule import LINE_REACH, Finding, Rule, Scan

_HEX = lazy(r"(?:[0-9a-fA-F]{2})+")
_MORE_LINES = lazy(
    rf"{NEXT_LINE}((?:[A-Za-z0-9+/]{{4}})*+(?:[A-Za-z0-9+/]{{2,3}}==?|[0-9a-f]{{2}})?)"
    r"""(?<=[\w+/=])(?=[\r\n"']|$)"""
)
_FORM = lazy(r"[\w%+*.~-]*")
_BLANKS_IN_FORMS = ("+%2", "+%3", "+%6", "%3A+", "%3D+", "%2C+", "%22+", "%27+", "%0A", "%3A%20")
_WRAP_WIDTHS = (60, 64, 72, 76, 80)
_USER_AND_PASSWORD = lazy(r"[a-z][\w.@-]{0,40}:(\w[^\s:]{5,80})\s*")
_DUMP_LINE = lazy(
    rf"(?:{NEXT_LINE})?[0-9a-f]{{8}}:?((?: {{1,2}}(?:[0-9a-f]{{2}}){{1,2}}\b){{1,16}}+)[^\n]*"
)


def search_encoded(scan: Scan, start: int, end: int) -> int | None:
    """Where the encoded text ends, or None if this run is no such thing."""
    data = scan.data
    opening = data[start : min(end, start + 32)]
    is_jwt = opening.startswith(b"eyJ") and data[end : end + 1] == b"."
    if is_jwt or not (decode := _decoder(opening)):
        return None
    lines = [data[start:end]]
    while len(lines[-1]) in _WRAP_WIDTHS and (more := _MORE_LINES.match(data, end)):
        lines.append(more[1])
        end = more.end()
    text = decode(b"".join(lines)) or decode(lines[0])
    _report_inside(scan, start, end, text)
    if (pair := _USER_AND_PASSWORD.fullmatch(text)) and _is_password(pair[1]):
        scan.found.append(Finding(start, end, pair[1], "password"))
    return end


@lru_cache(4096)
def _decoder(opening: bytes) -> Callable[[bytes], bytes] | None:
    """What turns a run that opens like this into text, if anything does."""
    decode = _from_hex if _HEX.fullmatch(opening) else values.from_base64
    return decode if values.is_text(decode(opening).replace(b"\0", b"")) else None


def _is_password(value: bytes) -> bool:
    """Cursors and global ids are `kind:number` or `kind:hash` in base64."""
    return values.is_password_like(value) and not values.is_hash_or_uuid(value)


def _dump(scan: Scan, start: int) -> int:
    """The output of `xxd` or `hexdump -C`."""
    end, digits = start, []
    while line := _DUMP_LINE.match(scan.data, end):
        digits.append(line[1].replace(b" ", b""))
        end = line.end()
    _report_inside(scan, start, end, _from_hex(b"".join(digits)))
    return end


def _form(scan: Scan, start: int) -> int:
    """A form writes a space as `+`. Elsewhere that is a character of many a key.

    A field is also read apart from its line, since its last value ends where it does.
    """
    rest = _FORM.match(scan.data, start)
    assert rest  # It matches nothing at the least.
    start = word_start(scan.data, start, WORD_CHARACTERS + b"%+*.~-", LINE_REACH)
    field = scan.data[start : rest.end()].replace(b"+", b" ")
    for found in scan.look_inside(field) if field != scan.data else ():
        scan.found.append(found.at((start + found.start, start + found.end)))
    return rest.end()


def _report_inside(scan: Scan, start: int, end: int, text: bytes) -> None:
    scan.found += (found._replace(start=start, end=end) for found in scan.look_inside(text))


def _from_hex(digits: bytes) -> bytes:
    whole_bytes = _HEX.match(digits)
    return bytes.fromhex(whole_bytes[0].decode()) if whole_bytes else b""


RULES = [
    Rule(["00000000: ", "00000000  "], _dump),
    Rule([*_BLANKS_IN_FORMS, "assword+", "TOKEN+", "SECRET+", "KEY+"], _form),
]

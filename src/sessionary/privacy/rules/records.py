"""A record in which one member names a secret and another holds it.

Clouds list settings so, and browser tools say so what they type into which field.
"""

from sessionary.privacy.patterns import lazy
from sessionary.privacy.rules import values
from sessionary.privacy.rules.names import Strength, category_of, strength_of
from sessionary.privacy.rules.rule import LINE_REACH, TEXT_BREAK, Rule, Scan
from sessionary.privacy.views import GAP

_NAMING_KEY = lazy(r"""(?i)(?:name|key|label|element|selector|field|\bid)["']?: ?["'][^\n]*$""")
_WIDGET = r"(?: (?:text ?box|input|field|box))*+"
_NAME = lazy(rf"""(?i)[\w-]*+(?={_WIDGET}(?:["']?\])?["'])""")
_LEAD = lazy(r"(?:[A-Za-z]+ )?[\w-]*$")
_NEXT_RECORD = lazy(r"""(?:[\s"'\d]|true|false|null)\}|\{\s*["']""")
_VALUE = lazy(
    r"""(?i)[,{\s]["']?(?:(?:parameter|secret)?value|text)["']?: ?(["'])([^\n]+?)\1(?=[,\s}])"""
)


def _examine(scan: Scan, word: int) -> int | None:
    data = scan.data
    member = _NAMING_KEY.search(data, scan.line_start(word, 80), word)
    if not member or not (rest := _NAME.match(data, word, word + 100)):
        return None
    lead = _LEAD.search(data, member.start(), word)
    name = (lead[0] if lead else b"") + rest[0]
    record = _record_around(data, word)
    if record and (value := _VALUE.search(data, *record)) and _is_secret(name, value[2]):
        scan.report(*value.span(2), category_of(name))
    return rest.end()


def _record_around(data: bytes, position: int) -> tuple[int, int] | None:
    """Its span, up to the next brace that is not inside a value."""
    start = data.rfind(b"{", max(0, position - LINE_REACH), position)
    if start < 0 or b"}," in data[start:position]:
        return None
    record = data[start : position + LINE_REACH].partition(TEXT_BREAK)[0]
    following = _NEXT_RECORD.search(record, position - start)
    end = start + (following.end() if following else len(record))
    return (start, end) if end > position else None


def _is_secret(name: bytes, value: bytes) -> bool:
    """A form's definition has this shape too, and its `text` is a label."""
    strength = min(strength_of(name), Strength.SECRET)
    return GAP not in value and values.is_credential(value, strength)


RULES = [
    Rule(
        r"""(?i:pass(?:word|wd|phrase|code)?|pwd|secret|token|key)(?:[_-][\w-]*)?"""
        r"""(?i: (?:text ?box|input|field|box))*(?:["']?\])?["']\s*[,}]""",
        _examine,
        words=["pass", "pw", "secret", "token", "key"],
    )
]

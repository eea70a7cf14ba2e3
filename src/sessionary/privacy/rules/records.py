"""A record in which one member names a secret and another holds it.

Clouds list settings so, and browser tools say so what they type into which field.
"""

from sessionary.privacy.patterns import lazy
from sessionary.privacy.rules.conventions import report
from sessionary.privacy.rules.names import Strength, category_of, strength_of
from sessionary.privacy.rules.rule import LINE_REACH, TEXT_BREAK, Rule, Scan

_NAMING_KEY = lazy(r"""(?i)(?:name|key|label|element|selector|field|\bid)["']?: ?["'][^\n]*$""")
_END_OF_NAME = r"""(?i: (?:text ?box|input|field|box))*(?:["']?\])?["']"""
_NAME = lazy(rf"[\w-]*+(?={_END_OF_NAME})")
_LEAD = lazy(r"(?:[A-Za-z]+ )?[\w-]*$")
_NEXT_RECORD = lazy(r"""(?:[\s"'\d]|true|false|null)\}|\{\s*["']""")
_VALUE = lazy(
    r"""(?i)[,{\s]["']?(?:(?:parameter|secret)?value|text)["']?: ?(["'])([^\n]+?)\1(?![^,\s}])"""
)


def _examine(scan: Scan, word: int) -> int | None:
    data = scan.data
    member = _NAMING_KEY.search(data, scan.line_start(word, 80), word)
    if not member or not (rest := _NAME.match(data, word, word + 100)):
        return None
    lead = _LEAD.search(data, member.start(), word)
    name = (lead[0] if lead else b"") + rest[0]
    _report_value(scan, word, name)
    return rest.end()


def _typed_as_secret(scan: Scan, start: int) -> None:
    _report_value(scan, start, b"secret")


def _report_value(scan: Scan, position: int, name: bytes) -> None:
    value = _VALUE.search(scan.data, *_record_around(scan.data, position))
    # A form's definition has this shape too, and its `text` is a label.
    report(scan, value, min(strength_of(name), Strength.SECRET), category_of(name))


def _record_around(data: bytes, position: int) -> tuple[int, int]:
    """Its span, up to the next brace that is not inside a value."""
    start = data.rfind(b"{", max(0, position - LINE_REACH), position)
    if start < 0 or b"}," in data[start:position] or TEXT_BREAK in data[start:position]:
        start = position  # `grep` and `tail` cut the opening off.
    record = data[start : position + LINE_REACH].partition(TEXT_BREAK)[0]
    following = _NEXT_RECORD.search(record, position - start)
    return start, start + (following.end() if following else len(record))


RULES = [
    Rule(
        r"""(?i:pass(?:word|wd|phrase|code)|_pass|pwd|secret|token|key)(?:[_-][\w-]*)?"""
        rf"{_END_OF_NAME}\s*[,}}]",
        _examine,
        words=["pass", "pw", "secret", "token", "key"],
    ),
    Rule(['"SecureString"'], _typed_as_secret),
]

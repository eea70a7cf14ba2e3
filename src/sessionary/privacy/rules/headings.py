"""Values that stand alone, below the line that says what they are."""

from sessionary.privacy.patterns import lazy
from sessionary.privacy.rules import values
from sessionary.privacy.rules.literals import NEXT_LINE
from sessionary.privacy.rules.names import Strength, category_of, strength_of
from sessionary.privacy.rules.rule import Rule, Scan

LINE_BELOW = rf"""(?:{NEXT_LINE}){{1,2}}+([^\s\x1a]{{6,400}}?)(?=[\r\n"']|</|$)"""
_FORM_FIELD = lazy(rf'form-data; name="([\w-]{{2,64}}+)"{LINE_BELOW}')

_CODES_HEADING = lazy(r"(?i)\w{1,12}[ _-]?codes?\b[^\n:=]{0,80}+")
_CODE = lazy(
    r"(?<![\w/.:=-])(?:\d{4} \d{4}|[A-Za-z0-9]{4,8}(?:-[A-Za-z0-9]{4,8}){1,7}|[A-Za-z0-9]{8,16})"
    r"(?![\w/(:=-]|\.\w)"
)
_BETWEEN_CODES = lazy(rf"""(?:{NEXT_LINE}|\d\d?[.)] |[ \t"'`*,;:=|\[-]){{1,40}}+""")
_SENTENCE = lazy(r"[A-Za-z]+ [A-Za-z ,.'’()-]{1,200}+")
_MOST_SENTENCES = 3


def is_named_secret(name: bytes, value: bytes) -> bool:
    """Whether a value that stands alone is the credential that a command or a label names."""
    is_plain = b"=" not in value.rstrip(b"=") and not values.is_code(value)
    is_plain = is_plain or values.is_scrambled(value)
    return is_plain and values.is_credential(value, min(strength_of(name), Strength.SECRET))


def _form_field(scan: Scan, start: int) -> None:
    if (field := _FORM_FIELD.match(scan.data, start)) and is_named_secret(*field.groups()):
        scan.report(*field.span(2), category_of(field[1]))


def _recovery_codes(scan: Scan, start: int) -> int | None:
    """They come as a list, in any layout, often after some words of advice."""
    if not (heading := _CODES_HEADING.match(data := scan.data, start)):
        return None
    end, sentences = heading.end(), _MOST_SENTENCES
    while gap := _BETWEEN_CODES.match(data, end):
        if (code := _CODE.match(data, gap.end())) and _is_code(code[0]):
            scan.report(*code.span(), "password")
            end, sentences = code.end(), 0
        elif sentences and (advice := _SENTENCE.match(data, gap.end())):
            end, sentences = advice.end(), sentences - 1
        else:
            break
    return end


def _is_code(word: bytes) -> bool:
    letters = word.translate(None, b"- ")
    if letters.isalpha():
        return b"-" in word and (word.isupper() or values.looks_random(letters))
    return len(set(letters)) > 3 and (letters.isdigit() or not _is_numbered_word(word))


def _is_numbered_word(word: bytes) -> bool:
    return word.rstrip(b"0123456789-").isalpha() and not values.looks_random(word)


_CODES = [
    spelling(f"{kind}{joint}code")[1:]
    for kind in ("recovery", "backup", "scratch")
    for joint in " _-"
    for spelling in (str.lower, str.title, str.upper)
]

RULES = [
    Rule(["form-data; name="], _form_field),
    Rule([*_CODES, "ecoveryCode", "ackupCode"], _recovery_codes),
]

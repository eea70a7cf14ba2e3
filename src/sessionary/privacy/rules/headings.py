"""Values that stand alone, below the line that says what they are."""

from sessionary.privacy.patterns import lazy
from sessionary.privacy.rules import values
from sessionary.privacy.rules.literals import NEXT_LINE
from sessionary.privacy.rules.names import Strength, category_of, strength_of
from sessionary.privacy.rules.rule import Rule, Scan

# A command that prints a variable or a file, or the head of a form's field.
_NAMING_LINE = lazy(
    r"""(?:\$ [^\n>]{0,200}?|form-data; name=")(?<![\w-])([\w-]{2,64}+)(?:\.txt)?[}"']{0,2}"""
    rf"""(?:{NEXT_LINE}){{1,2}}+([^\s\x1a]{{6,400}}?)(?=[\r\n"']|</|$)"""
)
_PRINTING = [
    "cat",
    "echo",
    "printenv",
    "sudo cat",
    "pass show",
    "op read",
    "gh auth",
    "gcloud auth",
]

_GENERATOR = lazy(
    r"openssl rand|secrets\.token_|randomBytes\(|SecureRandom\.|/dev/u?random|random_bytes\("
    r"|os\.urandom|generate_key\(|random_secret_key|\b(?:pwgen|genkey|genpsk|gen\.secret)\b"
    r"|\b(?:rails|rake) secret\b|key:generate"
)
_DRAWING = ["openssl rand", "python -c", "python3 -c", "node -e", "head -c", "pwgen", "wg gen"]
_COMMAND_AND_VALUE = lazy(
    rf"""(\$ [^\n]{{1,200}}+){NEXT_LINE}([^\s\x1a]{{6,400}}?)(?=[\r\n"']|</|$)"""
)

_CODES_HEADING = lazy(r"(?i)\w{1,12}[ _-]?codes?\b[^\n:=]{0,80}+")
_CODE = lazy(
    r"(?<![\w/.:=-])(?:\d{4} \d{4}|[A-Za-z0-9]{4,8}(?:-[A-Za-z0-9]{4,8}){1,7}|[A-Za-z0-9]{8,16})"
    r"(?![\w/(:=-]|\.\w)"
)
_BETWEEN_CODES = lazy(rf"""(?:{NEXT_LINE}|\d\d?[.)] |[ \t"'`*,;:=|\[-]){{1,40}}+""")
_SENTENCE = lazy(r"[A-Za-z]+ [A-Za-z ,.'’()-]{1,200}+")
_MOST_SENTENCES = 3


def is_new_secret(command: bytes, value: bytes) -> bool:
    """Whether a value that stands alone was drawn by a command that exists to make secrets."""
    return bool(_GENERATOR.search(command)) and values.is_credential(value, Strength.SECRET)


def is_named_secret(name: bytes, value: bytes) -> bool:
    """Whether a value that stands alone is the credential that a command or a label names."""
    is_plain = b"=" not in value.rstrip(b"=") and not values.is_code(value)
    return is_plain and values.is_credential(value, min(strength_of(name), Strength.SECRET))


def _named_above(scan: Scan, start: int) -> None:
    if not (found := _NAMING_LINE.match(scan.data, start)):
        return
    name, value = found.groups()
    if is_named_secret(name, value):
        scan.report(*found.span(2), category_of(name))


def _drawn_above(scan: Scan, start: int) -> None:
    if (found := _COMMAND_AND_VALUE.match(scan.data, start)) and is_new_secret(*found.groups()):
        scan.report(*found.span(2), "api-key")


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
    Rule([*(f"$ {command} " for command in _PRINTING), "form-data; name="], _named_above),
    Rule([f"$ {command}" for command in _DRAWING], _drawn_above),
    Rule([*_CODES, "ecoveryCode", "ackupCode"], _recovery_codes),
]

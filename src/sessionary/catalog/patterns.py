"""Words, literal text and JavaScript regular expressions, all matched in linear time."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import re2

from sessionary.catalog.blocks import SEPARATOR
from sessionary.errors import SessionaryError, usage_error

Span = tuple[int, int]

_WHITE = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff"
_SPACES = _WHITE + "".join(map(chr, range(0x2000, 0x200B)))
_SPELLINGS = {"ss": ["ß", "ẞ"], "i": ["İ", "ı", "i\u0307"], "'": ["’", "‘", "ʼ"], '"': ["“", "”"]}
"""What else these stand for. RE2 folds only one letter to one letter."""
_SPELT = re.compile(f"({'|'.join(_SPELLINGS)})")
_STRAIGHT = {ord(curly): quote for quote in "'\"" for curly in _SPELLINGS[quote]}
_HEX = "[0-9A-Fa-f]"
_ESCAPE = (
    rf"\\u[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}}|\\u{_HEX}{{4}}|\\[upP]\{{[^}}]*\}}"
    r"|\\k<|\\c[A-Za-z]|\\."
)
_TOKEN = re.compile(rf"{_ESCAPE}|\[(?:\\.|[^]\\])*\]|\(\?<?[=!]|\(\?<\w+>|.", re.DOTALL)
_CLASS_TOKEN = re.compile(rf"{_ESCAPE}|.", re.DOTALL)
_NO_SYNTAX = re.compile(r"[^][\\^$.|?*+(){}]+")
_UNSUPPORTED = {
    "(?=": "a lookahead",
    "(?!": "a negative lookahead",
    "(?<=": "a lookbehind",
    "(?<!": "a negative lookbehind",
    "\\k<": "a named backreference",
    **{f"\\{digit}": "a backreference" for digit in range(1, 10)},
}
_OUTSIDE_A_CLASS = {r"\s": f"[{_SPACES}]", r"\S": f"[^{_SPACES}]", "[^]": ".", "[]": r"\b\B"}
_INSIDE_A_CLASS = {r"\s": _SPACES, r"\b": r"\x08", "[": r"\["}
_ANCHORS = ("^", "$", r"\A", r"\z")
_SHARED_ESCAPES = "0123456789AbBdDfnpPrsStvwWxz"
_BAD_COUNT = "a repetition count is over 1,000, or its bounds are out of order"
_TO_BE_LITERAL = "Correct it, or add --literal to search for that very text."


class Term:
    """One thing to look for, in any letter case."""

    def __init__(
        self, source: str, syntax: str, unanchored: str | None = None, *, is_bytes: bool = False
    ) -> None:
        """`unanchored` is `syntax` without `^` and `$`, which in a block would mean its ends."""
        self.source = source
        self.is_anchored = unanchored is not None
        self._exact = _compiled(source, syntax, is_bytes=is_bytes).search
        self._loose = self._exact if unanchored is None else _compiled(source, unanchored).search

    def suited_to(self, text: bytes) -> "Term":
        """The quickest term that has the same matches in this text."""
        return self

    def matches_empty_text(self) -> bool:
        return self._exact(b"") is not None

    def find(self, text: bytes, start: int = 0) -> Span | None:
        """The first match in a block from `start` on."""
        while start < len(text) and (found := self._loose(text, start)):
            span: Span = found.span()
            if not self.is_anchored:
                return span
            first, last = passage_at(text, span[0])
            if exact := self._exact(text[first:last], max(0, start - first)):
                return first + exact.start(), first + exact.end()
            start = last + 1
        return None

    def passages(self, text: bytes) -> Iterator[Span]:
        """The passages of a block that hold a match."""
        start = 0
        while found := self.find(text, start):
            yield (passage := passage_at(text, found[0]))
            start = passage[1] + 1


class _AsciiWords(Term):
    """RE2 seeks plain ASCII five times as fast, and most texts have no other spelling."""

    def __init__(self, source: str, syntax: str, words: Sequence[str]) -> None:
        super().__init__(source, syntax)
        plain = f"(?-i:{'|'.join(_SPACES)})+".join(map(re2.escape, words))
        self._plain = Term(source, plain, is_bytes=True)
        others = (form for part in _SPELT.findall(source.lower()) for form in _SPELLINGS[part])
        # Their leading bytes, since one byte is the quickest thing to seek.
        self._signs = {max(form.encode()) for form in others}

    def suited_to(self, text: bytes) -> Term:
        return self if any(sign in text for sign in self._signs) else self._plain


def passage_at(text: bytes, offset: int) -> Span:
    end = text.find(SEPARATOR, offset)
    return text.rfind(SEPARATOR, 0, offset) + 1, len(text) if end < 0 else end


def phrase(words: list[str]) -> Term:
    """These words, or fragments of words, with only white space between them."""
    return _words(" ".join(words), [word.translate(_STRAIGHT) for word in words])


def literal(text: str) -> Term:
    return _never_empty(_words(text, [text]))


def _words(source: str, words: list[str]) -> Term:
    syntax = f"[{_SPACES}]+".join(map(_spellings, words))
    return _AsciiWords(source, syntax, words) if source.isascii() else Term(source, syntax)


def expression(source: str) -> Term:
    if _NO_SYNTAX.fullmatch(source):
        return literal(source)
    tokens = _TOKEN.findall(source)
    for token in tokens:
        if construct := _UNSUPPORTED.get(token):
            message = f"The pattern `{source}` has {construct}, {token}, which is not supported."
            hint = "Patterns run in linear time. Leave it out, or add --literal."
            raise usage_error(message, hint)
    try:
        parts = [_translated(token) for token in tokens]
    except ValueError as error:
        raise _invalid(source, "an escape names no character") from error
    loose = ["(?:)" if part in _ANCHORS else part for part in parts]
    unanchored = None if loose == parts else "".join(loose)
    return _never_empty(Term(source, "".join(parts), unanchored))


def _translated(token: str) -> str:
    """A piece of JavaScript's syntax in RE2's."""
    if token in _OUTSIDE_A_CLASS:
        return _OUTSIDE_A_CLASS[token]
    if token.startswith("(?<"):
        return "("
    if token.startswith("[") and len(token) > 1:
        members = _CLASS_TOKEN.findall(token[1:-1])
        return f"[{''.join(_INSIDE_A_CLASS.get(m) or _unescaped(m) for m in members)}]"
    return _unescaped(token)


def _unescaped(token: str) -> str:
    if len(token) == 1 or token[1] in _SHARED_ESCAPES:
        return token
    if len(token) == 2:
        code = ord(token[1])  # JavaScript reads an escape that it does not know as its letter.
    elif token[1] == "c":
        code = ord(token[2]) % 32
    elif token[2] == "{":
        code = int(token[3:-1], 16)
    else:
        code = ord(bytes.fromhex(token.replace("\\u", "")).decode("utf-16-be"))
    return f"\\x{{{code:x}}}"


def _spellings(text: str) -> str:
    """Its accents may stand apart from their letters, or not."""
    folded = text.casefold().replace("i\u0307", "i").replace("ı", "i")
    forms = (unicodedata.normalize(f, case) for case in (text, folded) for f in ("NFC", "NFD"))
    parts = (_SPELT.split(form) for form in dict.fromkeys((text, *forms)))
    return f"(?:{'|'.join(''.join(map(_any_spelling, each)) for each in parts)})"


def _any_spelling(part: str) -> str:
    return f"(?:{'|'.join(map(re2.escape, (part, *_SPELLINGS.get(part, ()))))})"


def _compiled(source: str, syntax: str, *, is_bytes: bool = False) -> Any:
    options = re2.Options()
    if is_bytes:
        options.encoding = re2.Options.Encoding.LATIN1
    options.case_sensitive = options.log_errors = False
    options.dot_nl = options.never_capture = True
    try:
        return re2.compile(syntax.encode(), options)
    except re2.error as error:
        reason = error.args[0]
        text = reason.decode(errors="replace") if isinstance(reason, bytes) else str(reason)
        cause = text.partition(":")[0].replace("invalid repetition size", _BAD_COUNT)
        raise _invalid(source, cause) from error


def _never_empty(term: Term) -> Term:
    if term.matches_empty_text():
        message = f"The pattern `{term.source}` matches empty text, and so every session."
        raise usage_error(message, "Make it need at least one character.")
    return term


def _invalid(source: str, reason: str) -> SessionaryError:
    return usage_error(f"The pattern `{source}` is not valid: {reason}.", _TO_BE_LITERAL)

"""Replacing home folders, user names and e-mail addresses, each always by the same stand-in."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from sessionary.events import Event
from sessionary.places import Places
from sessionary.privacy.patterns import lazy, linear, to_bytes, to_text, words
from sessionary.privacy.redactor import Redactor
from sessionary.privacy.rules.vocabulary import ORDINARY, SENTENCE_WORDS
from sessionary.privacy.views import readings

_LETTER = r"\pL\pN"
_ACCOUNT = rf"[{_LETTER}_][{_LETTER}_.-]*[{_LETTER}_]|\pL"
_HOME = (
    rf"(?:^|[^\w.]|/var|/usr|/export)/home/({_ACCOUNT})|/Users/({_ACCOUNT})"
    rf"|(?i:(?:[a-z]:[\\/]|\\)Users[\\/])(?:(\pL+(?: \pL+){{1,2}})[\\/]|({_ACCOUNT}))"
)
_NO_HOME = lazy(r"\b(?:(?:GET|POST|PUT|PATCH|DELETE) |api|v\d|src|components|pages)/\w+/\Z")
"""A route, or a folder of the source."""
_ADDRESS = rf"[{_LETTER}_][{_LETTER}_.%+-]{{0,63}}@(?:[{_LETTER}-]+\.)+\pL{{2,}}"
_PERSON = r"(\p{Lu}[\pL'.-]+(?: \p{Lu}[\pL.-]*(?:'\pL+)?){1,3})"
_AUTHOR = rf"""{_PERSON} <[^\s@<>]+@|(?:user\.name|GIT_[A-Z]+_NAME)[ =]["']?{_PERSON}"""
_NO_ADDRESS = lazy(r"git@.*|.*@(?:\dx\.\w+|example\.invalid)|.*\.(?:service|socket|timer|[jt]s)")
_STAND_IN = lazy(r"user\d+")
_SHORTEST_NAME = 3
_COMMON_WORDS = (
    ORDINARY
    | SENTENCE_WORDS
    | words("""
        ubuntu debian node runner vscode shared home work code build deploy git www web linuxbrew
        agent claude codex max min mark will bill rob pat art dan tim ray sum log run index page
    """)
)

_Span = tuple[int, int, bytes]


@cache
def _pattern(source: str) -> Any:
    return linear(source, as_bytes=False)


class Anonymizer(Redactor):
    """A redactor that also hides who was at work.

    A name is learned from a home folder, a commit's author or the environment, and is then
    replaced wherever it stands as a word. One that is a common word is replaced only in paths.
    """

    def __init__(self) -> None:
        super().__init__()
        self._names: set[bytes] = set()
        self._any_name: Any = None
        self._stand_ins: dict[bytes, bytes] = {}
        self._counts = {b"user%d": 0, b"person%d@example.invalid": 0}

    def learn_user(self, places: Places, project: str | None) -> None:
        accounts = (places.env.get(name, "") for name in ("USER", "LOGNAME", "USERNAME"))
        for account in accounts:
            self._learn_name(to_bytes(account))
        for path in (str(places.user_home), project or ""):
            self._learn_people(path)

    def learn(self, text: str) -> None:
        super().learn(text)
        self._learn_people(text)

    def screen(self, events: list[Event]) -> list[bool]:
        return [True] * len(events)

    def redact(self, text: str) -> str:
        text = super().redact(text)
        self._learn_people(text)
        data, done = to_bytes(text), 0
        spans = [
            (*view.source(start, end), identity)
            for view in readings(data)
            for start, end, identity in self._people_in(view.data)
        ]
        pieces: list[bytes] = []
        for start, end, identity in sorted(spans, key=lambda span: (span[0], -span[1])):
            if start >= done:
                pieces += data[done:start], self._stand_in(identity.lower())
                done = end
        return to_text(b"".join([*pieces, data[done:]])) if pieces else text

    def _learn_people(self, text: str) -> None:
        for view in readings(to_bytes(text)):
            for _, _, name in _groups(f"{_HOME}|{_AUTHOR}", view.data):
                self._learn_name(name)

    def _learn_name(self, name: bytes) -> None:
        name = name.lower()
        is_new = name not in self._names and not _STAND_IN.fullmatch(name)
        if is_new and len(name) >= _SHORTEST_NAME and name not in _COMMON_WORDS:
            self._names.add(name)
            self._any_name = None

    def _people_in(self, data: bytes) -> Iterator[_Span]:
        yield from (span for span in _groups(_HOME, data) if not _STAND_IN.fullmatch(span[2]))
        for address in _pattern(_ADDRESS).finditer(data) if b"@" in data else ():
            if not _NO_ADDRESS.fullmatch(address[0]):
                yield *address.span(), address[0]
        for name in self._names_in(data):
            start, end = name.span()
            if not (data[start - 1 : start].isalnum() or data[end : end + 1].isalnum()):
                yield start, end, name[0]

    def _names_in(self, data: bytes) -> Any:
        if self._names and self._any_name is None:
            longest_first = sorted(self._names, key=len, reverse=True)
            names = (re.escape(name.decode(errors="replace")) for name in longest_first)
            self._any_name = linear(f"(?i){'|'.join(names)}", as_bytes=False)
        return self._any_name.finditer(data) if self._names else ()

    def _stand_in(self, identity: bytes) -> bytes:
        if identity not in self._stand_ins:
            form = b"person%d@example.invalid" if b"@" in identity else b"user%d"
            self._counts[form] += 1
            self._stand_ins[identity] = form % self._counts[form]
        return self._stand_ins[identity]


def _groups(pattern: str, data: bytes) -> Iterator[_Span]:
    for match in _pattern(pattern).finditer(data):
        start, end = match.span(match.lastindex)
        if not _NO_HOME.search(data, max(0, start - 24), start):
            yield start, end, data[start:end]

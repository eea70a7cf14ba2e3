"""Tokens whose format is their vendor's own. The formats are in `vendors.txt`."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sessionary.privacy.patterns import lazy
from sessionary.privacy.rules import values
from sessionary.privacy.rules.literals import NEXT_LINE, continued
from sessionary.privacy.rules.rule import Finding, Rule, Scan

_CLASSES = {"@a": "[A-Za-z0-9]", "@u": r"[\w-]", "@b": "[A-Za-z0-9+/=]", "@h": "[0-9a-fA-F]"}
_CATEGORIES = {"jwt": "jwt", "age": "private-key", "nostr": "private-key"}
_INDEXED = 2
_REACH_BACK = 80
_WEAK_ANCHOR = lazy(r"\D\D|[a-z]{2}[_.-]|[a-z]{3,4}|(?:api|key|sdk|ext|secret)[_-]")
_RUN = lazy(r"[\w+/=.~:-]{0,4096}")
_WRAPPED = lazy(rf"([\w+/.~:-]{{0,400}}+){NEXT_LINE}([\w+/=.~:-]{{1,400}})")
_PLAIN_RUN = lazy(r"[\w-]{0,4096}")
_WORDS = lazy(
    r"(?:[A-Z]?[a-z]+\d{0,4}|\d{1,4}|[A-Z]+)(?:[-_.](?:[A-Z]?[a-z]+\d{0,4}|\d{1,4}|[A-Z]+))+"
)


class Format(NamedTuple):
    issuer: str
    lead: str
    """A pattern for the part of the token before its fixed text, if there is one."""
    anchor: str
    body: str

    @property
    def is_address(self) -> bool:
        """The fixed text is a URL's start, which stays, rather than the token's."""
        return "/" in self.anchor[2:]


@cache
def formats() -> list[Format]:
    table = Path(__file__).with_name("vendors.txt").read_text("utf-8")
    for short, full in _CLASSES.items():
        table = table.replace(short, full)
    rows = (line.split() for line in table.splitlines() if line and line[0] != "#")
    return [
        Format(issuer, "".join(lead), anchor, body)
        for issuer, anchors, body, *lead in rows
        for anchor in anchors.split(",")
    ]


@cache
def _by_start() -> dict[bytes, list[tuple[bytes, Format]]]:
    """The longest anchor first, so that `sk-ant-` is tried before `sk-`."""
    index = defaultdict(list)
    for form in sorted(formats(), key=lambda form: -len(form.anchor)):
        index[form.anchor[:_INDEXED].encode()].append((form.anchor.encode(), form))
    return dict(index)


@cache
def _compiled(pattern: str) -> re.Pattern[bytes]:
    return re.compile(pattern.encode())


def _examine(scan: Scan, start: int) -> int | None:
    for anchor, form in _by_start()[scan.data[start : start + _INDEXED]]:
        if scan.data.startswith(anchor, start) and (found := _token(scan.data, start, form)):
            scan.found.append(found)
            return found.end
    run = _PLAIN_RUN.match(scan.data, start)
    return run.end() - 256 if run else None  # A long run is not read again for each anchor in it.


def _token(data: bytes, start: int, form: Format) -> Finding | None:
    body_start, pattern = start + len(form.anchor), _compiled(f"(?:{form.body})(?![A-Za-z0-9])")
    if form.lead:
        lead = _compiled(f"(?<![A-Za-z0-9])(?:bot)?({form.lead})$")
        if not (before := lead.search(data, max(0, start - _REACH_BACK), start)):
            return None
        start = before.start(1)
    elif len(form.anchor) <= 4 and data[start - 1 : start].isalnum():
        return None  # `sk-` ends many a word.
    found = _body(data, start, body_start, pattern)
    if not found or _is_made_up(found[1]):
        return None
    end, body = found
    start = body_start if form.is_address else start
    category = _CATEGORIES.get(form.issuer, "api-key")
    return Finding(start, end, data[start:body_start] + body, category, form.issuer)


def _body(
    data: bytes, token: int, start: int, pattern: re.Pattern[bytes]
) -> tuple[int, bytes] | None:
    """The end and the text of what fits the format here, in one piece or in several."""
    whole = pattern.match(data, start)
    if first := whole or _RUN.match(data, start):
        end, joined = continued(data, token, first.end())
        if end > first.end() and pattern.fullmatch(body := joined[start - token :]):
            return end, body
    if whole:
        return whole.end(), whole[0]
    # Pieces need not look alike, if together they fit.
    lines = _WRAPPED.match(data, start)
    if lines and (fit := pattern.match(lines[1] + lines[2])) and values.looks_random(fit[0][-24:]):
        return lines.start(2) + fit.end() - len(lines[1]), fit[0]
    return None


def _is_made_up(body: bytes) -> bool:
    """A document's example, or a name that only starts like a token."""
    if b"xxxxxx" in body.lower() or b"EXAMPLE" in body or set(body) == {ord("0")}:
        return True
    return bool(_WORDS.fullmatch(body)) and not values.looks_random(body)


def _is_weak(form: Format) -> bool:
    """Whether ordinary words have its fixed text too."""
    return bool(_WEAK_ANCHOR.fullmatch(form.anchor.encode()))


def examine_weak_anchors(scan: Scan, start: int, end: int) -> None:
    """Formats with weak anchors are sought only around a run that looks random."""
    for anchor in _weak_anchors().finditer(scan.data, max(0, start - 20), min(end + 2, start + 64)):
        scan.ask(_examine, anchor.start())


def _before_digest(scan: Scan, dot: int) -> None:
    examine_weak_anchors(scan, dot, dot)


@cache
def _weak_anchors() -> re.Pattern[bytes]:
    return _compiled(_any_of(form for form in formats() if _is_weak(form)))


def _any_of(chosen: Iterable[Format]) -> str:
    return "|".join(sorted({re.escape(form.anchor) for form in chosen}))


def rules() -> list[Rule]:
    weak = [form for form in formats() if _is_weak(form)]
    before_hex = _any_of(form for form in weak if form.body.startswith("[0-9a-f"))
    return [
        Rule(sorted({form.anchor for form in set(formats()) - set(weak)}), _examine),
        Rule(rf"\b(?:sk-|hf_|(?:{before_hex})[0-9a-fA-F]{{4}})", _examine),
        Rule(r"\.[0-9a-f]{24}", _before_digest),
    ]

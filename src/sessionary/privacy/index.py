"""Finding values that are already known to be secret, in each form that they can take."""

import binascii
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from sessionary.privacy.needles import Needles
from sessionary.privacy.rules.values import is_distinctive, looks_random
from sessionary.privacy.views import readings
from sessionary.text import shared_length

_SAFE_INSIDE_WORDS = 12
_LONGEST_ENCODED = 512
_FULLY_INDEXED = 5000
"""Past this many values, further ones are sought only as they are, to bound the memory."""
_URL_SAFE = bytes.maketrans(b"+/", b"-_")

Sighting = tuple[int, int, bytes]
"""A span, and the value that it holds."""


class _Form(NamedTuple):
    value: bytes
    text: bytes
    offset: int = -1
    """For a fragment, its place in `text`. The match then grows as far as the two agree."""


class _Automaton:
    def __init__(self, forms: dict[bytes, _Form]) -> None:
        self.forms = forms
        self._texts = list(forms)
        self._needles = Needles(self._texts)

    def find(self, data: bytes) -> Iterator[Sighting]:
        found = self._needles.find(data).items()
        matches = [(start, self._texts[number]) for number, starts in found for start in starts]
        covered = 0
        for start, text in sorted(matches, key=lambda match: (match[0], -len(match[1]))):
            form, end = self.forms[text], start + len(text)
            if end <= covered or _is_part_of_a_word(data, start, end):
                continue
            if form.offset >= 0:
                start, end = _grown(data, start, form)
            covered = end
            yield start, end, form.value


class ValueIndex:
    """It can grow between searches at no more than logarithmic cost."""

    def __init__(self, values: Iterable[bytes] = (), aliases: Mapping[bytes, bytes] = {}) -> None:
        self.size = 0
        self._automata: list[_Automaton] = []
        self._waiting: list[tuple[bytes, bytes]] = []
        for value in values:
            self.add(value)
        self._waiting += aliases.items()

    def add(self, value: bytes) -> None:
        self.size += 1
        self._waiting.append((value, value))

    def find(self, data: bytes) -> list[Sighting]:
        if self._waiting:
            self.build()
        return [sighting for automaton in self._automata for sighting in automaton.find(data)]

    def build(self) -> "ValueIndex":
        forms: dict[bytes, _Form] = {}
        for number, (text, value) in enumerate(self._waiting, self.size - len(self._waiting)):
            if number < _FULLY_INDEXED:
                forms = _with_disguises(forms, text, value)
        forms |= {text: _Form(value, text) for text, value in self._waiting}
        self._waiting = []
        while self._automata and len(self._automata[-1].forms) <= 2 * len(forms):
            forms = self._automata.pop().forms | forms
        if forms:
            self._automata.append(_Automaton(forms))
        return self


def _with_disguises(forms: dict[bytes, _Form], text: bytes, value: bytes) -> dict[bytes, _Form]:
    for offset, fragment in _fragments(text):
        forms[fragment] = _Form(value, text, offset)
    if len(text) <= _LONGEST_ENCODED:
        forms.update((spelling, _Form(value, spelling)) for spelling in _spellings(text))
    decoded = (view.data for view in readings(text) if len(view.data) > 5)
    forms.update((data, _Form(value, data)) for data in decoded)
    return forms


def _spellings(text: bytes) -> Iterator[bytes]:
    """Views undo escapes and percent-encoding. These are the forms that they leave."""
    yield text.replace(b" ", b"+")
    if is_distinctive(bare := text.rstrip(b"!?")):
        yield bare
    yield (digits := binascii.hexlify(text))
    yield digits.upper()
    for shift in range(3):
        encoded = binascii.b2a_base64(b"\0" * shift + text, newline=False)
        # The characters at either end depend on the neighbouring bytes too.
        core = encoded[(4 * shift + 2) // 3 : 4 * (shift + len(text)) // 3]
        yield from (core, core.translate(_URL_SAFE))
        if not shift:
            yield encoded


def _fragments(text: bytes) -> Iterator[tuple[int, bytes]]:
    """Pieces by which a random value is known when it is cut short or wrapped.

    They avoid the start, which a vendor's tokens share, and the public parts of a JWT.
    """
    if len(text) < 24 or b"://" in text:
        return
    first, size, step = (8, 12, 6) if len(text) < 200 else (64, 24, 24)
    if text.startswith(b"eyJ"):
        first = text.rfind(b".") + 1 or len(text)
    for offset in (*range(first, len(text) - size, step), len(text) - size):
        fragment = text[offset : offset + size]
        if offset >= first and b"AAAA" not in fragment and looks_random(fragment):
            yield offset, fragment


def _grown(data: bytes, start: int, form: _Form) -> tuple[int, int]:
    head, tail = form.text[: form.offset], form.text[form.offset :]
    before = shared_length(head[::-1], data[max(0, start - len(head)) : start][::-1])
    return start - before, start + shared_length(tail, data[start : start + len(tail)])


def _is_part_of_a_word(data: bytes, start: int, end: int) -> bool:
    """A short word or number turns up by chance inside longer ones."""
    if end - start >= _SAFE_INSIDE_WORDS:
        return False
    found, neighbours = data[start:end], (data[start - 1 : start], data[end : end + 1])
    is_common = found.isdigit() or (found.isalpha() and (found[1:].islower() or found.isupper()))
    return is_common and any(neighbour.isalnum() for neighbour in neighbours)

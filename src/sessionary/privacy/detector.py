"""Finding credentials by their shape and context, in one pass over a text."""

from collections.abc import Iterator
from functools import cache

from sessionary.privacy.batches import Finder
from sessionary.privacy.needles import Needles
from sessionary.privacy.patterns import linear, linear_set
from sessionary.privacy.rules import (
    assignments,
    contexts,
    encoded,
    headings,
    opaque,
    private_keys,
    prose,
    tables,
    values,
    vendors,
)
from sessionary.privacy.rules.rule import TEXT_BREAK, Finding, Rule, Scan
from sessionary.privacy.views import SIGNS_OF_ENCODING, View, decoded, unescaped

_DEEPEST_ENCODING = 3
_LONGEST_CUE = 256
_WINDOW = 32 << 10


class _Cues:
    """The cues of all rules, sought in two passes: one for patterns and one for fixed texts."""

    def __init__(self) -> None:
        modules = private_keys, assignments, contexts, prose, tables, headings, encoded, opaque
        rules = vendors.rules() + [rule for module in modules for rule in module.RULES]
        rules.append(Rule(SIGNS_OF_ENCODING, _note_encoding))
        self._by_pattern = [rule for rule in rules if isinstance(rule.cue, str)]
        patterns = [str(rule.cue) for rule in self._by_pattern]
        self._any_pattern = linear("|".join(f"(?:{pattern})" for pattern in patterns))
        self._which_patterns = linear_set(patterns)
        texts = [(text, r.examine) for r in rules if isinstance(r.cue, list) for text in r.cue]
        self._by_text = [examine for _, examine in texts]
        self._texts = Needles([text.encode() for text, _ in texts])

    def follow(self, scan: Scan) -> None:
        """Have each rule examine its cues, in the order of the text."""
        data, position = scan.data, 0
        texts = sorted(self._texts.find(data), reverse=True)
        while position < len(data):
            # A cue that stays undecided along a huge line must not be followed anew each time.
            limit = position + _WINDOW
            cue = self._any_pattern.search(data, position, limit + _LONGEST_CUE)
            start, end = cue.span() if cue else (limit, limit)
            while texts and texts[-1][0] <= min(start, limit):
                at, number = texts.pop()
                scan.ask(self._by_text[number], at)
            position = self._ask_at(scan, start, end) if start < limit else limit
        for at, number in reversed(texts):
            scan.ask(self._by_text[number], at)

    def _ask_at(self, scan: Scan, start: int, end: int) -> int:
        """Ask the rules whose patterns match here. Returns where to seek the next cue."""
        position = start + 1
        matched = self._which_patterns.Match(scan.data[start : end + _LONGEST_CUE])
        for number in sorted(matched or ()):
            rule = self._by_pattern[number]
            scan.ask(rule.examine, start)
            position = end if rule.takes_cue else position
        return position


_cues = cache(_Cues)


def detect(data: bytes, also: Finder | None = None, depth: int = 0) -> list[Finding]:
    """What the built-in rules find in any reading of a text, placed in the text as written.

    Text that turns out to be inside base64 or hex is `also` given to that finder.
    """

    def look_inside(text: bytes) -> list[Finding]:
        if depth == _DEEPEST_ENCODING:
            return []
        return [*(also(text) if also else ()), *detect(text, also, depth + 1)]

    def scanned(view: View) -> tuple[View, Scan]:
        _cues().follow(scan := Scan(view.data, look_inside))
        return view, scan

    scans = [scanned(view) for view in unescaped(data)]
    view, scan = scans[0]
    parts = (_Part(view, span) for span in scan.encoded_texts)
    # Of two findings in one span the first counts, so the more decoded readings go first.
    scans[:0] = [scanned(plain) for part in parts for plain in decoded(part)]
    return [
        each
        for view, scan in scans
        for finding in scan.found
        for each in _with_decoded(finding.at(view.source(finding.start, finding.end)))
    ]


class _Part(View):
    """One of the texts that were searched together."""

    def __init__(self, whole: View, span: slice) -> None:
        super().__init__(whole.data[span])
        self._whole = whole
        self._offset: int = span.start

    def source(self, start: int, end: int) -> tuple[int, int]:
        return self._whole.source(self._offset + start, self._offset + end)


def _note_encoding(scan: Scan, sign: int) -> int:
    """Seeking these signs among the cues costs nothing, unlike trying to decode every text."""
    start, end = scan.data.rfind(TEXT_BREAK, 0, sign), scan.data.find(TEXT_BREAK, sign)
    end = len(scan.data) if end < 0 else end
    scan.encoded_texts.append(slice(0 if start < 0 else start + len(TEXT_BREAK), end))
    return end


def _with_decoded(finding: Finding) -> Iterator[Finding]:
    """A credential kept as base64 is also the text that it encodes, less any `user:`."""
    yield finding
    text = values.from_base64(finding.value).strip()
    if values.is_text(text) and len(text) < 200 and text.isascii():
        yield finding._replace(value=text.partition(b":")[2] or text)

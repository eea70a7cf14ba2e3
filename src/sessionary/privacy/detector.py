"""Finding credentials by their shape and context, in one pass over a text."""

from collections.abc import Iterator
from functools import cache

from sessionary.privacy.batches import Finder
from sessionary.privacy.cues import Cues
from sessionary.privacy.rules import (
    assignments,
    calls,
    commands,
    encoded,
    headings,
    layouts,
    opaque,
    printed,
    private_keys,
    prose,
    protocols,
    records,
    tables,
    values,
    vendors,
)
from sessionary.privacy.rules.rule import TEXT_BREAK, Finding, Rule, Scan
from sessionary.privacy.views import SIGNS_OF_ENCODING, View, decoded, unescaped

_DEEPEST_ENCODING = 3


def built_in_rules() -> list[Rule]:
    by_convention = protocols, commands, calls, layouts
    by_label = prose, tables, headings, printed
    modules = private_keys, assignments, records, *by_convention, *by_label, encoded, opaque
    rules = vendors.rules() + [rule for module in modules for rule in module.RULES]
    return [*rules, Rule(SIGNS_OF_ENCODING, _note_encoding)]


@cache
def _cues() -> Cues:
    return Cues(built_in_rules())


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

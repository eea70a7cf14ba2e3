"""Findings as the spans that markers will replace."""

from sessionary.privacy.markers import KNOWN
from sessionary.privacy.rules.opaque import UNKNOWN_ISSUER
from sessionary.privacy.rules.rule import Finding


def merged(data: bytes, found: list[Finding]) -> list[Finding]:
    """Overlapping findings become one, which is known by the longest of them."""
    spans: list[Finding] = []
    longest = 0
    for finding in sorted(found, key=lambda f: (f.start, -f.end, f.category != KNOWN)):
        start, end = _whole_characters(data, finding.start, finding.end)
        if not spans or start >= spans[-1].end:
            spans.append(finding._replace(start=start, end=end))
            longest = end - start
        elif spans[-1].issuer == UNKNOWN_ISSUER and finding.category == KNOWN:
            spans[-1] = finding.at((spans[-1].start, max(end, spans[-1].end)))
        elif end > spans[-1].end:
            known_by = finding if end - start > longest else spans[-1]
            spans[-1] = known_by._replace(start=spans[-1].start, end=end)
            longest = max(longest, end - start)
    return spans


def _whole_characters(data: bytes, start: int, end: int) -> tuple[int, int]:
    while data[start] & 0xC0 == 0x80:
        start -= 1
    while end < len(data) and data[end] & 0xC0 == 0x80:
        end += 1
    return start, end

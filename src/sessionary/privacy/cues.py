"""Finding the places in a text at which each rule should look."""

from collections.abc import Iterator

from sessionary.privacy.needles import Needles
from sessionary.privacy.patterns import linear, linear_set
from sessionary.privacy.rules.rule import LINE_REACH, TEXT_BREAK, Rule, Scan

_WINDOW = 320 << 10  # Holds a batch. The cues of one window are in memory together.

_Cue = tuple[int, int]
"""Where it starts, and the number of its rule."""


class Cues:
    """The cues of all rules, sought in two passes: one for fixed texts and one for patterns.

    A pattern that starts with a word is tried only where the first pass finds that word. In the
    second, such patterns would make an automaton that takes a tenth of a second to build.
    """

    def __init__(self, rules: list[Rule]) -> None:
        self._rules = rules
        texts = [(t, n) for n, r in enumerate(rules) if isinstance(r.cue, list) for t in r.cue]
        words = sorted({word.encode() for rule in rules for word in rule.words})
        self._needles = Needles([text.encode() for text, _ in texts], in_any_case=words)
        self._rule_of_text = [number for _, number in texts]
        patterned = [(n, rule) for n, rule in enumerate(rules) if isinstance(rule.cue, str)]
        self._at_words = _AtWords({n: rule for n, rule in patterned if rule.words})
        self._anywhere = _Anywhere({n: rule for n, rule in patterned if not rule.words})

    def follow(self, scan: Scan) -> None:
        """Have each rule examine its cues, in the order of the text."""
        for offset in range(0, len(scan.data), _WINDOW):
            window = scan.data[offset : offset + _WINDOW + LINE_REACH]
            for start, number in sorted(self._cues_in(window, scan.data[offset - 1 : offset])):
                if start < _WINDOW:
                    scan.ask(self._rules[number].examine, offset + start)

    def _cues_in(self, window: bytes, byte_before: bytes) -> list[_Cue]:
        cues = [*self._anywhere.find(window)]
        words: set[int] = set()
        for number, starts in self._needles.find(window).items():
            if number < len(self._rule_of_text):
                cues += ((start, self._rule_of_text[number]) for start in starts)
            else:
                words.update(starts)
        return cues + self._at_words.find(window, byte_before, [*words]) if words else cues


class _Anywhere:
    def __init__(self, rules: dict[int, Rule]) -> None:
        self._numbers = [*rules]
        self._taking = {index for index, rule in enumerate(rules.values()) if rule.takes_cue}
        patterns = [f"(?:{rule.cue})" for rule in rules.values()]
        self._any, self._which = linear("|".join(patterns)), linear_set(patterns)

    def find(self, data: bytes) -> Iterator[_Cue]:
        matches = self._any.finditer(data)
        while match := next(matches, None):
            start, end = match.span()
            indexes = self._which.Match(data[start : end + LINE_REACH]) or ()
            for index in indexes:
                yield start, self._numbers[index]
            if self._taking.isdisjoint(indexes):
                matches = self._any.finditer(data, start + 1)


class _AtWords:
    """Few words start a cue, and one search tells which: a call for each would cost more.

    The text at each word is cut to one length and put behind a byte that no UTF-8 has, so that
    the search leaps from cut to cut.
    """

    _LEAD = TEXT_BREAK + b"\xff"

    def __init__(self, rules: dict[int, Rule]) -> None:
        self._numbers = [*rules]
        patterns = [f"(?:{rule.cue})" for rule in rules.values()]
        self._any = linear(rf"\xff(?s:.)?(?:{'|'.join(patterns)})")
        self._which = linear_set([f"(?s:.)?{pattern}" for pattern in patterns])

    def find(self, data: bytes, byte_before: bytes, starts: list[int]) -> list[_Cue]:
        padded = b"".join((byte_before or b"\n", data, b"\n" * LINE_REACH))
        cuts = [padded[start : start + LINE_REACH] for start in starts]
        spans = (match.span() for match in self._any.finditer(self._LEAD.join([b"", *cuts])))
        step = len(self._LEAD) + LINE_REACH
        matched = {n for start, end in spans for n in range(start // step, (end - 1) // step + 1)}
        return [
            (starts[number], self._numbers[index])
            for number in matched
            for index in self._which.Match(cuts[number]) or ()
        ]

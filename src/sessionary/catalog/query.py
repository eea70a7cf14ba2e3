"""What a search looks for, and how well one block of passages answers it."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice

from msgspec import Struct

from sessionary.catalog import patterns
from sessionary.catalog.blocks import SEPARATOR
from sessionary.catalog.patterns import Span, Term, passage_at
from sessionary.errors import usage_error

MAX_TERMS = 64
MAX_LENGTH = 10_000
COUNTED_HITS = 5

_WORD = re.compile(r'(?<!\S)"(\s*[^"\s][^"]*)"(?!\S)|(\S+)')


class Found(Struct, frozen=True, gc=False):
    terms: int
    """A bit for each term that matched."""
    count: int = 1
    is_phrase: bool = False
    is_together: bool = False
    """One passage has every term."""


class Query:
    """Words, which must all be in a session, or patterns, of which any will do."""

    def __init__(self, words: str | None, sources: Sequence[str], *, is_literal: bool) -> None:
        _check(words, sources)
        self.is_words = not sources
        self.phrase: Term | None = None
        if self.is_words:
            parts = [(quoted or word).split() for quoted, word in _WORD.findall(words or "")]
            sources = [" ".join(part) for part in parts]
            if len(parts) > 1:
                self.phrase = patterns.phrase([word for part in parts for word in part])
        if len(sources := list(dict.fromkeys(sources))) > MAX_TERMS:
            raise usage_error(f"There are more than {MAX_TERMS} terms.", "Search for fewer.")
        if self.is_words:
            self.terms = [patterns.phrase(source.split()) for source in sources]
        else:
            self.terms = [*map(patterns.literal if is_literal else patterns.expression, sources)]
        self.all_terms = (1 << len(self.terms)) - 1

    def scan(self, text: bytes) -> Found | None:
        return self.scan_each([text]).get(0)

    def scan_each(self, texts: list[bytes]) -> dict[int, Found]:
        """By the index of each text that has a term. One search of them all is the quickest."""
        run = _Run(texts)
        terms: dict[int, int] = {}
        counts: dict[int, int] = {}
        for number, term in enumerate(self.terms):
            for index in run.holding(term, 1 if self.is_words else COUNTED_HITS):
                terms[index] = terms.get(index, 0) | 1 << number
                counts[index] = counts.get(index, 0) + 1
        return {i: Found(t, counts[i], *self._closeness(texts[i], t)) for i, t in terms.items()}

    def scan_for_phrase(self, texts: list[bytes]) -> dict[int, Found]:
        """`scan_each`, where nothing less than the exact phrase counts."""
        found = Found(self.all_terms, len(self.terms), is_phrase=True, is_together=True)
        return dict.fromkeys(_Run(texts).holding(self.phrase or self.terms[0]), found)

    def passages(self, text: bytes, most: int) -> list[Span]:
        """The passages most worth showing: up to `most` for the phrase, and for each term."""
        terms = filter(None, (self.phrase, *self.terms))
        sources = [term.suited_to(text).passages(text) for term in terms]
        if self.phrase:
            sources.append(self._together(text))
        return sorted({passage for source in sources for passage in islice(source, most)})

    def sources(self, terms: int) -> list[str]:
        return [term.source for index, term in enumerate(self.terms) if terms >> index & 1]

    def _closeness(self, text: bytes, terms: int) -> tuple[bool, bool]:
        """Whether a text that has these terms has the phrase, and has all in one passage."""
        if not self.is_words or terms != self.all_terms:
            return False, False
        if self.phrase is None:
            return True, True
        first = next(self._together(text), None) if SEPARATOR in text else (0, len(text))
        return bool(first and self.phrase.suited_to(text).find(text, first[0])), bool(first)

    def _together(self, text: bytes) -> Iterator[Span]:
        """Each term skips ahead to the passage of the furthest, so the block is read only once."""
        terms, start = [term.suited_to(text) for term in self.terms], 0
        while True:
            passage: Span | None = None
            for term in terms:
                if (found := term.find(text, start)) is None:
                    return
                if passage and found[0] > passage[1]:
                    start = passage_at(text, found[0])[0]
                    break
                passage = passage or passage_at(text, found[0])
                start = passage[0]
            else:
                assert passage
                yield passage
                start = passage[1] + 1


class _Run:
    """Texts laid end to end."""

    def __init__(self, texts: list[bytes]) -> None:
        self._text = SEPARATOR.join(texts)
        self._ends = list(accumulate(len(text) + len(SEPARATOR) for text in texts))

    def holding(self, term: Term, most: int = 1) -> Iterator[int]:
        """A text's index for each of its passages that has the term, up to `most` times."""
        text, ends, find = self._text, self._ends, term.suited_to(self._text).find
        start, last, count = 0, -1, 0
        while start < len(text) and (found := find(text, start)):
            yield (index := bisect(ends, found[0]))
            last, count = index, count + 1 if index == last else 1
            start = ends[index] if count == most else passage_at(text, found[0])[1] + 1


def _check(words: str | None, sources: Sequence[str]) -> None:
    if words and sources:
        raise usage_error("Both words and patterns are given.", "Put -p before each, or none.")
    if not sources and not (words or "").strip():
        raise usage_error(
            "There is nothing to search for.", "Give some words (or, to the command, -p PATTERN)."
        )
    text = "".join(sources) + (words or "")
    if len(text) > MAX_LENGTH:
        raise usage_error(f"The query is over {MAX_LENGTH:,} characters long.", "Shorten it.")
    if re.search("[\ud800-\udfff]", text):
        raise usage_error("The query is not UTF-8 text.", "Check the terminal's encoding.")

"""Searching many short texts in one pass, which costs far less than a pass for each."""

from bisect import bisect
from collections.abc import Callable
from itertools import accumulate

from sessionary.privacy.rules.rule import TEXT_BREAK, Finding

_BATCH = 96 << 10  # Enough to spread the cost of a pass, and small enough to stay in the cache.
_MOST_REMEMBERED = 1 << 17

Finder = Callable[[bytes], list[Finding]]


class Sieve:
    """Sorts texts into those in which a finder finds something and the rest, by their hashes."""

    def __init__(self) -> None:
        self.passed: set[int] = set()
        """Only the latest are remembered, to bound the memory."""
        self.caught: set[int] = set()
        self.waiting = 0
        """The size of the texts that are yet to be sorted."""
        self._texts: tuple[list[str], list[str]] = ([], [])

    def add(self, text: str, find: Finder) -> None:
        if hash(text) not in self.passed:
            # Unescaping costs a pass over a whole batch, so texts that need it are kept apart.
            self._texts["\\" in text].append(text)
            self.waiting += len(text) + 1
            if self.waiting >= _BATCH:
                self.flush(find)

    def flush(self, find: Finder) -> None:
        batches, self._texts, self.waiting = self._texts, ([], []), 0
        for texts in filter(None, batches):
            encoded = [text.encode("utf-8", "surrogatepass") for text in texts]
            hashes = set(map(hash, texts))
            if found := find(TEXT_BREAK.join(encoded)):
                ends = list(accumulate(len(data) + len(TEXT_BREAK) for data in encoded))
                caught = {hash(texts[bisect(ends, finding.start)]) for finding in found}
                self.caught |= caught
                hashes -= caught
            self.let_pass(*hashes)

    def let_pass(self, *hashes: int) -> None:
        if len(self.passed) >= _MOST_REMEMBERED:
            self.passed.clear()
        self.passed.update(hashes)

"""Searching many short texts in one pass, which costs far less than a pass for each."""

from bisect import bisect
from collections.abc import Callable
from itertools import accumulate

from sessionary.privacy.rules.rule import TEXT_BREAK, Finding

_BATCH = 256 << 10  # Enough to spread the cost of a pass, and small enough to stay in the cache.
_MOST_REMEMBERED = 1 << 17

Finder = Callable[[bytes], list[Finding]]


class Sieve:
    """Sorts texts into those in which a finder finds something and the rest, by their hashes."""

    def __init__(self) -> None:
        self.passed: set[int] = set()
        """Only the latest are remembered, to bound the memory."""
        self.caught: set[int] = set()
        self.waiting: dict[int, str] = {}
        self._waiting_size = 0

    def add(self, text: str, find: Finder) -> None:
        if (key := hash(text)) not in self.passed and key not in self.waiting:
            self.waiting[key] = text
            self._waiting_size += len(text) + 1
            if self._waiting_size >= _BATCH:
                self.flush(find)

    def flush(self, find: Finder) -> None:
        waiting, self.waiting, self._waiting_size = self.waiting, {}, 0
        # Unescaping costs a pass over a whole batch, so texts that need it are kept apart.
        batches: tuple[list[str], list[str]] = [], []
        for text in waiting.values():
            batches["\\" in text].append(text)
        caught = {hash(text) for texts in filter(None, batches) for text in _caught(texts, find)}
        self.caught |= caught
        self.let_pass(*waiting.keys() - caught)

    def let_pass(self, *hashes: int) -> None:
        if len(self.passed) >= _MOST_REMEMBERED:
            self.passed.clear()
        self.passed.update(hashes)


def _caught(texts: list[str], find: Finder) -> list[str]:
    encoded = [text.encode("utf-8", "surrogatepass") for text in texts]
    found = find(TEXT_BREAK.join(encoded))
    ends = list(accumulate(len(data) + len(TEXT_BREAK) for data in encoded)) if found else []
    return [texts[bisect(ends, finding.start)] for finding in found]

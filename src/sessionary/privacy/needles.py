"""Finding many fixed texts at once."""

import sys
import threading
from typing import Any

from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

_FEW = 64
_MOST_BYTES_FOR_A_TABLE = 8 << 10
_BYTES_TO_PAY_FOR_LOADING = 2 << 20
_BYTES_TO_PAY_FOR_A_NEEDLE = 8 << 10
_LONGEST_FOR_HYPERSCAN = 4000


class Needles:
    """Hyperscan is four to ten times as fast as Aho-Corasick, but slow to load and compile.

    So it takes over only once enough has been searched to pay for that. A few needles seldom need
    it: Aho-Corasick rules them out faster still, if it may leave overlaps aside.
    """

    def __init__(self, needles: list[bytes]) -> None:
        self._needles = needles
        is_few = len(needles) <= _FEW
        is_worth_a_table = not is_few and sum(map(len, needles)) <= _MOST_BYTES_FOR_A_TABLE
        form = Implementation.DFA if is_worth_a_table else Implementation.ContiguousNFA
        self._automaton = BytesAhoCorasick(needles, implementation=form)
        self._gate = BytesAhoCorasick(needles, MatchKind.LeftmostFirst) if is_few else None
        self._unpaid = _BYTES_TO_PAY_FOR_A_NEEDLE * len(needles)
        self._unpaid += 0 if "hyperscan" in sys.modules else _BYTES_TO_PAY_FOR_LOADING
        if any(len(needle) > _LONGEST_FOR_HYPERSCAN or 0 in needle for needle in needles):
            self._unpaid = sys.maxsize
        self._of_thread = threading.local()  # A Hyperscan database serves one scan at a time.

    def find(self, data: bytes) -> list[tuple[int, int]]:
        """The start and the number of each needle found, in no order."""
        if self._gate and not self._gate.find_matches_as_indexes(data):
            return []
        self._unpaid -= len(data)
        if self._unpaid > 0 or len(data) < 128:
            matches = self._automaton.find_matches_as_indexes(data, overlapping=True)
            return [(start, number) for number, start, _ in matches]
        found: list[tuple[int, int]] = []

        def note(number: int, _start: int, end: int, *_: object) -> None:
            found.append((end - len(self._needles[number]), number))

        self._database().scan(data, note)
        return found

    def _database(self) -> Any:
        if not hasattr(self._of_thread, "database"):
            import hyperscan

            database = hyperscan.Database()
            database.compile(self._needles, ids=range(len(self._needles)), literal=True)
            self._of_thread.database = database
        return self._of_thread.database

"""Finding many fixed texts at once."""

import sys
import threading
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from ahocorasick_rs import BytesAhoCorasick, Implementation

_BYTES_TO_PAY_FOR_A_NEEDLE = 512
_LONGEST_FOR_HYPERSCAN = 4000

Starts = dict[int, list[int]]
"""Where each needle was found, by its number."""


class Needles:
    """Hyperscan is ten times as fast as Aho-Corasick, and ten times as slow to build.

    So it takes over only once enough has been searched to pay for that.
    """

    def __init__(self, exact: Sequence[bytes], in_any_case: Sequence[bytes] = ()) -> None:
        """Needles `in_any_case` are given in lower case, and are numbered after the rest."""
        self._exact, self._in_any_case = exact, in_any_case
        self._unpaid = _BYTES_TO_PAY_FOR_A_NEEDLE * (len(exact) + len(in_any_case))
        if any(len(needle) > _LONGEST_FOR_HYPERSCAN or 0 in needle for needle in exact):
            self._unpaid = sys.maxsize
        self._lock = threading.Lock()  # A Hyperscan database serves one scan at a time.

    def find(self, data: bytes) -> Starts:
        self._unpaid -= len(data)
        return self._by_aho_corasick(data) if self._unpaid > 0 else self._by_hyperscan(data)

    def _by_aho_corasick(self, data: bytes) -> Starts:
        starts: Starts = defaultdict(list)
        exact, in_any_case = self._automata
        for number, start, _ in exact.find_matches_as_indexes(data, overlapping=True):
            starts[number].append(start)
        lowered = data.lower() if self._in_any_case else b""
        for number, start, _ in in_any_case.find_matches_as_indexes(lowered, overlapping=True):
            starts[len(self._exact) + number].append(start)
        return starts

    def _by_hyperscan(self, data: bytes) -> Starts:
        starts: Starts = defaultdict(list)

        def note(number: int, start: int, _end: int, _flags: int, _context: object) -> None:
            starts[number].append(start)

        with self._lock:
            self._database.scan(data, note)
        return starts

    @cached_property
    def _automata(self) -> list[BytesAhoCorasick]:
        return [
            BytesAhoCorasick(needles, implementation=Implementation.ContiguousNFA)
            for needles in (self._exact, self._in_any_case)
        ]

    @cached_property
    def _database(self) -> Any:
        from hyperscan import HS_FLAG_CASELESS, HS_FLAG_SOM_LEFTMOST, Database

        cases = [0] * len(self._exact) + [HS_FLAG_CASELESS] * len(self._in_any_case)
        database = Database()
        database.compile(
            [*self._exact, *self._in_any_case],
            ids=range(len(cases)),
            flags=[HS_FLAG_SOM_LEFTMOST | case for case in cases],
            literal=True,
        )
        return database

"""Gathering a thread's passages into blocks, as it is decoded."""

import pickle
from collections import defaultdict
from collections.abc import Iterator
from typing import IO

from sessionary.catalog.blocks import Block, Kind
from sessionary.events import Origin

_BLOCK_BYTES = 1 << 20


class BlockWriter:
    """Gathers passages. Full blocks wait in `shelf`, since a later rewind can still void them."""

    def __init__(self, shelf: IO[bytes]) -> None:
        self._shelf = shelf
        self._offsets: list[int] = []
        self._open: defaultdict[tuple[Kind, bool], list[tuple[Origin, bytes]]] = defaultdict(list)
        self._sizes: defaultdict[tuple[Kind, bool], int] = defaultdict(int)

    def add(self, kind: Kind, origin: Origin, text: str) -> None:
        key, encoded = (kind, bool(origin.thread)), text.encode(errors="replace")
        self._open[key].append((origin, encoded))
        self._sizes[key] += len(encoded)
        if self._sizes[key] >= _BLOCK_BYTES:
            passages = self._open.pop(key)
            branches = {origin.branch for origin, _ in passages}
            self._offsets.append(self._shelf.tell())
            pickle.dump((Block.of(*key, passages), branches), self._shelf)
            del self._sizes[key]

    def blocks(self, abandoned: set[int]) -> Iterator[Block]:
        """Every block, without the passages of rewound branches."""
        for offset in self._offsets:
            self._shelf.seek(offset)
            block, branches = pickle.load(self._shelf)
            if branches & abandoned:
                yield from _kept(block.kind, block.is_inline, list(block.passages()), abandoned)
            else:
                yield block
        for key, passages in self._open.items():
            yield from _kept(*key, passages, abandoned)


def _kept(
    kind: Kind, is_inline: bool, passages: list[tuple[Origin, bytes]], abandoned: set[int]
) -> Iterator[Block]:
    if kept := [passage for passage in passages if passage[0].branch not in abandoned]:
        yield Block.of(kind, is_inline, kept)

"""A thread's searchable passages, joined into blocks that one call can scan."""

import threading
from collections.abc import Iterator
from typing import Literal

import msgspec
import zstandard
from msgspec import Struct

from sessionary.events import Origin

Kind = Literal["opening", "user", "assistant", "context", "tool"]
"""Whose words a passage holds. `opening` is the first prompt."""

SEPARATOR = b"\xff"
"""No UTF-8 text holds this byte and no pattern matches it, so a match stays in one passage."""

BULKY = ("context", "tool")
"""These are compressed. Conversation is small and read by every search, so it stays plain."""

_ORIGINS = msgspec.msgpack.Decoder(list[Origin])


class Block(Struct, frozen=True, gc=False):
    kind: Kind
    is_inline: bool
    """Its passages are those of a sub-agent that was recorded in its parent's file or snapshot."""
    stored_text: bytes
    stored_origins: bytes

    @classmethod
    def of(cls, kind: Kind, is_inline: bool, passages: list[tuple[Origin, bytes]]) -> "Block":
        origins, texts = zip(*passages, strict=True)
        parts = SEPARATOR.join(texts), msgspec.msgpack.encode(origins)
        return cls(kind, is_inline, *(_packed(kind, part) for part in parts))

    def text(self) -> bytes:
        return unpacked(self.kind, self.stored_text)

    def origins(self) -> list[Origin]:
        return _ORIGINS.decode(unpacked(self.kind, self.stored_origins))

    def passages(self) -> Iterator[tuple[Origin, bytes]]:
        return zip(self.origins(), self.text().split(SEPARATOR), strict=True)


class _Zstd(threading.local):
    """Making a context costs more than packing a short block, and threads cannot share one."""

    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(1).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_ZSTD = _Zstd()


def _packed(kind: Kind, data: bytes) -> bytes:
    return _ZSTD.compress(data) if kind in BULKY else data


def unpacked(kind: Kind, stored: bytes) -> bytes:
    return _ZSTD.decompress(stored) if kind in BULKY else stored

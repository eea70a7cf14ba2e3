"""The captured prefix of a transcript, and the cutoff that captures it again."""

import hashlib
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from sessionary.errors import Code, SessionaryError
from sessionary.reading.extent import forward
from sessionary.reading.file_source import FileSource
from sessionary.reading.options import Limits
from sessionary.reading.tokens import packed, short_digest, unpacked
from sessionary.sources.records import START

MAX_SOURCE_BYTES = 16 << 20

_FRESH = "Run --evidence without --cutoff, and use the cutoff and references of that reply."
_REFUSALS: dict[str, tuple[Code, str]] = {
    "CUTOFF_INVALID": ("E_CURSOR_INVALID", f"The cutoff is garbled. {_FRESH}"),
    "CUTOFF_SOURCE_MISMATCH": ("E_CURSOR_INVALID", f"The cutoff is another session's. {_FRESH}"),
    "REFERENCE_UNRESOLVED": ("E_CURSOR_INVALID", f"This cutoff has no such reference. {_FRESH}"),
    "SOURCE_CHANGED": ("E_SOURCE_CHANGED", f"The prefix was changed or replaced. {_FRESH}"),
    "SOURCE_LIMIT": ("E_UNAVAILABLE", "The first record is over 16 MiB. Use `read` instead."),
    "OUTPUT_LIMIT": ("E_UNAVAILABLE", "The reply cannot fit in 256 KiB. Use `read` instead."),
    "SOURCE_IDENTITY_MISMATCH": (
        "E_UNAVAILABLE",
        "The transcript's header does not confirm its id. Use `read` to look at it.",
    ),
    "EXPANSION_UNSUPPORTED": ("E_UNAVAILABLE", "Expand a message, a call, a result or an item."),
    "EXPAND_OFFSET_OUT_OF_RANGE": ("E_UNAVAILABLE", "Use a field's nextOffsetBytes, unchanged."),
}


def refusal(name: str) -> SessionaryError:
    """Callers branch on the message here, so it is a fixed token."""
    code, hint = _REFUSALS[name]
    return SessionaryError(code, f"EVIDENCE_{name}", hint)


class _Cutoff(Struct, frozen=True, array_like=True, tag=2):
    binding: bytes
    identity: bytes
    size: int
    sha256: bytes


class Prefix:
    def __init__(self, whole: FileSource, size: int, reasons: list[str]) -> None:
        self.whole = whole
        self.reasons = reasons
        self.source = whole.up_to(size)
        self.extent = forward(self.source, START, Limits(max_bytes=MAX_SOURCE_BYTES))
        content = hashlib.sha256()
        for text in whole.texts(0, size):
            content.update(text if isinstance(text, bytes) else b"")
        self.sha256 = content.hexdigest()
        state = _Cutoff(_binding(whole), short_digest(whole.identity), size, content.digest())
        self.cutoff = packed(state)

    @classmethod
    def within(cls, source: FileSource, limits: Limits) -> "Prefix":
        ceiling = min(limits.max_bytes, MAX_SOURCE_BYTES)
        extent = forward(source, START, replace(limits, max_bytes=ceiling))
        if extent.end.byte_start > MAX_SOURCE_BYTES:
            raise refusal("SOURCE_LIMIT")
        return cls(source, extent.end.byte_start, list(extent.reasons))

    @classmethod
    def at(cls, source: FileSource, cutoff: str) -> "Prefix":
        if (state := unpacked(cutoff, _Cutoff)) is None or not 0 <= state.size <= MAX_SOURCE_BYTES:
            raise refusal("CUTOFF_INVALID")
        if state.binding != _binding(source):
            raise refusal("CUTOFF_SOURCE_MISMATCH")
        prefix = cls(source, min(state.size, source.end), ["cutoff"] * (source.end > state.size))
        if prefix.cutoff != cutoff:
            raise refusal("SOURCE_CHANGED")
        return prefix

    def reference(self, kind: Literal["msg1", "ev1"], key: object) -> str:
        """It holds only under this cutoff."""
        return f"{kind}.{short_digest(self.cutoff, key).hex()}"


def _binding(source: FileSource) -> bytes:
    return short_digest(source.entry.selector, source.path)

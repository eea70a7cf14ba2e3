"""Walking JSON of any size and layout, with one value in memory at a time."""

import codecs
import re
from collections.abc import Iterator
from typing import IO

import msgspec
from msgspec import DecodeError, Raw

MAX_VALUE_BYTES = 512 << 20
_BLOCK = 1 << 20
_LONGEST_TOKEN = 16  # Cut short, a number or an escape looks malformed rather than unfinished.
_SPACE = b" \t\r\n"
_NOT_SPACE = re.compile(rb"[^ \t\r\n]")
_FAULT = re.compile(r"JSON is malformed: (.*) \(byte (\d+)\)")
_SKIM = msgspec.json.Decoder(Raw).decode


class Scanner:
    """Steps into objects and arrays, and takes other values whole. A fault is a `DecodeError`."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._buffer = b""
        self._dropped = self._at = 0
        self._read_more()
        if self._buffer.startswith(codecs.BOM_UTF8):
            self._at = len(codecs.BOM_UTF8)

    @property
    def offset(self) -> int:
        """Where the value that was taken last ends in the stream."""
        return self._dropped + self._at

    def members(self) -> Iterator[str]:
        """The keys of the object that comes next. The caller takes each one's value."""
        seen = set()
        for _ in self._entries(b"{", b"}"):
            key = msgspec.json.decode(self.value(), type=str)
            if key in seen:  # Two readers could see two documents.
                raise self._fault("a key repeats")
            seen.add(key)
            self._take(b":")
            yield key

    def items(self) -> Iterator[None]:
        """Stops before each item of the array that comes next. The caller takes it."""
        return self._entries(b"[", b"]")

    def value(self) -> bytes:
        """The next value inside an object or an array, undecoded."""
        self._peek()
        while (end := self._end_of_value()) is None:
            if not self._read_more():
                raise self._fault("it is cut short")
        value = self._buffer[self._at : end].rstrip(_SPACE)
        self._at += len(value)
        return value

    def finish(self) -> None:
        if self._peek():
            raise self._fault("something follows its end")

    def _entries(self, opening: bytes, closing: bytes) -> Iterator[None]:
        self._take(opening)
        if self._peek() != closing:
            yield
            while self._peek() == b",":
                self._at += 1
                yield
        self._take(closing)

    def _end_of_value(self) -> int | None:
        """msgspec has no incremental decoder, but it says where the text after a value starts."""
        rest = memoryview(self._buffer)[self._at :]
        try:
            _SKIM(rest)
        except DecodeError as error:
            if fault := _FAULT.match(str(error)):
                problem, length = fault[1], int(fault[2])
                if problem == "trailing characters":
                    return self._at + length - 1
                if length < len(rest) - _LONGEST_TOKEN:
                    raise self._fault(problem, length) from error
        return None

    def _peek(self) -> bytes:
        """The next byte that is not white space. It is empty at the end."""
        while not (found := _NOT_SPACE.search(self._buffer, self._at)):
            self._at = len(self._buffer)
            if not self._read_more():
                return b""
        self._at = found.start()
        return found[0]

    def _take(self, mark: bytes) -> None:
        if self._peek() != mark:
            raise self._fault(f"expected '{mark.decode()}'")
        self._at += 1

    def _read_more(self) -> bool:
        """What is held grows by half, so that a long value is skimmed only a few times."""
        self._dropped += self._at
        self._buffer, self._at = self._buffer[self._at :], 0
        if len(self._buffer) > MAX_VALUE_BYTES:
            raise self._fault(f"a value is past the limit of {MAX_VALUE_BYTES >> 20} MiB")
        block = self._stream.read(max(_BLOCK, len(self._buffer) // 2))
        self._buffer += block
        return bool(block)

    def _fault(self, problem: str, ahead: int = 0) -> DecodeError:
        return DecodeError(f"{problem} (byte {self.offset + ahead})")

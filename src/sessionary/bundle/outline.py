"""Reading a document of any size: it is checked as it passes, and its messages stay on disk."""

from array import array
from collections.abc import Iterator
from typing import IO, Any

import msgspec
from msgspec import Raw, Struct

from sessionary.bundle import document as doc
from sessionary.bundle.scanner import Scanner
from sessionary.bundle.validation import Seen, Validator, decode_document, explaining_faults


class Heading(Struct):
    export: doc.ExportInfo
    session: doc.SessionInfo


class Messages:
    """Where one conversation's messages lie in the document."""

    def __init__(self) -> None:
        self._ends, self._sizes = array("Q"), array("I")

    def __len__(self) -> int:
        return len(self._ends)

    def add(self, end: int, size: int) -> None:
        self._ends.append(end)
        self._sizes.append(size)

    def read_from(self, file: IO[bytes]) -> Iterator[bytes]:
        for end, size in zip(self._ends, self._sizes, strict=True):
            file.seek(end - size)
            yield file.read(size)


class Outline(Struct):
    document: doc.Document[Raw]
    """Its conversations hold no messages."""
    messages: dict[str, Messages]
    """By conversation id."""


_Found = list[tuple[Messages, Seen]]


@explaining_faults()
def read_outline(stream: IO[bytes]) -> Outline:
    """Fails unless the whole document passes the schema and the rules."""
    conversations: _Found = []
    document = decode_document(msgspec.json.encode(dict(_fields(Scanner(stream), conversations))))
    by_id = dict(zip((each.id for each in document.conversations), conversations, strict=True))
    Validator({id_: seen for id_, (_, seen) in by_id.items()}).finish(document)
    return Outline(document, {id_: messages for id_, (messages, _) in by_id.items()})


@explaining_faults()
def read_heading(stream: IO[bytes]) -> Heading:
    """Reads no further than it must. Writers put the heading before the conversations."""
    fields = {}
    for key, value in _fields(Scanner(stream), []):
        fields[key] = value
        if fields.keys() >= {*Heading.__struct_fields__}:
            break
    return msgspec.json.decode(msgspec.json.encode(fields), type=Heading)


def _fields(scanner: Scanner, found: _Found) -> Iterator[tuple[str, Any]]:
    """The document's fields without any message. What those told is added to `found`."""
    for key in scanner.members():
        if key == "conversations":
            yield key, [dict(_conversation(scanner, found)) for _ in scanner.items()]
        else:
            yield key, Raw(scanner.value())
    scanner.finish()


def _conversation(scanner: Scanner, found: _Found) -> Iterator[tuple[str, Any]]:
    for key in scanner.members():
        if key == "messages":
            found.append(_messages(scanner))
            yield key, []
        else:
            yield key, Raw(scanner.value())


def _messages(scanner: Scanner) -> tuple[Messages, Seen]:
    messages, seen = Messages(), Seen()
    for _ in scanner.items():
        source = scanner.value()
        seen.add(source)
        messages.add(scanner.offset, len(source))
    return messages, seen

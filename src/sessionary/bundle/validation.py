"""The schema and the rules of SLICC's runtime validator, checked one message at a time."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain

import msgspec
from msgspec import UNSET, Raw

from sessionary.bundle import document as doc
from sessionary.errors import SessionaryError
from sessionary.times import instant

_PARTS = 61
_MESSAGE = msgspec.json.Decoder(doc.Message)
_DOCUMENT = msgspec.json.Decoder(doc.Document[Raw])
_FAULTS = msgspec.DecodeError, UnicodeDecodeError, RecursionError


def invalid(problem: str) -> SessionaryError:
    hint = "Export the session again. If Sessionary wrote this document, report it as a bug."
    message = f"The transcript document is not valid: {problem[:200]}."
    return SessionaryError("E_UNAVAILABLE", message, hint, "schema-invalid")


@contextmanager
def explaining_faults() -> Iterator[None]:
    try:
        yield
    except _FAULTS as error:
        raise invalid(str(error)) from error


@explaining_faults()
def decode_document(source: bytes) -> doc.Document[Raw]:
    """The document, with its messages left undecoded."""
    return _DOCUMENT.decode(source)


class Seen:
    """What the rules need of one conversation's messages. Of their ids, that is only hashes."""

    def __init__(self) -> None:
        self.messages = array("q")
        self.calls: set[int] = set()
        self.calls_awaited: set[int] = set()
        self.attachments: set[str] = set()
        self._sequence = 0

    def add(self, source: bytes) -> None:
        try:
            message = _MESSAGE.decode(source)
        except _FAULTS as error:
            raise invalid(str(error)) from error
        self.messages.append(hash(message.id))
        _require(message.sequence > self._sequence, "a sequence falls")
        self._sequence = message.sequence
        _require(instant(message.timestamp), "a message's timestamp is not a date")
        for block in message.content:
            if isinstance(block, doc.Call):
                _require(block.id and block.name, "a tool call has no id or no name")
                self.calls.add(hash(block.id))
            elif isinstance(block, doc.AttachmentRef):
                self.attachments.add(block.attachment_id)
        if message.role == "tool-result" and hash(message.tool_call_id) not in self.calls:
            self.calls_awaited.add(hash(message.tool_call_id))


class Validator:
    """Checks a document that need never be in memory: each message, and then the rest."""

    def __init__(self, by_conversation: Mapping[str, Seen] | None = None) -> None:
        self._seen = defaultdict(Seen, by_conversation or {})

    def has_call(self, conversation_id: str, call_id: str) -> bool:
        return hash(call_id) in self._seen[conversation_id].calls

    def add(self, conversation_id: str, source: bytes) -> None:
        self._seen[conversation_id].add(source)

    def finish(self, document: doc.Document[Raw]) -> None:
        conversations = {conversation.id for conversation in document.conversations}
        _require(len(conversations) == len(document.conversations), "a conversation id repeats")
        awaited = {call for seen in self._seen.values() for call in seen.calls_awaited}
        for seen in self._seen.values():
            awaited -= seen.calls
        _require(not awaited, "a result has no call")
        self._check_message_ids(document.attachments)
        for attachment in document.attachments:
            _check_attachment(attachment)
        for link in document.delegations:
            source = link.source_conversation_id
            _require({source, link.target_conversation_id} <= conversations, "a delegation dangles")
            is_tied = not link.tool_call_id or self.has_call(source, link.tool_call_id)
            _require(is_tied, "a delegation names a call that its source did not make")
        named = {file for seen in self._seen.values() for file in seen.attachments}
        for target in (redaction.target for redaction in document.privacy.redactions):
            if isinstance(target, doc.JsonTarget):
                _require(target.pointer[:1] in ("", "/"), "a redaction's pointer is malformed")
            else:
                named.add(target.attachment_id)
        listed = {attachment.id for attachment in document.attachments}
        _require(named <= listed, "an attachment is named but not listed")

    def _check_message_ids(self, attachments: list[doc.Attachment]) -> None:
        # Sought a part at a time: one set of a million ids would outweigh all else in memory.
        parts = [array("q") for _ in range(_PARTS)]
        for key in chain.from_iterable(seen.messages for seen in self._seen.values()):
            parts[key % _PARTS].append(key)
        _require(all(len(set(part)) == len(part) for part in parts), "a message id repeats")
        sources: defaultdict[str, set[int]] = defaultdict(set)
        for file in attachments:
            sources[file.source_conversation_id].add(hash(file.source_message_id))
        for conversation_id, named in sources.items():
            named.difference_update(self._seen[conversation_id].messages)
            _require(not named, "an attachment's message does not exist")


def _check_attachment(file: doc.Attachment) -> None:
    if file.present:
        is_whole = file.path and file.sha256 and file.missing_reason is UNSET
        _require(is_whole, "a present attachment has no path or no hash")
    else:
        is_empty = not (file.path or file.sha256 or file.byte_length)
        _require(is_empty and file.missing_reason, "an absent attachment has content or no reason")


def _require(holds: object, problem: str) -> None:
    if not holds:
        raise invalid(problem)

"""TranscriptDocumentV1 as a source: a bundle, a bundle unzipped, or one of SLICC's snapshots."""

import hashlib
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, get_args

import msgspec
from msgspec import Raw

from sessionary.bundle import document as doc
from sessionary.bundle.archive import DOCUMENT, open_archive
from sessionary.bundle.outline import Heading, read_heading, read_outline
from sessionary.errors import SessionaryError
from sessionary.events import Attachment, Event, Gap, Message, Notice, Origin, ToolResult, Usage
from sessionary.providers.slicc.folder import file_below
from sessionary.providers.slicc.reader import About, Member, Reader
from sessionary.providers.slicc.words import answer, ending, prompt
from sessionary.sources.capture import open_regular
from sessionary.sources.records import Record
from sessionary.sources.shapes import Shape

_ReadFile = Callable[[doc.Attachment], bytes]
_Opened = tuple[IO[bytes], _ReadFile]

_LEGACY = {"canonical-agent-history-unavailable", "complete-snapshot-unavailable"}
_GAPS: dict[str, Gap] = {
    "canonical-agent-history-unavailable": "history-missing",
    "complete-snapshot-unavailable": "turn-in-progress",
    "tool-data-may-be-truncated": "tool-output-missing",
    "model-metadata-unavailable": "model-missing",
    "scoop-history-unavailable": "subagent-missing",
    "attachment-file-missing": "attachment-missing",
    "attachment-association-unavailable": "attachment-unmatched",
}


class DocumentReader(Reader[doc.Message]):
    """A document on disk, with its attachments in the folder beside it."""

    shape = Shape(doc.Message)

    @classmethod
    def heading(cls, path: str) -> Heading:
        with open_regular(path) as file:
            return read_heading(file)

    @contextmanager
    def open(self) -> Iterator[_Opened]:
        """The document as a file that can seek, and a way to read its attachments."""
        with open_regular(self.path) as file:
            yield file, self._read_beside

    @classmethod
    def about(cls, path: str) -> About:
        heading = cls.heading(path)
        info = heading.session
        frozen_at = info.frozen_at or info.snapshot_at or heading.export.generated_at
        return About(info.id or Path(path).name, frozen_at if info.state == "frozen" else None)

    def conversations(self) -> Iterator[tuple[str, Iterable[bytes]]]:
        with self.open() as (file, self._read_file):
            outline = read_outline(file)
            self._note(outline.document)
            for key, member in self.arrange(_members(outline.document)):
                yield key, outline.messages[member.id].read_from(file)

    def decode(self, record: Record[doc.Message]) -> Iterator[Event]:
        message = record.value
        origin = self.origin(record, message.timestamp)
        text = "\n".join(block.text for block in message.content if isinstance(block, doc.Text))
        files = self._files(message)
        if message.role == "tool-result":
            call_id = message.tool_call_id or ""
            yield ToolResult(origin, call_id, text, bool(message.is_error), files)
            return
        model = message.model.id if message.model else None
        yield from _words(origin, message, text, files, model)
        # A stand-in for a call that was never recorded is made anew by whoever needs one.
        for block in message.content if message.source != "call-not-recorded" else ():
            if isinstance(block, doc.Call):
                call = self.call(origin, block.id, block.name, block.input, model)
                call.role = message.role
                yield call
        if message.usage:
            yield _usage(origin, message, message.usage)
        yield from ending(origin, message.stop_reason or None, message.error or "")

    def _note(self, document: doc.Document[Raw]) -> None:
        self.facts.title = document.session.title
        self.facts.runtime = document.session.runtime or None
        self.facts.gaps |= _gaps(document.session.completeness)
        self.facts.reasoning_removed = document.privacy.excluded_reasoning_blocks
        self._listed = {file.id: file for file in document.attachments}
        self._files_of = defaultdict(list)
        for file in document.attachments:
            self._files_of[file.source_message_id].append(file.id)

    def _files(self, message: doc.Message) -> tuple[Attachment, ...]:
        named = (b.attachment_id for b in message.content if isinstance(b, doc.AttachmentRef))
        ids = dict.fromkeys([*named, *self._files_of.get(message.id, ())])
        return tuple(self._file(self._listed[attachment_id]) for attachment_id in ids)

    def _file(self, listed: doc.Attachment) -> Attachment:
        data = self._read_file(listed) if listed.present else None
        return Attachment(listed.original_name, listed.mime_type, data)

    def _read_beside(self, listed: doc.Attachment) -> bytes:
        file = file_below(Path(self.path).parent, listed.path, self.facts.side_files)
        if file and file.stat().st_size == listed.byte_length:
            data = file.read_bytes()
            if hashlib.sha256(data).hexdigest() == listed.sha256.lower():
                return data
        message = f"An attachment of {self.path} is missing, or does not match its hash."
        hint = "Do not rely on it. Copy the folder again."
        raise SessionaryError("E_SOURCE_CHANGED", message, hint, "transfer-corrupt")


class BundleReader(DocumentReader):
    @classmethod
    def heading(cls, path: str) -> Heading:
        with open_archive(path) as archive:
            archive.signature()
            with archive.document() as stream:
                return read_heading(stream)

    @contextmanager
    def open(self) -> Iterator[_Opened]:
        with open_archive(self.path) as archive, tempfile.TemporaryFile() as file:
            archive.signature()  # Exporting again must not put a good signature on changed text.
            with archive.open(DOCUMENT) as member:
                shutil.copyfileobj(member, file)
            file.seek(0)
            yield file, archive.read


def _members(document: doc.Document[Raw]) -> Iterator[Member]:
    links = {link.target_conversation_id: link for link in document.delegations}
    for each in document.conversations:
        link = links.get(each.id)
        parent_id = link.source_conversation_id if link else each.parent_conversation_id or None
        call_id = (link.tool_call_id or None) if link else None
        is_cone = each.kind == "cone"
        yield Member(each.id, each.name, is_cone, each.folder or None, parent_id, call_id)


def _words(
    origin: Origin,
    message: doc.Message,
    text: str,
    files: tuple[Attachment, ...],
    model: str | None,
) -> Iterator[Event]:
    """Our own bundles say in `source` what kind of message each is."""
    match message.source, message.role:
        case "compaction", _ if not (text or files):
            yield Notice(origin, "compaction")
        case ("command" | "queued" | "ask_user" as kind, "user" | "assistant" as role):
            yield Message(origin, role, text, files, kind, model)
        case _, "user":
            yield from prompt(origin, text, files)
        case _:
            yield from answer(origin, text, files, model)


def _usage(origin: Origin, message: doc.Message, used: doc.Tokens) -> Usage:
    model = message.model or doc.Model("", "")
    counts = used.input, used.output, used.cache_read, used.cache_write
    cost = None if used.cost_recorded is False else msgspec.to_builtins(used.cost)
    source = model.provider or None, model.api or None, message.stop_reason or None
    return Usage(origin, None, model.id or None, *counts, cost, *source)


def _gaps(completeness: doc.Completeness) -> set[Gap]:
    """Our own reasons if we wrote the document and still know them, else the contract's."""
    given = set(completeness.reasons or ())
    if given and given <= set(get_args(Gap)):
        return {gap for gap in get_args(Gap) if gap in given}
    missing: set[str] = set(completeness.missing)
    gaps: set[Gap] = {"legacy-archive"} if missing >= _LEGACY else set()
    gaps |= {_GAPS[reason] for reason in (missing - _LEGACY if gaps else missing)}
    return gaps or ({"history-missing"} if completeness.status == "partial" else set())

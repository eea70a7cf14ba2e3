"""Writing a bundle: messages first to a scratch file, then the checked document into the ZIP."""

import hashlib
import time
import uuid
import zipfile
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from typing import IO, Any

import msgspec
from isal import isal_zlib
from msgspec import UNSET, Raw

from sessionary.bundle import document as doc
from sessionary.bundle import sshsig
from sessionary.bundle.archive import DOCUMENT
from sessionary.bundle.keys import signing_key
from sessionary.bundle.validation import Validator, decode_document
from sessionary.events import Gap
from sessionary.exporting.bundle.attachments import AttachmentStore, is_image
from sessionary.exporting.bundle.messages import Conversation
from sessionary.exporting.rendering import Job, Rendered, left_out
from sessionary.files import scratch_file
from sessionary.privacy.markers import Redaction
from sessionary.privacy.sharing import SharedSession, SharedThread
from sessionary.progress import Progress
from sessionary.times import iso
from sessionary.version import __version__

_BLOCK = 1 << 20
_MARKER_BYTES = "⟦REDACTED:".encode()
_MISSING: dict[Gap, tuple[doc.MissingReason, ...]] = {
    "legacy-archive": ("canonical-agent-history-unavailable", "complete-snapshot-unavailable"),
    "turn-in-progress": ("complete-snapshot-unavailable",),
    "subagent-missing": ("scoop-history-unavailable",),
    "tool-output-missing": ("tool-data-may-be-truncated",),
    "attachment-missing": ("attachment-file-missing",),
    "attachment-withheld": ("attachment-file-missing",),
    "attachment-unmatched": ("attachment-association-unavailable",),
    "model-missing": ("model-metadata-unavailable",),
}
_OTHERWISE_MISSING: tuple[doc.MissingReason, ...] = ("canonical-agent-history-unavailable",)


def write_bundle(session: SharedSession, job: Job, out: IO[bytes]) -> Rendered:
    key = signing_key(job.places, job.options.sign_key, job.options.sign_passphrase)
    with scratch_file(session.size) as body, scratch_file(session.size) as files:
        attachments = AttachmentStore(session, files)
        builder = _DocumentBuilder(session, job, attachments, body)
        opening = builder.build()
        size = len(opening) + body.tell()
        body.seek(0)
        digest = hashlib.new(sshsig.HASH, opening)
        with zipfile.ZipFile(out, "w") as archive:
            with _member(archive, DOCUMENT, size) as member:
                member.write(opening)
                while block := body.read(_BLOCK):
                    job.on_progress(Progress("packaging", body.tell(), size))
                    member.write(block)
                    digest.update(block)
            for path, data in attachments.files():
                with _member(archive, path, len(data)) as member:
                    member.write(data)
            signature = sshsig.sign(key, digest.digest())
            archive.comment = signature.armoured()
    return Rendered(builder.messages, tuple(attachments.binaries), signature.fingerprint)


def _member(archive: zipfile.ZipFile, name: str, size: int) -> IO[bytes]:
    info = zipfile.ZipInfo(name, max(time.gmtime()[:6], (1980, 1, 1, 0, 0, 0)))
    info.compress_type = zipfile.ZIP_DEFLATED
    info.external_attr = 0o100600 << 16
    info.file_size = size  # From this, zipfile decides whether it needs ZIP64.
    member = archive.open(info, "w")
    # zipfile has no option for another deflater, and this one is ten times as fast as zlib.
    vars(member)["_compressor"] = isal_zlib.compressobj(wbits=-15)
    return member


class _DocumentBuilder:
    def __init__(
        self, session: SharedSession, job: Job, attachments: AttachmentStore, body: IO[bytes]
    ) -> None:
        self.messages = 0
        self._session = session
        self._job = job
        self._attachments = attachments
        self._body = body
        self._validator = Validator()
        self._redactions: list[doc.Redaction] = []

    def build(self) -> bytes:
        """Write the document's conversations to `body`, and return what goes before them."""
        threads = list(self._session.main.walk())
        parents = {child.id: parent.id for parent, child in _delegated(threads)}
        conversations = [_conversation(thread, parents.get(thread.id)) for thread in threads]
        for index, (thread, conversation) in enumerate(zip(threads, conversations, strict=True)):
            self._body.write(b",\n" if index else b"\n")
            self._body.write(msgspec.json.encode(conversation).removesuffix(b"]}"))
            self._write_messages(thread, f"/conversations/{index}/messages")
            self._body.write(b"\n]}")
        self._body.write(b"\n]}\n")
        document = self._document(threads, conversations)
        self._validator.finish(decode_document(msgspec.json.encode(document)))
        document.conversations = []
        return msgspec.json.format(msgspec.json.encode(document)).removesuffix(b"]\n}")

    def _write_messages(self, thread: SharedThread, pointer: str) -> None:
        is_written = partial(self._validator.has_call, thread.id)
        conversation = Conversation(thread, self._session.runtime, self._attachments, is_written)
        next_report = 0
        for index, message in enumerate(conversation.messages()):
            encoded = msgspec.json.encode(message)
            self._validator.add(thread.id, encoded)
            if _MARKER_BYTES[1] in encoded and _MARKER_BYTES in encoded:  # One byte is quicker.
                self._note_markers(msgspec.to_builtins(message), f"{pointer}/{index}")
            self._body.write(b",\n" if index else b"\n")
            self._body.write(encoded)
            self.messages += 1
            if (written := self._body.tell()) >= next_report:
                next_report = written + _BLOCK
                total = max(written, self._session.size)
                self._job.on_progress(Progress("redacting", written, total))

    def _document(
        self, threads: list[SharedThread], conversations: list[doc.Conversation[Raw]]
    ) -> doc.Document[Raw]:
        producer = doc.Producer("slicc", __version__, "sessionary")
        reasoning_blocks = sum(thread.tally.reasoning for thread in threads)
        document = doc.Document(
            1,
            doc.ExportInfo(str(uuid.uuid4()), iso(datetime.now(UTC)), producer, "slicc-transcript"),
            _session_info(self._session),
            doc.Privacy(True, reasoning_blocks, "included-unchanged", {}, []),
            [self._delegation(parent, child) for parent, child in _delegated(threads)],
            sorted(self._attachments.listed, key=lambda file: not is_image(file.mime_type)),
            conversations,
        )
        self._note_markers(msgspec.to_builtins(document), "")
        for attachment_id, redaction in self._attachments.redactions:
            self._note(redaction, doc.AttachmentTarget(attachment_id))
        document.privacy.redactions = self._redactions
        document.privacy.redaction_counts = {**Counter(r.category for r in self._redactions)}
        return document

    def _delegation(self, parent: SharedThread, child: SharedThread) -> doc.Delegation:
        call_id = child.call_id or ""
        if self._validator.has_call(parent.id, call_id):
            return doc.Delegation(parent.id, child.id, call_id, iso(child.started))
        return doc.Delegation(parent.id, child.id)

    def _note_markers(self, value: Any, pointer: str) -> None:
        for where, text in _strings(value, pointer):
            for redaction in self._session.redactor.markers_in(text) if "⟦" in text else ():
                self._note(redaction, doc.JsonTarget(where))

    def _note(self, redaction: Redaction, target: doc.JsonTarget | doc.AttachmentTarget) -> None:
        noted = doc.Redaction(redaction.id, redaction.category, redaction.detector, target)
        self._redactions.append(noted)


def _strings(value: Any, pointer: str) -> Iterator[tuple[str, str]]:
    """Each string with its RFC 6901 pointer. A key has the pointer of its value."""
    if isinstance(value, str):
        yield pointer, value
    elif isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            below = f"{pointer}/{str(key).replace('~', '~0').replace('/', '~1')}"
            yield below, str(key)
            yield from _strings(member, below)


def _delegated(threads: list[SharedThread]) -> Iterator[tuple[SharedThread, SharedThread]]:
    return ((parent, child) for parent in threads for child in parent.children if not child.is_peer)


def _conversation(thread: SharedThread, parent_id: str | None) -> doc.Conversation[Raw]:
    return doc.Conversation(
        id=thread.id,
        kind="scoop" if parent_id else "cone",
        name=thread.name if parent_id or thread.is_named else "main",
        folder=(parent_id and thread.folder) or UNSET,
        parent_conversation_id=parent_id or UNSET,
        created_at=iso(thread.started),
        updated_at=iso(thread.updated),
        messages=[],
    )


def _session_info(session: SharedSession) -> doc.SessionInfo:
    gaps = sorted(session.gaps)
    missing = sorted({reason for gap in gaps for reason in _MISSING.get(gap, _OTHERWISE_MISSING)})
    omitted = left_out(session) + ["attachments"] * (not session.wanted.attachments)
    return doc.SessionInfo(
        id=session.id,
        title=session.title,
        state="frozen" if session.frozen_at else "active",
        completeness=doc.Completeness("partial" if gaps else "complete", missing, [*gaps], omitted),
        created_at=iso(session.main.started),
        updated_at=iso(session.main.updated),
        frozen_at=iso(session.frozen_at) if session.frozen_at else UNSET,
        runtime=session.runtime,
    )

"""Opening a bundle that someone else made. Nothing in it is trusted."""

import hashlib
import stat
import struct
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from typing import IO, TYPE_CHECKING, cast

from isal import isal_zlib

from sessionary.bundle.document import Attachment
from sessionary.bundle.names import is_plain_path
from sessionary.bundle.validation import invalid
from sessionary.errors import SessionaryError
from sessionary.places import StrPath
from sessionary.sources.capture import open_regular

if TYPE_CHECKING:
    from sessionary.bundle.sshsig import Signature

DOCUMENT = "transcript.json"
MAX_INFLATED_BYTES = 16 << 30
MAX_RATIO = 500
MAX_ATTACHMENT_BYTES = 256 << 20
_RATIO_APPLIES_FROM = 256 << 20
_ZIP_FAULTS = (
    zipfile.BadZipFile,
    cast(type[Exception], isal_zlib.error),  # Its stub calls it an instance.
    EOFError,
    NotImplementedError,
    UnicodeDecodeError,
    struct.error,
)


def corrupt(problem: str) -> SessionaryError:
    hint = "Do not rely on it. Ask for a fresh copy."
    return SessionaryError("E_SOURCE_CHANGED", f"The bundle {problem}.", hint, "transfer-corrupt")


class Allowance:
    """How many bytes a file of `size` may turn into. Naming one attachment often counts too."""

    def __init__(self, size: int) -> None:
        self._left = min(MAX_INFLATED_BYTES, max(_RATIO_APPLIES_FROM, size * MAX_RATIO))

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            limits = f"{MAX_INFLATED_BYTES >> 30} GiB, or {MAX_RATIO} times its size"
            raise corrupt(f"inflates past the limit of {limits}")


class Archive:
    def __init__(self, archive: zipfile.ZipFile, size: int) -> None:
        members = archive.infolist()
        self._archive = archive
        self.names = {member.filename for member in members}
        self.comment = archive.comment
        if len(self.names) < len(members):
            raise corrupt("has two members of one name")
        if not all(map(_is_plain, members)):
            raise corrupt("has a member with an unsafe name or kind, or an unusual compression")
        Allowance(size).spend(sum(member.file_size for member in members))
        self._allowance = Allowance(size)
        if DOCUMENT not in self.names:
            raise invalid(f"the ZIP holds no {DOCUMENT}")

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        with _explaining_zip_faults(), self._archive.open(name) as member:
            if self._archive.getinfo(name).compress_type == zipfile.ZIP_DEFLATED:
                # zipfile has no option for another inflater, and this one is faster.
                vars(member)["_decompressor"] = isal_zlib.decompressobj(-15)
            yield member

    def digest(self, name: str, algorithm: str = "sha256") -> bytes:
        with self.open(name) as member:
            return hashlib.file_digest(cast(BufferedIOBase, member), algorithm).digest()

    @contextmanager
    def document(self) -> Iterator[IO[bytes]]:
        """Damage looks like a bad document until the member's checksum, at its end, is read."""
        try:
            with self.open(DOCUMENT) as member:
                yield member
        except SessionaryError:
            self.digest(DOCUMENT)
            raise

    def signature(self) -> "Signature | None":
        """None if the bundle is not signed. A signature that does not hold is an error."""
        if not self.comment:
            return None
        from sessionary.bundle.sshsig import Signature

        try:
            signature = Signature.parse(self.comment)
        except ValueError as error:
            raise corrupt("has a signature that cannot be read") from error
        if not signature.is_of(self.digest(DOCUMENT, signature.hash_name)):
            raise corrupt("was changed after it was signed")
        return signature

    def read(self, attachment: Attachment) -> bytes:
        if attachment.byte_length > MAX_ATTACHMENT_BYTES:
            raise corrupt(f"has an attachment past the limit of {MAX_ATTACHMENT_BYTES >> 20} MiB")
        self._allowance.spend(attachment.byte_length)
        self.check(attachment)
        with self.open(attachment.path) as member:
            return member.read(attachment.byte_length)

    def check(self, attachment: Attachment) -> None:
        if attachment.path not in self.names:
            raise corrupt("lacks an attachment that its document lists")
        is_same_size = self._archive.getinfo(attachment.path).file_size == attachment.byte_length
        if not is_same_size or self.digest(attachment.path).hex() != attachment.sha256.lower():
            raise corrupt("has an attachment that does not match its hash")


@contextmanager
def open_archive(path: StrPath) -> Iterator[Archive]:
    with open_regular(path) as file:
        size = file.seek(0, 2)
        with _explaining_zip_faults():
            archive = zipfile.ZipFile(file)
        with archive:
            yield Archive(archive, size)


@contextmanager
def _explaining_zip_faults() -> Iterator[None]:
    try:
        yield
    except _ZIP_FAULTS as error:
        raise corrupt("is not a whole ZIP file") from error


def _is_plain(member: zipfile.ZipInfo) -> bool:
    name = member.orig_filename.removesuffix("/")
    is_safe = is_plain_path(name) and not set(name) & set("\\:")
    is_odd = member.flag_bits & 1 or stat.S_ISLNK(member.external_attr >> 16)  # 1 is encrypted.
    is_deflate = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    return is_safe and is_deflate and not is_odd and member.header_offset >= 0

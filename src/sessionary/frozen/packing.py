"""A snapshot's files, as one ordinary `.tar.zst`."""

import hashlib
import io
import os
import shutil
import tarfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, BinaryIO, cast

import pyzstd
from msgspec.structs import replace

from sessionary.bundle.names import is_plain_path
from sessionary.files import private_folder
from sessionary.frozen.manifest import (
    ARCHIVE,
    MANIFEST,
    Manifest,
    Role,
    Snapshot,
    StoredFile,
    damaged,
    encode_manifest,
    missing,
)
from sessionary.providers.store import Piece
from sessionary.sources.capture import Capture, open_regular

_BLOCK = 1 << 20
_NARROWEST, _WIDEST = 17, 24  # In bits. Agents repeat whole files and images megabytes apart.


def pack(
    folder: Path,
    snapshot: Snapshot,
    pieces: Iterable[tuple[Piece, Role]],
    earlier: Sequence[Manifest],
) -> tuple[Snapshot, set[tuple[str, str]]]:
    """Write a snapshot into an empty folder, and wait for the disk.

    Also give the names and hashes of its files, whole and cut to their sizes in the `earlier`.
    """
    with _new_file(folder / ARCHIVE) as archive, _new_file(folder / MANIFEST) as manifest:
        hashing = _HashingWriter(archive)
        files, held = _write_archive(cast(BinaryIO, hashing), snapshot, pieces, earlier)
        snapshot = replace(snapshot, stored_bytes=archive.tell())
        manifest.write(encode_manifest(Manifest(snapshot, hashing.hash.hexdigest(), files)))
    return snapshot, held


def _write_archive(
    stream: BinaryIO,
    snapshot: Snapshot,
    pieces: Iterable[tuple[Piece, Role]],
    earlier: Sequence[Manifest],
) -> tuple[list[StoredFile], set[tuple[str, str]]]:
    files: list[StoredFile] = []
    held: set[tuple[str, str]] = set()
    with (
        pyzstd.ZstdFile(stream, "w", level_or_option=_compression(snapshot.source_bytes)) as packed,
        tarfile.TarFile(fileobj=packed, mode="w", copybufsize=_BLOCK) as tar,
    ):
        for piece, role in pieces:
            cuts = {file.size for old in earlier for file in old.files if file.name == piece.name}
            with _content(piece, snapshot) as (source, size, modified_ns):
                hashing = _HashingReader(source, cuts | {size})
                tar.addfile(_member(piece.name, size, modified_ns), hashing)
            files.append(StoredFile(piece.name, role, size, modified_ns, hashing.digests[size]))
            held.update((piece.name, digest) for digest in hashing.digests.values())
    return files, held


@contextmanager
def _new_file(path: Path) -> Iterator[BinaryIO]:
    """Cheaper than a `NewFile`, and as safe inside a folder that is still a draft."""
    with open(path, "xb", io.DEFAULT_BUFFER_SIZE, opener=partial(os.open, mode=0o600)) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def checked_archive(folder: Path, manifest: Manifest) -> Iterator[BinaryIO]:
    try:
        archive = open_regular(folder / ARCHIVE)
    except FileNotFoundError as error:
        raise missing(folder, ARCHIVE) from error
    with archive:
        if hashlib.file_digest(archive, "sha256").hexdigest() != manifest.archive_sha256:
            raise damaged(folder.name, "its files do not match their hash")
        archive.seek(0)
        yield archive


def unpack(folder: Path, manifest: Manifest, root: Path) -> None:
    """Write the snapshot's files below the empty `root`, with the times that they had."""
    if not all(is_plain_path(file.name) for file in manifest.files):
        raise damaged(folder.name, "it holds a file with an unsafe name")
    try:
        with (
            checked_archive(folder, manifest) as archive,
            pyzstd.ZstdFile(archive) as inflated,
            tarfile.TarFile(fileobj=inflated) as tar,
        ):
            for file, member in zip(manifest.files, tar, strict=True):
                is_listed = (member.name, member.size) == (file.name, file.size) and member.isreg()
                if not (is_listed and (content := tar.extractfile(member))):
                    raise damaged(folder.name, "its files are not those of its manifest")
                path = root / file.name
                private_folder(path.parent)
                with open(path, "xb") as copy:
                    shutil.copyfileobj(content, copy, _BLOCK)
                os.utime(path, ns=(file.modified_ns, file.modified_ns))
    except (tarfile.TarError, pyzstd.ZstdError, EOFError, ValueError) as error:
        raise damaged(folder.name, "its files cannot be unpacked") from error


class _HashingWriter:
    def __init__(self, sink: IO[bytes]) -> None:
        self._sink = sink
        self.hash = hashlib.sha256()

    def write(self, block: bytes) -> int:
        self.hash.update(block)
        return self._sink.write(block)


class _HashingReader:
    """Notes the SHA-256 of the first N bytes read, for each N in `cuts`."""

    def __init__(self, source: IO[bytes], cuts: set[int]) -> None:
        self._source = source
        self._cuts = sorted(cuts, reverse=True)
        self._hash = hashlib.sha256()
        self._position = 0
        self.digests = {0: self._hash.hexdigest()}

    def read(self, size: int = -1, /) -> bytes:
        block = self._source.read(size)
        rest, end = memoryview(block), self._position + len(block)
        while self._cuts and self._cuts[-1] <= end:
            cut = self._cuts.pop()
            self._hash.update(rest[: cut - self._position])
            rest, self._position = rest[cut - self._position :], cut
            self.digests[cut] = self._hash.hexdigest()
        self._hash.update(rest)
        self._position = end
        return block


@contextmanager
def _content(piece: Piece, snapshot: Snapshot) -> Iterator[tuple[IO[bytes], int, int]]:
    """A piece's bytes, size and time. What an agent appends meanwhile is left for next time."""
    if isinstance(piece.content, bytes):
        yield io.BytesIO(piece.content), len(piece.content), snapshot.modified_ns
        return
    with open_regular(piece.content) as file:
        status = os.fstat(file.fileno())
        if status.st_size <= _BLOCK:  # Read at once, it needs no watching for a rewrite.
            content = file.read()
            yield io.BytesIO(content), len(content), status.st_mtime_ns
            return
    with Capture(piece.content) as capture, open_regular(piece.content) as file:
        yield file, capture.status.st_size, capture.status.st_mtime_ns


def _compression(size: int) -> dict[int, int]:
    """Setting up a wide window costs more than compressing a small session does."""
    return {
        pyzstd.CParameter.compressionLevel: 3,
        pyzstd.CParameter.windowLog: min(max(size.bit_length() + 1, _NARROWEST), _WIDEST),
        pyzstd.CParameter.enableLongDistanceMatching: size > _BLOCK,
        pyzstd.CParameter.checksumFlag: 1,
    }


def _member(name: str, size: int, modified_ns: int) -> tarfile.TarInfo:
    member = tarfile.TarInfo(name)
    member.size, member.mtime, member.mode = size, modified_ns // 10**9, 0o600
    return member

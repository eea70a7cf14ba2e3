"""Checking a bundle that one has received."""

from pathlib import Path

from msgspec import Struct

from sessionary.bundle.archive import DOCUMENT, Archive, corrupt, open_archive
from sessionary.bundle.keys import principals_of
from sessionary.bundle.outline import read_outline
from sessionary.errors import SessionaryError, explaining_os_errors
from sessionary.places import Places, StrPath
from sessionary.text import counted


class Signer(Struct, frozen=True, rename="camel"):
    fingerprint: str
    public_key: str
    principals: str | None
    """Whose key it is, by the allowed signers file. Without that, a key proves no identity."""


class Verification(Struct, frozen=True, rename="camel"):
    path: str
    signer: Signer | None
    complete: bool
    missing: list[str]
    conversations: int
    messages: int
    attachments: int


@explaining_os_errors()
def verify(
    bundle: StrPath,
    *,
    allowed_signers: StrPath | None = None,
    allow_unsigned: bool = False,
    places: Places | None = None,
) -> Verification:
    """Check a bundle's signature, schema, hashes and members. Any fault is an error."""
    places = places or Places()
    path = places.resolve(bundle)
    with open_archive(path) as archive:
        signer = None
        if archive.comment or allowed_signers or not allow_unsigned:
            signer = _signer(archive, places.resolve(allowed_signers) if allowed_signers else None)
        with archive.document() as stream:
            outline = read_outline(stream)
        document = outline.document
        files = {(f.path, f.sha256, f.byte_length): f for f in document.attachments if f.present}
        for attachment in files.values():
            archive.check(attachment)
        if strays := archive.names - {DOCUMENT, "attachments/", *(path for path, *_ in files)}:
            raise corrupt(f"has {counted(len(strays), 'member')} that its document does not list")
    completeness = document.session.completeness
    return Verification(
        str(path),
        signer,
        completeness.status == "complete",
        [*(completeness.reasons or completeness.missing)],
        len(document.conversations),
        sum(map(len, outline.messages.values())),
        len(document.attachments),
    )


def _signer(archive: Archive, allowed_signers: Path | None) -> Signer:
    if not (signature := archive.signature()):
        hint = "SLICC signs nothing. To check the rest, use --allow-unsigned and no signers file."
        raise SessionaryError("E_UNAVAILABLE", "The bundle is not signed.", hint)
    principals = principals_of(signature, allowed_signers) if allowed_signers else None
    if allowed_signers and not principals:
        message = f"The bundle's key, {signature.fingerprint}, is not allowed by {allowed_signers}."
        hint = "Confirm the key with its sender, then add it."
        raise SessionaryError("E_UNAVAILABLE", message, hint)
    return Signer(signature.fingerprint, signature.public_key, principals)

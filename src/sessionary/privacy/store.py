"""The secrets that the user has told us about."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct

from sessionary.errors import explaining_os_errors, usage_error
from sessionary.files import private_folder, replace_file
from sessionary.places import Places, StrPath
from sessionary.privacy.rules.values import is_ordinary
from sessionary.privacy.secret_files import LARGEST, dotenv_pairs, read_plain_file
from sessionary.privacy.settings import unavailable

_SHORTEST = 6
_LONGEST = 64 << 10
_NAME = r"[A-Za-z_][\w.-]{0,79}"


class StoredSecret(Struct, frozen=True, rename="camel"):
    """All that is ever told of a stored secret."""

    name: str
    length: int


class ImportedSecrets(Struct, frozen=True, rename="camel"):
    added: list[StoredSecret]
    skipped: list[str]
    """Names whose values are too short or too common to be removed from text."""


def is_trivial(value: str) -> bool:
    """Removing `true`, `3000` or `user` wherever it occurs would shred a transcript."""
    is_blank = len(set(value)) < 3 or not value.strip()
    return len(value) < _SHORTEST or is_blank or is_ordinary(os.fsencode(value))


@explaining_os_errors()
def add_secret(name: str, value: str, *, places: Places | None = None) -> StoredSecret:
    """Remove `value` from all output from now on. An earlier value of that name is replaced."""
    if not re.fullmatch(_NAME, name):
        hint = "Use up to 80 letters, digits and `_.-`. The value is never part of the name."
        raise usage_error("That is not a name for a secret.", hint)
    if len(value) > _LONGEST or (not value.isascii() and re.search("[\ud800-\udfff]", value)):
        raise usage_error("The value is not text of at most 64 kB.", "Give one secret, as UTF-8.")
    if is_trivial(value):
        message = "The value is too short or too common: removing it would shred ordinary text."
        raise usage_error(message, f"Give {_SHORTEST} or more characters that are no common word.")
    with _editing(places or Places()) as secrets:
        secrets[name] = value
    return StoredSecret(name, len(value))


@explaining_os_errors()
def import_secrets(source: StrPath | bytes, *, places: Places | None = None) -> ImportedSecrets:
    """Add the values of a dotenv file, given by its path or as its content."""
    places = places or Places()
    if not isinstance(source, bytes):
        with places.resolve(source).open("rb") as file:
            source = file.read(LARGEST + 1)
    if len(source) > LARGEST:
        raise usage_error("The file is larger than 1 MB.", "Name a dotenv file.")
    pairs = {name: value for name, value in dotenv_pairs(source) if re.fullmatch(_NAME, name)}
    if not pairs:
        raise usage_error("The file has no NAME=value line.", "Name a dotenv file.")
    taken = {name: value for name, value in pairs.items() if not is_trivial(value)}
    with _editing(places) as secrets:
        secrets |= taken
    return ImportedSecrets(_described(taken), sorted(pairs.keys() - taken.keys()))


@explaining_os_errors()
def list_secrets(*, places: Places | None = None) -> list[StoredSecret]:
    return _described(stored_secrets(places or Places()))


@explaining_os_errors()
def remove_secret(name: str, *, places: Places | None = None) -> StoredSecret:
    with _editing(places or Places()) as secrets:
        if name not in secrets:
            raise usage_error("No secret has that name.", "`session secrets list` shows the names.")
        return StoredSecret(name, len(secrets.pop(name)))


def stored_secrets(places: Places) -> dict[str, str]:
    path = _store_path(places)
    try:
        return msgspec.json.decode(read_plain_file(path), type=dict[str, str])
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, msgspec.DecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is damaged"
        hint = "Repair it, or delete it and add the secrets again."
        raise unavailable(f"The secret store {path} cannot be read ({cause}).", hint) from error


def _store_path(places: Places) -> Path:
    return places.folder("config") / "secrets.json"


def _described(secrets: dict[str, str]) -> list[StoredSecret]:
    return [StoredSecret(name, len(value)) for name, value in sorted(secrets.items())]


@contextmanager
def _editing(places: Places) -> Iterator[dict[str, str]]:
    from filelock import FileLock

    path = _store_path(places)
    private_folder(path.parent)
    with FileLock(path.with_suffix(".lock"), mode=0o600):
        yield (secrets := stored_secrets(places))
        if len(content := msgspec.json.encode(secrets)) > LARGEST:
            raise usage_error("The secret store would pass 1 MB.", "Remove some secrets first.")
        replace_file(path, content)
        path.chmod(0o600)

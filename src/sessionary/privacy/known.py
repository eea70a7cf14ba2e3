"""Secrets whose values we know before reading a transcript.

Outside a batch the sources are read afresh each time, so that a server sees a change at once.
What is made from their content is cached.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from sessionary.config import configured_path
from sessionary.parallel import shared_in_batch
from sessionary.places import Places
from sessionary.privacy.detector import detect
from sessionary.privacy.index import ValueIndex
from sessionary.privacy.patterns import to_bytes
from sessionary.privacy.project_files import project_variables
from sessionary.privacy.rules import values
from sessionary.privacy.rules.names import Strength, strength_of
from sessionary.privacy.secret_files import (
    LARGEST,
    Pairs,
    dotenv_pairs,
    dotenv_text,
    read_plain_file,
)
from sessionary.privacy.settings import Settings, read_settings, unavailable, user_rules
from sessionary.privacy.slicc import slicc_secrets
from sessionary.privacy.store import is_trivial, stored_secrets

_SHORTEST_WORD = 8
_SETTING = r"(?m)^\W{0,3}(?:export +)?[\w.-]+ *="
_MORE_THAN_COMMENTS = r"(?m)^[ \t]*[^\s#]"
_WRAPPED = r"""(?:(?:export )?[A-Z][A-Z\d_]+=(?!=))?(["']?)(.+)\1"""


class KnownSecrets:
    def __init__(self, spellings: Pairs) -> None:
        """Each pair is a text to look for, and the secret that it stands for."""
        meanings = {to_bytes(text): to_bytes(secret) for text, secret in spellings}
        self.values = frozenset(meanings.values())
        self.index = ValueIndex(self.values, meanings).build()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, KnownSecrets) and self.values == other.values


known_from = lru_cache(64)(KnownSecrets)


def known_secrets(places: Places, project: str | None) -> KnownSecrets:
    settings = shared_in_batch(read_settings, places)
    spellings = [*shared_in_batch(_of_the_user, places, settings)]
    for variables in project_variables(project):
        spellings += ((value, value) for value in _secrets_among(variables, settings))
    return known_from(tuple(spellings))


def _of_the_user(places: Places, settings: Settings) -> Pairs:
    try:
        declared = slicc_secrets(places) | {value: value for value in _declared(places, settings)}
    except OSError as error:
        message = f"The secrets in {error.filename} cannot be read ({error.strerror})."
        hint = "Make it readable. If config.toml names it under [redaction], you can take it out."
        raise unavailable(message, hint) from error
    spellings = [(text, secret) for text, secret in declared.items() if not is_trivial(secret)]
    parts = [part for secret in declared.values() for part in _secrets_inside(secret)]
    exported = _secrets_among(tuple(places.env.items()), settings)
    return (*spellings, *((value, value) for value in (*parts, *exported)))


def _declared(places: Places, settings: Settings) -> Iterator[str]:
    """Values that are secret whatever their names."""
    yield from stored_secrets(places).values()
    for name in settings.secret_files:
        path = configured_path(places, name)
        if len(content := read_plain_file(path)) > LARGEST:
            raise unavailable(f"{path} is larger than 1 MB.", "Name a dotenv file in config.toml.")
        text = dotenv_text(content)
        if re.search(_MORE_THAN_COMMENTS, text) and not re.search(_SETTING, text):
            raise unavailable(
                f"{path} has no NAME=value line.", "Name a dotenv file in config.toml."
            )
        yield from (value for _, value in dotenv_pairs(content))


@lru_cache(1024)
def _secrets_inside(secret: str) -> list[str]:
    """What a stored value holds if it came with its name or quotes, or is a URL or a file."""
    lines = (re.fullmatch(_WRAPPED, line.strip()) for line in secret.splitlines())
    parts = [to_bytes(line[2]) for line in lines if line and " " not in line[2]]
    if "://" in secret or "\n" in secret:
        parts += (found.value for found in detect(to_bytes(secret)))
    parts = [part for part in parts if values.is_password_like(part)]
    return [text for part in parts if (text := part.decode(errors="replace")) != secret]


@lru_cache(256)
def _secrets_among(variables: Pairs, settings: Settings) -> list[str]:
    """The values with secret names, and the passwords inside URLs under any name."""
    found = []
    for name, text in variables:
        value = to_bytes(text.strip())
        if _is_secret(strength_of(to_bytes(name)), value):
            found.append(value)
        elif b"://" in value:
            found += (f.value for f in detect(value) if values.is_distinctive(f.value))
    rules = user_rules(settings)
    return [value.decode(errors="replace") for value in found if not rules.allows(value)]


def _is_secret(strength: Strength, value: bytes) -> bool:
    if strength <= Strength.HINT:
        return values.is_credential(value, strength)
    is_plain = value.isalpha() or value.isdigit()
    return not (
        is_trivial(value.decode(errors="replace"))
        or (is_plain and len(value) < _SHORTEST_WORD)
        or (strength == Strength.TOKEN and not values.is_distinctive(value))
        or values.is_location(value)
        or value.startswith((b"${", b"$(", b"<"))
    )

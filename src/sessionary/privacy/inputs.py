"""A tool's input, or any JSON value, as the rules must read it."""

from functools import lru_cache
from typing import Any

from sessionary.privacy.patterns import to_bytes
from sessionary.privacy.rules.names import Strength, category_of, strength_of
from sessionary.privacy.rules.rule import TEXT_BREAK, Finding
from sessionary.privacy.rules.values import is_credential
from sessionary.tools import input_text

_BREAK = TEXT_BREAK.decode()
_CONTAINERS = frozenset({dict, list})
_LONGEST_NAME = 64


def text_of_json(value: Any) -> str:
    """Each key and string by itself, as it will be redacted, and then the JSON if that says more.

    The JSON goes without scripts and file contents, which spares unescaping their every line.
    """
    if plain := plain_text(value):
        return plain
    members = value.items() if isinstance(value, dict) else ()
    long = [k for k, v in members if isinstance(v, str) and "\n" in v and not _strength_of(k)]
    whole = input_text(value | dict.fromkeys(long) if long else value)
    return _BREAK.join(dict.fromkeys([*(text for _, text in keyed_texts(value)), whole]))


def plain_text(value: Any) -> str | None:
    """`text_of_json` of most inputs: a string, or a flat object whose keys tell nothing."""
    if type(value) is not dict:
        return value if type(value) is str else None
    if _any_tells(*value) or not _CONTAINERS.isdisjoint(map(type, members := value.values())):
        return None
    return _BREAK.join([*value, *map(str, members)])


def keyed_texts(value: Any) -> list[tuple[str, str]]:
    """Each key, string and integer, behind the key that it lies under."""
    members = [("", value)]
    for key, member in members:  # It grows on the way, which costs less than recursion.
        if type(member) is dict:
            members += *(("", name) for name in member), *member.items()
        elif type(member) is list:
            members += ((key, item) for item in member)
    return [(key, str(member)) for key, member in members if type(member) in (str, int)]


def named_by(key: str, text: str) -> Finding | None:
    """The whole text, if its key makes it a credential."""
    if (strength := _strength_of(key)) and is_credential(value := to_bytes(text), strength):
        return Finding(0, len(value), value, category_of(to_bytes(key[-_LONGEST_NAME:])))
    return None


@lru_cache(1024)
def _strength_of(key: str) -> Strength:
    return strength_of(to_bytes(key[-_LONGEST_NAME:]))


@lru_cache(256)
def _any_tells(*keys: str) -> bool:
    """It names a secret, is half of a pair such as `name` and `value`, or is a JSON Web Key's."""
    return any(
        _strength_of(key)
        or key.lower().endswith(("value", "default", "element", "selector"))
        or (len(key) < 3 and key.isalpha())
        for key in keys
    )

"""The `[redaction]` table of `config.toml`."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from msgspec import Struct

from sessionary.config import config_path, settings
from sessionary.errors import SessionaryError
from sessionary.places import Places
from sessionary.privacy.patterns import linear, to_bytes
from sessionary.privacy.rules.rule import Finding
from sessionary.privacy.views import GAP, readings


class UserRule(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    pattern: str
    """Of a match in which groups take part, only the first of those is removed."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w\u0300-\u036f .-]{1,40}", self.name):
            raise ValueError("A name is 1 to 40 letters, digits, spaces, dots or dashes")


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    secret_files: tuple[str, ...] = ()
    rules: tuple[UserRule, ...] = ()
    allow: tuple[str, ...] = ()
    allow_patterns: tuple[str, ...] = ()


def unavailable(message: str, hint: str) -> SessionaryError:
    return SessionaryError("E_UNAVAILABLE", message, hint, "redaction-unavailable")


def read_settings(places: Places) -> Settings:
    try:
        return settings(places, "redaction", Settings)
    except SessionaryError as error:
        raise unavailable(error.message, error.hint) from error
    except OSError as error:
        message = f"{config_path(places)} cannot be read ({error.strerror})."
        raise unavailable(message, "Check its permissions.") from error


class UserRules:
    """The user's own patterns, and the values that they allow."""

    def __init__(self, chosen: Settings) -> None:
        self.settings = chosen
        self._rules = [(rule.name, _compiled(rule.pattern)) for rule in chosen.rules]
        self._allowed = {to_bytes(value) for value in chosen.allow}
        self._allowed_patterns = [_compiled(pattern) for pattern in chosen.allow_patterns]

    def detect(self, data: bytes) -> Iterator[Finding]:
        views = readings(data) if self._rules else []
        for name, pattern in self._rules:
            for view in views:
                for match in pattern.finditer(view.data):
                    groups = (n for n, text in enumerate(match.groups(), 1) if text is not None)
                    start, end = match.span(next(groups, 0))
                    if (value := view.data[start:end]).strip(GAP):
                        yield Finding(*view.source(start, end), value, name, name)

    def allows(self, value: bytes) -> bool:
        return value in self._allowed or any(p.fullmatch(value) for p in self._allowed_patterns)


user_rules = lru_cache(8)(UserRules)


def _compiled(pattern: str) -> Any:
    import re2

    try:
        return linear(f"(?m){pattern}", as_bytes=False)
    except re2.error as error:
        message = f"The pattern {pattern!r} under [redaction] in config.toml is not valid."
        hint = "Use RE2's syntax, which has no look-around and no back-references."
        raise unavailable(message, hint) from error

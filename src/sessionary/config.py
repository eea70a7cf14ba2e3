"""The user's `config.toml`. Each feature reads its own table into its own type."""

from pathlib import Path
from typing import TypeVar

import msgspec

from sessionary.errors import usage_error
from sessionary.places import Places

T = TypeVar("T", bound=msgspec.Struct)

_TABLES = ("redaction", "slicc")


def config_path(places: Places) -> Path:
    return places.folder("config") / "config.toml"


def configured_path(places: Places, name: str) -> Path:
    """A path that `config.toml` names. A relative one starts from that file's folder."""
    return places.within(places.folder("config")).resolve(name)


def settings(places: Places, table: str, kind: type[T]) -> T:
    """The settings in `[table]`. With no file or no such table, the defaults of `kind`."""
    path = config_path(places)
    try:
        tables = msgspec.toml.decode(path.read_text("utf-8-sig")) if path.exists() else {}
    except (msgspec.MsgspecError, UnicodeDecodeError) as error:
        hint = "Correct it and save it as UTF-8."
        raise usage_error(f"{path} is not valid: {error}.", hint) from error
    if strays := tables.keys() - _TABLES:  # A misspelt [redaction] would protect nothing.
        hint = f"Put each setting under {' or '.join(f'[{name}]' for name in _TABLES)}."
        raise usage_error(f"{path} is not valid: {min(strays)!r} is not one of its tables.", hint)
    try:
        return msgspec.convert(tables.get(table, {}), kind)
    except msgspec.MsgspecError as error:
        keys = ", ".join(field.encode_name for field in msgspec.structs.fields(kind))
        hint = f"Correct it. [{table}] takes {keys}."
        raise usage_error(f"{path} is not valid: {error}.", hint) from error

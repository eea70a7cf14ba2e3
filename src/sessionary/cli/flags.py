"""Flags that several commands share, declared once."""

import errno
import stat
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

import click
from msgspec import Struct

from sessionary.errors import usage_error
from sessionary.places import Places

Function = Callable[..., Any]
Decorator = Callable[[Function], Function]
S = TypeVar("S", bound=Struct)

_LARGEST_NUMBER = 2**53 - 1


class Number(click.ParamType[int]):
    """Plain digits only, as the `seshtk` contract has it."""

    name = "N"

    def __init__(self, least: int) -> None:
        self._least = least

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        text = str(value)
        is_digits = text.isascii() and text.isdigit() and len(text) <= 32
        if not is_digits or not self._least <= int(text) <= _LARGEST_NUMBER:
            self.fail(f"{text!r} is not a whole number of {self._least} or more.", param, ctx)
        return int(text)


POSITIVE = Number(1)
COUNT = Number(0)


def options_from(kind: type[S], given: dict[str, Any]) -> S:
    """Flags are named after the fields that they set."""
    fields = {name: given.get(name) for name in kind.__struct_fields__}
    return kind(**{name: value for name, value in fields.items() if value is not None})


def together(*decorators: Decorator) -> Decorator:
    def apply(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def places(function: Function) -> Function:
    """Adds `--home` and `--store`, and passes `places`."""

    @click.option(
        "--home", metavar="DIR", help="Read the agents' stores in this copied home folder."
    )
    @click.option(
        "--store", metavar="DIR", multiple=True, help="Also read this SLICC sessions folder."
    )
    @wraps(function)
    def with_places(*args: Any, home: str | None, store: tuple[str, ...], **kwargs: Any) -> Any:
        chosen = Places(home=home, stores=store)
        for folder in (*([chosen.home] if home else []), *chosen.stores):
            require_folder(folder)
        return function(*args, places=chosen, **kwargs)

    return with_places


def naming(places: Places) -> list[str]:
    """The flags that give another command the same stores."""
    home = ["--home", str(places.home)] * (places.home != places.user_home)
    return home + [word for store in places.stores for word in ("--store", str(store))]


def require_folder(path: Path) -> None:
    """A mistyped folder must not look like an empty one, nor be made."""
    if not stat.S_ISDIR(path.stat().st_mode):
        raise NotADirectoryError(errno.ENOTDIR, "It is not a folder", str(path))


def complete_session(context: click.Context, _: click.Parameter, typed: str) -> list[Any]:
    from sessionary.cli.completion import session_ids

    return session_ids(typed, Places(home=context.params.get("home")))


def selector(function: Function) -> Function:
    """Takes the session as an argument, `--session` or `--id`, and passes `session`."""

    @click.argument(
        "argument", metavar="[SESSION]", required=False, shell_complete=complete_session
    )
    @click.option(
        "--session",
        "--id",
        "flags",
        metavar="SESSION",
        multiple=True,
        shell_complete=complete_session,
        help="provider:id, a frozen id, a unique id prefix or a path.",
    )
    @wraps(function)
    def with_session(
        *args: Any, argument: str | None, flags: tuple[str, ...], **kwargs: Any
    ) -> Any:
        named = [*flags, *([] if argument is None else [argument])]
        if len(named) > 1:
            raise usage_error("More than one session is named.", "Name just one.")
        return function(*args, session=named[0] if named else None, **kwargs)

    return with_session


def everywhere(function: Function) -> Function:
    """Adds `--everywhere` to a command that has `--cwd`."""

    @click.option("--everywhere", is_flag=True, help="Sessions of every directory.")
    @wraps(function)
    def checked(*args: Any, **kwargs: Any) -> Any:
        if kwargs["everywhere"] and (kwargs.get("cwd") or kwargs.get("cwds")):
            raise usage_error("--everywhere and --cwd contradict each other.", "Use one of them.")
        return function(*args, **kwargs)

    return checked


def everywhere_by_default(function: Function) -> Function:
    """Accepts `--everywhere` where it only states the default, and does not pass it on."""

    @everywhere
    @wraps(function)
    def without(*args: Any, everywhere: bool, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    return without


runtime = click.option(
    "--runtime",
    metavar="AGENT",
    callback=lambda _, __, name: None if name is None or name.lower() == "auto" else name.lower(),
    help="Only this agent, such as claude-code, codex or cursor.",
)
time_span = together(
    click.option(
        "--since", metavar="TIME", help="Last active since: 24h, 7d, today, a date or a time."
    ),
    click.option("--until", metavar="TIME", help="Last active before; a date includes that day."),
)
scope = together(
    runtime,
    click.option("--cwd", metavar="DIR", help="Sessions of this directory, not the current one."),
    everywhere,
    time_span,
)
includes = together(
    click.option("--include-tool-calls", is_flag=True, help="Add call previews (200 characters)."),
    click.option(
        "--include-tool-results", is_flag=True, help="Add result previews (500 characters)."
    ),
    click.option(
        "--include-activity", is_flag=True, help="Add counts of calls, results and failures."
    ),
)

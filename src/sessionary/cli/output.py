"""All that the command prints: the JSON envelope, text for people, notes and progress."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TextIO, TypedDict

import msgspec
from msgspec import Struct

from sessionary.errors import SessionaryError
from sessionary.parallel import CORES, AllCores, Executor
from sessionary.progress import OnProgress, Progress, unobserved
from sessionary.text import counted, printable

_LONG_WORK = 32 << 20
_NOTES_SHOWN = 3
_C1_CONTROL = re.compile(rb"\xc2([\x80-\x9f])")  # JSON leaves these raw, and terminals obey them.


class Reply(Struct, frozen=True):
    """What a command returns."""

    data: object
    text: Callable[[], str] | None = None
    """The form for people. Without one, and under `seshtk`, `data` is shown as indented JSON."""
    is_plain_text: bool = False
    """`seshtk` shows `text` too."""
    exit_status: int = 0


class Batch(TypedDict):
    """The arguments that every batch function takes."""

    executor: Executor | None
    on_progress: OnProgress


class Console:
    """A command receives this with `click.pass_obj`."""

    def __init__(self, program: str, command: str, *, as_json: bool) -> None:
        self.program = program
        self.prefix = f"{program} {command}".strip()
        self.as_json = as_json

    @property
    def is_for_people(self) -> bool:
        return self.program == "session" and not self.as_json

    def reply(self, reply: Reply) -> None:
        if self.as_json:
            self.print_json({"ok": True, "schema_version": 1, "data": reply.data})
        elif reply.text and (self.is_for_people or reply.is_plain_text):
            if text := reply.text():
                self.print(text)
        else:
            self.print_json(reply.data, indent=2)

    def fail(self, error: SessionaryError) -> None:
        from sessionary.places import Places
        from sessionary.privacy.errors import shareable

        error = shareable(error, Places())
        if self.as_json:
            with suppress(OSError):
                self.print_json({"ok": False, "schema_version": 1, "error": _fields(error)})
        else:
            reason = f"{error.reason}: " if error.reason else ""
            self.note(f"{reason}{error.message}\n{error.hint}")

    def print(self, text: str) -> None:
        _write(sys.stdout, printable(text).encode())

    def print_json(self, value: object, indent: int = -1) -> None:
        _write(sys.stdout, _C1_CONTROL.sub(lambda c: b"\\u%04x" % c[1][0], _json(value, indent)))

    def note(self, text: str, *, prefixed: bool = True) -> None:
        """A line on standard error."""
        _write(sys.stderr, printable(f"{self.prefix}: {text}" if prefixed else text).encode())

    def note_some(self, notes: Sequence[str], noun: str) -> None:
        """The first few, and a count of the rest."""
        for note in notes[:_NOTES_SHOWN]:
            self.note(note)
        if rest := notes[_NOTES_SHOWN:]:
            self.note(f"{counted(len(rest), f'more {noun}')}; --json lists them.")

    @contextmanager
    def batch(self) -> Iterator[Batch]:
        """Workers, if there is more than one core for them, and a progress bar."""
        with AllCores() as cores, self.progress() as on_progress:
            yield Batch(executor=cores if CORES > 1 else None, on_progress=on_progress)

    @contextmanager
    def progress(self) -> Iterator[OnProgress]:
        """A bar on a terminal, shown once the work proves long."""
        if self.as_json or not sys.stderr.isatty():
            yield unobserved
            return
        bar = _Bar()
        try:
            yield bar.show
        finally:
            bar.close()


class _Bar:
    _bar: Any = None

    def show(self, progress: Progress) -> None:
        if self._bar is None and (progress.estimated_bytes or 0) >= _LONG_WORK:
            import rich.console
            import rich.progress

            terminal = rich.console.Console(stderr=True)
            self._bar = rich.progress.Progress(
                console=terminal, transient=True, redirect_stdout=False
            )
            self._task = self._bar.add_task("")
            self._bar.start()
        if self._bar:
            done, total = progress.processed_bytes, progress.estimated_bytes
            self._bar.update(self._task, description=progress.phase, completed=done, total=total)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()


def _fields(error: SessionaryError) -> dict[str, object]:
    names = "code", "message", "hint", "reason", "details"
    return {name: value for name in names if (value := getattr(error, name)) is not None}


def _json(value: object, indent: int) -> bytes:
    try:
        encoded = msgspec.json.encode(value, enc_hook=str)
    except UnicodeEncodeError:  # A file name that is not UTF-8.
        import json

        return json.dumps(msgspec.to_builtins(value, enc_hook=str), separators=(",", ":")).encode()
    return msgspec.json.format(encoded, indent=indent) if indent >= 0 else encoded


def _write(stream: TextIO, line: bytes) -> None:
    """Always UTF-8, whatever the locale."""
    stream.buffer.write(line + b"\n")
    stream.buffer.flush()

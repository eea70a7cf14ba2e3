"""How fast a home's tool text is redacted: by the redactor alone, and through the command."""

import resource
import shutil
import subprocess
from collections.abc import Iterator
from functools import partial
from itertools import compress
from pathlib import Path
from statistics import median

from benchmarks.commands import Row
from benchmarks.homes import Tooling, write_tooling
from benchmarks.measure import SCRIPTS, Bench, Cost, cpu_seconds
from benchmarks.stages import live_threads, repeats_for
from benchmarks.texts import Texts
from sessionary.events import Facts, ToolCall
from sessionary.privacy.inputs import text_of_json
from sessionary.privacy.redactor import Redactor
from sessionary.providers import decode
from sessionary.providers.store import Session


def redaction_rates(bench: Bench) -> Iterator[Row]:
    """The first run compiles the rules, so nothing in this process may redact before it."""
    threads, repeats = [thread for _, thread in live_threads(bench)], repeats_for(bench)
    home, texts, size = bench.work / "tool-text", Texts(0), 0
    shutil.rmtree(home, ignore_errors=True)
    for events in map(_tooling, threads):
        write_tooling(home, events, texts)
        size += sum(map(_size_of, events))

    def row(work: str, seconds: float) -> Row:
        return Row(f"CPU: {work}", Cost(seconds), note=f"{size / 1e6 / seconds:.0f} MB a second")

    runs = [
        sum(cpu_seconds(partial(_redact, _tooling(thread))) for thread in threads)
        for _ in range(1 + repeats)
    ]
    yield row("redact tool text", median(runs[1:]))
    yield row("redact tool text, first run", runs[0])
    for cores, launcher in {"all cores": [], "one core": ["taskset", "--cpu-list", "0"]}.items():
        cost = partial(_cpu_seconds_of_command, bench, home, launcher)
        added = [cost("scan") - cost("doctor") for _ in range(repeats)]
        yield row(f"`scan` less `doctor`, on tool text alone and {cores}", median(added))
    shutil.rmtree(home)


def _tooling(thread: Session) -> list[Tooling]:
    return [event for event in decode(thread, Facts()) if isinstance(event, Tooling)]


def _size_of(event: Tooling) -> int:
    return len((text_of_json(event.input) if isinstance(event, ToolCall) else event.text).encode())


def _redact(events: list[Tooling]) -> None:
    """Both passes, as an export makes them."""
    redactor = Redactor()
    for event in events:
        redactor.learn_event(event)
    for event in compress(events, redactor.screen(events)):
        if isinstance(event, ToolCall):
            redactor.redact_json(event.input)
        else:
            redactor.redact(event.text)


def _cpu_seconds_of_command(bench: Bench, home: Path, launcher: list[str], command: str) -> float:
    """Its workers included. `doctor` decodes all that `scan` does, and searches none of it."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    env = bench.env | {"HOME": str(home), "SESSIONARY_DIR": str(home / "state")}
    line = [*launcher, str(SCRIPTS / "session"), command]
    subprocess.run(line, env=env, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

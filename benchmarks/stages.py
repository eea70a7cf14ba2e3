"""Where an export's time goes: each stage with all those before it, on one core."""

import shutil
import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from itertools import compress
from pathlib import Path
from statistics import median

import sessionary
from benchmarks.commands import Row
from benchmarks.measure import Bench, Cost, size_of
from sessionary.discovery.stores import live_stores
from sessionary.events import Facts, ToolCall, ToolResult
from sessionary.privacy.inputs import text_of_json
from sessionary.privacy.redactor import Redactor
from sessionary.providers import decode
from sessionary.providers.jsonl import JsonlStore
from sessionary.providers.store import Session
from sessionary.sources.capture import Capture
from sessionary.sources.records import read_records

Tooling = ToolCall | ToolResult

_REPEATS = 5
_LARGE_HOME = 500e6


def by_stage(bench: Bench) -> Iterator[Row]:
    places = sessionary.Places(env=bench.env, cwd=bench.work)
    stores = [store for store in live_stores(places) if isinstance(store, JsonlStore)]
    threads = [(store, store.session(entry)) for store in stores for entry in store.entries]

    def parse() -> None:
        for store, thread in threads:
            with Capture(thread.entry.path) as capture:
                deque(read_records(capture, store.line_decoder(thread.entry).shape), 0)

    def events() -> None:
        for _, thread in threads:
            deque(decode(thread, Facts()), 0)

    def learn() -> None:
        for _, thread in threads:
            redactor = Redactor()
            deque(map(redactor.learn_event, decode(thread, Facts())), 0)
            redactor.learned()

    def export() -> None:
        everywhere = sessionary.Criteria(everywhere=True)
        sessionary.export_all(out, criteria=everywhere, places=places)

    out = Path(bench.env["OUT"], "stages")
    sessions = [thread for _, thread in threads]
    repeats = _REPEATS if size_of(bench.home) < _LARGE_HOME else 1
    yield _rate("redact tool text", sessions, repeats, _as_texts, _redact_texts)
    yield _rate("redact tool calls and results", sessions, repeats, list, _redact_events)
    stages = {"lines to records": parse, "to events": events, "learned": learn, "exported": export}
    for name, stage in stages.items():
        seconds = []
        for _ in range(repeats):
            shutil.rmtree(out, ignore_errors=True)
            seconds.append(_cpu_seconds(stage))
        yield Row(f"CPU: {name}", Cost(median(seconds)))


def _rate(
    work: str,
    threads: list[Session],
    repeats: int,
    prepare: Callable[[list[Tooling]], list[Tooling]],
    redact: Callable[[list[Tooling]], None],
) -> Row:
    """Each thread has a new redactor, which makes both of its passes."""
    seconds, size = [0.0] * repeats, 0
    for repeat in range(repeats):
        for thread in threads:
            events = [event for event in decode(thread, Facts()) if isinstance(event, Tooling)]
            seconds[repeat] += _cpu_seconds(partial(redact, prepare(events)))
            size += sum(len(result.text.encode()) for result in _as_texts(events))
    first, usual = (size / repeats / 1e6 / each for each in (seconds[0], median(seconds)))
    note = f"{usual:.0f} MB a second; {first:.0f} in the first run"
    return Row(f"CPU: {work}", Cost(median(seconds)), note=note)


def _as_texts(events: list[Tooling]) -> list[ToolResult]:
    """What a scanner of plain text would be given."""
    return [
        ToolResult(e.origin, e.id, text_of_json(e.input)) if isinstance(e, ToolCall) else e
        for e in events
    ]


def _redact_texts(results: list[ToolResult]) -> None:
    redactor = Redactor()
    for result in results:
        redactor.learn(result.text)
    for result in compress(results, redactor.screen(results)):
        redactor.redact(result.text)


def _redact_events(events: list[Tooling]) -> None:
    """As an export does it: inputs are JSON values, and each result is paired with its call."""
    redactor = Redactor()
    for event in events:
        redactor.learn_event(event)
    for event in compress(events, redactor.screen(events)):
        if isinstance(event, ToolCall):
            redactor.redact_json(event.input)
        else:
            redactor.redact(event.text)


def _cpu_seconds(work: Callable[[], None]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started

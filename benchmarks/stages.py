"""Where an export's time goes: each stage with all those before it, on one core."""

import shutil
import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from itertools import compress
from pathlib import Path

import sessionary
from benchmarks.commands import Row
from benchmarks.measure import Bench, Cost
from sessionary.discovery.stores import live_stores
from sessionary.events import Facts, ToolCall, ToolResult
from sessionary.privacy.redactor import Redactor
from sessionary.providers import decode
from sessionary.providers.jsonl import JsonlStore
from sessionary.providers.store import Session
from sessionary.sources.capture import Capture
from sessionary.sources.records import read_records
from sessionary.tools import input_text

_REPEATS = 3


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
    yield _redaction([thread for _, thread in threads])
    stages = {"lines to records": parse, "to events": events, "learned": learn, "exported": export}
    for name, stage in stages.items():
        seconds = []
        for _ in range(_REPEATS):
            shutil.rmtree(out, ignore_errors=True)
            seconds.append(_cpu_seconds(stage))
        yield Row(f"CPU: {name}", Cost(min(seconds)))


def _redaction(threads: list[Session]) -> Row:
    """Both passes, as an export that shows all tool text makes them."""
    seconds, size = [0.0] * _REPEATS, 0
    for repeat in range(_REPEATS):
        for thread in threads:
            events = [e for e in decode(thread, Facts()) if isinstance(e, ToolCall | ToolResult)]
            seconds[repeat] += _cpu_seconds(partial(_redact, events))
            size += sum(len(_text(event).encode()) for event in events)
    first, best = (size / _REPEATS / 1e6 / each for each in (seconds[0], min(seconds)))
    note = f"{best:.0f} MB a second; {first:.0f} with compiling the rules"
    return Row("CPU: redact all tool text", Cost(min(seconds)), note=note)


def _redact(events: list[ToolCall | ToolResult]) -> None:
    redactor = Redactor()
    for event in events:
        redactor.learn_event(event)
    for event in compress(events, redactor.screen(events)):
        if isinstance(event, ToolCall):
            redactor.redact_json(event.input)
        else:
            redactor.redact(event.text)


def _text(event: ToolCall | ToolResult) -> str:
    return input_text(event.input) if isinstance(event, ToolCall) else event.text


def _cpu_seconds(work: Callable[[], None]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started

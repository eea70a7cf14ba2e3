"""Where an export's time goes: each stage with all those before it, on one core."""

import shutil
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import sessionary
from benchmarks.commands import Row
from benchmarks.measure import Bench, Cost, cpu_seconds, size_of
from sessionary.discovery.stores import live_stores
from sessionary.events import Facts
from sessionary.privacy.redactor import Redactor
from sessionary.providers import decode
from sessionary.providers.jsonl import JsonlStore
from sessionary.providers.store import Session
from sessionary.sources.capture import Capture
from sessionary.sources.records import read_records

_REPEATS = 5
_LARGE_HOME = 500e6


def by_stage(bench: Bench) -> Iterator[Row]:
    threads = live_threads(bench)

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
        sessionary.export_all(out, criteria=everywhere, places=_places(bench))

    out = Path(bench.env["OUT"], "stages")
    stages = {"lines to records": parse, "to events": events, "learned": learn, "exported": export}
    for name, stage in stages.items():
        seconds = []
        for _ in range(repeats_for(bench)):
            shutil.rmtree(out, ignore_errors=True)
            seconds.append(cpu_seconds(stage))
        yield Row(f"CPU: {name}", Cost(median(seconds)))


def live_threads(bench: Bench) -> list[tuple[JsonlStore, Session]]:
    stores = (store for store in live_stores(_places(bench)) if isinstance(store, JsonlStore))
    return [(store, store.session(entry)) for store in stores for entry in store.entries]


def repeats_for(bench: Bench) -> int:
    return _REPEATS if size_of(bench.home) < _LARGE_HOME else 1


def _places(bench: Bench) -> sessionary.Places:
    return sessionary.Places(env=bench.env, cwd=bench.work)

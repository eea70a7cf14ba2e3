"""The base of providers whose transcripts are JSON Lines."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Generic, TypeVar

from sessionary.events import Event, Facts, Origin, ToolCall, Withheld
from sessionary.providers.store import Entry, Session, Store
from sessionary.sources.capture import Capture
from sessionary.sources.records import Diagnostic, Record, read_records
from sessionary.sources.shapes import Shape

R = TypeVar("R")

MAX_INPUT_DEPTH = 200
_CONTAINERS = frozenset({dict, list})


class Decoder(ABC, Generic[R]):
    """Turns a run of one thread's records into events. The run may start anywhere in a file."""

    shape: Shape[R]

    def __init__(self, session: Session, facts: Facts) -> None:
        self.session = session
        self.facts = facts
        self.path = session.entry.path
        self.damaged_lines: list[Record[None]] = []

    @abstractmethod
    def decode(self, record: Record[R]) -> Iterable[Event] | None:
        """The events that this record releases, or None if its type is unknown."""

    def earlier_events(self) -> Iterable[Event]:
        """The events of `Session.history`, for agents whose sessions span files."""
        return ()

    def finish(self) -> Iterable[Event]:
        """The events still held back when the records end."""
        return ()

    def feed(self, items: Iterable[Record[R] | Diagnostic]) -> Iterator[Event]:
        decode, facts = self.decode, self.facts
        for item in items:
            if isinstance(item, Diagnostic):
                facts.report(item)
                if self.damaged_lines:
                    yield aside(self.damaged_lines.pop())
            elif (events := decode(item)) is not None:
                yield from events
                if item.odd_fields:
                    self._report_odd_fields(item, item.odd_fields)
            else:
                yield aside(item)

    def unknown(self, kind: str) -> None:
        self.facts.unknown[kind[:80] or "(no type)"] += 1

    def call(
        self, origin: Origin, call_id: str, name: str, tool_input: Any, model: str | None = None
    ) -> ToolCall:
        """A tool call whose input later steps can safely walk by recursion."""
        if type(tool_input) in _CONTAINERS and _is_too_deep(tool_input):
            detail = f"a tool's input is nested more than {MAX_INPUT_DEPTH} levels deep"
            self.facts.report(Diagnostic.at(origin.position, self.path, "too-deep", detail))
            tool_input = None
        return ToolCall(origin, call_id, name or "unknown", tool_input, model)

    def _report_odd_fields(self, record: Record[R], fields: dict[str, Any]) -> None:
        detail = f"{', '.join(fields)} has an unexpected type"
        lost = any(value and isinstance(value, str | list | dict) for value in fields.values())
        self.facts.report(Diagnostic.at(record.position, self.path, "odd-field", detail, lost=lost))


def aside(record: Record[Any]) -> Withheld:
    """A record that we cannot understand may still give a secret away."""
    return Withheld(Origin(record.position), "aside", record.source.decode(errors="replace"))


def _is_too_deep(value: dict[str, Any] | list[Any], room: int = MAX_INPUT_DEPTH) -> bool:
    members = value.values() if isinstance(value, dict) else value
    if _CONTAINERS.isdisjoint(map(type, members)):
        return False
    return room <= 1 or any(_is_too_deep(m, room - 1) for m in members if type(m) in _CONTAINERS)


class JsonlStore(Store):
    decoder: ClassVar[type[Decoder[Any]]]

    @classmethod
    def line_decoder(cls, entry: Entry) -> type[Decoder[Any]]:
        return cls.decoder

    @classmethod
    def decode(
        cls, session: Session, facts: Facts, max_bytes: int | None = None
    ) -> Iterator[Event]:
        decoder = cls.line_decoder(session.entry)(session, facts)
        yield from decoder.earlier_events()
        with Capture(session.entry.path) as capture:
            items = read_records(capture, decoder.shape, on_loss=decoder.damaged_lines.append)
            facts.bytes_read = capture.status.st_size
            if max_bytes is not None or capture.is_compressed:
                items = _within_budget(items, max_bytes, facts)
            yield from decoder.feed(items)
        yield from decoder.finish()


def _within_budget(
    items: Iterable[Record[R] | Diagnostic], max_bytes: int | None, facts: Facts
) -> Iterator[Record[R] | Diagnostic]:
    facts.bytes_read = 0
    for item in items:
        end = item.byte_end if isinstance(item, Diagnostic) else item.position.byte_end
        if max_bytes is not None and end > max_bytes:
            facts.gaps.add("byte-budget")
            return
        facts.bytes_read = end
        yield item

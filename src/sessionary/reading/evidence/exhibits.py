"""The messages and events of a prefix, each redacted and given its reference."""

import re
from collections import defaultdict
from functools import cached_property
from itertools import chain
from typing import Any

from msgspec import UNSET, Struct
from msgspec.structs import asdict, replace

from sessionary.events import Facts, ToolCall
from sessionary.places import Places
from sessionary.providers.native_events import ActivityEvent, EventFacts, Locator
from sessionary.reading.evidence.fields import Value, described, text_only, window
from sessionary.reading.evidence.model import (
    MAX_RELATED,
    Association,
    EvidenceEntry,
    EvidenceEvent,
    Expansion,
    Privacy,
    Revision,
    SkillLoad,
)
from sessionary.reading.evidence.prefix import Prefix, refusal
from sessionary.reading.extraction import Extraction
from sessionary.reading.messages import Conversation, PageMessage, Said
from sessionary.reading.options import ReadOptions
from sessionary.tools import input_text

_SKILL_VERSION = re.compile(rb"(?:^|\\n)\s*version: *\\?['\"]?(\d[\w.+-]{0,40})", re.MULTILINE)


class Exhibit(Struct):
    reference: str
    facts: EventFacts
    """Safe to show."""
    input: Value | None
    output: Value | None
    metadata: Value | None
    original_input: Value | None = None

    @property
    def fields(self) -> tuple[Value | None, ...]:
        return self.input, self.output, self.metadata


class Exhibits:
    """All is redacted at once and in order, so markers and offsets agree between replies."""

    def __init__(self, prefix: Prefix, places: Places) -> None:
        self.prefix = prefix
        self.conversation = Conversation(prefix.source, prefix.extent, ReadOptions(), places)
        self.extraction = Extraction(prefix.source, prefix.extent, lambda: self.conversation.events)
        self.said = self.conversation.said(prefix.extent)
        self._learn()
        self._spoken: dict[str, Value] = {}
        messages = self.conversation.messages(self.said, prefix.extent)
        self.entries = list(map(self._entry, range(len(messages)), self.said, messages))
        self._by_key = {event.event_key: self._exhibit(event) for event in self.extraction.events}
        self._answers = defaultdict(list)
        self._call_of: dict[str, Exhibit] = {}
        for event in self.extraction.events:
            if event.related_call_key:
                call, answer = self._by_key[event.related_call_key], self._by_key[event.event_key]
                self._answers[call.reference].append(answer)
                self._call_of[answer.reference] = call

    def _learn(self) -> None:
        """The payloads as recorded, and what follows the prefix, may give more secrets away."""
        redactor, whole, end = self.conversation.redactor, self.prefix.whole, self.prefix.source.end
        for payload in chain.from_iterable(map(_payloads, self.extraction.events)):
            if payload is not UNSET:
                redactor.learn(input_text(text_only(payload)))
        for offset, event in whole.events_around(end, end, Facts()) if end < whole.end else ():
            if offset >= end:
                redactor.learn_event(event)

    def previewed(self, event: ActivityEvent) -> EvidenceEvent:
        exhibit = self._by_key[event.event_key]
        is_copy = self._repeats_a_result(exhibit)
        return EvidenceEvent(
            **asdict(exhibit.facts),
            evidence_ref=exhibit.reference,
            input_preview=exhibit.input.preview() if exhibit.input else None,
            original_input_preview=(
                exhibit.original_input.preview() if exhibit.original_input else None
            ),
            output_preview=exhibit.output.preview() if exhibit.output and not is_copy else None,
            output_preview_omitted="exact-linked-duplicate-carrier" if is_copy else None,
            metadata_preview=exhibit.metadata.preview() if exhibit.metadata else None,
            input_evidence=described(exhibit.input),
            output_evidence=described(exhibit.output),
            metadata_evidence=described(exhibit.metadata),
        )

    def skill_loads(self, events: list[ActivityEvent]) -> list[SkillLoad]:
        calls = (self._by_key[event.event_key] for event in events if event.skill_evidence)
        return [self._skill_load(call) for call in calls]

    def chosen(self, reference: str, *, related: bool) -> tuple[list[Exhibit], int]:
        """What a reference names, with its call's other events if `related`, and how many more."""
        if reference in self._spoken:
            return [self._message_exhibit(reference)], 0
        chosen = next((e for e in self._by_key.values() if e.reference == reference), None)
        if chosen is None:
            raise refusal("REFERENCE_UNRESOLVED")
        if chosen.facts.kind not in ("call", "result", "item"):
            raise refusal("EXPANSION_UNSUPPORTED")
        call = self._call_of.get(reference, chosen)
        group = [call, *self._answers[call.reference]] if related else [chosen]
        shown = group[:MAX_RELATED]
        if not any(exhibit is chosen for exhibit in shown):
            shown[-1] = chosen
        return shown, len(group) - len(shown)

    def expansion(self, exhibit: Exhibit, offset: int, size: int) -> Expansion:
        facts, call = exhibit.facts, self._call_of.get(exhibit.reference)
        is_message = exhibit.reference in self._spoken
        return Expansion(
            exhibit.reference,
            "message" if is_message else facts.kind,
            facts.locator,
            facts.native_call_id,
            facts.native_name,
            call.reference if call else None,
            facts.outcome,
            window(exhibit.input, offset, size),
            window(exhibit.output, offset, size),
            window(exhibit.metadata, offset, size),
            None if is_message else self._association(exhibit),
        )

    def _association(self, exhibit: Exhibit) -> Association:
        if exhibit.facts.kind == "call":
            is_answered = self._answers[exhibit.reference]
            return "recorded-results" if is_answered else "results-not-recorded"
        is_linked = exhibit.reference in self._call_of
        return "native-id-correlated" if is_linked else "unresolved-native-id"

    def _entry(self, number: int, said: Said, message: PageMessage) -> EvidenceEntry:
        reference = self.prefix.reference("msg1", number)
        recorded = "" if isinstance(said.event, ToolCall) else said.event.text
        was_redacted = "⟦REDACTED" in message.text and message.text != recorded
        value = Value(message.text.encode(), len(recorded.encode()), was_redacted)
        self._spoken[reference] = value
        privacy = Privacy(
            **asdict(replace(described(value), original_recorded_bytes=None)),
            normalized_entry_bytes=value.recorded_bytes,
            source="normalized-digest-entry",
            original_source_carrier_bytes=self._carrier_sizes[message.record_index],
            original_native_length="unknown",
        )
        shown = message.role, message.kind, value.window().text or "", message.record_index
        return EvidenceEntry(*shown, reference, privacy, message.tool_name, message.origin)

    @cached_property
    def _carrier_sizes(self) -> list[int]:
        return [len(record.source.removesuffix(b"\n")) for record in self.prefix.extent.records]

    def _message_exhibit(self, reference: str) -> Exhibit:
        index = next(e.record_index for e in self.entries if e.evidence_ref == reference)
        locator = Locator(self.prefix.extent.records[index].position.physical_line, "", index)
        facts = EventFacts(reference, "item", "message", locator, "unknown", "owned")
        return Exhibit(reference, facts, None, self._spoken[reference], None)

    def _exhibit(self, event: ActivityEvent) -> Exhibit:
        facts = EventFacts(*(getattr(event, name) for name in EventFacts.__struct_fields__))
        values = (Value.of(payload, self.conversation.redactor) for payload in _payloads(event))
        reference = self.prefix.reference("ev1", event.event_key)
        return Exhibit(reference, self.conversation.safe_part(facts), *values)

    def _repeats_a_result(self, item: Exhibit) -> bool:
        call = self._call_of.get(item.reference) if item.facts.kind == "item" else None
        others = self._answers[call.reference] if call else []
        return any(e.facts.kind == "result" and e.output == item.output for e in others)

    def _skill_load(self, call: Exhibit) -> SkillLoad:
        answers = self._answers[call.reference]
        has_failed = any(answer.facts.has_failed for answer in answers)
        body = None if has_failed else next((a for a in answers if a.output), None)
        revision = Revision("unknown")
        if body and body.output:
            version = _SKILL_VERSION.search(body.output.content[:4096])
            revision = Revision("recorded-file-read", version[1].decode() if version else None)
        attribution, reference = call.facts.skill_evidence or [], body.reference if body else None
        return SkillLoad(call.reference, attribution, reference, revision, Revision("unknown"))


def _payloads(event: ActivityEvent) -> tuple[Any, Any, Any, Any]:
    """In the order of an exhibit's values."""
    given = event.original_arguments if event.arguments is UNSET else event.arguments
    output = event.native_value if event.result is UNSET else event.result
    return given, output, event.metadata, event.original_arguments

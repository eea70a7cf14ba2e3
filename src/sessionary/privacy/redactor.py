"""The one redactor behind every output."""

import re
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain, starmap
from typing import Any, Self, TypeGuard

import msgspec

from sessionary.events import Attachment, Event, Message, ToolCall, ToolResult, Usage, Withheld
from sessionary.parallel import shared_in_batch
from sessionary.places import Places
from sessionary.privacy.answers import Answers
from sessionary.privacy.attachments import strings_in, text_in
from sessionary.privacy.batches import Sieve
from sessionary.privacy.detector import detect
from sessionary.privacy.index import ValueIndex
from sessionary.privacy.inputs import keyed_texts, named_by, plain_text, text_of_json
from sessionary.privacy.known import known_from, known_secrets
from sessionary.privacy.markers import KNOWN, Ledger, Redaction
from sessionary.privacy.patterns import to_bytes, to_text
from sessionary.privacy.revisions import Revisions, is_comparable
from sessionary.privacy.rules.opaque import UNKNOWN_ISSUER
from sessionary.privacy.rules.rule import Finding
from sessionary.privacy.rules.values import is_distinctive
from sessionary.privacy.settings import Settings, read_settings, user_rules
from sessionary.privacy.spans import merged
from sessionary.privacy.store import is_trivial
from sessionary.privacy.views import as_written, readings

_CALL_ID = re.compile(r"(?:toolu|call)_[A-Za-z0-9]{22,24}")
_COPIES = ("copy", "aside")
_TRACE_LENGTH = 24
_MOST_ROUNDS = 8
_SHORTEST_CUT = 8

_Kinds = dict[bytes, tuple[str, str]]
"""Each value's category and issuer."""
_LEARNED = msgspec.msgpack.Decoder(tuple[_Kinds, set[bytes], set[str]])


class Redactor:
    """Removes credentials from one session.

    Show it all of the session with `learn` before the first `redact`: a value recognised
    anywhere is then removed everywhere.
    """

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._known = known_from(tuple((value, value) for value in known if not is_trivial(value)))
        self._user_rules = user_rules(Settings())
        self._ledger = Ledger()
        self._kinds: _Kinds = {}
        self._learned = ValueIndex()
        self._traces: set[bytes] = set()
        """How each finding began, as it was written."""
        self._revisions = Revisions()
        self._answers = Answers()
        self._by_rule = Sieve()
        self._by_value = Sieve()
        """Of the texts that the rules let pass, passes those that hold no value known so far."""

    @classmethod
    def for_project(cls, places: Places, project: str | None = None) -> Self:
        """A redactor that has the user's secrets and rules, or else `redaction-unavailable`."""
        redactor = cls()
        redactor._user_rules = user_rules(shared_in_batch(read_settings, places))
        redactor._known = shared_in_batch(known_secrets, places, project)
        return redactor

    @property
    def redactions(self) -> list[Redaction]:
        """The distinct values removed so far, and those that had been removed before."""
        return [*self._ledger.by_value.values(), *self._ledger.earlier.values()]

    @property
    def setup(self) -> Hashable:
        """Equal for two redactors, unless their known secrets or settings differ."""
        return self._known.values, self._user_rules.settings

    @property
    def has_found_any(self) -> bool:
        """False if nothing that was learned can hold anything to remove."""
        self._read()
        return bool(self._traces or self._by_rule.caught) or self._has_values

    def learn(self, text: str) -> None:
        self._by_rule.add(text, self._detect)

    def learn_event(self, event: Event) -> None:
        if isinstance(event, (Message, ToolResult)):
            self.learn(event.text)
            for attachment in event.attachments:
                self._learn_attachment(attachment)
            if isinstance(event, ToolResult) and (found := self._answers.credential_in(event)):
                self._teach(self._forbidden([found]))
        elif isinstance(event, ToolCall):
            self._answers.expect(event)
            self._learn_json(event.input)
        elif _is_learned_in_part(event):
            self.learn(self._revisions.news_in(event.text))
        elif not isinstance(event, Usage):
            self.learn(event.text)

    def learn_cut_value(self, title: str) -> None:
        """An agent may cut a title in the middle of a value. Call this once all else is learned."""
        self._read()
        stem = to_bytes(title.rstrip("…. "))
        for value in (*self._kinds, *self._known.values):
            start = stem.find(value[:_SHORTEST_CUT], max(0, len(stem) - len(value) + 1))
            if start >= 0 and value.startswith(stem[start:]):
                self._teach([Finding(0, 0, stem[start:], *self._kinds.get(value, ("password",)))])

    def screen(self, events: list[Event]) -> list[bool]:
        """For each of these learned events, whether `redact` may change its text or input.

        Few need it, and one pass over all of them tells which.
        """
        if not (self.has_found_any or self._ledger.taken):
            return [False] * len(events)
        texts = [_text_of(event) for event in events]
        by_rule, by_value = self._by_rule.caught, self._by_value.caught
        if self._traces:  # A copy may repeat a finding in the part that was not read again.
            by_rule.update(hash(e.text) for e in events if _is_learned_in_part(e))
        for text in chain(texts, _usual_ids(events)) if self._has_values else ():
            if hash(text) not in by_rule:
                self._by_value.add(text, self._sightings)
        self._by_value.flush(self._sightings)
        return [hash(text) in by_rule or hash(text) in by_value or "⟦" in text for text in texts]

    def learned(self) -> bytes:
        """What the session has taught, for `recall`. It holds credentials: store it privately."""
        self._read()
        return msgspec.msgpack.encode((self._kinds, self._traces, self._ledger.taken))

    def recall(self, learned: bytes) -> None:
        """Know again what another redactor `learned`."""
        kinds, traces, taken = _LEARNED.decode(learned)
        self._traces |= traces
        self._ledger.taken |= taken
        self._teach(self._forbidden(Finding(0, 0, value, *kind) for value, kind in kinds.items()))

    def redact(self, text: str) -> str:
        if "⟦" in text:
            self._ledger.pass_on(text)
        if hash(text) in self._by_value.passed and not self._by_rule.waiting:
            return text
        # A marker can change how its neighbours read, and redacting twice must change nothing.
        for _ in range(_MOST_ROUNDS):
            if not (findings := self.find(text)):
                break
            text = self._with_markers(text, findings)
        return text

    def redact_learned(self, text: str) -> str:
        """`redact`, for a text that was learned or recalled. Most need no rule to be compiled."""
        self._read()
        data = to_bytes(text)
        is_suspect = any(trace in data for trace in self._traces) or self._sightings(data)
        return self.redact(text) if is_suspect else text

    def redact_id(self, text: str) -> str:
        """`redact`, for text that is meant to look random."""
        if _CALL_ID.fullmatch(text):  # There are thousands, and no rule could fit one.
            self._by_rule.let_pass(hash(text))
            return self.redact(text)
        return self.redact(f"id {text}").removeprefix("id ")

    def redact_json(self, value: Any) -> Any:
        """A JSON value with its strings and keys redacted. A key speaks for its value."""
        if isinstance(value, (dict, list)):
            self._learn_json(value)
            for _, text in keyed_texts(value):  # Or each would cost a pass of its own.
                self.learn(text)
        return self._redact_member("", value)

    def markers_in(self, text: str) -> Iterator[Redaction]:
        """What each marker in redacted text stands for, those of an earlier redaction included."""
        return self._ledger.markers_in(text)

    def find(self, text: str) -> list[Finding]:
        """What `redact` would remove, in order, as spans of the text's UTF-8."""
        self._read()
        key = hash(text)
        needs_rules = key not in self._by_rule.passed
        if key in self._by_value.passed or not (needs_rules or self._has_values):
            return []
        data = to_bytes(text)
        if not (found := (self._detect(data) if needs_rules else []) + self._sightings(data)):
            self._by_rule.let_pass(key)
            self._by_value.let_pass(key)
        return [self._identified(finding) for finding in merged(data, found)]

    def find_in_binary(self, binary: bytes) -> list[Finding]:
        """The credentials that a binary's bytes plainly hold, beyond what chance puts there."""
        self._read()
        data = to_bytes(strings_in(binary))
        found = self._plain_findings(data) + self._sightings(data)
        return [self._identified(finding) for finding in merged(data, found)]

    @property
    def _has_values(self) -> bool:
        return bool(self._learned.size or self._known.values)

    def _with_markers(self, text: str, findings: list[Finding]) -> str:
        data, done = to_bytes(text), 0
        pieces: list[str] = []
        for finding in findings:
            redaction = self._ledger.enter(finding.value, finding.category, finding.issuer)
            pieces += to_text(data[done : finding.start]), redaction.marker
            done = finding.end
        return "".join(pieces) + to_text(data[done:])

    def _learn_attachment(self, attachment: Attachment) -> None:
        self.learn(attachment.name)
        if attachment.data and (text := text_in(attachment.data)):
            self.learn(text)
        elif attachment.data:
            self._teach(self._plain_findings(to_bytes(strings_in(attachment.data))))

    def _learn_json(self, value: Any) -> None:
        plain = plain_text(value)
        self.learn(text := plain or text_of_json(value))
        if plain:
            return
        if found := self._forbidden(starmap(named_by, keyed_texts(value))):
            self._teach(found)
            self._by_rule.caught.add(hash(text))

    def _read(self) -> None:
        if self._by_rule.waiting:
            self._by_rule.flush(self._detect)

    def _detect(self, data: bytes) -> list[Finding]:
        self._ledger.notice_markers(data)
        found = self._by_rules(data)
        if found:
            self._traces.update(data[f.start : min(f.end, f.start + _TRACE_LENGTH)] for f in found)
            self._teach(found)
        return found

    def _by_rules(self, data: bytes) -> list[Finding]:
        return self._forbidden((*self._user_rules.detect(data), *detect(data, self._sightings)))

    def _forbidden(self, found: Iterable[Finding | None]) -> list[Finding]:
        allows = self._user_rules.allows
        return [f for f in found if f and (f.category == KNOWN or not allows(f.value))]

    def _plain_findings(self, strings: bytes) -> list[Finding]:
        found = (f for f in self._by_rules(strings) if f.issuer != UNKNOWN_ISSUER)
        return [f for f in found if len(f.value) >= 8 and is_distinctive(f.value)]

    def _teach(self, found: Iterable[Finding]) -> None:
        for finding in (each for each in found if each.category not in ("", KNOWN)):
            earlier = self._kinds.get(finding.value)
            if earlier is None and is_distinctive(finding.value):
                self._learned.add(finding.value)
                self._by_value.passed.clear()
            kind = finding.category, finding.issuer
            if earlier is None or _precision(*earlier) < _precision(*kind):
                self._kinds[finding.value] = kind

    def _sightings(self, data: bytes) -> list[Finding]:
        """Known and learned values, wherever they stand."""
        if not self._has_values:
            return []
        views = readings(data)
        if views[-1].data is not data:
            views.append(as_written(data))
        return [
            Finding(*view.source(start, end), value, category)
            for index, category in ((self._known.index, KNOWN), (self._learned, ""))
            if index.size
            for view in views
            for start, end, value in index.find(view.data)
        ]

    def _identified(self, finding: Finding) -> Finding:
        category, issuer = self._kinds.get(finding.value, (finding.category, ""))
        is_known = finding.value in self._known.values
        return finding._replace(category=KNOWN if is_known else category, issuer=issuer)

    def _redact_member(self, key: str, value: Any) -> Any:
        if isinstance(value, str):
            return self._redact_named(key, value)
        if isinstance(value, dict):
            members: dict[str, Any] = {}
            for name, member in value.items():
                members[_free_key(self.redact(name), members)] = self._redact_member(name, member)
            return members
        if isinstance(value, list):
            return [self._redact_member(key, member) for member in value]
        if type(value) is int and (redacted := self._redact_member(key, str(value))) != str(value):
            return redacted
        return value

    def _redact_named(self, key: str, text: str) -> str:
        redacted = self.redact(text)
        found = None if "⟦" in redacted else named_by(key, text)
        if found and not self._user_rules.allows(found.value):
            return self._ledger.enter(found.value, found.category).marker
        return redacted


def _text_of(event: Event) -> str:
    if isinstance(event, ToolCall):
        return text_of_json(event.input)
    return "" if isinstance(event, Usage) else event.text


def _is_learned_in_part(event: Event) -> TypeGuard[Withheld]:
    return isinstance(event, Withheld) and event.kind in _COPIES and is_comparable(event.text)


def _usual_ids(events: list[Event]) -> Iterator[str]:
    """`redact_id` will want to know of these, and a pass for each would cost more."""
    return filter(_CALL_ID.fullmatch, (e.id for e in events if isinstance(e, ToolCall)))


def _precision(category: str, issuer: str) -> int:
    """A vendor's format says more than a name does, and a name more than randomness."""
    return 0 if issuer == UNKNOWN_ISSUER else 2 if issuer or category == "private-key" else 1


def _free_key(key: str, members: dict[str, Any]) -> str:
    """Two keys can be one secret in two encodings, and neither member may be lost."""
    return key if key not in members else _free_key(f"{key} ({len(members)})", members)

"""Exact Codex evidence."""

import msgspec
import pytest

from builders import Codex, fake_token
from sessionary import SessionaryError
from sessionary.reading.evidence.api import read_evidence
from sessionary.reading.options import EvidenceOptions

REPLY_LIMIT = 256 << 10


def evidence(path, **options):
    return read_evidence(path, EvidenceOptions(**options))


def expand(path, digest, reference, **options):
    return evidence(path, cutoff=digest.evidence.cutoff, expand=reference, **options)


def reference(digest, kind):
    return next(event.evidence_ref for event in digest.activity.events if event.kind == kind)


def refusal(call):
    with pytest.raises(SessionaryError) as caught:
        call()
    return caught.value.code, caught.value.message


def whole_output(path, digest, ref):
    pieces, offset = [], 0
    while offset is not None:
        field = expand(path, digest, ref, expand_offset=offset).evidence.expansion[0].output
        pieces.append(field.text)
        offset = field.next_offset_bytes
    return pieces


@pytest.fixture
def rollout(home):
    return Codex().turn("q", "a").tool("exec_command", {"cmd": "ls"}, "listing").save(home)


@pytest.mark.parametrize("paginated", [True, False])
def test_the_digest_is_redacted_and_holds_no_instructions(home, paginated):
    token = fake_token()
    thread = Codex(paginated=paginated, base_instructions="HIDDEN").turn(f"use {token}", "done")
    thread.item("reasoning", summary=[{"text": "HIDDEN"}]).add("compacted", message="HIDDEN")
    picture = [{"type": "input_image", "image_url": "data:image/png;base64,HIDDEN"}]
    digest = evidence(thread.tool("exec_command", {"cmd": f"echo {token}"}, picture).save(home))
    encoded = msgspec.json.encode(digest).decode()
    assert token not in encoded and "HIDDEN" not in encoded
    assert [(entry.role, entry.privacy.redacted) for entry in digest.entries] == [
        ("user", True),
        ("assistant", False),
    ]
    assert digest.activity.events[-1].output_evidence.non_text_content == "not-expanded"
    assert digest.accounting.source_complete and digest.evidence.source_capture.complete


@pytest.mark.parametrize("is_closed", [True, False])
def test_a_cutoff_survives_appends(rollout, home, is_closed):
    whole = rollout.read_bytes()
    rollout.write_bytes(whole if is_closed else whole[:-1])
    first = evidence(rollout)
    rollout.write_bytes(whole + whole.split(b"\n", 1)[1])
    again = evidence(rollout, cutoff=first.evidence.cutoff)
    assert (again.entries, again.activity.events) == (first.entries, first.activity.events)
    assert (again.evidence.cutoff, again.evidence.source) == (
        first.evidence.cutoff,
        first.evidence.source,
    )
    assert not again.evidence.source_capture.complete


@pytest.mark.parametrize("change", ["edit", "shrink", "replace"])
def test_a_changed_prefix_is_refused(rollout, change):
    cutoff, source = evidence(rollout).evidence.cutoff, rollout.read_bytes()
    if change == "replace":
        rollout.with_name("new").write_bytes(source)
        rollout.with_name("new").replace(rollout)
    else:
        rollout.write_bytes(
            source.replace(b"listing", b"LISTING") if change == "edit" else source[:-9]
        )
    expected = "E_SOURCE_CHANGED", "EVIDENCE_SOURCE_CHANGED"
    assert refusal(lambda: evidence(rollout, cutoff=cutoff)) == expected


def test_tokens_hold_only_where_they_were_issued(rollout, home):
    digest, shorter = evidence(rollout), evidence(rollout, max_records=8)
    call, other = reference(digest, "call"), Codex().save(home)
    assert [
        refusal(lambda: evidence(rollout, cutoff="garbled"))[1],
        refusal(lambda: evidence(other, cutoff=digest.evidence.cutoff))[1],
        refusal(lambda: expand(rollout, shorter, call))[1],
        refusal(lambda: expand(rollout, digest, reference(digest, "metadata")))[1],
        refusal(lambda: expand(rollout, digest, call, expand_offset=999))[1],
    ] == [
        "EVIDENCE_CUTOFF_INVALID",
        "EVIDENCE_CUTOFF_SOURCE_MISMATCH",
        "EVIDENCE_REFERENCE_UNRESOLVED",
        "EVIDENCE_EXPANSION_UNSUPPORTED",
        "EVIDENCE_EXPAND_OFFSET_OUT_OF_RANGE",
    ]


def test_a_field_is_redacted_whole_and_then_cut_between_characters(home):
    token = fake_token()
    path = Codex().tool("exec_command", {}, f"{'x' * 16370} {token} {'é🙂' * 4000}").save(home)
    digest = evidence(path)
    pieces = whole_output(path, digest, reference(digest, "result"))
    assert len(pieces) == 3 and all(len(piece.encode()) <= 16384 for piece in pieces)
    assert token[:9] not in "".join(pieces) and "".join(pieces).endswith("⟧ " + "é🙂" * 4000)


def test_a_long_message_can_be_expanded_without_the_digest(home):
    path = Codex().turn(long := "word " * 5000 + "end", "a").save(home)
    digest = evidence(path)
    entry = digest.entries[0]
    assert entry.privacy.local_truncation
    assert "".join(whole_output(path, digest, entry.evidence_ref)) == long
    assert expand(path, digest, entry.evidence_ref).entries == []


def test_related_gives_sixteen_events_with_the_chosen_one_within_the_reply_limit(home):
    thread = Codex().item("function_call", name="exec_command", arguments="{}", call_id="c")
    for number in range(20):
        thread.item("function_call_output", call_id="c", output=f"{number} " + '"' * 30_000)
    digest = evidence(path := thread.save(home))
    last = digest.activity.events[-1].evidence_ref
    reply = expand(path, digest, last, related=True)
    shown = reply.evidence.expansion
    assert (len(shown), reply.evidence.related_omitted) == (16, 5)
    assert (shown[0].association, shown[-1].evidence_ref) == ("recorded-results", last)
    assert shown[-1].related_call_ref == shown[0].evidence_ref
    assert len(msgspec.json.encode(reply)) <= REPLY_LIMIT


def test_missing_output_is_not_reconstructed(home):
    path = Codex().item("function_call", name="shell", arguments="{}", call_id="c").save(home)
    digest = evidence(path)
    (call,) = expand(path, digest, reference(digest, "call"), related=True).evidence.expansion
    assert (call.association, call.output.availability) == ("results-not-recorded", "not-recorded")


def test_too_many_messages_give_a_prefix_that_its_cutoff_repeats(home):
    thread = Codex()
    for turn in range(60):
        thread.turn(f"q{turn} " + "words " * 1000, "a")
    digest = evidence(path := thread.save(home))
    assert REPLY_LIMIT * 0.7 < len(msgspec.json.encode(digest)) <= REPLY_LIMIT
    assert (digest.evidence.source_capture.reasons, digest.accounting.source_complete) == (
        ["output-limit"],
        False,
    )
    assert evidence(path, cutoff=digest.evidence.cutoff).entries == digest.entries


def test_the_capture_stops_at_its_limits_and_at_sixteen_mebibytes(home):
    thread = Codex().turn("q", "a")
    for _ in range(5):
        thread.add("world_state", filler="x" * 3_500_000)
    path = thread.save(home)
    captures = [evidence(path, **o).evidence.source_capture for o in ({}, {"max_bytes": 1 << 30})]
    assert [(c.captured_bytes // 3_500_000, c.reasons) for c in captures] == [
        (1, ["byte-budget"]),
        (4, ["byte-budget"]),
    ]
    assert len(evidence(path, max_messages=1).entries) == 1


def test_a_skill_file_that_was_read_is_listed_with_its_recorded_version(home):
    command, body = {"cmd": "cat skills/ship/SKILL.md"}, "---\nname: ship\nversion: 1.2\n---"
    digest = evidence(Codex().tool("exec_command", command, body).save(home))
    (load,) = digest.evidence.skill_loads
    assert (load.body_ref, load.revision_evidence.version) == (reference(digest, "result"), "1.2")
    assert load.executed_revision.status == "unknown"


def test_other_agents_refuse(chat):
    assert {refusal(lambda s=s: evidence(s))[0] for s in (chat, "cursor:unknown")} == {"E_USAGE"}


def test_a_header_of_another_thread_is_refused(home):
    thread = Codex()
    thread.records[0]["payload"]["id"] = "someone-else"
    path = thread.save(home)
    assert refusal(lambda: evidence(path))[1] == "EVIDENCE_SOURCE_IDENTITY_MISMATCH"


@pytest.mark.parametrize("limit", [{"max_records": 4}, {"max_messages": 1}])
def test_a_secret_that_only_later_output_gives_away_is_not_in_the_prefix(home, limit):
    secret = fake_token().removeprefix("ghp_")[:18]
    thread = Codex().turn(f"use {secret}", "done").tool("shell", {}, f"SECRET_KEY={secret}")
    (entry,) = evidence(thread.save(home), **limit).entries
    assert entry.text.startswith("use ⟦REDACTED:")

"""What a page shows as conversation."""

import json

import msgspec
import pytest

from builders import Claude, Codex, fake_token

WAKE = (
    '<session_observer_wake automatic="true" runtime="codex" lease_id="l1" peer="codex:p"'
    ' records="3-5">Look.</session_observer_wake>'
)


def texts(*pages):
    return [message.text for page in pages for message in page.messages]


def test_the_three_opt_ins_are_independent(page, home):
    path = Claude().user("q").tool("Bash", {"command": "x" * 300}, "y" * 600, True).save(home)
    assert (texts(page(path)), page(path).activity) == (["q"], None)
    call = page(path, include_tool_calls=True).messages[1:]
    assert [(m.kind, m.text) for m in call] == [
        ("tool_call", "[Bash] " + ('{"command":"' + "x" * 300)[:200] + "...")
    ]
    assert texts(page(path, include_tool_results=True))[1:] == [f"[Bash → result] {'y' * 500}..."]
    summarised = page(path, include_activity=True)
    counts, usage = (
        summarised.activity.counts.captured_source,
        summarised.activity.source_metadata.usage,
    )
    assert (texts(summarised), counts.calls, counts.results, counts.failures) == (["q"], 1, 1, 1)
    assert (summarised.activity.scope, usage.availability) == ("captured-page", "recorded")


def test_a_secret_is_redacted_before_a_preview_is_cut(page, home):
    token = fake_token()
    path = Claude().user(f"use {token}").tool("Bash", "x" * 180 + f" {token}", token).save(home)
    shown = {"include_tool_calls": True, "include_tool_results": True, "include_activity": True}
    safe = page(path, no_records=True, **shown)
    assert token[:12] not in msgspec.json.encode(safe).decode()
    assert (safe.records, len(safe.messages)) == ([], 3)
    assert texts(page(path, raw=True)) == [f"use {token}"]
    assert token in page(path).records[0].source_carrier


def test_raw_adds_what_is_hidden_and_says_why_but_never_reasoning(page, home):
    session = Claude().user("first").assistant([{"type": "thinking", "thinking": "hmm"}])
    fork = session.user("skill body", isMeta=True).last
    session.user("wrong turn").assistant("oops").last = fork
    session.user("right turn").user("child task", isSidechain=True, agentId="a1")
    path = session.save(home)
    assert texts(page(path)) == ["first", "right turn"]
    assert [(m.text, m.hidden) for m in page(path, raw=True).messages] == [
        ("first", None),
        ("skill body", "injected"),
        ("wrong turn", "rewound"),
        ("oops", "rewound"),
        ("right turn", None),
        ("child task", "sub-agent"),
    ]


def test_messages_say_who_sent_them(page, home):
    session = Claude().user("typed", origin={"kind": "human"}).user(WAKE)
    session.user(
        "<task-notification>done</task-notification>", origin={"kind": "task-notification"}
    )
    session.add("attachment", attachment={"type": "queued_command", "prompt": "later"})
    path = session.save(home)
    assert texts(page(path)) == ["typed", "later"]
    typed, wake, notification, queued = page(path, raw=True).messages
    assert (typed.origin, queued.display_role) == ("human", "queued-user")
    assert (notification.origin, wake.display_role) == ("runtime-notification", "automatic-control")
    assert (wake.automatic_control.lease_id, wake.automatic_control.range.to_index) == ("l1", 5)


def test_an_answer_survives_a_page_boundary(page, pages, home):
    options = [{"label": "A", "description": "first"}, {"label": "B"}]
    question = {"questions": [{"header": "Pick", "question": "Which?", "options": options}]}
    session = Claude().call("t1", "AskUserQuestion", question)
    path = session.result("t1", "ok", toolUseResult={"answers": {"Which?": "A"}}).save(home)
    asked, answered = "[AskUserQuestion] Pick — Which?", '[AskUserQuestion → answered] Pick: "A"'
    assert texts(*pages(path, max_records=1)) == [f"{asked}\n   options: A | B", answered]
    detailed = page(path, include_tool_calls=True, include_tool_results=True)
    assert texts(detailed) == [f"{asked}\n   - A — first\n   - B", answered]


def test_a_prompt_known_only_from_the_queue_appears_once(pages, home):
    session = Claude().user("go").note("queue-operation", operation="enqueue", content="also")
    path = session.note("queue-operation", operation="remove").assistant("both").save(home)
    assert texts(*pages(path, max_records=1)) == ["go", "also", "both"]


def test_a_failed_cursor_turn_keeps_its_text_and_its_error(page, cursor_chat):
    ended = {"type": "turn_ended", "status": "error", "error": "quota"}
    got = page(cursor_chat(("user", "q"), ("assistant", "half"), ended))
    assert texts(got) == ["q", "half", "[Cursor turn ended with status: error] quota"]
    assert got.messages[-1].origin == "runtime-diagnostic"


def test_an_attachment_is_named_and_not_shown(page, home):
    source = {"type": "text", "media_type": "text/plain", "data": "the content"}
    path = Claude().user([{"type": "document", "title": "notes.txt", "source": source}]).save(home)
    (message,) = page(path).messages
    assert (message.text, message.attachments) == ("[Attachment: notes.txt]", ["notes.txt"])


def test_a_page_far_into_a_codex_child_still_knows_what_it_inherited(page, home):
    child = Codex(source={"subagent": "review"}, subagent_history_start_ordinal=13)
    child.turn("parent " + "x" * 2_500_000, "a").turn("parent again", "b").turn("own", "mine")
    assert texts(page(child.save(home), from_end=True, max_records=12)) == ["own", "mine"]


def test_a_page_names_the_file_with_its_earlier_history(page, home):
    base = Codex().turn("old", "answer")
    history = {"thread_id": base.id, "end_ordinal_exclusive": 7}
    base_path, fork = base.save(home), Codex(first_ordinal=7, history_base=history).save(home)
    assert page(base_path).earlier_history is None
    assert [(e.path, e.end_ordinal) for e in page(fork).earlier_history] == [(str(base_path), 7)]
    base_path.unlink()
    assert page(fork).earlier_history[0].path is None


def test_metadata_comes_from_the_page_alone(page, home, project):
    thread = Codex(session_id="root-1234", parent_thread_id="parent-12").turn("q", "a")
    path = thread.save(home)
    meta = page(path).metadata
    assert (meta.native_session_id, meta.recorded_cwd) == (thread.id, str(project))
    assert (meta.root_session_id, meta.parent_session_id) == ("root-1234", "parent-12")
    assert page(path, from_offset=1).metadata.native_session_id is None
    assert page(Codex(forked_from_id=5).save(home)).metadata is None


@pytest.mark.parametrize("from_end", [False, True])
def test_every_sample_session_pages_to_its_conversation(pages, sample_home, shared, from_end):
    lists = (shared / "samples" / name for name in ("expected.json", "expected-others.json"))
    for case in (case for path in lists for case in json.loads(path.read_bytes())):
        found = pages(case["session"], max_records=9, from_end=from_end)
        said = "\n".join(texts(*(found[::-1] if from_end else found))) + "\n"
        earlier = case.get("inherited", []) if found[0].earlier_history else []
        markers = [m for m in case["visible"] if m in said or not found[0].earlier_history]
        assert [said.count(marker) for marker in markers] == [1] * len(markers), case["session"]
        assert markers == sorted(markers, key=said.index) and (markers or earlier)
        unwanted = (m for key in ("hidden", "abandoned", "secrets") for m in case.get(key, []))
        assert not [marker for marker in unwanted if marker in said], case["session"]


def test_a_secret_that_only_a_relative_gives_away_is_redacted(page, home):
    first, second = fake_token(1)[4:24], fake_token(2)[4:24]
    parent = Claude().tool("Read", {}, f"DB_PASSWORD={first}").call("t", "Agent", {})
    parent.result("t", "done", toolUseResult={"agentId": "a1"}).assistant(f"It is {second}.")
    child = Claude().tool("Read", {}, f"DB_PASSWORD={second}").assistant(f"It is {first}.")
    child_path = child.save_under(parent_path := parent.save(home), "a1")
    for path in (parent_path, child_path):
        (text,) = texts(page(path))
        assert text.startswith("It is ⟦REDACTED")


def test_each_text_block_is_a_message(page, home):
    said = ["<system-reminder>x</system-reminder>", "one\n\ntwo", "", "one", "three"]
    path = Claude().user([{"type": "text", "text": text} for text in said]).save(home)
    assert texts(page(path)) == ["one\n\ntwo", "one", "three"]
    blocks = [{"type": "text", "text": "one"}, {"type": "text", "text": "two"}]
    assert texts(page(Codex().completed("UserMessage", content=blocks).save(home))) == [
        "one",
        "two",
    ]


def test_a_page_says_if_a_rewind_could_lie_beyond_its_sight(page, home):
    session = Claude().user("q")
    assert not page(session.save(home), max_records=1).later_rewinds_unchecked
    path = session.tool("Bash", {}, "word " * 3_500_000).save(home)
    assert page(path, max_records=1).later_rewinds_unchecked


def test_a_subagent_that_is_still_running_gives_secrets_away_too(page, home):
    secret = fake_token()[4:24]
    path = Claude().user(f"Use {secret}").call("t", "Agent", {}).save(home)
    Claude().tool("Read", {}, f"DB_PASSWORD={secret}").save_under(path, "a1")
    assert texts(page(path)) == ["Use ⟦REDACTED:credential-pattern:r1⟧"]


def test_the_first_page_of_a_long_session_knows_a_secret_from_its_last(page, home):
    secret = fake_token()[4:24]
    session = Claude().user(f"Use {secret}").tool("Bash", {}, "word " * 2_000_000)
    path = session.tool("Read", {}, f"DB_PASSWORD={secret}").save(home)
    assert texts(page(path, max_records=1)) == ["Use ⟦REDACTED:credential-pattern:r1⟧"]


def test_a_page_without_records_redacts_its_directory(page, home):
    path = Claude(cwd=f"/srv/{fake_token()}").user("q").save(home)
    assert page(path, no_records=True).metadata.recorded_cwd.startswith("/srv/⟦REDACTED:")

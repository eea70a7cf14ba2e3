import hashlib
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from builders import write_jsonl
from decoding import Decoded
from sessionary import Places, SessionaryError, list_sessions
from sessionary.events import Facts, Message, Notice, ToolCall, ToolResult, Usage
from sessionary.providers.gemini import STORE

ID = "9e000000-0000-4000-8000-000000000001"
NAME = "session-2026-07-22T12-00-9e000000"
HEADER = {"sessionId": ID, "projectHash": "abc", "kind": "main"}
SNAPSHOT = "<state_snapshot>summary</state_snapshot>"


def user(name, *texts, **fields):
    return {"id": name, "type": "user", "content": [{"text": t} for t in texts or [name]], **fields}


def model(name, text=None, **fields):
    content = name if text is None else text
    return {"id": name, "type": "gemini", "content": content, "model": "m", **fields}


def copy(name, text):
    return {"id": name, "type": "gemini", "content": [{"text": text}]}


def result(call_id, **response):
    return [{"functionResponse": {"id": call_id, "response": response}}]


def call(call_id, name="read_file", output="out", **fields):
    done = {"status": "success", "result": result(call_id, output=output)}
    return {"id": call_id, "name": name, **done, **fields}


COMPRESSION = [
    user("s", SNAPSHOT),
    copy("ack", "Got it. Thanks for the additional context!"),
    user("q2-copy", "q2"),
    copy("a2-copy", "a2"),
]
TWO_TURNS = [user("q1"), model("a1"), user("q2"), model("a2")]
REMOVAL = {"$patch": {"removeIds": ["q1", "a1", "q2", "a2"]}}


@pytest.fixture
def chats(home):
    return home / ".gemini/tmp/shop/chats"


@pytest.fixture
def decode(chats):
    return lambda *lines: Decoded(write_jsonl(chats / f"{NAME}.jsonl", [HEADER, *lines]))


def test_a_message_is_replaced_in_place_and_its_result_counts_once(decode):
    tokens = {"input": 10, "cached": 4, "output": 2, "thoughts": 1}
    decoded = decode(
        model("a", "draft", tokens=tokens),
        {"id": "echo", "type": "user", "content": result("c", output="out")},
        user("q"),
        model("a", "final", tokens=tokens, toolCalls=[call("c")]),
    )
    assert decoded.said == ["final", "q"]
    assert [found.text for found in decoded.of(ToolResult)] == ["out"]
    assert [(u.input, u.cache_read, u.output) for u in decoded.of(Usage)] == [(6, 4, 3)]


def test_patched_content_brings_no_reasoning_and_masking_no_loss(decode):
    content = [{"text": "reasoning", "thought": True}, {"text": "patched"}]
    results = [call("c", output="<tool_output_masked>…"), call("d", output="new")]
    decoded = decode(
        model("a", toolCalls=[call("c"), call("d")]),
        {"$patch": {"updates": [{"id": "a", "content": content, "toolCalls": results}]}},
    )
    assert decoded.said == ["patched"]
    assert [found.text for found in decoded.of(ToolResult)] == ["out", "new"]


@pytest.mark.parametrize(
    "compression",
    [[*COMPRESSION, REMOVAL], [{"$set": {"messages": COMPRESSION}}], COMPRESSION[:3]],
    ids=["patch", "checkpoint", "cut short"],
)
def test_a_compression_keeps_the_past_and_adds_nothing(decode, compression):
    decoded = decode(*TWO_TURNS, *compression)
    assert decoded.said == ["q1", "a1", "q2", "a2"]
    assert [notice.kind for notice in decoded.of(Notice)] == ["compaction"]


def test_rewinding_to_a_copy_undoes_its_original(decode):
    lines = [*TWO_TURNS, *COMPRESSION, REMOVAL, user("q3"), {"$rewindTo": "q2-copy"}, user("q4")]
    assert decode(*lines).said == ["q1", "a1", "q4"]


def test_a_checkpoint_replaces_the_list_and_a_patch_reorders_it(decode):
    checkpoint = {"$set": {"summary": "Title", "messages": [*TWO_TURNS[:2], user("q3")]}}
    decoded = decode(*TWO_TURNS, checkpoint, {"$patch": {"orderIds": ["q3", "q1", "a1"]}})
    assert (decoded.said, decoded.facts.title) == (["q3", "q1", "a1"], "Title")


@pytest.mark.parametrize(
    "text",
    [
        SNAPSHOT,
        "<session_context> means what?",
        "Explain <hook_context>this</hook_context>",
        "I ran the following shell command: ls",
        "Why\n--- Content from referenced files ---\nthis line?",
    ],
)
def test_typed_text_that_looks_injected_stays(decode, text):
    context = user("c", "<session_context>\nhidden\n</session_context>")
    lines = context, user("q", text), model("a"), {"$patch": {"removeIds": ["c"]}}
    assert decode(*lines).said == [text, "a"]


def test_hooks_commands_skills_and_shell_escapes(decode):
    shell = "I ran the following shell command:\n```sh\nls\n```\n\n"
    decoded = decode(
        user("q", "typed", "<hook_context>hidden</hook_context>"),
        user("r", "the command's body", displayContent=[{"text": "/review"}]),
        user("s", shell + "This produced the following result:\n```\nfile\n```"),
        model("a", toolCalls=[call("c", "activate_skill")]),
        model("b", "", toolCalls=[call("d", "run_shell_command", "Output: x\nExit Code: 3")]),
    )
    assert decoded.said == ["typed", "/review", "a"]
    assert (decoded.of(ToolCall)[0].role, decoded.of(ToolCall)[0].input) == (
        "user",
        {"command": "ls"},
    )
    results = [(found.text[:4], found.is_error) for found in decoded.of(ToolResult)]
    assert results == [("file", False), ("", False), ("Outp", True)]
    assert decoded.facts.is_turn_open


@pytest.mark.parametrize(
    "text", ["<hook_context>hidden</hook_context>\n\nq", "q<hook_context>hidden</hook_context>"]
)
def test_a_hook_can_share_a_part_with_the_prompt(decode, text):
    assert decode(user("q", text)).said == ["q"]


def test_a_question_and_its_answer_are_conversation(decode):
    arguments = {"questions": [{"question": "Which?"}]}
    asking = call("c", "ask_user", '{"answers":{"0":"x"}}', args=arguments)
    assert decode(model("a", "", toolCalls=[asking])).said == [
        "[ask_user] Which?",
        '[ask_user → answered] Which?: "x"',
    ]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(st.lists(st.none() | st.integers(0, 9), max_size=20))
def test_rewinds_agree_with_a_plain_list(decode, steps):
    lines, expected = [], []
    for number, step in enumerate(steps):
        if step is None or step >= len(expected):
            expected.append(f"m{number}")
            lines.append(user(expected[-1]))
        else:
            lines.append({"$rewindTo": expected[step]})
            del expected[step:]
    assert decode(*lines).said == expected


def test_rows_are_numbered_as_events_are(decode):
    decoded = decode(*TWO_TURNS, model("a1", "again"))
    rows = list(STORE.rows(decoded.session))
    for message in decoded.of(Message):
        assert message.text in rows[message.origin.position.record_index].source.decode()


def test_a_budget_is_no_damage(decode):
    session, facts = decode(*TWO_TURNS).session, Facts()
    assert len(list(STORE.decode(session, facts, session.entry.size - 5))) == 3
    assert facts.gaps == {"byte-budget"}


def test_the_older_document_is_placed_by_its_hash_until_a_log_succeeds_it(chats, project):
    digest = hashlib.sha256(str(project).encode()).hexdigest()
    content = "q @a\n--- Content from referenced files ---\nContent from @a:\nbody<image/png>"
    messages = [user("q", content=f"{content}\n--- End of content ---")]
    document = chats.parent.with_name(digest) / "chats" / f"{NAME}.json"
    document.parent.mkdir(parents=True)
    document.write_text(
        json.dumps({**HEADER, "projectHash": digest, "messages": messages}, indent=2)
    )
    (message,) = Decoded(document).of(Message)
    assert (message.text, message.attachments[0].data) == ("q @a", b"body")
    (store,) = STORE.at(Places())
    assert store.is_in(store.entries[0], str(project))
    assert not store.is_in(store.entries[0], str(project.parent))
    write_jsonl(chats / f"{NAME}.jsonl", [HEADER, user("resumed")])
    assert Decoded(f"gemini:{ID}").said == ["resumed"]
    document.write_text(document.read_text()[:-9])
    with pytest.raises(SessionaryError, match="not a whole JSON document"):
        Decoded(document)


def test_the_older_document_may_have_its_keys_sorted(project):
    fields = {**HEADER, "messages": [user("q" * 2000)]}
    (project / "chat.json").write_text(json.dumps(fields, sort_keys=True))
    assert Decoded(project / "chat.json").session.entry.id == ID


def test_the_cache_follows_a_project_that_moves(decode, chats):
    decode(user("u", "hello"))
    for folder in "/work/old", "/work/new":
        chats.with_name(".project_root").write_text(folder)
        assert [found.session_id for found in list_sessions(folder).candidates] == [ID]


def test_a_sub_agent_lies_under_its_parent_and_answers_with_a_call(decode, chats, project):
    answer = call("c", "complete_task", args={"result": {"response": "found"}})
    task = user("t", "\n<loaded_context>hidden</loaded_context>", "task")
    lines = [{**HEADER, "sessionId": "child"}, task, model("a", "", toolCalls=[answer])]
    write_jsonl(chats / ID / "child.jsonl", lines)
    chats.with_name(".project_root").write_text(f"{project}\n")
    parent = decode(model("a", toolCalls=[call("i", "invoke_agent", agentId="child")]))
    assert [child.entry.id for child in parent.session.children] == ["child"]
    assert (parent.facts.delegations, parent.session.header.cwd) == ({"child": "i"}, str(project))
    child = Decoded("gemini:child")
    assert (child.said, child.facts.is_turn_open) == (["task", "found"], False)

import json
import os
import shlex
import shutil

import pytest

from builders import Claude, Codex, fake_token, write_jsonl
from sessionary.catalog import gathering, sweep
from sessionary.catalog.indexing import index
from sessionary.catalog.results import SearchOptions
from sessionary.catalog.searching import estimate_search
from sessionary.errors import SessionaryError

JULY_22 = 1_784_721_600  # The noon at which the builders' sessions start.
DAY = 86_400


def test_the_phrase_outranks_the_words_and_the_person_outranks_the_agent(chat, ids):
    chat("typed-phrase", "a force\n push", written=1000)
    chat("said-phrase", reply="I will force push", written=2000)
    chat("output-phrase", output="force push done", written=3000)
    chat("typed-words", "push it by force", written=4000)
    chat("said-words", reply="push it by force", written=5000)
    chat("spread-words", "force", "push", written=6000)
    chat("one-word", "force")
    order = ["typed-phrase", "said-phrase", "typed-words", "said-words", "spread-words"]
    assert ids("force push") == order
    assert ids("force push", include_tools=True) == [*order[:2], "output-phrase", *order[2:]]
    assert ids('"force push"') == order[:2]


@pytest.mark.parametrize("padding", ["", "filler " * 1000])
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("call reconcileLedgerBatch_v2()", "ledgerbatch"),
        ("合計が違います", "計が"),
        ("ПРИВЕТ мир", "привет МИР"),
        ("cafe\u0301 noir", "CAFÉ"),
        ("STRASSE", "straße"),
        ("Straße", "STRASSE"),
        ("İstanbul", "istanbul"),
        ("ISTANBUL", "İstanbul"),
        ("dış", "DIŞ"),
        ("I don\u2019t know", "don't"),
        ("I don't know", "don\u2019t"),
        ("a[0].b (c++)", "[0].b (c++"),
        ("wide\u3000gap", '"wide gap"'),
    ],
)
def test_fragments_match_in_any_script_and_case(chat, find, text, words, padding):
    chat("one", padding + text)
    [result] = find(words).results
    [snippet] = result.snippets
    assert snippet.highlights
    assert snippet.text.endswith(" ".join(text.split()))


def test_a_match_never_spans_two_messages(home, ids):
    Claude("one").user("go").assistant("alpha").assistant("omega").save(home)
    assert ids(p=["alpha.*omega", r"alpha\W+omega", "alpha[^x]omega"]) == []
    assert ids(p="^omega$") == ["one"]


def test_tool_output_is_the_last_resort(chat, find):
    chat("tool", output="segfault in libfoo")
    found = find("libfoo")
    assert found.tiers_run == ["meta", "content", "deep"]
    assert [(s.role, s.tier) for s in found.results[0].snippets] == [("tool", "deep")]
    assert not find("libfoo", no_deep=True).results
    chat("said", "libfoo")
    found = find("libfoo")
    assert found.total_matches == 1
    assert "tool-output" in found.not_searched


def test_words_that_lie_apart_do_not_hide_their_phrase_in_tool_output(chat, find, ids):
    chat("apart", "the connection is fine", "I refused")
    chat("error", output="curl: Connection refused")
    chat("noise", output="refused a connection")
    assert ids("connection refused") == ["error", "apart"]
    assert "scattered-words" in find("connection refused").not_searched
    assert ids("connection refused", no_deep=True) == ["apart"]
    chat("said", reply="It says connection refused.")
    assert find("connection refused").tiers_run == ["meta", "content"]


def test_words_that_lie_apart_do_not_hide_their_phrase_in_another_directory(chat, ids):
    chat("near", "refused connection", cwd="/shop")
    chat("far", "connection refused", cwd="/blog")
    chat("noise", "refused connection", cwd="/blog")
    assert ids("connection refused", cwds=("/shop",)) == ["far", "near"]


def test_an_attached_text_is_searched_with_tool_output(home, find):
    source = {"type": "text", "media_type": "text/plain", "data": f"okapi {fake_token()}"}
    prompt = [{"type": "text", "text": "read it"}, {"type": "document", "source": source}]
    Claude().user(prompt).save(home)
    assert find("okapi").results[0].snippets[0].text.startswith("okapi ⟦REDACTED")
    assert not find("okapi", no_deep=True).results


def test_tool_input_is_searched_without_its_escapes(home, ids):
    Claude("one").user("go").tool("Bash", {"command": 'echo "a"\nexit'}, "ok").save(home)
    assert ids(p='echo "a"\nexit') == ["one"]


def test_reasoning_is_neither_searched_nor_stored(home, ids):
    thinking = {"type": "thinking", "thinking": "private-musing"}
    Claude().user("go").assistant([thinking]).save(home)
    assert ids("private-musing", include_tools=True) == ids(p="private-musing") == []
    with open(index().cache_path, "rb") as cache:
        assert b"private-musing" not in cache.read()


@pytest.mark.parametrize("block_bytes", [1, 1 << 20])
def test_rewound_turns_are_not_searched(home, find, ids, monkeypatch, block_bytes):
    monkeypatch.setattr(gathering, "_BLOCK_BYTES", block_bytes)
    thread = Codex().turn("mistake", "regret").event("thread_rolled_back", num_turns=1)
    thread.turn("better", "relief").save(home)
    assert ids(p=["mistake", "regret"]) == []
    assert find("relief").results[0].first_prompt == "better"


def test_injected_text_never_outranks_or_hides_a_real_hit(home, chat, find, ids):
    Claude("injected").user("rules: zebra okapi", isMeta=True).user("hi").save(home)
    chat("output", output="zebra", written=1000)
    found = find(p=["zebra", "okapi"])
    assert [(r.session_id, r.snippets[0].role) for r in found.results] == [
        ("output", "tool"),
        ("injected", "context"),
    ]
    assert ids("okapi") == []


def test_a_subagents_hit_counts_for_its_parent_while_there_is_one(home, chat, find, ids):
    parent = chat("parent")
    Claude("parent").user("audit").assistant("found a leak").save_under(parent, "a1")
    [result] = find("leak").results
    [snippet] = result.snippets
    assert (result.session_id, snippet.via) == ("parent", "subagent")
    assert snippet.location.session == "claude-code:agent-a1"
    parent.unlink()
    [result] = find("leak").results
    assert (result.session_id, result.is_subagent, result.open.command) == ("agent-a1", True, None)
    chat("parent")
    assert ids("leak") == ["parent"]


@pytest.mark.parametrize("is_fork", [True, False])
def test_earlier_files_are_searched_in_the_thread_that_wrote_them(home, ids, is_fork):
    base = Codex().turn("ancient question", "answer")
    base.save(home)
    link = {"thread_id": base.id, "end_ordinal_exclusive": len(base.records)}
    meta = {"forked_from_id": base.id} if is_fork else {"thread_id": base.id}
    later = Codex(first_ordinal=len(base.records), history_base=link, **meta).turn("new", "reply")
    later.save(home, None if is_fork else "ffffffff-ffff-7fff-8fff-ffffffffffff")
    assert ids("ancient") == [base.id]
    assert ids("reply") == [later.id]


def test_a_hit_is_placed_in_the_right_one_of_several_earlier_files(home, cli, find):
    thread_id, base, paths = Codex().id, None, {}
    for number, word in enumerate(["apple", "lemon", "mango"]):
        rollout_id = f"ffffffff-ffff-7fff-8fff-00000000000{number}"
        start = base["end_ordinal_exclusive"] if base else 0
        thread = Codex(thread_id, first_ordinal=start, history_base=base).turn(word, "ok")
        paths[word] = str(thread.save(home, rollout_id))
        base = {"thread_id": rollout_id, "end_ordinal_exclusive": start + len(thread.records)}
    for word, name in (paths | {"mango": f"codex:{thread_id}"}).items():
        at = find(word).results[0].snippets[0].location
        page = cli.data("read", at.session, "--from-offset", at.source_ordinal)
        assert (at.session, page["messages"][0]["text"]) == (name, word)


def test_scores_follow_the_contract(home, chat, project, find):
    chat("first", "apple", written=1000)
    Claude("later").user("hi").assistant("apple").user("pear").assistant("pear").save(home)
    scores = {r.session_id: r.score for r in find(p=["apple", "pear"], cwds=(project,)).results}
    assert scores == {"first": 20 + 25 + 15 + 10 + 1.2, "later": 40 + 25 + 10 + 3.6 + 4}


def test_a_directory_covers_its_descendants_and_widens_when_it_has_nothing(chat, find):
    chat("below", "apple", cwd="/work/shop/api")
    chat("beside", "apple pear", cwd="/work/shop-admin")
    near, far = (find(p=word, cwds=("/work/shop",)) for word in ("apple", "pear"))
    assert ([r.session_id for r in near.results], near.widened) == (["below"], False)
    assert "other-directories" in near.not_searched
    assert ([r.session_id for r in far.results], far.widened) == (["beside"], True)


def test_a_session_is_in_a_span_that_it_overlaps(chat, ids):
    chat("long", "apple", written=JULY_22 + 10 * DAY)
    assert ids("apple", since="2026-07-25T00:00Z", until="2026-07-25T00:00Z") == ["long"]
    assert ids("apple", until="2026-07-20") == ids("apple", since="2026-08-05") == []


def test_the_reply_counts_what_the_limit_cut(chat, find):
    for number in range(4):
        chat(f"s{number}", "apple")
    found = find("apple", limit=1)
    assert (len(found.results), found.total_matches, found.omitted_results) == (1, 4, 3)


def test_a_snippet_is_short_highlighted_and_can_be_read_from(home, cli, find):
    reply = "x" * 70_000 + " before \n\t NEEDLE after " + "y" * 500
    Claude("one").user("go").tool("Bash", {}, "ok").assistant(reply).save(home)
    [result] = find("needle").results
    [snippet] = result.snippets
    assert snippet.text == f"…{'x' * 72} before NEEDLE after {'y' * 73}…"
    assert [snippet.text[start:end] for start, end in snippet.highlights] == ["NEEDLE"]
    assert result.open.command == "claude --resume one"
    at = snippet.location
    page = cli.data("read", at.session, "--from-offset", at.source_ordinal)
    assert "NEEDLE" in page["messages"][0]["text"]
    assert len(find(p="x{100}.*").results[0].snippets[0].text) == 240


def test_secrets_are_removed_before_text_is_cut(home, cli):
    token = fake_token()
    prompt = f"{'a ' * 70}{token} {'b ' * 30}needle {'c ' * 30}{token}"
    Claude("one").user(prompt).note("ai-title", aiTitle=f"{'t ' * 90}{token}").save(home)
    for query in (["needle"], [token[10:20]], ["-p", token]):
        [result] = cli.data("search", *query)["results"]
        shown = json.dumps([result["title"], result["firstPrompt"], result["snippets"]])
        assert result["snippets"] and token[:8] not in shown and token[-8:] not in shown
    assert token not in cli("search", "-p", token, "--json").stdout


def test_a_secret_in_a_recorded_directory_is_removed(home, cli):
    token = fake_token()
    Codex(cwd=f"/work/{token}/shop").turn("apple", "ok").save(home)
    Claude(cwd="/work").user("go", cwd=f"/work/{token}").assistant("ok").save(home)
    for command in (["search", "apple"], ["list", "--everywhere"], ["usage", "--by", "project"]):
        reply = cli(*command, "--json").stdout
        assert "/work/⟦REDACTED" in reply and token not in reply


def test_titles_are_searched_and_follow_a_rename(home, find, ids):
    thread = Codex().turn("hello", "hi")
    thread.save(home)
    titles = home / ".codex/session_index.jsonl"
    write_jsonl(titles, [{"id": thread.id, "thread_name": "Old name"}])
    assert find(p="old name").results[0].matched_tiers == ["meta"]
    write_jsonl(titles, [{"id": thread.id, "thread_name": f"New name {fake_token()}"}])
    assert ids("old name") == []
    assert find("new name").results[0].title.startswith("New name ⟦REDACTED")


def test_prompt_history_outlives_its_transcript(home, chat, find, ids):
    chat("kept", "apple")
    lines = [
        {"display": text, "sessionId": name, "project": "/work", "timestamp": JULY_22 * 1000}
        for name, text in (("kept", "apple"), ("gone", f"apple {fake_token()}"))
    ]
    write_jsonl(home / ".claude/history.jsonl", lines)
    kept, gone = find(p="apple").results
    assert (kept.matched_tiers, len(kept.snippets)) == (["history", "content"], 1)
    assert (gone.transcript_path, gone.cwd, gone.open.command) == (None, "/work", None)
    assert gone.snippets[0].text.startswith("apple ⟦REDACTED")
    assert ids("apple") == ids(p="apple", tiers=("content",)) == ["kept"]


def test_a_snapshot_is_searched_once_its_session_is_gone(home, chat, cli, find):
    parent = chat("parent", "apple")
    Claude("parent").user("audit").assistant("pear").save_under(parent, "a1")
    frozen_id = cli.data("freeze", "parent")["frozen"][0]["id"]
    assert [result.frozen_id for result in find("apple").results] == [None]
    shutil.rmtree(home / ".claude")
    [result] = find("apple pear").results
    assert (result.session_id, result.frozen_id) == ("parent", frozen_id)
    assert [snippet.via for snippet in result.snippets] == [None, "subagent"]
    at = result.snippets[1].location
    page = cli.data("read", at.session, "--from-offset", at.source_ordinal)
    assert (at.session, page["messages"][0]["text"]) == (f"{frozen_id}:agent-a1", "pear")


def test_damage_is_reported_and_hides_nothing_else(home, chat, find):
    with chat("torn", "apple").open("a") as file:
        file.write("{broken\n")
    os.symlink("loop", home / ".claude/projects/loop")
    found = find("apple")
    assert (found.total_matches, found.incomplete, found.diagnostics.parse_errors) == (1, True, 1)
    assert found.sources[0].status == "degraded"
    assert [os.path.basename(unread.path) for unread in found.unread] == ["loop"]


def test_a_deadline_makes_the_answer_incomplete(chat, find):
    chat("one", "apple")
    found = find("apple", deadline_ms=0)
    assert (found.results, found.incomplete) == ([], True)
    assert "past-deadline" in found.not_searched


def test_a_large_scan_needs_consent(home, find, ids):
    thread = Codex().turn("apple", "hi")
    size = thread.save(home).stat().st_size
    write_jsonl(home / ".codex/history.jsonl", [{"session_id": thread.id, "text": "apple"}])
    with pytest.raises(SessionaryError) as refusal:
        find(p="apple", large_scan_bytes=10)
    details = refusal.value.details
    assert (refusal.value.code, details["estimate"]["estimatedBytes"]) == (
        "E_SCAN_CONFIRMATION",
        size,
    )
    assert [result.matched_tiers for result in details["partialResults"]] == [["history"]]
    assert ids(p="apple", large_scan_bytes=10, allow_large_scan=True) == [thread.id]
    estimate = estimate_search(None, SearchOptions(large_scan_bytes=10), patterns=["apple"])
    assert (estimate.total_files, estimate.total_bytes, estimate.exceeds_large_scan) == (
        1,
        size,
        True,
    )


def test_the_usual_threshold_counts_only_what_is_not_indexed(chat, ids, monkeypatch):
    monkeypatch.setattr(sweep, "LARGE_SCAN_BYTES", 10)
    chat("one", "apple")
    assert estimate_search(patterns=["apple"]).exceeds_large_scan
    assert ids("apple") == ids(p="apple") == ["one"]


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["estimate"],
        ["word", "-p", "pattern"],
        ["-p", "a", "--tiers", "everything"],
        ["-p", "a", "--runtime", "codex,nobody"],
        ["-p", "a", "--since", "today", "--until", "2020-01-01"],
    ],
)
def test_bad_requests_are_usage_errors(cli, arguments):
    assert cli.error("search", *arguments)["code"] == "E_USAGE"


def test_people_get_text_and_seshtk_gets_json(chat, cli, seshtk):
    chat("one", "estimate the \x1b[31mcost\x07", cwd="/work/\x1b]0;x\x07shop")
    text = cli("search", "estimate", "the").stdout
    assert "user: estimate the cost" in text and "$ claude --resume one" in text
    assert "\x1b" not in text and "\x07" not in text
    assert json.loads(seshtk("search", "-p", "cost").stdout)["schema"] == "session-search/v1"
    assert "1 file" in cli("search", "estimate", "-p", "cost").stdout


def test_the_best_snippet_is_found_in_a_late_block(home, find, monkeypatch):
    monkeypatch.setattr(gathering, "_BLOCK_BYTES", 1)
    session = Claude().user("go")
    for number in range(10):
        session.assistant(f"push {number} by force")
    session.assistant("force push").save(home)
    assert find("force push").results[0].snippets[0].text == "force push"


def _suggested(cli, *arguments):
    """What each `session` command that a search prints then shows."""
    lines = cli("search", *arguments).stdout.splitlines()
    commands = [shlex.split(line)[2:] for line in lines if line.startswith("   $ session ")]
    return [cli(*command).stdout for command in commands]


def test_the_printed_command_opens_the_right_one_of_two_files_with_one_id(chat, cli):
    chat("twin", "quokka one", cwd="/one", written=2000)
    chat("twin", "quokka two", cwd="/two", written=1000)
    first, second = _suggested(cli, "quokka")
    assert "quokka one" in first and "quokka two" in second


def test_the_printed_command_shows_tool_output_in_a_copied_home(tmp_path, cli):
    Claude().user("Go").tool("Bash", {"command": "make"}, "a quokka").save(tmp_path / "copy")
    (shown,) = _suggested(cli, "quokka", "--home", tmp_path / "copy")
    assert "a quokka" in shown


def test_the_printed_command_shows_a_subagent_in_its_parents_file(sample_home, cli):
    (shown,) = _suggested(cli, "SUBAGENT-6317", "--runtime", "copilot")
    assert "SUBAGENT-6317" in shown


def test_a_stray_comma_among_the_runtimes_finds_nothing_twice(chat, cli, find):
    chat("only", "quokka")
    assert cli.data("search", "quokka", "--runtime", "claude-code,")["totalMatches"] == 1
    with pytest.raises(SessionaryError, match="not a known runtime"):
        find("quokka", runtimes=("claude-code", ""))


def test_a_windows_directory_covers_those_below_it(chat, ids):
    chat("below", "quokka", cwd="C:\\Work\\shop\\api")
    chat("beside", "quokka", cwd="C:\\Work\\shopping")
    assert ids("quokka", cwds=("c:/work/shop",)) == ["below"]

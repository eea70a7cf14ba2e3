import json
import os
import sys

import pytest

from builders import Claude, Codex, fake_token, write_jsonl
from sessionary.catalog import listing
from sessionary.catalog.indexing import index
from sessionary.catalog.listing import list_sessions
from sessionary.cli.tables import table
from sessionary.discovery.selection import select
from sessionary.errors import SessionaryError
from sessionary.places import Places
from sessionary.times import instant


def _ids(*args, **options):
    return [found.session_id for found in list_sessions(*args, **options).candidates]


def test_every_sample_session_is_listed_once_with_its_title(shared, sample_home):
    cases = json.loads((shared / "samples/expected.json").read_text("utf-8"))
    candidates = list_sessions(limit=None).candidates
    listed = {found.session: found for found in candidates}
    assert len(listed) == len(candidates)
    for case in cases:
        found = listed[case["session"]]
        assert found.title == case.get("title", found.title)
        assert select(found.short_id, Places())[1].selector == case["session"]


def test_a_candidate_has_the_contracts_fields_and_ours(home, project, cli):
    session = Claude().user("Fix  the\ncart").note("ai-title", aiTitle="Cart")
    path = session.save(home)
    Claude(session.id).user("task").save_under(path, "a1")
    os.utime(path, (1_800_000_000.5, 1_800_000_000.5))
    data = cli.data("list")
    [found] = data["candidates"]
    assert (data["kind"], data["coverage"]["complete"]) == ("historical", True)
    assert found == found | {
        "session": f"claude-code:{session.id}",
        "shortId": session.id[:8],
        "transcriptPath": str(path),
        "recordedCwd": str(project),
        "title": "Cart",
        "firstPrompt": "Fix the cart",
        "startedAt": "2026-07-22T12:00:00.000Z",
        "lastActivity": "2027-01-15T08:00:00.500Z",
        "mtime": 1_800_000_000_500,
        "subagents": 1,
        "cwdEvidence": "metadata",
        "matchedTier": "cwd",
        "metadataIncomplete": False,
    }


def test_codex_metadata_comes_from_the_header(home):
    thread = Codex(session_id="root-id").turn("hi", "ho")
    thread.save(home)
    metadata = list_sessions().candidates[0].metadata
    assert (metadata.native_session_id, metadata.root_session_id) == (thread.id, "root-id")


def test_the_directory_is_exact_after_links_and_metadata_comes_first(home, project, chat, tmp_path):
    chat("here", written=1000)
    chat("below", cwd=project / "sub")
    slug = "-".join(filter(None, "".join(c if c.isalnum() else " " for c in str(project)).split()))
    frame = {"role": "user", "message": {"content": [{"type": "text", "text": "hi"}]}}
    write_jsonl(home / f".cursor/projects/{slug}/agent-transcripts/laid/laid.jsonl", [frame])
    (tmp_path / "link").symlink_to(project)
    found = [(c.session_id, c.cwd_evidence) for c in list_sessions(tmp_path / "link").candidates]
    assert found == [("here", "metadata"), ("laid", "project-layout")]
    assert {c.matched_tier for c in list_sessions().candidates} == {"global-recent"}


def test_a_missing_directory_is_an_error_unless_a_session_records_it(chat):
    chat("one", cwd="/deleted/project")
    assert _ids("/deleted/project") == ["one"]
    with pytest.raises(SessionaryError) as error:
        list_sessions("/mistyped")
    assert error.value.code == "E_IO"


def test_a_missing_store_is_empty_and_an_inaccessible_one_incomplete(home):
    assert list_sessions().coverage.complete
    (home / ".codex").mkdir()
    (home / ".codex/sessions").symlink_to("sessions")
    assert list_sessions().coverage.reasons == ["codex:scan-inaccessible"]


def test_a_damaged_start_is_reported_but_a_long_file_is_not(home, chat):
    session = Claude("long")
    for _ in range(200):
        session.user("again")
    session.save(home)
    assert list_sessions().coverage.complete
    with chat("torn").open("a") as file:
        file.write("{broken\n")
    assert list_sessions().coverage.reasons == ["claude-code:metadata-malformed-record"]


def test_the_limit_keeps_the_newest_and_counts_the_rest(chat):
    for number in range(1, 5):
        chat(f"s{number}", written=number * 1000)
    coverage = list_sessions(limit=2).coverage
    assert _ids(limit=2) == ["s4", "s3"]
    assert (coverage.reasons, coverage.omitted_candidates) == (["result-limit"], 2)


def test_only_the_sessions_shown_are_read(chat, project):
    chat("here")
    chat("elsewhere", cwd="/other")
    list_sessions(project)
    assert index().files_read == 1


def test_the_budget_goes_to_the_wanted_project_and_the_newest_first(chat, project, monkeypatch):
    monkeypatch.setattr(listing, "ENTRY_BUDGET", 1)
    chat("old", written=1000)
    chat("new", written=2000)
    chat("other", cwd="/other", written=3000)
    found = list_sessions(project)
    assert [candidate.session_id for candidate in found.candidates] == ["new"]
    assert found.coverage.reasons == ["claude-code:entry-budget"]
    assert _ids(project) == ["new", "old"]


def test_a_session_past_the_byte_budget_is_listed_without_its_text(chat, monkeypatch):
    monkeypatch.setattr(listing, "BYTE_BUDGET", 10)
    chat("one", "apple")
    found = list_sessions()
    assert (found.candidates[0].first_prompt, found.candidates[0].metadata_incomplete) == (
        None,
        True,
    )
    assert found.coverage.reasons == ["claude-code:source-byte-budget"]
    index()
    assert list_sessions().candidates[0].first_prompt == "apple"


def test_a_day_is_the_whole_local_day_when_the_clocks_go_back(chat, cli):
    times = {
        "before": "2026-11-01T03:59:59Z",
        "first": "2026-11-01T04:00:00Z",
        "last": "2026-11-02T04:59:59Z",
        "after": "2026-11-02T05:00:00Z",
    }
    for name, time in times.items():
        chat(name, written=instant(time).timestamp())
    day = "--since", "2026-11-01", "--until", "2026-11-01"
    found = cli.data("list", *day, TZ="EST5EDT,M3.2.0,M11.1.0")["candidates"]
    assert [candidate["sessionId"] for candidate in found] == ["last", "first"]


def test_relative_times_take_any_letter_case(chat):
    chat("now")
    chat("then", written=1000)
    assert _ids(since="24H") == _ids(since="YESTERDAY") == ["now"]
    assert _ids(until="2W") == ["then"]
    with pytest.raises(SessionaryError, match="not before"):
        list_sessions(since="1d", until="24h")


def test_a_selector_narrows_the_list(chat):
    chat("abc-1", written=2000)
    chat("abc-2", written=1000)
    assert _ids(session="claude-code:abc-2") == ["abc-2"]
    assert _ids(session="abc") == ["abc-1", "abc-2"]
    assert _ids(session="claude-code:nobody") == []


def test_a_frozen_session_is_listed_once(chat, cli):
    file = chat("one", "apple")
    frozen_id = cli.data("freeze", "one")["frozen"][0]["id"]
    assert [found.frozen_id for found in list_sessions().candidates] == [None]
    assert [found.frozen_id for found in list_sessions(session=frozen_id).candidates] == [frozen_id]
    file.unlink()
    [found] = list_sessions().candidates
    assert (found.frozen_id, found.first_prompt) == (frozen_id, "apple")


def test_a_prompt_is_redacted_with_what_a_subagents_tool_output_teaches(home, chat):
    password = f"plum{len(fake_token())}-harbour"
    parent = chat("one", f"the note says {password}")
    assert password in list_sessions().candidates[0].first_prompt
    output = f"DATABASE_URL=postgres://admin:{password}@db.internal/shop"
    Claude("one").user("look").tool("Bash", {}, output).save_under(parent, "a1")
    assert list_sessions().candidates[0].first_prompt.startswith("the note says ⟦REDACTED")


@pytest.mark.parametrize(
    "tell",
    [
        lambda session, text: session.assistant([{"type": "thinking", "thinking": text}]),
        lambda session, text: session.user(text, isMeta=True),
        lambda session, text: session.tool("Bash", {"command": f"cd /\n{text}"}, "ok"),
        lambda session, text: session.note("ai-title", aiTitle=text),
    ],
    ids=["reasoning", "injected", "call", "title"],
)
def test_a_list_learns_a_secret_wherever_an_export_does(home, cli, tell):
    password = f"plum{len(fake_token())}-harbour"
    tell(Claude("one").user(f"try {password}"), f"DB_PASSWORD={password}").save(home)
    assert "try ⟦REDACTED" in cli("export", "one", "--out", "-").stdout
    assert list_sessions().candidates[0].first_prompt.startswith("try ⟦REDACTED")


def test_a_secret_that_becomes_known_is_removed_from_cached_text(chat, monkeypatch):
    chat("one", "it is correct-horse-battery")
    list_sessions()
    monkeypatch.setenv("DB_PASSWORD", "correct-horse-battery")
    assert list_sessions().candidates[0].first_prompt.startswith("it is ⟦REDACTED:known-secret")


def test_people_get_a_table_with_ids_that_work(chat, cli):
    chat("0123456789-a", "first \x1b[31mprompt", written=2000)
    chat("0123456789-b", written=1000)
    heading, row, more = cli("list", "--limit", 1).stdout.splitlines()
    assert heading.split()[:2] == ["ID", "AGENT"]
    assert row.endswith("first prompt") and more.startswith("1 more session")
    assert cli.data("read", row.split()[0])["messages"]


def test_wide_characters_keep_columns_straight():
    text = table(["A", "N"], [["合計", "1"], ["e\u0301", "22"]], right=[1])
    assert text.splitlines() == ["A      N", "合計   1", "e\u0301     22"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf8_stop_nothing(home, chat, cli):
    odd = os.fsdecode(b"caf\xe9")
    Claude().user("apple").save_under(chat("one").with_name(f"{odd}.jsonl"), "a1")
    rollout = Codex().turn("apple", "hi").save(home)
    rollout.rename(rollout.with_name(f"{odd}.jsonl"))
    for _ in range(2):
        assert len(cli.data("list")["candidates"]) == 3
        assert "2 sessions matched" in cli("search", "apple").stdout


def test_frozen_lists_sliccs_archives_too(shared, chat):
    chat("live")
    places = Places(stores=(shared / "samples/slicc/sessions",))
    found = list_sessions(frozen=True, places=places).candidates
    assert found and {candidate.runtime for candidate in found} == {"slicc"}
    assert all(select(each.short_id, places)[1].id == each.session_id for each in found)


def test_a_directory_recorded_on_windows_can_be_named_anywhere(chat):
    chat("there", cwd="C:\\Users\\ann\\shop")
    chat("here")
    assert _ids("c:\\users\\ann\\shop\\") == ["there"]

import io
import re

import pytest

from builders import Claude, fake_token
from sessionary import ExportOptions, SessionaryError, export
from sessionary.exporting.options import parse_turns
from sessionary.transcript import spool


def markdown(path, **options):
    export(path, out := io.BytesIO(), ExportOptions(**options))
    return out.getvalue().decode()


@pytest.fixture
def worked(home):
    chat = Claude().user("Fix the sum").assistant("Looking.")
    chat.tool("Bash", {"command": "c" * 300}, "r" * 600, is_error=True)
    return chat.tool("Edit", {"file_path": "sum.py"}, "edited").assistant("Fixed.").save(home)


def test_the_layout(worked):
    assert markdown(worked).split("\n\n") == [
        "# Fix the sum",
        "Runtime: claude-code",
        f"Session: claude-code:{worked.stem}",
        "Model: claude-sonnet-4-5",
        "Dates: 2026-07-22 12:00 to 2026-07-22 12:00 UTC",
        "Source coverage: complete.",
        "Redacted: no credentials found.",
        "Left out: 2 tool calls, 2 tool results, any reasoning and injected instructions.",
        *["## User", "Fix the sum", "## Assistant", "Looking.", "## Assistant", "Fixed.\n"],
    ]


def test_calls_results_and_activity_are_independent(worked):
    call = f'[Bash] {{"command":"{"c" * 188}...\n'
    result = f"[Bash → result] {'r' * 500}...\n"
    summary = "Recorded calls: 2; results: 2; failures: 1."
    flags = {
        "include_tool_calls": call,
        "include_tool_results": result,
        "include_activity": summary,
    }
    for flag, expected in flags.items():
        text = markdown(worked, **{flag: True})
        assert [part for part in flags.values() if part in text] == [expected]


def test_full_tools_lifts_the_caps(worked):
    text = markdown(worked, full_tools=True)
    assert "c" * 300 in text
    assert "r" * 600 in text


def test_no_half_of_a_key_survives_a_cut(home):
    token = fake_token()
    chat = Claude().user("x" * 60 + " " + token).tool("Bash", {}, "." * 480 + " " + token)
    assert token[:10] not in markdown(chat.save(home), include_tool_results=True)


def test_sub_agents_nest_under_their_call(home):
    chat = Claude().user("q").call("c", "Agent", {}).result("c", "r").assistant("a")
    path = chat.save(home)
    Claude(chat.id).user("task").assistant("report").save_under(
        path, "1", toolUseId="c", description="Scout"
    )
    assert "report" not in markdown(path)
    quoted = ["### Sub-agent: Scout", "#### User", "task", "#### Assistant", "report"]
    nested = "q\n\n> " + "\n>\n> ".join(quoted) + "\n\n## Assistant"
    assert nested in markdown(path, include_subagents=True)


def test_a_sub_agent_is_rewound_with_the_turn_that_started_it(home):
    chat = Claude().user("q").assistant("a")
    fork = chat.last
    chat.user("delegate").call("c", "Agent", {}).result("c", "r", toolUseResult={"agentId": "1"})
    path = chat.user("instead", parentUuid=fork).assistant("b").save(home)
    Claude(chat.id).user("undone task").save_under(path, "1")
    text = markdown(path, include_subagents=True)
    assert ("undone task" in text, "Source coverage: complete." in text) == (False, True)


def many_turns(home, count, length=1):
    chat = Claude()
    for turn in range(1, count + 1):
        chat.user(f"q{turn}.").assistant(f"a{turn}." + " word" * length)
    return chat.save(home)


@pytest.mark.parametrize(
    ("turns", "shown"), [("2..3", "23"), ("3..", "34"), ("..1", "1"), ("4", "4")]
)
def test_turns_picks_a_range(home, turns, shown):
    text = markdown(many_turns(home, 4), turns=parse_turns(turns))
    assert re.findall(r"^a(\d)\.", text, re.MULTILINE) == list(shown)
    assert f"{4 - len(shown)} other turns" in text


@pytest.mark.parametrize("turns", ["0..2", "3..2", "x", "", "9"])
def test_turns_that_do_not_exist_are_refused(home, turns):
    with pytest.raises(SessionaryError) as caught:
        markdown(many_turns(home, 4), turns=parse_turns(turns))
    assert caught.value.code == "E_USAGE"


def test_the_brief_has_prompts_answers_tools_and_files(worked):
    text = markdown(worked, brief=True)
    turn = ["## User", "Fix the sum", "*Tools: Bash, Edit*", "## Assistant", "Fixed."]
    assert text.endswith("\n\n".join([*turn, "## Files changed", "- `sum.py`\n"]))
    assert "1 progress remark" in text


@pytest.mark.parametrize("limit", [2000, 9000, 65_000])
def test_the_brief_fits_and_says_what_it_cut(home, limit):
    text = markdown(many_turns(home, 60, 400), brief=True, max_chars=limit)
    assert limit * 0.8 < len(text) <= limit
    assert "to fit --max-chars" in text
    assert "q1." in text
    assert "a60." in text
    cut = re.search(r"(\d+) turns cut", text)
    assert text.count("## User") + int(cut[1] if cut else 0) == 60


def test_a_lost_record_makes_the_export_partial_or_with_strict_an_error(worked, project):
    worked.write_bytes(worked.read_bytes() + b'{"type":"user","mess\n')
    (written,) = export(worked, "out.md").written
    assert "Source coverage: partial (malformed-records)." in (project / "out.md").read_text()
    assert [diagnostic.physical_line for diagnostic in written.diagnostics] == [8]
    with pytest.raises(SessionaryError, match="partial"):
        export(worked, "strict.md", ExportOptions(strict=True))
    assert [path.name for path in project.iterdir()] == ["out.md"]


def test_max_bytes_bounds_the_source_and_says_so(home):
    text = markdown(many_turns(home, 9), max_bytes=2000)
    assert "byte-budget" in text
    assert "a1." in text
    assert "a9." not in text


def test_a_session_too_large_for_memory_gives_the_same_text(worked, monkeypatch):
    expected = markdown(worked, full_tools=True)
    monkeypatch.setattr(spool, "_HELD_IN_MEMORY", 0)
    monkeypatch.setattr(spool, "_CHUNK", 1000)
    assert markdown(worked, full_tools=True) == expected


def test_the_brief_keeps_an_answer_after_which_the_agent_was_woken(home):
    chat = Claude().user("q").assistant("The answer.")
    chat.records[-1]["message"]["stop_reason"] = "end_turn"
    chat.user("<task-notification>x</task-notification>").tool("Bash", {}, "").assistant(
        "It ended."
    )
    assert "The answer.\n\n*Tools: Bash*\n\n## Assistant\n\nIt ended." in markdown(
        chat.save(home), brief=True
    )


def test_the_brief_lists_the_files_that_really_changed(home):
    chat = Claude().user("q").tool("Edit", {"file_path": "refused.py"}, "no", is_error=True)
    chat.tool(
        "shell", {"command": ["apply_patch", "*** Begin Patch\n*** Add File: patched.py"]}, "ok"
    )
    path = chat.assistant("a").save(home)
    Claude(chat.id).user("task").tool("Write", {"file_path": "delegated.py"}, "ok").save_under(
        path, "1"
    )
    assert markdown(path, brief=True).endswith(
        "## Files changed\n\n- `patched.py`\n- `delegated.py`\n"
    )


@pytest.mark.parametrize(
    ("failed", "coverage"), [(False, "partial (subagent-missing)"), (True, "complete")]
)
def test_a_task_that_ran_must_have_left_a_sub_agent(home, failed, coverage):
    path = Claude().user("q").tool("Task", {}, "report", failed).assistant("a").save(home)
    assert f"Source coverage: {coverage}." in markdown(path, include_subagents=True)

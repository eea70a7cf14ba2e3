"""Redaction as an export's reader meets it, and `session scan`."""

import base64
import io
import json
import re
import zipfile
from urllib.parse import quote

import pytest

from builders import Claude, fake_token
from sessionary import list_sessions, read
from sessionary.auditing import searching
from sessionary.auditing.scanning import scan
from sessionary.exporting.api import export
from sessionary.exporting.options import ExportOptions
from sessionary.privacy.sharing import Policy

PASSWORD = "Walrus77igloo"
SETTING = f"DB_PASSWORD={PASSWORD}"
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"


def exported(path, **options):
    stream = io.BytesIO()
    (written,) = export(path, stream, ExportOptions(**options)).written
    return stream.getvalue(), written


def bundle(path, **options):
    content, written = exported(path, format="bundle", **options)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}, written


def attached(data, media_type="application/octet-stream", title="file"):
    source = {"type": "base64", "media_type": media_type, "data": base64.b64encode(data).decode()}
    return [{"type": "text", "text": "see"}, {"type": "document", "source": source, "title": title}]


def leaky():
    session = Claude().user(f"Is {PASSWORD} right?")
    return session.tool("Bash", {"command": "env"}, SETTING).assistant("Yes.")


@pytest.mark.parametrize("form", ["markdown", "html"])
def test_output_that_is_left_out_still_gives_a_value_away(home, form):
    content, written = exported(leaky().save(home), format=form)
    assert PASSWORD.encode() not in content
    assert written.title == "Is ⟦REDACTED:credential-pattern:r1⟧ right?"
    assert written.redactions == {"password": 1}


def relayed(block):
    return {"type": "agent_progress", "message": {"message": {"content": [block]}}}


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("attachment", {"attachment": {"type": "edited_text_file", "snippet": SETTING}}),
        ("attachment", {"attachment": {"type": "hook_success", "content": "", "stdout": SETTING}}),
        ("progress", {"data": {"type": "bash_progress", "output": "…", "fullOutput": SETTING}}),
        ("progress", {"data": relayed({"type": "tool_result", "content": SETTING})}),
        ("progress", {"data": relayed({"type": "tool_use", "input": {"password": PASSWORD}})}),
        ("of-a-later-version", {"output": f"A=1\n{SETTING}\n"}),
    ],
)
def test_a_record_that_no_export_shows_gives_a_value_away(home, kind, fields):
    path = Claude().user(f"Try {PASSWORD}").add(kind, **fields).assistant("Done.").save(home)
    assert PASSWORD.encode() not in exported(path)[0]
    (found,) = scan().findings
    assert [place.part for place in found.locations] == ["user message", "aside"]


@pytest.mark.parametrize("end", ["", "\n", '",}\n'])
def test_a_damaged_line_gives_a_value_away(home, end):
    path = Claude().user(f"Try {PASSWORD}").assistant("Done.").save(home)
    with path.open("a") as file:
        file.write(f'{{"type":"user","message":{{"content":"A=1\\n{SETTING}\\nB={end}')
    content, written = exported(path)
    assert PASSWORD.encode() not in content
    assert not written.coverage.complete
    assert read(path).messages[0].text == "Try ⟦REDACTED:credential-pattern:r1⟧"


def test_output_that_the_model_was_not_shown_gives_a_value_away(home):
    session = Claude().user(f"Try {PASSWORD}").call("c", "Bash", {"command": "env"})
    path = session.result("c", "A=1", toolUseResult={"stdout": f"A=1\n{SETTING}"}).save(home)
    assert PASSWORD.encode() not in exported(path)[0]


@pytest.mark.parametrize("ending", ["", "…", "..."])
def test_a_title_that_ends_inside_a_value_does_not_show_its_start(home, ending):
    path = leaky().note("custom-title", customTitle=f"Is {PASSWORD[:-2]}{ending}").save(home)
    (listed,) = list_sessions().candidates
    assert exported(path)[1].title == listed.title == f"Is ⟦REDACTED:credential-pattern:r1⟧{ending}"


def test_a_session_too_long_to_hold_or_to_remember_is_redacted_alike(home, monkeypatch):
    monkeypatch.setattr("sessionary.transcript.spool._HELD_IN_MEMORY", 0)
    monkeypatch.setattr("sessionary.privacy.batches._MOST_REMEMBERED", 2)
    session = leaky().tool("Write", {"content": "a\nPASSWORD=tulip\n"}, "password: 'daisy'")
    content, _ = exported(session.assistant(quote(PASSWORD + "!")).save(home), full_tools=True)
    assert not re.search(f"tulip|daisy|{PASSWORD}", content.decode())


def test_a_sub_agent_gives_a_value_away(home):
    path = Claude().user(f"Try {PASSWORD}").assistant("Done.").save(home)
    leaky().save_under(path, "a1")
    assert PASSWORD.encode() not in exported(path)[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
def test_text_is_redacted_whatever_its_label(home, encoding):
    content = attached(f"PASSWORD={PASSWORD}\n".encode(encoding), title=fake_token())
    members, written = bundle(Claude().user(content).assistant(f"It is {PASSWORD}").save(home))
    document = members.pop("transcript.json").decode()
    assert [data[:18] for data in members.values()] == ["PASSWORD=⟦REDACT".encode()]
    assert PASSWORD not in document
    assert fake_token() not in document
    assert written.binaries == ()


def test_a_binary_goes_unchanged_and_is_listed(home, make):
    image = PNG + make.randbytes(300_000)
    members, written = bundle(Claude().user(attached(image, "image/png")).assistant("A").save(home))
    assert members[written.binaries[0].path] == image


@pytest.mark.parametrize("inside", [fake_token().encode(), fake_token().encode("utf-16-le")])
def test_a_binary_that_plainly_holds_a_credential_is_left_out(home, inside):
    members, written = bundle(Claude().user(attached(PNG + b"\xff" + inside)).save(home))
    assert list(members) == ["transcript.json"]
    assert "attachment-withheld" in written.coverage.reasons


def test_the_account_says_that_a_binary_was_left_out(home, cli):
    path = Claude().user(attached(PNG + b"\xff" + fake_token().encode())).save(home)
    assert "Left out: each binary attachment that" in cli("export", path, "--out", "a.zip").stderr


def test_attachments_can_be_left_out(home):
    path = Claude().user(attached(PNG)).assistant("A").save(home)
    members, written = bundle(path, privacy=Policy(no_attachments=True))
    assert (list(members), written.coverage.complete) == (["transcript.json"], True)


def test_no_secret_can_break_a_bundle(home, monkeypatch, cli):
    for name, value in {"A_TOKEN": "user", "B_TOKEN": "assistant", "C_TOKEN": ""}.items():
        monkeypatch.setenv(name, value)
    path = leaky().result("no-such-call", "<think>x</think>").save(home)
    export(path, "a.zip")
    assert cli("verify", "a.zip").returncode == 0


def test_exporting_an_export_gives_no_id_to_two_values(home):
    earlier = "⟦REDACTED:credential-pattern:r1⟧"
    members, _ = bundle(leaky().user(f"{earlier} and {PASSWORD} {PASSWORD}").save(home))
    listed = json.loads(members["transcript.json"])["privacy"]["redactions"]
    assert {(entry["id"], entry["detector"]) for entry in listed} == {
        ("r1", "pre-obfuscated"),
        ("r2", "credential-pattern"),
    }


def test_a_dry_run_shows_context_and_writes_nothing(home, project, cli):
    path = leaky().save(home)
    done = cli("export", path, "--dry-run")
    assert "Is ⟦REDACTED:credential-pattern:r1⟧ right?" in done.stdout
    assert "Would redact: 1 value (1 password)." in done.stderr
    (preview,) = cli.data("export", "--all", "--dry-run", "--out", "folder")["previews"]
    assert [found["where"] for found in preview["findings"]] == ["user message"]
    assert PASSWORD not in done.stdout + done.stderr + json.dumps(preview)
    assert list(project.iterdir()) == []
    assert not (home.parent / "state").exists()


def test_anonymizing_is_consistent(home):
    prompt = (
        r"Zoltan here. See /home/zoltan/app, C:\Users\zoltan\app, -Users-zoltan-app and "
        "/Users/mark/x. Mail z.k@corp.example or Z.K@corp.example. Please mark git@github.com, "
        "icon@2x.png and https://example.org/home/about."
    )
    path = Claude().user(prompt).assistant("Author: Ida Quill <ida@corp.example>").save(home)
    text = exported(path, privacy=Policy(anonymize=True))[0].decode()
    assert r"user1 here. See /home/user1/app, C:\Users\user1\app, -Users-user1-app and " in text
    assert "/Users/user2/x. Mail person1@example.invalid or person1@example.invalid." in text
    assert "Please mark git@github.com, icon@2x.png and https://example.org/home/about." in text
    assert "Quill" not in text


@pytest.mark.parametrize("room", [0, 1 << 20])
def test_a_scan_tells_of_each_value_once(home, monkeypatch, room):
    monkeypatch.setattr(searching, "_HELD_IN_MEMORY", room)
    monkeypatch.setattr(searching, "_RUN", room)
    first = leaky().save(home)
    reasoning = [{"type": "thinking", "thinking": f"password={PASSWORD} {fake_token()}"}]
    Claude(cwd="/elsewhere").user("Go").assistant(reasoning).save(home)
    password, token = scan().findings
    assert (password.kind, password.masked, len(password.sessions)) == ("password", "********", 2)
    lines = [(place.line, place.part) for place in password.locations if place.path == str(first)]
    assert lines == [(1, "user message"), (3, "tool result")]
    assert (token.kind, token.masked, token.length) == ("github", "ghp_********", 40)


def test_a_scan_lists_each_copy_of_a_file_that_holds_a_short_password(home):
    session, lines = Claude().user("Edit it"), [f"line {number}" for number in range(2000)]
    for edit in ("one", "two"):
        snippet = "\n".join(["DB_PASSWORD=walrus", *lines, edit])
        session.add("attachment", attachment={"type": "edited_text_file", "snippet": snippet})
    session.save(home)
    (found,) = scan().findings
    assert [place.line for place in found.locations] == [2, 3]


def test_check_fails_only_on_findings(home, cli):
    Claude().user("hello").save(home)
    assert cli("scan", "--check").returncode == 0
    leaky().save(home)
    runs = [cli("scan"), cli("scan", "--check"), cli("scan", "--check", "--json")]
    assert [run.returncode for run in runs] == [0, 1, 1]
    assert not any(PASSWORD[:5] in run.stdout + run.stderr for run in runs)


def test_a_scan_reports_what_it_could_not_read(home):
    path = leaky().save(home)
    path.write_bytes(path.read_bytes() + b"{broken\n")
    report = scan()
    assert len(report.findings) == 1
    assert f"{path}:5" in report.unread[0].problem


def test_an_error_never_repeats_a_credential(cli):
    assert fake_token() not in json.dumps(cli.error("export", f"/no/{fake_token()}.jsonl"))


def test_what_lies_past_max_bytes_still_gives_a_value_away(home):
    path = leaky().save(home)
    content, written = exported(path, max_bytes=len(path.read_bytes().splitlines(True)[0]))
    assert b"Is " in content and PASSWORD.encode() not in content
    assert "byte-budget" in written.coverage.reasons


@pytest.mark.parametrize(
    "given",
    [
        {"element": "Password input field", "ref": "e3", "text": PASSWORD},
        {"value": PASSWORD, "selector": "#password"},
        {"fields": [{"name": "Password", "type": "textbox", "value": PASSWORD}]},
    ],
)
def test_what_a_browser_tool_types_into_a_password_field_goes(home, given):
    path = Claude().user("Log in").tool("mcp__browser__type", given, "Done").save(home)
    content, written = exported(path, full_tools=True)
    assert PASSWORD.encode() not in content and written.redactions == {"password": 1}

import base64
import os

import pytest

from builders import Claude, fake_token
from sessionary.bundle.verification import verify


@pytest.fixture
def session(home):
    picture = base64.b64encode(b"\x89PNG\r\n\x1a\n\0\0\xff").decode()
    source = {"type": "base64", "media_type": "image/png", "data": picture}
    prompt = [{"type": "text", "text": f"Use {fake_token()}"}, {"type": "image", "source": source}]
    made = Claude().user(prompt).tool("Bash", {"command": "make"}, "built").assistant("Done")
    made.save(home)
    return made.id


def test_the_default_is_a_bundle_whose_binaries_are_named(project, agent, session):
    reply = agent("export_session", session=session)
    assert reply["path"] == str(project / f"slicc-transcript-{session}.zip")
    assert verify(reply["path"]).attachments == len(reply["binaries"]) == 1
    assert sum(reply["redactions"].values()) == 1
    assert "binaries" not in agent("export_session", session=session, no_attachments=True)


def test_a_new_file_may_be_in_a_new_folder_but_replaces_nothing(project, agent, session):
    agent("export_session", session=session, out="notes/a.md", include_tools=True)
    assert (
        "already exists"
        in agent.error("export_session", session=session, out="notes/a.md")["message"]
    )
    assert "[Bash → result] built" in (project / "notes/a.md").read_text("utf-8")


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
@pytest.mark.parametrize(
    "out",
    [
        "../a.md",
        "new/../../a.md",
        "{outside}/a.md",
        "{project}-twin/a.md",
        "~/a.md",
        "link/a.md",
        "link/new/a.md",
        "dangling.md",
        "dangling/a.md",
        ".claude/commands/a.md",
        "AGENTS.md",
        "docs/claude.local.md",
        "conftest.py",
        "a\0.md",
        "-",
        ".",
    ],
)
def test_nothing_is_written_anywhere_else(tmp_path, project, agent, session, out):
    (outside := tmp_path / "outside").mkdir()
    (project / "link").symlink_to(outside)
    (project / "dangling.md").symlink_to(outside / "a.md")
    (project / "dangling").symlink_to(outside / "absent")
    before = set(tmp_path.rglob("*"))
    out = out.format(outside=outside, project=project)
    assert agent.error("export_session", session=session, out=out)["error"] == "E_USAGE"
    assert set(tmp_path.rglob("*")) == before


def test_an_export_can_be_anonymized(home, project, agent):
    path = Claude().user("Write to mira.holt@fastmail.com").save(home)
    agent("export_session", session=str(path), out="a.md", anonymize=True)
    assert "mira.holt" not in (project / "a.md").read_text("utf-8")

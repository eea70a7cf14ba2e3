"""What a killed reader leaves in the temporary folder."""

import os
import subprocess
import sys
import tempfile

import pytest

from sessionary import forget, freeze
from sessionary.frozen.scratch import scratch_folder, sweep_scratch

READER = """
import sys
from sessionary.frozen.store import FrozenStore
from sessionary.frozen.thawing import thawed

with thawed(FrozenStore.around(sys.argv[1] + "/files.tar.zst")[1]):
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


@pytest.mark.parametrize("later_run", ["export", "freeze", "forget"])
def test_a_copy_lasts_as_long_as_its_reader(home, chat, temporary, markdown, later_run):
    (frozen,) = freeze(chat.save(home)).frozen
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", READER, frozen.path], **pipes) as reader:
        reader.stdout.readline()
        markdown(frozen.id)
        reader.kill()
    assert len(list(temporary.rglob("*.jsonl"))) == 1
    if later_run == "freeze":
        freeze(chat.id, name="later")
    else:
        {"export": markdown, "forget": forget}[later_run](frozen.id)
    assert not list(temporary.iterdir())


def test_a_process_spares_its_own_folders(temporary):
    with scratch_folder() as outer, scratch_folder():
        assert outer.is_dir()
    assert not list(temporary.iterdir())


@pytest.mark.skipif(os.name != "posix", reason="needs links and user ids")
def test_nothing_else_is_swept(temporary, project, monkeypatch):
    for folder in project, temporary / "sessionary-checkout":
        (folder / "files").mkdir(parents=True)
    (temporary / "sessionary-scratch-link").symlink_to(project)
    (temporary / "sessionary-scratch-not-yet-locked").mkdir()
    sweep_scratch()
    (temporary / "sessionary-scratch-of-another-user/files").mkdir(parents=True)
    monkeypatch.setattr(os, "getuid", lambda: -1)
    sweep_scratch()
    assert len(list(temporary.iterdir())) == 4
    assert all((f / "files").is_dir() for f in temporary.iterdir() if "not-yet" not in f.name)

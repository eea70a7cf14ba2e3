import json
import os
import shutil
import time
from pathlib import Path

import pytest

from builders import Claude, Codex, write_jsonl
from sessionary import Criteria, Places, SessionaryError
from sessionary.keeping.forgetting import forget
from sessionary.keeping.freezing import freeze, freeze_all
from sessionary.keeping.restoring import restore

LONG_AGO = (1_000_000_000, 1_000_000_000)


@pytest.fixture
def family(home, chat):
    """A session with a sub-agent and a side file, all of them old."""
    path = chat.save(home)
    Claude(chat.id).user("Look.").assistant("Seen.").save_under(path, "a1")
    side = write_jsonl(path.with_suffix("") / "tool-results/out.txt", [])
    side.write_bytes(b"\xff\r\nno newline")
    for file in home.rglob("*.*"):
        os.utime(file, LONG_AGO)
    return path


def test_the_original_bytes_come_back_with_a_fresh_time(home, chat, family, tree, cli):
    before, started = tree(home), time.time() - 2
    freeze(family)
    shutil.rmtree(home / ".claude")
    restored = cli.data("restore", chat.id)
    assert tree(home) == before
    assert all((home / name).stat().st_mtime > started for name in before)
    assert restored["resumeCommand"] == ["claude", "--resume", chat.id]


def test_every_file_based_sample_comes_back(sample_home, tree):
    before, frozen = tree(sample_home), freeze_all(criteria=Criteria(everywhere=True)).frozen
    shutil.rmtree(sample_home)
    refused = set()
    for each in frozen:
        try:
            assert Path(restore(each.id).path).is_file()
        except SessionaryError as error:
            assert "never writes" in error.message
            refused.add(each.session.partition(":")[0])
    assert refused == {"cursor", "opencode"}
    after = {n: data for n, data in tree(sample_home).items() if n.name != "session_index.jsonl"}
    assert after.items() <= before.items()


def test_files_already_there_are_kept_and_freshened(family):
    result = restore(freeze(family).frozen[0].id)
    assert (result.written, len(result.kept)) == ([], 4)
    assert family.stat().st_mtime > LONG_AGO[1]


@pytest.mark.parametrize(
    "change", [lambda b: b + b"{}\n", lambda b: b[:-1], lambda b: b.replace(b"kiln", b"oven")]
)
def test_a_file_that_differs_stops_everything(home, family, tree, change):
    (frozen,) = freeze(family).frozen
    shutil.rmtree(family.with_suffix(""))
    family.write_bytes(change(family.read_bytes()))
    before = tree(home)
    with pytest.raises(SessionaryError, match="Nothing was written"):
        restore(frozen.id)
    assert tree(home) == before


def test_a_dangling_link_is_not_written_through(home, project, chat):
    path = chat.save(home)
    freeze(path)
    path.unlink()
    path.symlink_to(project / "target")
    with pytest.raises(SessionaryError, match="differs"):
        restore(chat.id)
    assert not (project / "target").exists()


def test_it_goes_where_the_agent_looks_today(home, chat, tmp_path):
    path = chat.save(home)
    freeze(path)
    places = Places(env=os.environ | {"CLAUDE_CONFIG_DIR": str(tmp_path / "moved")})
    expected = tmp_path / "moved" / path.relative_to(home / ".claude")
    assert restore(chat.id, places=places).written == [str(expected)]


def test_a_file_from_outside_any_store_goes_back_there(project, chat):
    path = write_jsonl(project / "copy.jsonl", chat.records)
    (frozen,) = freeze(path).frozen
    path.unlink()
    assert restore(frozen.id).written == [str(path)]


class TestCodex:
    @pytest.fixture
    def base(self, home):
        base = Codex().turn("Count the crates.", "Twelve.")
        base.save(home)
        return base

    @pytest.fixture
    def fork(self, home, base):
        end = len(base.records)
        link = {"thread_id": base.id, "end_ordinal_exclusive": end}
        fork = Codex(first_ordinal=end, history_base=link).turn("And the lids?", "Eleven.")
        titles = [{"id": each.id, "thread_name": "Stock"} for each in (base, fork)]
        write_jsonl(home / ".codex/session_index.jsonl", titles)
        freeze(fork.save(home))
        return fork

    def test_shared_titles_and_a_grown_base_are_left_alone(self, home, base, fork, tree):
        base.turn("Again?", "Thirteen.").save(home)
        before = tree(home)
        fork.save(home).unlink()
        assert len(restore(fork.id).written) == 1
        assert tree(home) == before

    @pytest.mark.parametrize("others", [b"", b'{"id": "x", "thread_name": "Lids"}\n', b'{"id": "x'])
    def test_a_lost_title_is_appended_once(self, home, fork, markdown, others):
        (titles := home / ".codex/session_index.jsonl").write_bytes(others)
        fork.save(home).unlink()
        assert str(titles) in restore(fork.id).written
        assert str(titles) in restore(fork.id).kept
        *before, row = titles.read_bytes().splitlines()
        assert (before, json.loads(row)["id"]) == (others.splitlines(), fork.id)
        assert markdown(fork.id).startswith("# Stock")

    def test_a_later_title_stands(self, home, fork, markdown):
        write_jsonl(home / ".codex/session_index.jsonl", [{"id": fork.id, "thread_name": "Lids"}])
        fork.save(home).unlink()
        restore(fork.id)
        assert markdown(fork.id).startswith("# Lids")

    def test_a_revert_comes_back_unless_the_thread_went_on_without_it(self, home, base):
        link = {"thread_id": base.id, "end_ordinal_exclusive": 1}
        revert = Codex(base.id, first_ordinal=1, history_base=link).turn("Count again.", "Ten.")
        path = revert.save(home, rollout_id=Codex().id)
        (frozen,) = freeze(base.id).frozen
        path.unlink()
        assert restore(frozen.id).written == [str(path)]
        path.unlink()
        base.turn("Again?", "Thirteen.").save(home)
        with pytest.raises(SessionaryError, match="still there"):
            restore(frozen.id)

    def test_a_base_that_was_archived_gets_no_second_copy(self, home, base, fork, tree):
        base.save(home).unlink()
        base.save(home, folder="archived_sessions")
        before = tree(home)
        fork.save(home).unlink()
        restore(fork.id)
        assert tree(home) == before

    def test_a_session_that_was_archived_is_not_doubled(self, home, fork):
        fork.save(home).unlink()
        fork.save(home, folder="archived_sessions")
        with pytest.raises(SessionaryError, match=r"still there.*archived_sessions"):
            restore(fork.id)


class TestForget:
    def test_only_that_snapshot_goes(self, home, chat, index, vault, tree):
        path = chat.save(home)
        first, second = (freeze(path, name=name).frozen[0].id for name in ("one", "two"))
        before = tree(home)
        assert forget(first).session == f"claude-code:{chat.id}"
        assert (index(), tree(home)) == ([second], before)
        assert not list(vault.glob(f"*{first}"))

    def test_recency_never_chooses_what_to_delete(self, home, chat, index):
        ids = {freeze(chat.save(home), name=name).frozen[0].id for name in ("one", "two")}
        with pytest.raises(SessionaryError) as caught:
            forget(chat.id)
        assert {each["session"] for each in caught.value.details["candidates"]} == ids == {*index()}

    @pytest.mark.parametrize("name", ["2026-07-22T12-00-00-none", "..", "index.json", "../state"])
    def test_what_is_no_snapshot_is_not_deleted(self, home, chat, vault, tree, name):
        freeze(chat.save(home))
        before = tree(vault)
        with pytest.raises(SessionaryError):
            forget(name)
        assert tree(vault) == before

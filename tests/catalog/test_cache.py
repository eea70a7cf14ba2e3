import os
import random
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from builders import Claude, fake_token
from sessionary.catalog import cache, current
from sessionary.catalog.cache import cache_path
from sessionary.catalog.indexing import forget_missing, index
from sessionary.catalog.listing import list_sessions
from sessionary.catalog.usage import usage
from sessionary.parallel import AllCores
from sessionary.places import Places
from sessionary.providers.claude_code import STORE
from sessionary.providers.store import Header


@pytest.fixture
def path():
    return cache_path(Places())


def _all_bytes(path):
    return b"".join(file.read_bytes() for file in path.parent.iterdir())


def test_answers_equal_those_without_a_cache_as_files_change(sample_home, find):
    def answers(use_cache):
        searches = [
            find("visible user", limit=100, use_cache=use_cache),
            find(p=r"-\d+5\b", include_tools=True, limit=100, use_cache=use_cache),
        ]
        listing = list_sessions(use_cache=use_cache)
        return [found.results for found in searches], listing.candidates, usage(use_cache=use_cache)

    chance = random.Random(5)
    for _ in range(3):
        assert answers(True) == answers(False)
        assert all(answers(True)[0])
        files = sorted(sample_home.glob(".c[lo]*/*/**/*.jsonl"))
        gone, cut, rewritten = chance.sample(files, 3)
        gone.unlink()
        os.truncate(cut, cut.stat().st_size // 2)
        rewritten.write_bytes(rewritten.read_bytes().replace(b"VISIBLE", b"altered"))


def test_only_what_changed_is_read_again(chat):
    parent = chat("one")
    Claude("one").user("task").save_under(parent, "a1")
    chat("two")
    assert (index().files_read, index().files_read) == (3, 0)
    chat("one", "longer than before")
    assert index().files_read == 1
    assert index(rebuild=True).files_read == 3


def test_a_rewrite_that_keeps_size_and_time_is_noticed(chat, ids):
    file = chat("one", "apple", written=1000)
    assert ids("apple") == ["one"]
    before = file.stat().st_ctime_ns
    while file.stat().st_ctime_ns == before:
        chat("one", "lemon", written=1000)
    assert (ids("apple"), ids("lemon")) == ([], ["one"])


def test_a_side_file_that_comes_changes_and_goes_is_noticed(chat, ids):
    preview = "<persisted-output>\nOutput too large. Full output saved to: /x/out.txt\n"
    side = chat("one", output=preview).with_suffix("") / "tool-results/out.txt"
    assert ids("apple") == []
    side.parent.mkdir(parents=True)
    side.write_text("apple")
    assert ids("apple") == ["one"]
    side.write_text("a pear")
    assert (ids("apple"), ids("pear")) == ([], ["one"])
    side.unlink()
    assert ids("pear") == []


@pytest.mark.parametrize("command", [index, list_sessions, usage, forget_missing])
def test_the_cache_is_private_and_erases_what_is_gone(chat, path, command):
    chat("kept")
    file = chat("gone", "unrepeatable " * 5000)
    index()
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert b"unrepeatable" in _all_bytes(path)
    file.unlink()
    command()
    assert b"unrepeatable" not in _all_bytes(path)


def test_a_snapshots_text_lasts_as_long_as_the_snapshot(chat, cli, path):
    file = chat("one", "unrepeatable")
    frozen_id = cli.data("freeze", "one")["frozen"][0]["id"]
    assert [found.short_id for found in list_sessions(frozen=True).candidates] == [frozen_id]
    index()
    file.unlink()
    assert index().files_read == 0
    shutil.rmtree(os.path.dirname(list_sessions().candidates[0].transcript_path))
    forget_missing()
    assert b"unrepeatable" not in _all_bytes(path)


def test_homes_share_the_cache_without_mixing(chat, tmp_path, ids, path):
    chat("own", "apple")
    Claude("copied").user("apple unrepeatable").save(tmp_path / "copy")
    copy = Places(home=tmp_path / "copy")
    assert (ids("apple"), ids("apple", places=copy)) == (["own"], ["copied"])
    index(runtime="codex")
    assert index().files_read == index(places=copy).files_read == 0
    shutil.rmtree(tmp_path / "copy")
    index()
    assert b"unrepeatable" not in _all_bytes(path)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database" * 100,
        lambda data: data[: len(data) // 2],
        lambda data: data[:20_000] + bytes(len(data) - 20_000),
        lambda data: data.replace(b"apple", b"lemon"),
        lambda data: data[:60] + b"\0\0\0\1" + data[64:],
        lambda data: data[:60] + b"\0\0\0\0" + data[64:],
        lambda data: b"",
    ],
    ids=["garbage", "cut", "zeroed", "altered-text", "older", "unversioned", "empty"],
)
def test_a_damaged_cache_is_replaced(chat, ids, path, damage):
    chat("one", "apple")
    index()
    path.write_bytes(damage(path.read_bytes()))
    assert ids("apple") == ["one"]
    assert index().files_read == 0


def test_a_cache_that_cannot_be_made_is_done_without(chat, ids, tmp_path):
    (tmp_path / "state").write_text("a file where the folder should be")
    chat("one", "apple")
    assert ids("apple") == ["one"]
    assert index().cache_path is None


def test_a_cache_that_cannot_be_written_still_spares_reading(chat, find, path, monkeypatch):
    monkeypatch.setattr(cache, "_LOCK_WAIT_SECONDS", 0)
    chat("old", "apple")
    index()
    chat("new", "apple")
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        found = find("apple")
    assert (found.total_matches, found.diagnostics.files_indexed) == (2, 1)


def test_no_cache_keeps_nothing(chat, cli, path):
    chat("one", "apple")
    assert cli.data("search", "apple", "--no-cache")["totalMatches"] == 1
    assert not path.exists()


_KILLED_WHILE_SAVING = """
import os, signal
from sessionary.catalog.cache import Cache
from sessionary.cli import session

def save_and_die(*arguments, save=Cache.save):
    save(*arguments)
    os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))

Cache.save = save_and_die
session()
"""


def test_an_index_killed_in_the_middle_of_a_write_loses_nothing(chat, ids, path):
    chat("old", "apple")
    size = index().cache_bytes
    chat("new", "apple", "more than SQLite holds in memory " * 200_000)
    killed = subprocess.run([sys.executable, "-c", _KILLED_WHILE_SAVING, "index"], check=False)
    assert killed.returncode and os.path.exists(f"{path}-journal") and path.stat().st_size > size
    assert index().files_read == 1
    assert sorted(ids("apple")) == ["new", "old"]


def test_processes_at_once_all_get_the_right_answer(chat, cli):
    for number in range(60):
        chat(f"s{number}", "apple")
    commands = [["search", "apple"], ["index", "--rebuild"]] * 2 + [["search", "apple"]]
    with ThreadPoolExecutor(len(commands)) as pool:
        replies = pool.map(lambda command: cli.data(*command), commands)
    assert [reply.get("totalMatches") or reply["sessions"] for reply in replies] == [60] * 5


def test_secrets_left_unlearned_by_a_large_index_are_learned_when_shown(chat, find, monkeypatch):
    monkeypatch.setattr(current, "_SMALL_BATCH", 0)
    chat("one", f"apple {fake_token()}")
    index()
    first, second = find("apple"), find("apple")
    assert first.results[0].first_prompt.startswith("apple ⟦REDACTED")
    assert first.results == second.results
    assert (first.diagnostics.files_indexed, second.diagnostics.files_indexed) == (1, 0)


def test_workers_and_shelves_give_the_same_cache(chat, find, monkeypatch):
    for number in range(3):
        chat(f"s{number}", "apple", output=f"line {number}\n" * 500_000)
    expected = find("line 1", use_cache=False).results
    with AllCores() as cores:
        index(executor=cores)
    assert find("line 1").results == expected
    monkeypatch.setattr(current, "_TOO_LARGE_TO_HOLD", 1 << 20)
    index(rebuild=True)
    assert find("line 1").results == expected


def test_a_file_that_trips_its_decoder_is_reported_and_tried_again(chat, monkeypatch):
    file = chat("one")
    with monkeypatch.context() as patch:
        patch.setattr(STORE, "decode", lambda *_: 1 / 0)
        assert [unread.path for unread in index().unread] == [str(file)]
    assert index().files_read == 1


def test_progress_reaches_the_whole_size(chat):
    size, seen = chat("one").stat().st_size, []
    index(on_progress=seen.append)
    assert (seen[-1].processed_bytes, seen[-1].estimated_bytes) == (size, size)


def test_a_store_may_know_a_fresher_header_than_the_cache(chat, monkeypatch):
    chat("one", cwd="/before")
    assert list_sessions().candidates[0].recorded_cwd == "/before"
    monkeypatch.setattr(STORE, "remember", lambda *_: None)
    monkeypatch.setattr(STORE, "read_header", lambda *_: Header("/after"))
    assert list_sessions().candidates[0].recorded_cwd == "/after"

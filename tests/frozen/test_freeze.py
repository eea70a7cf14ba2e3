import io
import json
import os
import re
import shutil
import sqlite3
import stat
import subprocess
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import Claude, Codex, fake_token, write_jsonl
from sessionary import Criteria, SessionaryError, export, export_all
from sessionary.frozen.vault import FROZEN_ID
from sessionary.keeping.freezing import freeze, freeze_all
from sessionary.keeping.hook import freeze_from_hook
from sessionary.keeping.planning import Ids
from sessionary.sources.capture import Capture

EVERYWHERE = Criteria(everywhere=True)
OPENCODE = """
    CREATE TABLE session (id, parent_id, directory, title, version, revert,
        time_created, time_updated, time_archived);
    CREATE TABLE message (id, session_id, time_created, time_updated, data);
    CREATE TABLE part (id, message_id, session_id, time_updated, data);
    INSERT INTO session VALUES ('ses_a', NULL, '/p', 'Kiln', '1', NULL, 1, 1, NULL);
"""


def opencode_prompt(n, text):
    return f"""
        INSERT INTO message VALUES ('m{n}', 'ses_a', {n}, {n}, '{{"role": "user"}}');
        INSERT INTO part VALUES ('p{n}', 'm{n}', 'ses_a', {n}, '{{"type":"text","text":"{text}"}}');
        UPDATE session SET time_updated = {n};
    """


def frozen_id(session, **options):
    return freeze(session, **options).frozen[0].id


def test_every_sample_reads_the_same_once_its_files_are_gone(sample_home, document):
    result = freeze_all(criteria=EVERYWHERE)
    assert not result.failed
    before = {frozen.session: document(frozen.session) for frozen in result.frozen}
    shutil.rmtree(sample_home)
    assert {session.partition(":")[0] for session in before} >= {"claude-code", "codex", "gemini"}
    for session, live in before.items():
        frozen = document(session)
        for part in ("conversations", "delegations", "attachments"):
            assert frozen[part] == live[part], session
        for field in ("title", "completeness"):
            assert frozen["session"][field] == live["session"][field], session


def test_a_name_ends_the_id_and_the_index_lists_it(home, chat, cli, index):
    chat.save(home)
    (frozen,) = cli.data("freeze", chat.id, "--name", "Kiln planning")["frozen"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-kiln-planning", frozen["id"])
    assert index() == [frozen["id"]]


@given(st.lists(st.sampled_from(["a", "2-a", "3-a", "A", "../a", "a.", "2"]), max_size=12))
def test_ids_never_collide_and_stay_folder_names(names):
    ids = Ids([])
    made = [ids.new(name) for name in names]
    assert len({each.lower() for each in made}) == len(names)
    assert all(FROZEN_ID.fullmatch(each) and not each.endswith(".") for each in made)


@pytest.mark.parametrize("name", ["", " ", "../..", "計画"])
def test_a_name_with_nothing_for_an_id_is_refused(home, chat, vault, name):
    with pytest.raises(SessionaryError, match="cannot be part of an id"):
        freeze(chat.save(home), name=name)
    assert not vault.exists()


def test_a_name_that_holds_a_credential_is_refused(home, chat, vault):
    with pytest.raises(SessionaryError, match="holds a credential"):
        freeze(chat.save(home), name=f"rotate {fake_token()}")
    assert not vault.exists()


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes")
def test_snapshots_are_private_whatever_the_umask(home, chat, vault):
    previous = os.umask(0)
    try:
        freeze(chat.save(home))
    finally:
        os.umask(previous)
    modes = {(p.is_dir(), stat.S_IMODE(p.stat().st_mode)) for p in [vault, *vault.rglob("*")]}
    assert modes == {(True, 0o700), (False, 0o600)}


def test_a_frozen_id_means_the_snapshot_and_a_native_id_the_live_session(home, chat, markdown):
    path = chat.save(home)
    first = frozen_id(path, name="first")
    chat.user("And the fan?").assistant("It turns.").save(home)
    freeze(path)
    chat.user("And the door?").assistant("It shuts.").save(home)
    assert "It turns." not in markdown(first)
    assert "It shuts." in markdown(chat.id)
    path.unlink()
    latest = markdown(f"claude-code:{chat.id[:8]}")
    assert "It turns." in latest
    assert "It shuts." not in latest


def test_a_frozen_bundle_says_so_and_has_todays_secrets_removed(home, project, chat, document):
    path = chat.user("The gate opens with plum-harvest-4471.").assistant("Noted.").save(home)
    (frozen,) = freeze(path).frozen
    (project / ".env").write_text("GATE_PASSWORD=plum-harvest-4471\n")
    assert document(chat.id)["session"]["state"] == "active"
    bundle = document(frozen.id)
    assert bundle["session"]["state"] == "frozen"
    assert bundle["session"]["frozenAt"] == frozen.frozen_at
    assert "plum-harvest-4471" not in json.dumps(bundle)


def test_a_snapshot_is_only_as_complete_as_its_source(home, chat):
    path = chat.save(home)
    with path.open("ab") as file:
        file.write(b'{"type":"user","mess')
    (written,) = export(frozen_id(path), io.BytesIO()).written
    assert written.coverage.reasons == ["incomplete-tail"]
    assert [diagnostic.path for diagnostic in written.diagnostics] == [str(path)]


def test_what_freeze_prints_holds_no_transcript_text(home, cli):
    chat = Claude().user(fake_token()).assistant("No.")
    path = chat.save(home)
    write_jsonl(path.with_suffix("") / "custom-title.json", [{"customTitle": fake_token()}])
    done = cli("freeze", chat.id, "--json")
    assert done.returncode == 0
    assert fake_token().lower()[4:] not in (done.stdout + done.stderr).lower()


def test_a_fork_keeps_its_base_and_its_title(home, markdown):
    base = Codex().turn("Count the crates.", "Twelve.")
    base.save(home)
    end = len(base.records)
    link = {"thread_id": base.id, "end_ordinal_exclusive": end}
    fork = Codex(first_ordinal=end, history_base=link).turn("And the lids?", "Eleven.")
    fork.save(home)
    write_jsonl(home / ".codex/session_index.jsonl", [{"id": fork.id, "thread_name": "Stock"}])
    freeze(fork.id)
    shutil.rmtree(home)
    assert re.search(r"# Stock.*coverage: complete.*Twelve.*Eleven", markdown(fork.id), re.DOTALL)


def test_a_frozen_sub_agent_still_learns_secrets_from_its_session(home, chat, markdown):
    path = chat.tool("Bash", {"command": "env"}, "GATE_PASSWORD=plum-harvest-4471").save(home)
    Claude(chat.id).user("Try plum-harvest-4471 now.").assistant("Open.").save_under(path, "a1")
    snapshot = frozen_id("agent-a1")
    shutil.rmtree(home)
    assert re.search(r"Try ⟦REDACTED:\S+⟧ now", markdown(snapshot))


def test_a_sub_agent_of_a_frozen_session_answers_to_its_own_id(home, chat, cli, markdown):
    path = chat.tool("Bash", {"command": "env"}, "GATE_PASSWORD=plum-harvest-4471").save(home)
    helper = Claude(chat.id).user("Try plum-harvest-4471 now.").assistant("Open.")
    helper.save_under(path, "a1")
    first = frozen_id(path, name="first")
    helper.user("Again.").assistant("Shut.").save_under(path, "a1")
    freeze(path)
    shutil.rmtree(home / ".claude")
    latest, earlier = markdown("claude-code:agent-a1"), markdown(f"{first}:agent-a1")
    assert re.search(r"Try ⟦REDACTED:\S+⟧ now.*Shut", latest, re.DOTALL)
    assert ("Open." in earlier, "Shut." in earlier, "relay" in latest) == (True, False, False)
    page = cli("read", "agent-a1").stdout
    assert ("Shut." in page, "plum-harvest" in page) == (True, False)
    assert cli.error("forget", f"{first}:agent-a1")["reason"] == "session-not-found"


@pytest.mark.parametrize("agent", [Claude, Codex])
def test_a_file_outside_any_store_freezes(project, markdown, agent):
    records = agent().user("Is it dry?").assistant("Quite dry.").records
    path = write_jsonl(project / "saved copy.jsonl", records)
    snapshot = frozen_id(path)
    path.unlink()
    assert "Quite dry." in markdown(snapshot)


def test_a_folder_that_cannot_be_listed_is_not_silently_left_out(home, chat, monkeypatch):
    def scandir(path, listing=os.scandir):
        if str(path).endswith("tool-results"):
            raise PermissionError
        return listing(path)

    write_jsonl(chat.save(home).with_suffix("") / "tool-results/long.txt", ["output"])
    monkeypatch.setattr(os, "scandir", scandir)
    with pytest.raises(SessionaryError, match="tool-results cannot be listed"):
        freeze(chat.id)


def test_a_batch_sees_each_session_once(home, project, chat):
    gone = Claude().user("Lost?").assistant("Kept.")
    chat.save(home)
    freeze(gone.save(home), name="one")
    freeze(gone.id, name="two")
    freeze(chat.id)
    gone.save(home).unlink()
    sessions = [written.session for written in export_all(project / "out").written]
    assert sorted(sessions) == sorted(f"claude-code:{each.id}" for each in (chat, gone))


def test_list_search_read_and_usage_find_it_and_forget_erases_it(home, chat, cli, vault, tree):
    path = chat.save(home)
    Claude(chat.id).user("Look.").assistant("The xylograph is loose.").save_under(path, "a1")
    snapshot, tokens = frozen_id(path), cli.data("usage")["totals"]
    assert [row["frozenId"] for row in cli.data("list", "--frozen")["candidates"]] == [snapshot]
    assert len(cli.data("list")["candidates"]) == 1
    shutil.rmtree(home / ".claude")
    assert [row["frozenId"] for row in cli.data("list")["candidates"]] == [snapshot]
    assert snapshot in cli("search", "xylograph", "--json").stdout
    assert "relay" in cli("read", chat.id).stdout
    assert cli.data("usage")["totals"] == tokens
    assert cli.data("forget", snapshot)["id"] == snapshot
    assert not any(b"relay" in content for content in tree(vault.parent).values())
    assert cli.data("list")["candidates"] == []


class TestIncremental:
    def test_only_what_changed_is_frozen_again(self, home, chat, vault, tree):
        other = Claude().user("Oil?").assistant("Full.")
        other.save(home)
        chat.save(home)
        assert len(freeze_all().frozen) == 2
        before = tree(vault)
        assert (freeze_all().frozen, freeze_all().unchanged) == ([], 2)
        assert tree(vault) == before
        chat.user("More?").assistant("No.").save(home)
        assert [frozen.session for frozen in freeze_all().frozen] == [f"claude-code:{chat.id}"]

    def test_a_new_side_file_is_a_change(self, home, chat):
        path = chat.save(home)
        freeze_all()
        write_jsonl(path.with_suffix("") / "tool-results/late.txt", ["output"])
        assert len(freeze_all().frozen) == 1

    def test_the_scope_is_the_directory_unless_lifted(self, home, chat):
        chat.save(home)
        Claude(cwd="/elsewhere").user("Far?").assistant("Far.").save(home)
        assert len(freeze_all().frozen) == 1
        assert len(freeze_all(criteria=EVERYWHERE).frozen) == 1

    def test_an_unchanged_session_keeps_its_id(self, home, chat):
        first, second = freeze(chat.save(home)).frozen[0], freeze(chat.id).frozen[0]
        assert (second.id, first.is_new, second.is_new) == (first.id, True, False)

    def test_a_longer_snapshot_replaces_an_unnamed_one(self, home, chat, index):
        first = frozen_id(chat.save(home))
        (second,) = freeze(chat.user("More?").save(home)).frozen
        assert (second.replaced, index()) == ([first], [second.id])

    def test_a_named_snapshot_is_never_replaced(self, home, chat, index):
        first = frozen_id(chat.save(home), name="keep")
        assert {frozen_id(chat.user("More?").save(home)), first} == set(index())

    @pytest.mark.parametrize("loss", ["cut", "edited", "sub-agent"])
    def test_a_snapshot_that_lacks_any_byte_replaces_nothing(self, home, chat, index, loss):
        path = chat.save(home)
        helper = Claude(chat.id).user("Look.").assistant("Seen.").save_under(path, "a1")
        first = frozen_id(path)
        if loss == "sub-agent":
            helper.unlink()
        elif loss == "cut":
            chat.records.pop()
        else:
            chat.records[0]["message"]["content"] = "Why is the kiln warm?"
        second = frozen_id((chat if loss == "cut" else chat.user("More?")).save(home))
        assert set(index()) == {first, second}

    @pytest.mark.parametrize(
        ("change", "is_replaced"),
        [
            ("", True),
            ("DELETE FROM part WHERE id = 'p1'", False),
            ("UPDATE part SET data = replace(data, 'cold', 'warm')", False),
            ("UPDATE session SET title = 'Renamed'", False),
        ],
    )
    def test_a_database_replaces_a_snapshot_whose_rows_it_has(
        self, home, index, change, is_replaced
    ):
        (folder := home / ".local/share/opencode").mkdir(parents=True)
        with closing(sqlite3.connect(folder / "opencode.db", isolation_level=None)) as db:
            db.executescript(OPENCODE + opencode_prompt(1, "Is it cold?"))
            first = frozen_id("opencode:ses_a")
            db.executescript(opencode_prompt(2, "Still?") + change)
        second = frozen_id("opencode:ses_a")
        assert index() == [second] + [first] * (not is_replaced)

    def test_an_unchanged_transcript_is_not_opened(self, home, chat, monkeypatch):
        chat.save(home)
        Codex().turn("Count the crates.", "Twelve.").save(home)
        freeze_all()
        monkeypatch.setattr(Capture, "__init__", lambda *_: pytest.fail("It was opened."))
        assert freeze_all().unchanged == 2

    @pytest.mark.parametrize("pool", [ThreadPoolExecutor, ProcessPoolExecutor])
    def test_any_executor_will_do(self, home, markdown, pool):
        chats = [Claude().user("Fill.").tool("Bash", {}, "x" * (5 << 20)) for _ in range(2)]
        for chat in chats:
            chat.assistant("Filled.").save(home)
        with pool(2) as executor:
            result = freeze_all(executor=executor)
        assert ["Filled." in markdown(frozen.id) for frozen in result.frozen] == [True, True]


class TestIndex:
    @pytest.mark.parametrize("content", [None, "", "[", "{}", "[]", '[{"id": 1}]'])
    def test_it_is_rebuilt_from_the_snapshots(self, home, chat, vault, markdown, content):
        path = chat.save(home)
        freeze(path)
        path.unlink()
        index = vault / "index.json"
        whole = index.read_bytes()
        index.unlink() if content is None else index.write_text(content)
        assert "relay" in markdown(chat.id)
        assert index.read_bytes() == whole

    def test_a_snapshot_deleted_by_hand_leaves_it(self, home, chat, vault, index):
        snapshot = frozen_id(chat.save(home))
        shutil.rmtree(vault / snapshot)
        with pytest.raises(SessionaryError) as caught:
            export(snapshot, io.BytesIO())
        assert (caught.value.reason, index()) == ("session-not-found", [])


class TestHook:
    def test_it_freezes_quietly(self, home, chat, cli, index):
        event = {"session_id": chat.id, "transcript_path": str(chat.save(home)), "reason": "exit"}
        done = cli("freeze", "--hook", input=json.dumps(event))
        assert (done.returncode, done.stdout, done.stderr, len(index())) == (0, "", "", 1)

    def test_the_id_serves_when_there_is_no_path(self, home):
        thread = Codex().turn("Ready?", "Ready.")
        thread.save(home)
        event = {"session_id": thread.id, "transcript_path": None}
        (frozen,) = freeze_from_hook(b"\xef\xbb\xbf" + json.dumps(event).encode()).frozen
        assert frozen.session == f"codex:{thread.id}"

    def test_a_session_that_wrote_nothing_is_no_failure(self, home, chat):
        chat.save(home)
        event = {"session_id": chat.id[:4], "transcript_path": str(home / "none.jsonl")}
        assert freeze_from_hook(json.dumps(event).encode()).frozen == []

    @pytest.mark.parametrize("given", [b"", b"{", b"[]", b"{}", b'{"transcript_path": 3}'])
    def test_bad_input_is_explained(self, given):
        with pytest.raises(SessionaryError, match="hook's input"):
            freeze_from_hook(given)

    def test_no_failure_has_the_status_that_blocks_an_agent(self, project):
        path = write_jsonl(project / "other.jsonl", [{"not": "a transcript"}])
        with pytest.raises(SessionaryError) as caught:
            freeze_from_hook(json.dumps({"transcript_path": str(path)}).encode())
        assert caught.value.exit_status == 1


def test_real_transcripts_take_under_a_fifth_of_their_size(shared, home):
    if not (shutil.which("tar") and shutil.which("zstd")):
        pytest.skip("needs tar and zstd")
    subprocess.run(["tar", "-xf", shared / "samples/wild.tar.zst", "-C", home], check=True)
    result = freeze_all(criteria=EVERYWHERE)
    shutil.rmtree(home)
    assert not result.failed
    stored = sum(frozen.stored_bytes for frozen in result.frozen)
    assert 0 < stored * 5 <= sum(frozen.source_bytes for frozen in result.frozen)

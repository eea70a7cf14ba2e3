"""A Cursor chat that lies in several stores."""

import shutil
from pathlib import Path

import pytest

from providers.test_cursor_stores import ID, save_cli, save_editor, save_transcript, turns
from sessionary import Criteria, freeze, freeze_all, restore
from sessionary.frozen.manifest import read_manifest


def test_each_copy_is_frozen_and_watched(home, markdown):
    save_cli(home, turns(1))
    save_transcript(home, turns(1))
    for bubbles in "a", "ab":
        save_editor(home, {name: {"type": 1, "text": "q1"} for name in bubbles})
        (frozen,) = freeze_all(criteria=Criteria(everywhere=True)).frozen
    names = {Path(file.name).name for file in read_manifest(Path(frozen.path)).files}
    assert names == {"store.db", "state.vscdb", f"{ID}.jsonl"}
    assert "a1" in markdown(frozen.id)


def test_what_only_a_poorer_database_had_is_not_replaced(home, index):
    for text in "kept", "edited":
        save_cli(home, turns(1))
        save_editor(home, {"a": {"type": 1, "text": text}})
        freeze(f"cursor:{ID}")
    assert len(index()) == 2


@pytest.mark.parametrize("lost", ["", ID])
def test_both_kinds_of_transcript_come_back(home, tree, lost):
    folder = save_transcript(home, turns(1)).parents[1]
    (folder / f"{ID}.txt").write_text("user:\nq1\n")
    before = tree(home)
    (frozen,) = freeze(f"cursor:{ID}").frozen
    shutil.rmtree(folder / lost)
    restore(frozen.id)
    assert tree(home) == before


def test_a_broken_copy_does_not_stop_the_rest(home, markdown):
    save_transcript(home, turns(1))
    save_cli(home, turns(1)).write_text("not a database" * 20)
    assert "a1" in markdown(freeze(f"cursor:{ID}").frozen[0].id)


def test_a_growing_chat_has_one_snapshot(home, index):
    for count in (1, 2), (1, 2, 3):
        save_cli(home, turns(*count))
        save_transcript(home, turns(*count))
        (frozen,) = freeze(f"cursor:{ID}").frozen
    assert index() == [frozen.id]


def test_a_rewritten_transcript_keeps_both(home, index):
    for number in 1, 2:
        save_cli(home, turns(*range(number)))
        save_transcript(home, turns(number))
        freeze(f"cursor:{ID}")
    assert len(index()) == 2

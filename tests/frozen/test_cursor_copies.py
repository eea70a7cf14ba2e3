"""A Cursor chat that lies in several stores."""

from providers.test_cursor_stores import ID, save_cli, save_transcript, turns
from sessionary import freeze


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

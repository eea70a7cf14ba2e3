from hypothesis import given
from hypothesis import strategies as st

from sessionary.privacy.revisions import Revisions

FILE = [f"line {number} of a file that an agent edits again and again" for number in range(600)]
edits = st.lists(st.tuples(st.integers(0, len(FILE)), st.integers(0, 40)), min_size=1, max_size=3)


@given(edits)
def test_each_new_line_of_a_revision_is_read_with_its_neighbours(changes):
    revisions, lines = Revisions(), FILE.copy()
    revisions.news_in("\n".join(lines))
    for number, (at, removed) in enumerate(changes):
        lines[at : at + removed] = [f"NEW {number}"]
    news = revisions.news_in("\n".join(lines))
    for at in (at for at, line in enumerate(lines) if line.startswith("NEW")):
        assert "\n".join(lines[max(0, at - 10) : at + 10]) in news


def test_a_small_edit_leaves_little_to_read():
    revisions, text = Revisions(), "\n".join(FILE)
    assert revisions.news_in(text) == text
    assert len(revisions.news_in(text.replace("line 300 ", "row 300 "))) < len(text) / 5

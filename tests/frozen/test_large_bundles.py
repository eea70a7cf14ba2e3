"""A bundle's document is read a message at a time, however it is laid out."""

import codecs
import io
import json
import tracemalloc
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import DecodeError

from builders import fake_token
from sessionary import ReadOptions, SessionaryError, read, verify
from sessionary.bundle import scanner
from sessionary.bundle.outline import read_heading, read_outline
from sessionary.bundle.scanner import Scanner
from sessionary.events import Facts
from sessionary.providers.slicc import SliccStore
from sessionary.reading import row_source

SCALARS = st.none() | st.booleans() | st.integers() | st.floats(-1e99, 1e99) | st.text()
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner))


class Trickle(io.BytesIO):
    """Ends a block at every byte."""

    def read(self, size):
        return super().read(1 if self.tell() else 3)


@pytest.fixture
def members():
    with zipfile.ZipFile(Path(__file__).parent / "version_1/bundle.zip") as bundle:
        return {name: bundle.read(name) for name in bundle.namelist()}


@pytest.fixture
def text(members):
    return members["transcript.json"]


def zipped(members):
    with zipfile.ZipFile(path := Path("in.zip").absolute(), "w") as bundle:
        for name, content in members.items():
            bundle.writestr(name, content)
    return path


@settings(max_examples=60)
@given(st.lists(VALUES, max_size=4), st.sampled_from([None, 1]), st.booleans())
def test_values_are_found_wherever_a_block_ends(values, indent, is_ascii):
    source = json.dumps(values, indent=indent, ensure_ascii=is_ascii).encode()
    walk = Scanner(Trickle(source))
    found = [(walk.value(), walk.offset) for _ in walk.items()]
    assert [json.loads(value) for value, _ in found] == values
    assert all(source[:end].endswith(value) for value, end in found)


@pytest.mark.parametrize(
    "source",
    [b"", b"{", b'{"a"}', b'{"a":1,}', b'{"a":1 "b":2}', b"{1:2}", b'{"a":1,"a":1}', b"{}1"],
)
def test_what_is_not_one_object_is_refused(source):
    walk = Scanner(io.BytesIO(source))
    with pytest.raises(DecodeError):
        for _ in walk.members():
            walk.value()
        walk.finish()


@pytest.mark.parametrize(("start", "problem"), [(b"[[!", "invalid"), (b'["', "limit")])
def test_a_refusal_does_not_wait_for_the_end(monkeypatch, start, problem):
    monkeypatch.setattr(scanner, "MAX_VALUE_BYTES", 1 << 20)
    walk = Scanner(stream := io.BytesIO(start + b"a" * (8 << 20)))
    with pytest.raises(DecodeError, match=problem):
        [walk.value() for _ in walk.items()]
    assert stream.tell() < 4 << 20


@pytest.mark.parametrize(
    "layout",
    [
        lambda d: json.dumps(d, separators=(",", ":")).encode(),
        lambda d: codecs.BOM_UTF8 + json.dumps(d, indent="\t").replace("\n", "\r\n").encode(),
        lambda d: json.dumps(d).replace('"messages"', '"m\\u0065ssages"').encode(),
    ],
)
def test_layout_and_the_order_of_keys_change_nothing(text, layout):
    backwards = json.loads(text, object_pairs_hook=lambda pairs: dict(reversed(pairs)))
    outline = read_outline(file := io.BytesIO(source := layout(backwards)))
    assert outline.document == read_outline(io.BytesIO(text)).document
    assert read_heading(io.BytesIO(source)).session == outline.document.session
    for each in backwards["conversations"]:
        assert [*map(json.loads, outline.messages[each["id"]].read_from(file))] == each["messages"]


def test_damage_to_an_unsigned_bundle_is_not_blamed_on_its_writer(members):
    members["transcript.json"] += b" " * (3 << 20)
    path = zipped(members)
    path.write_bytes(path.read_bytes().replace(b'"sequence"', b"!sequence!", 1))
    with pytest.raises(SessionaryError) as caught:
        verify(path, allow_unsigned=True)
    assert caught.value.reason == "transfer-corrupt"


def test_a_page_learns_secrets_from_rows_that_it_does_not_keep(members, text, monkeypatch):
    monkeypatch.setattr(row_source, "NEAR", 1)
    value = "glaze7" + fake_token()[4:10]
    messages = (document := json.loads(text))["conversations"][0]["messages"]
    messages[0]["content"].append({"type": "text", "text": f"Try {value} then."})
    telling = {"content": [{"type": "text", "text": f"DB_PASSWORD={value}"}]}
    messages.append(messages[0] | telling | {"id": "last", "sequence": 99})
    path = zipped(members | {"transcript.json": json.dumps(document)})
    page = repr(read(path, ReadOptions(max_records=1)).messages)
    assert "Try ⟦REDACTED" in page


def test_memory_does_not_follow_the_document(members, text, monkeypatch):
    monkeypatch.setattr("mmap.mmap", None)  # Mapped pages would escape the count.
    messages = (document := json.loads(text))["conversations"][0]["messages"]
    long = messages[0] | {"content": [{"type": "text", "text": "clay " * 10_000}]}
    messages += [long | {"id": f"m{n}", "sequence": n} for n in range(100, 700)]
    path = zipped(members | {"transcript.json": json.dumps(document)})
    verify(path, allow_unsigned=True)  # Imports are not counted.
    tracemalloc.start()
    try:
        assert verify(path, allow_unsigned=True).messages > 600
        store, entry = SliccStore.around(str(path))
        assert sum(1 for _ in store.decode(store.session(entry), Facts())) > 600
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 4
    finally:
        tracemalloc.stop()

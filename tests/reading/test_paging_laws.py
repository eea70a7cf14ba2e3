"""Any sequence of page sizes, in either direction, gives exactly one whole read."""

import json
from itertools import cycle

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from builders import Claude, Codex
from sessionary.reading import file_source
from sessionary.reading.api import parse
from sessionary.reading.options import ReadOptions

NOISE = [b"", b"  \r", b"{torn", b"[1]", b'{"a":1}{"b":2}', b'{"x":"\xff"}', b"\0\0"]
SHOWN = {"include_tool_calls": True, "include_tool_results": True, "raw": True}

limits = st.fixed_dictionaries(
    {}, optional={"max_bytes": st.integers(1, 1500), "max_records": st.integers(1, 5)}
)
noise = st.lists(st.tuples(st.integers(0, 30), st.sampled_from(NOISE)), max_size=6)


def records_of(runtime, turns=3):
    if runtime == "cursor":
        roles = ("user", "assistant", "assistant") * turns
        said = [{"role": role, "message": {"content": f"m{n}"}} for n, role in enumerate(roles)]
        return [*said[:3], {"type": "turn_ended", "status": "error"}, *said[3:]]
    session = Claude() if runtime == "claude-code" else Codex()
    for turn in range(turns):
        session.user(f"q{turn} é").tool("Read", {"path": turn}, "out").assistant(f"a{turn}")
    return session.records


def walk(path, runtime, sizes, *, backward):
    found, position = [], {"from_end": backward}
    for size in cycle(sizes):
        found.append(page := parse(path, ReadOptions(**size, **position, **SHOWN), runtime=runtime))
        cursor = page.prev_cursor if backward else page.next_cursor
        if not cursor or (not backward and "incomplete-tail" in page.coverage.reasons):
            return found[::-1] if backward else found
        position = {"before_cursor" if backward else "cursor": cursor}
    raise AssertionError


def contents(pages):
    return (
        [(r.byte_start, r.byte_end, r.source_carrier, r.record) for p in pages for r in p.records],
        [(d.byte_start, d.byte_end, d.kind) for p in pages for d in p.diagnostics],
        [(m.role, m.kind, m.text) for p in pages for m in p.messages],
    )


@pytest.mark.parametrize("runtime", ["claude-code", "codex", "cursor"])
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    sizes=st.lists(limits, min_size=1, max_size=4),
    noise=noise,
    ending=st.sampled_from([b"\n", b"", b"\n\n", b'\n{"torn":']),
)
def test_pages_add_up_to_one_whole_read(tmp_path, runtime, sizes, noise, ending):
    lines = [json.dumps(record, ensure_ascii=False).encode() for record in records_of(runtime)]
    for index, line in noise:
        lines.insert(index, line)
    (path := tmp_path / "t.jsonl").write_bytes(b"\n".join(lines) + ending)
    whole = parse(path, ReadOptions(**SHOWN), runtime=runtime)
    ahead, back = (walk(path, runtime, sizes, backward=backward) for backward in (False, True))
    assert contents(ahead) == contents(back) == contents([whole])
    assert [record for page in ahead for record in page.records] == whole.records
    assert ahead[-1].next_offset == whole.next_offset
    for pages in (ahead, back):
        edges = [(page.coverage.from_byte, page.coverage.through_byte) for page in pages]
        assert [start for start, _ in edges] == [0, *(end for _, end in edges[:-1])]


@pytest.mark.parametrize("runtime", ["claude-code", "codex"])
@pytest.mark.parametrize("backward", [False, True])
def test_pages_agree_when_each_sees_only_part_of_the_file(tmp_path, monkeypatch, runtime, backward):
    path = tmp_path / "t.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in records_of(runtime, turns=12)))
    whole = parse(path, ReadOptions(**SHOWN), runtime=runtime)
    monkeypatch.setattr(file_source, "LEAST_CONTEXT", 2000)
    monkeypatch.setattr(file_source, "SEEN_WHOLE", 0)
    monkeypatch.setattr(file_source, "NEAR", 0)
    pages = walk(path, runtime, [{"max_records": 1}], backward=backward)
    assert contents(pages) == contents([whole])

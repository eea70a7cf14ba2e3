"""Every engine that seeks fixed texts gives the same answer."""

import pytest

from sessionary.privacy.needles import Needles


def matches(needles, data):
    return sorted((at, number) for number, starts in needles.find(data).items() for at in starts)


@pytest.mark.parametrize("more", [0, 100, 2000])
def test_overlapping_texts_are_found_however_many_and_however_late(make, more):
    texts = [b"sk-", b"sk-ant-", b"\\a.*", "é".encode(), b"-"]
    data = b"".join(make.choices([*texts, b" ", b"sk", b"SK-", b"a"], k=2000))
    places = range(len(data))
    wanted = [(at, n) for at in places for n, text in enumerate(texts) if data.startswith(text, at)]
    needles = Needles(texts + [b"absent%d" % number for number in range(more)])
    assert matches(needles, data) == wanted
    assert matches(needles, b" " * (20 << 20) + b"-") == [(20 << 20, 4)]
    assert matches(needles, data) == wanted
    assert matches(needles, b"nothing") == matches(needles, b"") == []


@pytest.mark.parametrize("lead", [0, 1 << 20])
def test_only_some_texts_are_found_in_any_case(lead):
    found = matches(Needles([b"Key"], in_any_case=[b"key"]), b" " * lead + b"KEY Key kEy")
    assert [(at - lead, number) for at, number in found] == [(0, 1), (4, 0), (4, 1), (8, 1)]

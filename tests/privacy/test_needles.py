"""Every engine that seeks fixed texts gives the same answer."""

import pytest

from sessionary.privacy.needles import Needles


@pytest.mark.parametrize("more", [0, 100, 2000])
def test_overlapping_texts_are_found_however_many_and_however_late(make, more):
    texts = [b"sk-", b"sk-ant-", b"\\a.*", "é".encode(), b"-"]
    data = b"".join(make.choices([*texts, b" ", b"sk", b"a"], k=2000))
    places = range(len(data))
    wanted = [(at, n) for at in places for n, text in enumerate(texts) if data.startswith(text, at)]
    needles = Needles(texts + [b"absent%d" % number for number in range(more)])
    assert sorted(needles.find(data)) == wanted
    assert needles.find(b" " * (20 << 20) + b"-") == [(20 << 20, 4)]
    assert sorted(needles.find(data)) == wanted
    assert needles.find(b"nothing") == []

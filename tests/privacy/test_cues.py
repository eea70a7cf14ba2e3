"""The short cuts by which cues are found lose none."""

from itertools import product

import pytest

from sessionary.privacy import cues
from sessionary.privacy.detector import built_in_rules
from sessionary.privacy.patterns import linear
from sessionary.privacy.rules.rule import TEXT_BREAK, Rule, Scan


def asked(rule, data):
    places = []
    examined = rule._replace(examine=lambda _scan, start: places.append(start))
    others = [Rule(cue, lambda *_: None) for cue in (["~"], "~")]
    cues.Cues([*others, examined]).follow(Scan(data, lambda _: []))
    return places


def test_a_rule_is_asked_wherever_its_pattern_matches(make):
    templates = make.templates("leaks.txt") + make.templates("harmless.txt")
    text = "".join(f"{make.fill(template)[0]}\n" for template in templates)
    data = "".join([text, text.upper(), text.lower(), text.title()]).encode()
    for rule in (rule for rule in built_in_rules() if rule.words):
        places = set(asked(rule, data))
        starts = [match.start() for match in linear(rule.cue).finditer(data)]
        assert starts, rule.cue
        assert [data[at : at + 40] for at in starts if not {at, at + 1} & places] == []


@pytest.mark.parametrize(
    "rule",
    [Rule(["key=1"], None), Rule("key=[0-9]", None), Rule(r"\bkey=[0-9]", None, words=["key"])],
)
def test_a_cue_is_found_once_wherever_a_window_ends(rule, monkeypatch):
    monkeypatch.setattr(cues, "_WINDOW", 16)
    for lead in range(40):
        assert asked(rule, b" " * lead + b"key=1 key=x \xff key=1") == [lead, lead + 14]


def test_no_cue_is_followed_across_a_break():
    """If one were, each word would cost a search of all the cuts after it."""
    runs = ["a", "A1", "=", '"', " ", "\n", "a ", "-", "a.", "[", "*"]
    for rule in (rule for rule in built_in_rules() if rule.words):
        pattern = linear(rule.cue)
        for word, link, run, end in product(rule.words, [" ", "=", '","', "("], runs, "1=\n"):
            rest = (TEXT_BREAK + b"\xff" + run.encode() * 9) * 3 + end.encode() * 2
            match = pattern.match(f"{word}{link}{run}".encode() + rest)
            assert not match or match[0].count(TEXT_BREAK) < 2


def test_a_cue_that_runs_into_the_next_cut_does_not_hide_it():
    rule = Rule("(?s)key.*=", None, words=["key"])
    assert asked(rule, b"key" + b" " * 1000 + b"key=") == [1003]


def test_the_end_of_a_text_reads_as_a_line_break():
    assert asked(Rule(r"key\n", None, words=["key"]), b"key key") == [4]

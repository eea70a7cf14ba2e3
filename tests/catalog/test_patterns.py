import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sessionary.catalog.blocks import SEPARATOR
from sessionary.catalog.patterns import expression, phrase
from sessionary.catalog.query import MAX_LENGTH, Query
from sessionary.errors import SessionaryError


@pytest.mark.parametrize(
    ("pattern", "yes", "no"),
    [
        ("a.b", "A\nB", "ab"),
        (r"\u00e9\u{1F6D2}\ud83d\uded2", "É🛒🛒", "e"),
        (r"(?<year>\d{4})\/\-", "2026/-", "26/-"),
        ("a[^]b", "a\nb", "ab"),
        ("a[]|b", "b", "a"),
        ("[[:x]y", "[y", "zy"),
        (r"a\sb[\s,]c", "a\u3000b\xa0c", "abc"),
        (r"\cJ\C\é", "\ncé", "\nxé"),
        (r"[(?=]\(?=", "?(=", "x"),
        (r"\p{Han}{2}", "合計", "ab"),
        (r"^b|c$", "ba", "ab\nca"),
    ],
)
def test_javascript_syntax(pattern, yes, no):
    assert expression(pattern).find(yes.encode())
    assert not expression(pattern).find(no.encode())


@pytest.mark.parametrize(
    ("pattern", "named"),
    [
        ("a(?=b)", "a lookahead"),
        ("a(?!b)", "a negative lookahead"),
        ("(?<=a)b", "a lookbehind"),
        ("(?<!a)b", "a negative lookbehind"),
        (r"(a)\1", "a backreference"),
        (r"(?<x>a)\k<x>", "a named backreference"),
        ("a{5000}", "repetition"),
        ("(a", "missing )"),
        ("a*", "empty text"),
        ("", "empty text"),
        (r"\ud83d", "no character"),
    ],
)
def test_a_refusal_names_the_construct(pattern, named):
    with pytest.raises(SessionaryError, match=re.escape(named)) as refusal:
        expression(pattern)
    assert refusal.value.code == "E_USAGE"


def test_a_pattern_that_backtracks_for_ever_ends():
    assert expression("(a+)+$").find(b"a" * 100_000 + b"!") is None


@given(st.text(r"ab\[](){}?<=!^$|*.u1", max_size=8))
def test_any_pattern_is_compiled_or_refused(pattern):
    try:
        assert not expression(pattern).matches_empty_text()
    except SessionaryError as error:
        assert error.code == "E_USAGE"


MESSAGES = st.lists(st.text("abAB \né", min_size=1, max_size=8), min_size=1, max_size=6)


def _matching(block, spans):
    return [block[start:end].decode() for start, end in spans]


@given(MESSAGES, st.sampled_from(["^a", "b$", "^a.*b$", "a.b", r"a\s+b", "(^| )b", "[^a]é", "ab"]))
def test_scanning_a_block_is_matching_each_message(messages, pattern):
    block = SEPARATOR.join(message.encode() for message in messages)
    plain = re.compile(pattern.replace("$", r"\Z"), re.IGNORECASE | re.DOTALL)
    assert _matching(block, expression(pattern).passages(block)) == [
        *filter(plain.search, messages)
    ]


@given(MESSAGES)
def test_words_are_together_only_within_one_message(messages):
    block = SEPARATOR.join(message.encode() for message in messages)
    found = Query("ab ba bb", (), is_literal=False).scan(block)
    expected = any(all(word in m.lower() for word in ("ab", "ba", "bb")) for m in messages)
    assert bool(found and found.is_together) == expected


@given(st.lists(MESSAGES), st.sampled_from([("a b", ()), ("ab", ()), (None, ("^a", "b$", "b"))]))
def test_scanning_many_blocks_at_once_is_scanning_each(threads, asked):
    query = Query(*asked, is_literal=False)
    blocks = [SEPARATOR.join(message.encode() for message in messages) for messages in threads]
    each = {index: found for index, block in enumerate(blocks) if (found := query.scan(block))}
    assert query.scan_each(blocks) == each


@given(st.text("iIİsSß'\u2019 \u3000丰", max_size=8), st.text("is' ", min_size=1, max_size=4))
def test_the_quick_form_of_words_has_the_same_matches(text, words):
    term, data = phrase(f"{words}s".split()), text.encode()
    assert term.suited_to(data).find(data) == term.find(data)


def test_the_longest_query_can_be_compiled():
    assert Query("İss'" * (MAX_LENGTH // 4), (), is_literal=False).scan(b"iss") is None


def test_a_refusal_quotes_the_pattern_as_it_was_typed(find):
    with pytest.raises(SessionaryError) as caught:
        find(p=r"\d{2000}")
    assert r"`\d{2000}`" in caught.value.message and "over 1,000" in caught.value.message

"""The redactor's promises, and the weak spots of SLICC's that it must not have."""

import base64
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builders import fake_token
from sessionary.events import Origin, ToolCall, ToolResult
from sessionary.privacy.markers import MARKER
from sessionary.privacy.redactor import Redactor
from sessionary.privacy.rules.rule import Scan
from sessionary.text import printable

R1, R2 = (f"⟦REDACTED:credential-pattern:r{number}⟧" for number in (1, 2))
K1 = "⟦REDACTED:known-secret:k1⟧"


def taught(*texts):
    redactor = Redactor()
    for text in texts:
        redactor.learn(text)
    return redactor


def test_a_value_seen_once_is_gone_everywhere(make):
    password = make.password()
    redactor = taught(f"I typed {password} here.", f"DB_PASSWORD={password}")
    assert redactor.redact(f"I typed {password} here.") == f"I typed {R1} here."
    assert redactor.redact(f"{fake_token()} {password}") == f"{R2} {R1}"
    assert [redaction.category for redaction in redactor.redactions] == ["password", "api-key"]


def test_screening_spares_nothing_that_would_be_redacted_by_itself(make, disguises):
    templates = make.templates("leaks.txt") + make.templates("harmless.txt")
    for disguise in disguises.values():
        texts = [disguise(make.fill(template)[0]) for template in templates]
        make.shuffle(texts)
        events = [
            make.choice([ToolResult(Origin(), "", t), ToolCall(Origin(), "", "", {"command": t})])
            for t in texts
        ]
        redactor = Redactor()
        for event in events:
            redactor.learn_event(event)
        spared = [
            t
            for t, is_suspect in zip(texts, redactor.screen(events), strict=True)
            if not is_suspect
        ]
        assert len(spared) > 50
        assert [text for text in spared if Redactor().redact(text) != text] == []


def test_an_ordinary_word_goes_only_where_it_is_a_password():
    redactor = taught(line := "PASSWORD=sunshine", "What sunshine!")
    assert redactor.redact(line) == f"PASSWORD={R1}"
    assert redactor.redact("What sunshine!") == "What sunshine!"


def test_a_learned_token_is_known_when_cut_short(make):
    token = make.chars("h", 40)
    assert taught(f"api_key={token}").redact(f"it starts {token[:24]}…") == f"it starts {R1}…"


def test_what_was_learned_can_be_recalled(make):
    password, texts = make.password(), ["password: 'abc'", "plain abc"]
    redactor = Redactor()
    redactor.recall(taught(f"password={password}", *texts).learned())
    redacted = [redactor.redact_learned(text) for text in (f"a {password}", *texts)]
    assert redacted == [f"a {R1}", f"password: '{R2}'", "plain abc"]


@pytest.mark.parametrize("secret", ['pa"ss\\w/rd +é9', "first line\nsecond 22", "plain-Secret-77"])
def test_a_known_secret_is_found_in_each_form(secret):
    data = secret.encode()
    once = json.dumps(secret)[1:-1]
    forms = [secret, once, json.dumps(once)[1:-1], quote(secret, safe=""), quote_plus(secret)]
    for form in (*forms, quote(quote(secret)), data.hex(), data.hex().upper()):
        assert Redactor([secret]).redact(f"a {form} b") == f"a {K1} b"
    for before in range(6):
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            encoded = encode(b"\xff" * before + data + b"\xfe\xfd").decode()
            out = Redactor([secret]).redact(encoded)
            assert K1 in out
            assert len(out.replace(K1, "")) <= before * 4 / 3 + 8


def test_a_known_secret_is_found_across_wrapped_base64():
    secret = "plain-Secret-77"
    wrapped = base64.encodebytes(f"{'a line of text, ' * 3}{secret} and more".encode()).decode()
    assert Redactor([secret]).redact(wrapped) == f"{K1}\n"


def test_a_secret_that_begins_with_another_leaves_no_tail():
    assert Redactor(["walrus-17", "walrus-17-igloo"]).redact("walrus-17-igloo") == K1


@pytest.mark.parametrize("trivial", ["", "true", "3000", "user", "secret", "production"])
def test_a_trivial_secret_shreds_nothing(trivial):
    text = f"true user on 3000 in production has a secret {K1}"
    assert Redactor([trivial]).redact(text) == text


@pytest.mark.parametrize(
    "template",
    [
        "GITHUB_TOKEN=«a20»",
        "client_secret=«a20»",
        "apiKey: «a20»",
        "X-Api-Key: «a20»",
        "--password «pw»",
        "sk-proj-«a12»_«a30»",
        "sk-ant-api03-«a12»_«a30»",
        'password="«pw» «pw»"',
        "token=AKIA«N16»/«a12»",
        "Authorization: Bearer demo.value.«~n0»only«n4»",
    ],
)
def test_no_tail_is_left(make, template):
    text, values = make.fill(template)
    assert not any(value in Redactor().redact(text) for value in values)


@pytest.mark.parametrize(
    "forgery",
    [
        "⟦REDACTED:api-key:{}⟧",
        "⟦REDACTED:{}:r1⟧",
        "⟦REDACTED:known-secret:k1 {}⟧",
        K1 + "{}",
        "password=" + K1 + "{}",
    ],
)
def test_a_forged_marker_hides_nothing(forgery):
    assert fake_token() not in Redactor().redact(forgery.format(fake_token()))
    known = "walrus-igloo-parrot"
    assert known not in Redactor([known]).redact(forgery.format(known))


def test_a_marker_inside_a_credential_does_not_save_it(make):
    token, first, second = fake_token(), make.chars("b", 64), make.chars("b", 64)
    assert Redactor().redact(f"{token[:12]}{K1}{token[12:]}") == R1
    key = f"-----BEGIN PRIVATE KEY-----\n{first}\n{K1}\n{second}\n-----END PRIVATE KEY-----"
    assert Redactor().redact(key).split("\n")[1:-1] == [R1]
    assert "Walrus77" not in Redactor().redact(f'password="{K1} Walrus77igloo"')


def test_earlier_markers_keep_their_ids():
    redactor = taught(fake_token(), R1)
    text = redactor.redact(fake_token()) + redactor.redact(R1)
    assert [(found.id, found.detector) for found in redactor.markers_in(text)] == [
        ("r2", "credential-pattern"),
        ("r1", "pre-obfuscated"),
    ]
    assert [found.category for found in redactor.redactions] == ["api-key", "redacted-earlier"]


def test_a_terminal_link_is_searched_too():
    assert fake_token() not in Redactor().redact(f"\x1b]8;;https://a/?t={fake_token()}\x07link")


def test_json_keys_speak_for_their_values_and_are_redacted_themselves(make):
    token, digest = fake_token(), make.chars("h", 32)
    given = {"password": "x", "count": 3, token: 1, token.encode().hex(): 2, "key": "Enter"}
    assert Redactor().redact_json(given) == {
        "password": R1,
        "count": 3,
        R2: 1,
        f"{R2} (3)": 2,
        "key": "Enter",
    }
    assert Redactor().redact_json({"env": [{"name": "API_KEY", "value": digest}]}) == {
        "env": [{"name": "API_KEY", "value": R1}]
    }
    assert Redactor().redact_json({"password": 48151623}) == {"password": R1}


def test_an_id_may_look_random_but_not_hold_a_token(make):
    call_id = make.chars("a", 40)
    assert Redactor().redact_id(call_id) == call_id
    assert Redactor().redact_id(fake_token()) == R1
    assert Redactor([call_id[:24]]).redact_id(f"call_{call_id[:24]}") == f"call_{K1}"


PIECES = [
    "password",
    "token",
    "=",
    ": ",
    '"',
    "'",
    "\\",
    "\\n",
    "\n",
    " ",
    "%2F",
    "%",
    "&amp;",
    "é",
]
PIECES += ["\x1b[1m", "\x1b]", "\x07", "\0", "\ud800", "⟦", K1, "://", "@", "|", ",", "aB3dE5gH7j"]
PIECES += ["-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----", "kind: Secret", "data:", "<"]
noise = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=14).map("".join)


@settings(max_examples=400)
@given(noise, noise)
def test_a_token_goes_whatever_surrounds_it(before, after):
    out = Redactor().redact(f"{before} \n {fake_token()} \n {after}")
    assert fake_token()[8:24] not in out + printable(out)


@settings(max_examples=400)
@given(noise)
def test_all_but_the_values_is_suspect_in_order(text):
    position = 0
    for piece in MARKER.split(Redactor().redact(text))[::3]:
        position = text.index(piece, position) + len(piece)


@pytest.mark.parametrize(
    "unit",
    [
        "ey",
        "eyJ",
        "password=",
        "token=a1 ",
        "sk-",
        "aB3-",
        "aB3dE5",
        "://a:",
        "echo ",
        "\\",
        "key ",
    ],
)
def test_work_grows_in_step_with_repetitive_input(unit, monkeypatch):
    asked = []
    ask = Scan.ask
    monkeypatch.setattr(Scan, "ask", lambda *arguments: asked.append(1) or ask(*arguments))
    Redactor().redact(unit * 1000)
    once = len(asked)
    Redactor().redact(unit * 4000)
    assert len(asked) - once <= 4.1 * once + 4

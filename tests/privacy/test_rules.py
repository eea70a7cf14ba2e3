"""What the rules catch and spare, in every disguise."""

import base64
import subprocess
import sys
import textwrap

import pytest

from builders import fake_token
from sessionary.privacy.redactor import Redactor
from sessionary.privacy.views import readings

MARKER = "⟦REDACTED:credential-pattern:r1⟧"


def redact(text):
    return Redactor().redact(text)


def survives(values, redacted):
    """Whether ten characters in a row of any value can still be read."""
    views = [view.data.decode(errors="replace") for view in readings(redacted.encode())]
    runs = (value[i : i + 10] for value in values for i in range(max(1, len(value) - 9)))
    return any(run in view for run in runs for view in views)


def test_every_kind_of_leak_is_caught(make):
    missed = []
    for template in make.templates("leaks.txt"):
        cases = [make.fill(template) for _ in range(5)]
        if sum(survives(values, redact(text)) for text, values in cases) > 1:
            missed.append(template)
    assert missed == []


@pytest.mark.parametrize(
    ("template", "most_missed"),
    [
        ("api_key=«u20»", 0.005),
        ("password: -«u15»", 0.04),
        ("DB_PASSWORD=-«pw»", 0.02),
        ('client_secret = "«n4»/«a11»"', 0.08),
        ("password = «l20»", 0.03),
        ("define('DB_PASSWORD', '«l12»');", 0.01),
        ("the API key is «l24»", 0.04),
        ("DB_PASSWORD=«s16»", 0.03),
        ("client_secret: «s24»", 0.04),
        ("the password is «s16»", 0.04),
        ("mysql -u app -p«s20» shop", 0.03),
        ("echo -n zylo_live_«a24» | wc -c", 0.01),
        ("use zylo_live_«n20» here", 0.03),
        ("use zylo_sk_«b24» here", 0.03),
    ],
)
def test_few_values_escape_by_the_luck_of_their_characters(make, template, most_missed):
    cases = [make.fill(template) for _ in range(600)]
    assert sum(survives(values, redact(text)) for text, values in cases) <= most_missed * 600


def test_leaks_are_caught_in_every_disguise(make, disguises):
    templates = make.templates("leaks.txt")
    for name, disguise in disguises.items():
        cases = [(disguise(text), values) for text, values in map(make.fill, templates)]
        missed = [t for t, values in cases if (out := redact(t)) == t or survives(values, out)]
        assert len(missed) <= 0.03 * len(cases), (name, missed)


def test_look_alikes_are_spared_in_every_disguise(make, disguises):
    for name, disguise in disguises.items():
        texts = [disguise(make.fill(template)[0]) for template in make.templates("harmless.txt")]
        assert [text for text in texts if redact(text) != text] == [], name


def test_redacting_twice_changes_nothing(make, disguises):
    for disguise in disguises.values():
        for template in make.templates("leaks.txt"):
            once = redact(disguise(make.fill(template)[0]))
            assert redact(once) == once


def test_redacting_twice_changes_nothing_in_spliced_texts(make, disguises):
    templates = make.templates("leaks.txt") + make.templates("harmless.txt")

    def piece():
        text = make.fill(make.choice(templates))[0]
        text = make.choice(list(disguises.values()))(text) if make.random() < 0.2 else text
        cut = make.randint(0, len(text))
        return make.choice([text, text, text[:cut], text[cut:]]) + make.choice(["", "", " ", "\n"])

    for _ in range(4000):
        once = redact(piece() + piece() + piece())
        assert redact(once) == once


@pytest.mark.parametrize("lead", ["The password is ", "password: ", "sign in as sam / "])
def test_the_name_of_a_removed_value_is_no_password(lead):
    assert redact(f"{lead}S3_SECRET={MARKER}") == f"{lead}S3_SECRET={MARKER}"


@pytest.mark.parametrize("value", ["4160Aspenhill", "$ierr@Onyx25", "Cinder=2878", "rMbhLw^zkulF"])
@pytest.mark.parametrize("template", ["the password is `{}`", 'SIGNING_KEY = "{}"'])
def test_a_password_may_resemble_an_amount_a_variable_or_a_setting(template, value):
    assert redact(template.format(value)) == template.format(MARKER)


def test_a_token_with_joints_is_caught_wherever_a_line_wraps(make):
    lead = "the upstream service was called with zq."
    token = f"{make.chars('a', 16)}.{make.chars('a', 40)}"
    for cut in (*range(9, 16), *range(23, 46)):
        assert not survives([token], redact(f"{lead}{token[:cut]}\n{token[cut:]}")), cut


@pytest.mark.parametrize(
    "template",
    [
        "Server=db;User Id=sa;Password=«pw»;Encrypt=true",
        "https://example.org/a?access_token=«a32»&page=2",
        '{"user": "sam", "password": "«pw»", "port": 1}',
        "postgres://app:«pw»@db:5432/app",
        "Authorization: Bearer «u40»⏎Accept: */*",
        "Cookie: theme=dark; sessionid=«n32»; lang=en",
        "My password is «pw». Thanks.",
        "connect(password='«pw»', port=1)",
        "<password>«pw»</password>",
        "mysql -u root -p«pw» shop",
    ],
)
def test_only_the_value_goes(make, template):
    text, (value,) = make.fill(template)
    assert redact(text) == text.replace(value, MARKER)


@pytest.mark.parametrize("value", ['a"b c&d', "p@ss/w:rd#1", "Zoë-пароль-9", "two words 9", "x"])
def test_a_quoted_password_may_hold_anything(value):
    escaped = value.replace('"', '\\"')
    assert redact(f'password = "{escaped}";') == f'password = "{MARKER}";'


@pytest.mark.parametrize("word", ["secret", "changeme", "admin"])
def test_a_plain_word_goes_from_a_real_url_and_stays_elsewhere(word):
    text = "postgres://shop:{}@db.shop.io/app has the word {}"
    assert redact(text.format(word, word)) == text.format(MARKER, word)


def test_a_vendors_token_is_caught_wherever_a_line_wraps_it(make):
    token = f"xkey{'sib'}-{make.chars('h', 64)}-{make.chars('a', 16)}"
    for cut in range(8, len(token)):
        assert redact(f"Sent {token[:cut]}\n{token[cut:]} today") == f"Sent {MARKER} today"


@pytest.mark.parametrize("joint", ["\n", "\\\n", '" + "', '"\n    "', "\u200b", "\x1b[0m"])
def test_a_token_is_caught_when_broken_in_two(make, joint):
    first, second = make.chars("a", 18), make.chars("a", 18)
    out = redact(f'The deploy script uses "gh{"p"}_{first}{joint}{second}" today')
    assert out == f'The deploy script uses "{MARKER}" today'


@pytest.mark.parametrize("template", ["sk_«h48»", "CLOJARS_«h60»", "zylo_live_«a32»", "«a48»"])
@pytest.mark.parametrize("cut", [17, 22, 29])
def test_a_token_is_caught_wherever_a_line_wraps(make, template, cut):
    token, _ = make.fill(template)
    lead = "the upstream service was called with "
    assert redact(f"{lead}{token[:cut]}\n{token[cut:]}") == lead + MARKER


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("run --password {} now", "x"),
        ("my password is {}", "sunshine"),
        ("The password is {}, keep it safe", "Swordfish"),
        ("I changed the password to {} yesterday", "violinwalrusyogurt"),
        ("log in with password {} please", "ViolinWalrusYogurt"),
        ('props.put("password", "{}")', "ViolinWalrusYogurt"),
        ("password: >-\n  {}", "ViolinWalrusYogurt"),
        ("user,password\nsam,{}", "violinwalrusyogurt"),
        ('{{"client_secret": "{}"}}', "sunshine"),
        ("X-Api-Key: {}", "sunshine"),
        ('password: "{}"', "open the door"),
        ("<pre>password={}</pre>", "violinwalrusyogurt"),
        ("PASSWORD: ${{POSTGRES_PASSWORD:-{}}}", "violinwalrusyogurt"),
        ("keytool -list -storepass {}", "Violin-Walrus-Yogurt0"),
        ("password = {}", "-violin-walrus-yogurt-igloo"),
        ("run --password {} now", "-Violin2031Walrus99igloo"),
        ("password: {}", "walrusBase64"),
    ],
)
def test_a_credential_may_be_plain_words(template, value):
    assert redact(template.format(value)) == template.format(MARKER)


def test_a_value_that_ends_in_a_line_break_does_not_run_into_the_next_key():
    text = '{{\n "password": "{}\\n",\n "user": "sam"\n}}'
    assert redact(text.format("Walrus77igloo")) == text.format(MARKER)


@pytest.mark.parametrize("quote", "\"'`")
def test_a_bare_password_goes_whole_whatever_quotes_it_holds(make, quote):
    password = quote.join(make.chars("a", 9) for _ in range(12))
    assert redact(f"curl -u sam:{password} host") == f"curl -u sam:{MARKER} host"


def test_a_cut_colour_code_hides_no_token(make):
    token = "gh" + "p_" + make.chars("h", 36)
    assert not survives([token[4:]], redact(f"x \x1b[1;{token}"))


def test_encoded_text_is_searched(make):
    text, values = make.fill("# settings for the staging database⏎" * 2 + "DB_PASSWORD=«pw»⏎")
    data = text.encode()
    dump = "\n".join(f"{i:08x}: {data[i : i + 16].hex(' ', -2)}" for i in range(0, len(data), 16))
    for encoded in (
        data.hex(),
        dump,
        base64.encodebytes(data).decode().strip(),
        base64.b64encode(base64.b64encode(data)).decode(),
        base64.b64encode(text.encode("utf-16-le")).decode(),
    ):
        assert redact(f"x\n{encoded}\ny z") == "x\n⟦REDACTED:credential-pattern:r1⟧\ny z"
    for spelled in (
        "".join(f"\\u{ord(c):04x}" for c in text),
        "".join(f"&#{ord(c)};" for c in text),
        text.encode("utf-16-le").decode(),
    ):
        assert not survives(values, redact(spelled))


def test_any_key_of_a_kubernetes_secret_is_a_credential(make):
    password = make.password()
    stored = base64.b64encode(password.encode()).decode()
    manifest = f"data:\n  smtp: {stored}\n  username: YWRtaW4=\nkind: Secret\nmetadata:\n  name: a1"
    assert redact(manifest) == manifest.replace(stored, MARKER)
    assert password not in redact(f"{manifest}\n\nIt decodes to {password}.")


LAYOUTS = {
    "whole": lambda head, lines, foot: "\n".join([head, *lines, foot]),
    "no footer": lambda head, lines, foot: "\n".join([head, *lines[:5]]),
    "no header": lambda head, lines, foot: "\n".join([*lines[3:], foot]),
    "one line": lambda head, lines, foot: " ".join([head, *lines, foot]),
    "unbroken": lambda head, lines, foot: "".join([head, *lines, foot]),
    "encrypted": lambda head, lines, foot: "\n".join(
        [head, "Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,00", "", *lines, foot]
    ),
    "in code": lambda head, lines, foot: " +\n".join(f'  "{x}\\n"' for x in [head, *lines, foot]),
    "commented": lambda head, lines, foot: "\n".join(f"# {x}" for x in [head, *lines, foot]),
    "cut in the middle": lambda head, lines, foot: "\n".join(
        [head, *lines[:3], "... [12 lines truncated] ...", *lines[-3:], foot]
    ),
    "putty": lambda head, lines, foot: "\n".join(["Private-Lines: 9", *lines, "Private-MAC: 0"]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("label", ["PRIVATE KEY", "EC PRIVATE KEY", "PGP PRIVATE KEY BLOCK"])
def test_private_keys_go_however_they_are_laid_out(make, disguises, label, layout):
    lines = textwrap.wrap(base64.b64encode(make.randbytes(590)).decode(), 64)
    key = LAYOUTS[layout](f"-----BEGIN {label}-----", lines, f"-----END {label}-----")
    for name in disguises.keys() - {"base64"}:
        out = redact(disguises[name](f"first words\n{key}\nlast words"))
        assert not survives(lines, out), name
        assert out.count("words") == 2 or name == "coloured"


def test_a_key_without_its_armour_is_known_by_its_first_bytes(make):
    der = bytes.fromhex("302e020100300506032b657004220420") + make.randbytes(32)
    assert redact(f"id: {base64.b64encode(der).decode()}") == "id: ⟦REDACTED:credential-pattern:r1⟧"


def test_a_seed_phrase_goes_whole():
    words = "anchor bishop carrot dolphin engine forest guitar hammer igloo jacket kitten ladder"
    assert redact(f"My seed phrase is {words}.") == (
        "My seed phrase is ⟦REDACTED:credential-pattern:r1⟧."
    )


def test_leakbench(shared, cli, project):
    def bench(*arguments):
        argv = [sys.executable, shared / "tools/leakbench.py", *arguments]
        return subprocess.run(argv, capture_output=True, text=True, check=True).stdout

    bench("make", "--seed", "71", project)
    cli.data("export", project / "leaks.jsonl", "--out", "leaks.zip")
    recall, lost, missing = map(float, bench("score", project, "leaks.zip").split()[-5::2])
    assert (recall >= 0.99, lost <= 0.01, missing) == (True, True, 0)


@pytest.mark.parametrize(
    "template",
    [
        "api_key={}",
        "PASSWORD={}",
        "password: {}",
        "apiKey: '{}'",
        "run --password {} now",
        "the password is `{}`",
        "-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----",
    ],
)
def test_a_credential_may_be_words_run_together(template):
    assert redact(template.format("mysupersecretword")) == (template.format(MARKER))


@pytest.mark.parametrize("password", ["pizza-zebra-meadow", "Appl3.amber7", "K<2Bqd&&Cf(T3z"])
def test_a_password_with_a_piece_of_syntax_in_it_goes_whole(password):
    assert redact(f"user=app password={password} db=shop") == f"user=app password={MARKER} db=shop"


def test_a_registry_login_goes_however_little_its_base64_looks_random():
    login = base64.b64encode(b"willow:" + b"DEDEBEDEHEBEDEBEDE").decode()
    assert redact(f'"auth": "{login}"') == f'"auth": "{MARKER}"'


def test_a_forged_marker_is_no_placeholder():
    assert redact("DB_PASSWORD=⟦REDACTED:x:Hidden88yy⟧") == f"DB_PASSWORD={MARKER}"


@pytest.mark.parametrize(
    "text",
    ["user: ann\npass: {}", "ENV ADMIN_PASSWORD {}", "machine a.example login ann password {}"],
)
def test_a_plain_word_goes_where_it_can_only_be_a_password(text):
    assert redact(text.format("walrusigloo")) == text.format(MARKER)


@pytest.mark.parametrize("code", ["\x1b[", "\\u001b[", "\\e[1;", "\x1b[ \x1b[1s ", "\\u001b]0;"])
def test_a_terminal_code_that_was_cut_short_hides_no_token(code):
    assert redact(f"{code}{fake_token()} \a") == f"{code}{MARKER} \a"


def test_markers_between_the_pieces_of_a_value_hide_none_of_them(make):
    pieces = [make.password() for _ in range(30)]
    assert not survives(pieces, redact(f'"password": "{MARKER.join(pieces)}"'))


def test_an_app_password_goes_with_all_its_groups(make):
    groups = " ".join(make.chars("l", 4).lower() for _ in range(4))
    assert redact(f"my app password for mail: {groups}") == f"my app password for mail: {MARKER}"

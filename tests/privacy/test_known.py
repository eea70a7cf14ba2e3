"""Where known secrets and the user's own rules come from."""

import hmac
import os
import re
import stat

import pytest

from builders import Claude
from sessionary import scan
from sessionary.errors import SessionaryError
from sessionary.places import Places
from sessionary.privacy import rules_fingerprint
from sessionary.privacy.redactor import Redactor
from sessionary.privacy.store import add_secret, import_secrets, list_secrets

SECRET = "walrus igloo 77"
K1 = "⟦REDACTED:known-secret:k1⟧"


def redact(text, project=None):
    return Redactor.for_project(Places(), project and str(project)).redact(text)


def test_the_environment_gives_its_secret_named_values(monkeypatch):
    variables = {
        "ACME_TOKEN": SECRET,
        "DATABASE_URL": "postgres://app:Parrot-19@db/app",
        "DB_PASSWORD": "postgres",
        "USE_AUTH_TOKEN": "true",
        "PWD": "/srv/app1",
        "SSH_KEY": "/etc/ssh/id_ed25519",
        "EDITOR": "vim-nightly2",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    harmless = "postgres true /srv/app1 /etc/ssh/id_ed25519 vim-nightly2"
    assert redact(f"{SECRET} Parrot-19 {harmless}") == f"{K1} {K1.replace('1', '2')} {harmless}"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_projects_env_files_are_read(project, encoding):
    (project / ".git").mkdir()
    (project / "web").mkdir()
    (project / ".env.local").write_text(f'export API_KEY="{SECRET}"\r\nPORT=3000\r\n', encoding)
    (project / ".env.example").write_text("API_KEY=Parrot-19")
    assert redact(f"{SECRET} 3000 Parrot-19", project / "web") == f"{K1} 3000 Parrot-19"


@pytest.mark.parametrize(
    ("folder", "is_read"),
    [("backend", True), ("apps/web", True), ("node_modules", False), ("lib/old", False)],
)
def test_a_repositorys_packages_have_env_files_too(project, folder, is_read):
    (project / folder).mkdir(parents=True)
    (project / folder / ".env").write_text(f'API_KEY="{SECRET}"')
    assert redact(SECRET, project) == SECRET
    (project / ".git").mkdir()
    assert redact(SECRET, project) == (K1 if is_read else SECRET)


@pytest.mark.parametrize(
    "stored",
    ['"{}"', "export DB='{}'", "DB={}", "postgres://app:{}@db/shop", "first line\n{}\nlast line"],
)
def test_a_stored_value_protects_the_secret_inside_it(stored):
    add_secret("A", stored.format("Parrot-19"))
    assert redact("the first line is Parrot-19") == f"the first line is {K1}"


def test_a_known_secret_is_seen_through_a_shells_escapes():
    add_secret("A", SECRET)
    assert redact(SECRET.replace(" ", "\\ ")) == K1


def test_a_rule_removes_the_first_group_that_takes_part(configure):
    configure("[[redaction.rules]]\nname = 'a'\npattern = 'one (x+)|two (y+)|z+'")
    assert re.sub("⟦.*?⟧", "_", redact("one xx, two yy, zz")) == "one _, two _, _"


def test_a_changed_source_is_seen_at_once(project):
    before = Redactor.for_project(Places(), str(project)).setup
    assert Redactor.for_project(Places(), str(project)).setup == before
    (project / ".env").write_text(f"TOKEN={SECRET}")
    assert Redactor.for_project(Places(), str(project)).setup != before


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes here")
def test_a_hostile_project_is_harmless(project):
    os.mkfifo(project / ".env")
    (project / ".env.d").mkdir()
    with (project / ".env.big").open("wb") as file:
        file.truncate(1 << 32)
    for folder in (project, project / "gone", "relative", "/a\0b", "/" + "x" * 9000, "/\ud800"):
        assert redact("hello", folder) == "hello"


def test_sliccs_secrets_and_their_masks_share_a_marker(home):
    value = "sk-" + 'ab"cd efgh'
    (home / ".slicc").mkdir()
    (home / ".slicc/session-id").write_text("mask-id\n")
    stored = value.replace('"', '\\"')
    (home / ".slicc/secrets.env").write_text(f'A="{stored}"\nA_DOMAINS=api.example.org\n')
    mask = "sk-" + hmac.digest(b"mask-idA", value.encode(), "sha256").hex()[: len(value) - 3]
    redactor = Redactor.for_project(Places(home=home.parent / "project"))
    assert redactor.redact(f"{value} {mask} api.example.org") == f"{K1} {K1} api.example.org"


def test_the_configuration_adds_files_rules_and_exceptions(configure):
    before = rules_fingerprint(Places())
    folder = configure("""
        [redaction]
        secret_files = ["team.env"]
        allow = ["demo-pass-1"]
        allow_patterns = ['fixture-\\d+']
        rules = [{ name = "badge", pattern = 'badge (\\d{4})' }]
    """)
    (folder / "team.env").write_text(f"ANY_NAME='{SECRET}'")
    allowed = "password=demo-pass-1 token=fixture-22"
    assert redact(f"{SECRET} badge 1234 {allowed}") == (
        f"{K1} badge ⟦REDACTED:credential-pattern:r1⟧ {allowed}"
    )
    assert rules_fingerprint(Places()) != before


@pytest.mark.parametrize(
    "table",
    [
        'secret_files = ["missing.env"]',
        'secret_files = ["."]',
        'secret_files = ["list.json"]',
        'secret_file = ["typo.env"]',
        "[redactions]\nallow = []",
        'rules = [{ name = "a", pattern = "(?<=x)y" }]',
        'rules = [{ name = "<a>", pattern = "y" }]',
        "allow = [",
    ],
)
def test_a_source_that_cannot_be_read_stops_an_export(configure, cli, home, project, table):
    (configure(f"[redaction]\n{table}") / "list.json").write_text('{\n"a": "b c="\n}')
    path = Claude().user("hello").save(home)
    error = cli.error("export", path, "--out", "a.md")
    assert error["reason"] == "redaction-unavailable" and "[slicc] takes" not in str(error)
    assert list(project.iterdir()) == []


def test_a_damaged_store_is_never_taken_for_an_empty_one():
    add_secret("A", SECRET)
    (Places().folder("config") / "secrets.json").write_text("{")
    with pytest.raises(SessionaryError) as failure:
        redact("hello")
    assert failure.value.reason == "redaction-unavailable"


def test_secrets_are_added_listed_and_removed_without_being_shown(cli):
    runs = [cli("secrets", "add", "A", input=f"{SECRET}\r\n"), cli("secrets", "list", "--json")]
    assert [run.returncode for run in runs] == [0, 0]
    assert SECRET not in "".join(run.stdout + run.stderr for run in runs)
    assert stat.S_IMODE((Places().folder("config") / "secrets.json").stat().st_mode) == 0o600
    assert redact(SECRET) == K1
    assert cli("secrets", "add", "A", input="Parrot-19").stdout == "replaced A\n"
    assert cli.data("secrets", "remove", "A")["name"] == "A"
    assert (list_secrets(), redact(SECRET)) == ([], SECRET)


@pytest.mark.parametrize("arguments", [["A", "Parrot-19"], ["A=Parrot-19"], ["A", "--v=Parrot-19"]])
def test_a_value_is_refused_as_an_argument_and_not_repeated(cli, arguments):
    done = cli("secrets", "add", *arguments, input=SECRET)
    assert (done.returncode, list_secrets()) == (1, [])
    assert "Parrot-19" not in done.stdout + done.stderr


def test_trivial_values_are_not_stored(project):
    with pytest.raises(SessionaryError, match="too short or too common"):
        add_secret("A", "true")
    (project / "a.env").write_text(f'A="{SECRET}"\nPORT=3000\nMODE=production\nB="open 12345\n')
    imported = import_secrets("a.env")
    assert [secret.name for secret in imported.added] == ["A", "B"]
    assert imported.skipped == ["MODE", "PORT"]


def test_each_batch_reads_each_projects_secrets_afresh(home, project):
    Claude().user(f"It is {SECRET}").save(home)
    Claude(cwd=str(home)).user(f"Not ours: {SECRET}").save(home)
    Claude().user(f"Still {SECRET}").save(home)
    places = Places()
    assert scan(places=places).findings == []
    (project / ".env").write_text(f"TOKEN={SECRET}")
    [found] = scan(places=places).findings
    assert len(found.sessions) == 2

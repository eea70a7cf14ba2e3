import json
import re
import subprocess
import tempfile
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import quote, urlsplit

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from builders import Claude
from sessionary.web import views
from sessionary.web.keys import key_of
from sessionary.web.server import serve

PATHS = ["/", "/frozen", "/search", "/session", "/download", "/static/web.css", "/nothing"]


def get(url, path="/", query="", token=None, **headers):
    address = urlsplit(url)
    token = address.query if token is None else token
    with closing(HTTPConnection(address.netloc, timeout=30)) as connection:
        connection.request("GET", f"{path}?{query}&{token}", headers=headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        return response


def exported(url, key, form="markdown"):
    """The last news of an export."""
    address = url.replace("http", "ws", 1).replace("/?", f"/export?key={key}&format={form}&")
    with connect(address) as socket:
        return next(news for news in map(json.loads, socket) if "type" in news)


def test_it_listens_on_loopback_with_a_fresh_token(url):
    with serve() as other:
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{32}", other.url)
        assert get(url, token=urlsplit(other.url).query).status == 403


@pytest.mark.parametrize("token", ["", "token=", "token=wrong", "token=%C3%A9%FF"])
def test_nothing_is_served_without_the_token(url, token):
    assert {get(url, path, token=token).status for path in PATHS} == {403}


def test_other_hosts_and_origins_are_refused(url):
    port = urlsplit(url).port
    assert get(url, Host=f"localhost:{port}", Origin=f"http://localhost:{port}").status == 200
    assert get(url, Host=f"rebound.invalid:{port}").status == 403
    for origin in ("https://other.invalid", "null", f"http://127.0.0.1:{port + 1}"):
        assert get(url, Origin=origin).status == 403


def test_sockets_are_guarded_alike(url):
    address = url.replace("http", "ws", 1).replace("/?", "/export?")
    for wrong, origin in ((address[:-1], None), (address, "https://other.invalid")):
        with pytest.raises(InvalidStatus, match="403"), connect(wrong, origin=origin):
            pass


def test_pages_are_neither_stored_nor_framed_and_set_no_cookie(url):
    headers = get(url).headers
    assert headers["Cache-Control"] == "no-store"
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
    assert "Set-Cookie" not in headers


def test_no_path_that_a_request_names_is_read(url, home):
    listed = Claude().user("Listed").assistant("Yes").save(home)
    outside = home / "outside.jsonl"
    outside.write_bytes(listed.read_bytes())
    assert get(url, "/session", f"key={key_of(str(listed), listed.stem)}").status == 200
    for key in (quote(str(listed)), quote(str(outside)), key_of(str(outside), outside.stem)):
        assert get(url, "/session", f"key={key}").status == 404
        assert get(url, "/download", f"ticket={key}").status == 404
        assert exported(url, key)["type"] == "Failure"
    assert get(url, "/static/../server.py").status == 404


@pytest.mark.parametrize(
    ("path", "query"), [("/session", "page=x"), ("/", "limit=-1"), ("/search", "q=+")]
)
def test_a_bad_address_is_explained(url, path, query):
    response = get(url, path, query)
    assert response.status == 400
    assert "<h1>" in response.text


def test_a_short_list_offers_more(url, home):
    for _ in range(3):
        Claude().user("Hi").assistant("Hello").save(home)
    assert "2 more not shown" in get(url, "/", "limit=1").text
    assert "2 more not shown" in get(url, "/search", "q=hello&limit=1").text


def test_two_files_with_one_id_stay_apart(url, home):
    paths = [Claude("twin", f"/{name}").user(name).save(home) for name in ("apple", "pear")]
    for path, name in zip(paths, ("apple", "pear"), strict=True):
        ticket = urlsplit(exported(url, key_of(str(path), "twin"))["address"]).query
        assert get(url, "/download", ticket).text.startswith(f"# {name}")


def test_exports_do_not_pile_up_or_outlive_the_server(home, project, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(project))
    path = Claude().user("Hi").save(home)
    with serve() as view:
        for _ in range(10):
            exported(view.url, key_of(str(path), path.stem))
        assert len(list(project.glob("*/files/*"))) == 8
    assert list(project.iterdir()) == []


def test_the_command_serves_and_shares_until_it_is_stopped(cli, home):
    for name in ("first", "second"):
        Claude(name).user("Hi").save(home)
    argv = [cli.program, "serve", "--share", "first", "second", "--expires", "5m", "--json"]
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as server:
        try:
            data = json.loads(server.stdout.readline())["data"]
            assert data["sessions"] == ["claude-code:first", "claude-code:second"]
            assert get(data["url"]).status == 200
            assert cli.error("pull", data["invitation"])["reason"] == "permission-denied"
        finally:
            server.terminate()
    assert server.returncode == 0


@pytest.mark.parametrize("arguments", [["--host", "localhost"], ["--headless"], ["abc"]])
def test_the_leaders_options_need_share(cli, arguments):
    assert "--share" in cli.error("serve", *arguments)["message"]


def test_a_port_in_use_is_explained(cli, url):
    assert "Cannot listen" in cli.error("serve", "--port", urlsplit(url).port)["message"]


def test_a_secret_made_known_is_removed_from_an_open_session(url, home, cli):
    path = Claude().user("The gate opens to quince-and-medlar").save(home)
    query = f"key={key_of(str(path), path.stem)}"
    assert "quince-and-medlar" in get(url, "/session", query).text
    cli.data("secrets", "add", "GATE", input="quince-and-medlar")
    assert "quince-and-medlar" not in get(url, "/session", query).text


def test_neither_an_error_nor_a_file_name_gives_a_known_secret_away(url, home, cli, monkeypatch):
    def fail(*_):
        raise OSError(5, "Input/output error", "/disk/quince-and-medlar.jsonl")

    cli.data("secrets", "add", "GATE", input="quince-and-medlar")
    path = Claude("quince-and-medlar").user("Hi").save(home)
    key = key_of(str(path), path.stem)
    assert "REDACTED" in exported(url, key)["file"]
    monkeypatch.setattr(views, "find", fail)
    page = get(url, "/session", f"key={key}").text
    assert ("Input/output error" in page, "quince" in page) == (True, False)

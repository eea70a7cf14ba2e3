"""What every command does alike: the envelope, errors, exit statuses and interruptions."""

import json
import os
import signal
import subprocess
import time

import pytest

from builders import Claude, fake_token

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


@pytest.fixture
def chat(home):
    session = Claude().user("café 結帳").assistant("a " * 100_000)
    session.save(home)
    return session


def test_json_anywhere_gives_one_line(cli):
    done = cli("--json", "--version")
    assert done.stdout == '{"ok":true,"schema_version":1,"data":{"version":"0.1.0"}}\n'
    assert "Usage: session" in cli.data()["help"]


@pytest.mark.parametrize(
    ("arguments", "code", "status"),
    [
        ("nonsense", "E_USAGE", 1),
        ("export --nonsense", "E_USAGE", 1),
        ("export --max-bytes 0", "E_USAGE", 1),
        ("export --max-bytes 1e3", "E_USAGE", 1),
        ("export a --id b", "E_USAGE", 1),
        ("export a --all", "E_USAGE", 1),
        ("export --session novel:1", "E_USAGE", 1),
        ("export --since today --until yesterday", "E_USAGE", 1),
        ("export", "E_UNAVAILABLE", 1),
        ("export gone.jsonl", "E_IO", 2),
        ("export --home gone", "E_IO", 2),
        ("verify gone.zip", "E_IO", 2),
    ],
)
def test_bad_input_gets_a_code_and_a_next_step(cli, arguments, code, status):
    done = cli(*arguments.split(), "--json")
    error = json.loads(done.stdout)["error"]
    assert (error["code"], done.returncode, bool(error["hint"])) == (code, status, True)


def test_an_error_names_its_reason_on_standard_error(cli):
    done = cli("export", "--id", "nothing")
    assert done.stderr.startswith("session export: session-not-found: ")
    assert done.stdout == ""


def test_an_error_does_not_echo_a_credential(cli):
    assert fake_token() not in cli("export", fake_token()).stderr


def test_seshtk_prints_indented_data_where_session_prints_words(cli, seshtk, chat):
    assert cli("export", "--out", "a.md").stdout.startswith("exported ")
    assert seshtk("export", "--out", "b.md").stdout.startswith('{\n  "written": [')


def test_output_is_utf_8_in_any_locale(cli, chat):
    done = cli("export", "--out", "-", LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    assert "café 結帳" in done.stdout


def test_a_closed_pipe_ends_quietly(cli, chat):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([cli.program, "export", "--out", "-"], **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@posix_only
def test_a_full_disk_leaves_no_file(cli, chat, project):
    script = 'ulimit -f 20; exec "$0" export --out full.md --json'
    done = subprocess.run(["sh", "-c", script, cli.program], capture_output=True, check=False)
    assert (json.loads(done.stdout)["error"]["code"], list(project.iterdir())) == ("E_IO", [])


@posix_only
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_no_file(cli, home, project, stop):
    long = Claude()
    for _ in range(20):
        long.user("`a` <b> " * 40_000).assistant("a")
    argv = [cli.program, "export", long.save(home), "--out", "out.md", "--json"]
    handled = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(argv, stdout=subprocess.PIPE, **handled) as process:
        while not any(project.iterdir()) and process.poll() is None:
            time.sleep(0.005)
        time.sleep(0.02)
        process.send_signal(stop)
        error = json.loads(process.stdout.read())["error"]
    assert (error["reason"], list(project.iterdir())) == ("transfer-aborted", [])


def test_the_shell_completes_commands_and_ids(cli, chat):
    def offered(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        return cli(_SESSION_COMPLETE="bash_complete", **words).stdout.split()

    assert "_SESSION_COMPLETE" in cli("completion", "bash").stdout
    assert offered("session expo") == ["plain,export"]
    assert offered(f"session export {chat.id[:2]}") == [f"plain,{chat.id}"]


@pytest.mark.parametrize("more", [[], ["--help"]])
def test_a_mistyped_command_gets_a_suggestion_and_help_that_exists(cli, more):
    done = cli("lst", *more)
    assert done.returncode == 1
    assert done.stderr.splitlines() == [
        "session: No such command 'lst'. Did you mean 'list'?",
        "See `session --help`.",
    ]


def test_the_list_of_commands_cuts_no_summary_short(cli):
    assert "..." not in cli("--help").stdout.partition("Commands:")[2]


def test_a_missing_choice_is_told_in_one_line(cli):
    assert cli("setup").stderr.splitlines()[0].endswith("claude-code, codex, cursor")


def test_an_empty_list_names_the_next_step(cli):
    assert "session doctor" in cli("list", "--everywhere").stdout
    assert cli("list", "--frozen").stdout == "No snapshots here. Try --everywhere.\n"


@pytest.mark.parametrize("name", ["a.md", "a.html"])
def test_a_record_of_unknown_type_is_not_left_out_silently(cli, home, project, name):
    chat = Claude().user("Hello").add("usr", message={"content": "Lost"}).assistant("Hi.")
    done = cli("export", chat.save(home), "--out", name)
    assert done.returncode == 0
    assert "Left out 1 record of unknown type. `session doctor`" in done.stderr
    assert "Left out: 1 unknown record, " in (project / name).read_text("utf-8")


@posix_only
@pytest.mark.parametrize(("closed", "status"), [(0, 0), (1, 2), (2, 0)])
def test_a_closed_stream_is_no_bug(cli, home, closed, status):
    argv = [cli.program, "export", Claude().user("Hello").save(home), "--out", "-"]
    done = subprocess.run(argv, capture_output=True, text=True, preexec_fn=lambda: os.close(closed))
    assert done.returncode == status
    assert ("standard output is open" in done.stderr) == (closed == 1)
    assert ("Hello" in done.stdout) == (closed != 1)


@pytest.mark.parametrize(
    "words", [["list", "--home"], ["setup", "codex", "--home"], ["mcp", "--cwd"]]
)
def test_a_file_is_not_taken_for_an_empty_folder(cli, project, words):
    (project / "file").touch()
    error = cli.error(*words, "file")
    assert error["code"] == "E_IO" and "not a folder" in error["message"]


def test_asking_for_the_version_runs_no_command(cli):
    assert cli.data("-V", "list").keys() == {"version"}

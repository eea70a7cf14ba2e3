"""A result that only its call names."""

import io

import pytest

from builders import Claude, Codex
from sessionary import ExportOptions, export, scan

PASSWORD = "Walrus77igloo"
HEX = bytes(range(3, 230, 7)).hex()[:40]


def exported(path):
    export(path, stream := io.BytesIO(), ExportOptions(full_tools=True))
    return stream.getvalue().decode()


@pytest.mark.parametrize("value", [PASSWORD, HEX])
@pytest.mark.parametrize(
    "command",
    [
        "echo $DB_PASSWORD",
        "cd app && cat /run/secrets/api_key",
        "cat token.txt",
        "kubectl get secret db -o jsonpath='{.data.password}' | base64 -d",
        "terraform output -raw admin_password",
        "heroku config:get SECRET_KEY",
        "cat config/master.key",
        "openssl rand -hex 20",
        "python3 -c 'import secrets; print(secrets.token_hex(20))'",
    ],
)
def test_a_value_that_its_command_names_goes_everywhere(home, command, value):
    session = Claude().user(f"Is it {value}?").tool("Bash", {"command": command}, f"{value}\n")
    assert value not in exported(session.save(home))
    assert [found.occurrences for found in scan().findings] == [2]


def test_line_numbers_and_a_tools_heading_are_seen_through(home):
    read = Claude().user("Go").tool("Read", {"file_path": "/a/db_password"}, f"     1→{PASSWORD}\n")
    output = f"Wall time: 0.1 seconds\nProcess exited with code 0\nOutput:\n{PASSWORD}\n"
    ran = Codex().user("Go").tool("exec_command", {"cmd": "printenv PGPASSWORD"}, output)
    assert PASSWORD not in exported(read.save(home)) + exported(ran.save(home))


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("git commit -qm 'Fix the token' && git rev-parse HEAD", HEX),
        ("sha1sum < api_key | cut -c-40", HEX),
        ("docker run -d -e PASSWORD=$P db", HEX),
        ("python src/token.py", "Release77b"),
        ("grep -rl password .", "src/login2.py"),
        ("echo $PASSWORD", "changeme"),
        ("make password", "one\nRelease77b"),
    ],
)
def test_other_answers_stay(home, command, output):
    assert output in exported(
        Claude().user("Go").tool("Bash", {"command": command}, output).save(home)
    )

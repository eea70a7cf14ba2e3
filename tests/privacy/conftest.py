"""Credentials are made at run time, so that none is committed."""

import base64
import html
import json
import random
import re
import string
import uuid
from pathlib import Path
from urllib.parse import quote

import pytest

from sessionary.places import Places

_LETTERS_AND_DIGITS = string.ascii_letters + string.digits
_ALPHABETS = {
    "a": _LETTERS_AND_DIGITS,
    "l": string.ascii_letters,
    "u": _LETTERS_AND_DIGITS + "_-",
    "b": _LETTERS_AND_DIGITS + "+/",
    "h": "0123456789abcdef",
    "n": string.ascii_lowercase + string.digits,
    "N": string.ascii_uppercase + string.digits,
    "d": string.digits,
    "s": _LETTERS_AND_DIGITS + "!@#$%^&*()-_=+[]{}<>:;,.?/|~",
}
_WORDS = re.findall(
    r"\w+",
    "anchor bishop carrot dolphin engine forest guitar hammer igloo jacket kitten ladder marble "
    "noodle oyster parrot quiver ribbon saddle tomato umbrella violin walrus yogurt zipper",
)


class Maker(random.Random):
    def chars(self, alphabet, count):
        return "".join(self.choices(_ALPHABETS[alphabet], k=count))

    def password(self):
        first, second, third = self.sample(_WORDS, 3)
        number, sign = self.randint(2, 2030), self.choice("!#*^+_-.$")
        return self.choice(
            [
                f"{first.title()}{number}{sign}{second}",
                f"{first}{second}{number}",
                f"{first.title()}{second.title()}{number}!",
                f"{first.replace('o', '0').replace('e', '3')}{sign}{second.upper()}{number}",
                f"{first}-{second}-{third}",
                f"{self.chars('a', 5)}{sign}{self.chars('a', 6)}{number}",
            ]
        )

    def fill(self, template):
        """The text, and the values in it that are not filler."""
        values = []

        def value(blank):
            if blank["count"]:
                made = self.chars(blank["kind"], int(blank["count"]))
            elif blank["kind"] == "uuid":
                made = str(uuid.UUID(int=self.getrandbits(128), version=4))
            else:
                is_random = blank["kind"] == "any" and self.random() < 0.4
                made = self.chars("a", 24) if is_random else self.password()
            values.extend([] if blank["filler"] else [made])
            return made

        text = re.sub(r"«(?P<filler>~?)(?P<kind>[A-Za-z]+)(?P<count>\d*)»", value, template)
        return text.replace("⏎", "\n").replace("⇥", "\t"), values

    def templates(self, name):
        lines = Path(__file__).with_name(name).read_text("utf-8").split("\n")
        return [line for line in lines if line and not line.startswith("# ")]


def _each_line(lead):
    return lambda text: "\n".join(lead(n) + line for n, line in enumerate(text.split("\n"), 98))


DISGUISES = {
    "plain": lambda text: f"before\n{text}\nafter",
    "crlf": lambda text: f"before\n{text}\nafter".replace("\n", "\r\n"),
    "numbered": _each_line(lambda number: f"{number:6}→"),
    "cat -n": _each_line(lambda number: f"{number:6}\t"),
    "diff": _each_line(lambda _: "+"),
    "grep": _each_line(lambda number: f"conf/app.txt:{number}:"),
    "quoted": _each_line(lambda _: "> "),
    "log": _each_line(lambda number: f"web-1  | 2026-03-01T10:00:{number % 60:02}Z "),
    "json": lambda text: json.dumps({"out": f"{text}\n"}),
    "json twice": lambda text: json.dumps({"event": json.dumps({"out": text})}),
    "notebook": lambda text: json.dumps({"source": f"{text}\nend".splitlines(True)}, indent=1),
    "coloured": lambda text: re.sub(r"[A-Za-z]{4}", "\x1b[1;31m\\g<0>\x1b[0m", text, count=2),
    "html": lambda text: f"<pre>{html.escape(text)}</pre>",
    "percent": lambda text: f"GET /run?q={quote(text, safe='')} 200",
    "base64": lambda text: "payload " + base64.b64encode(f"the file\n{text}".encode()).decode(),
}


@pytest.fixture
def make():
    return Maker(2024)


@pytest.fixture
def disguises():
    """What transcripts do to a text, by name."""
    return DISGUISES


@pytest.fixture
def configure():
    def write(text):
        folder = Places().folder("config")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "config.toml").write_text(text)
        return folder

    return write

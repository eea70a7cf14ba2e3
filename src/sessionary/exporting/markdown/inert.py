"""Message text that keeps its formatting and can do nothing to the document around it.

It cannot make one of our headings, leave a fence or tag open, or load an image. Where CommonMark
and GitHub might read a construct differently, it is escaped rather than trusted.
"""

import re
from collections.abc import Iterator

from sessionary.text import printable

_FENCE = re.compile(r"^( *)(`{3,}(?=[^`\n]*$)|~{3,})(.*)$", re.MULTILINE)
_CLOSER = re.compile(r"( *)(`{3,}|~{3,})[ \t]*$")
_BACKTICKS = re.compile(r"``*")  # Unlike "`+", it lets the search skip ahead.
_OUR_WORDS = r"(?:User|Assistant|Activity summary)[ \t#]*(?:\(\w+\))?$"
# These start with a line break rather than `^`, which lets the search skip ahead.
_OUR_LINE = re.compile(r"\n(?:## (?:User|Assistant|Activity)|Source coverage:)")
_BLOCK_START = re.compile(
    r"(\n(?:[ \t>]|[-+*][ \t]|\d{1,9}[.)][ \t])*+)"
    rf"(?:(?P<escape>~~~|```+(?=[^`\n]*$)|#+[ \t]+{_OUR_WORDS}|\[(?![^\]\\\n]*+\](?!:)))"
    r"|(?P<heading>##?(?=[ \t]|$))|(?P<claim>Source coverage):)",
    re.MULTILINE,
)
_UNDERLINE = re.compile(r"(\n(?<=[^\n]\n)[ \t>]*+)(?=(?:-++|=++)[ \t]*$)", re.MULTILINE)
_TABLE_RULE = re.compile(r"^[ \t>|:]*+-[-|: \t]*$", re.MULTILINE)
_ACTIVE = re.compile(r"<(?=[A-Za-z/!?])|(?<=!)\[")
_INLINE = re.compile(
    r"\\.|(?P<code>`+)|(?P<escape><(?=[A-Za-z/!?])|(?<=!)\[|(?<=\])\((?![^\s`<()\\]*+\)))"
)
_ENDS_IN_URL = re.compile(r"(?:://|www\.)\S*$", re.IGNORECASE)
_PUNCTUATION = re.compile(r"([\\`*\[\]<&#|~]|(?<!\w)_|_(?!\w))")


def inert(text: str) -> str:
    text = printable(text)
    pieces: list[str] = []
    done = 0
    for opener, closer in _fences(text):
        pieces.append(_prose(text[done : opener.start()]))
        indent = opener[1]
        if len(indent) >= 4 and pieces[-1] and not pieces[-1].endswith("\n\n"):
            pieces.append("\n")  # Otherwise it could be read as more of a paragraph.
        code = text[opener.end() + 1 : closer.start() - 1 if closer else len(text)]
        pieces.append(fenced(code, re.sub("[`|]", "", opener[3]), indent))
        done = closer.end() if closer else len(text)
    return ("".join(pieces) + _prose(text[done:])).strip("\n")


def fenced(code: str, language: str = "", indent: str = "") -> str:
    """A code block that nothing in `code` can close or step out of."""
    runs = _BACKTICKS.findall(code) if "`" in code else ()
    fence = "`" * max(3, 1 + max(map(len, runs), default=0))
    if not indent and _OUR_LINE.search(f"\n{code}"):
        # Invisible once rendered, and it keeps a search for our headings from matching here.
        indent, code = " ", " " + code.replace("\n", "\n ")
    elif indent:
        lines = (s if not s or s.startswith(indent) else indent + s for s in code.split("\n"))
        code = "\n".join(lines)
    return f"{indent}{fence}{language}\n{code}\n{indent}{fence}"


def literal(line: str) -> str:
    """One line of text with no formatting of its own."""
    return _PUNCTUATION.sub(r"\\\1", line)


def code_span(line: str) -> str:
    return f"`{line}`" if line and "`" not in line else literal(line)


def _fences(text: str) -> Iterator[tuple[re.Match[str], re.Match[str] | None]]:
    """Each code block's first and last line. Only an unindented block may run to the end."""
    lines = list(_FENCE.finditer(text)) if "```" in text or "~~~" in text else []
    index = 0
    while index < len(lines):
        opener, index = lines[index], index + 1
        # Looking ahead a bounded way keeps the time linear when indented openers never close.
        reach = min(len(lines), index + 16) if opener[1] else len(lines)
        closing = next((i for i in range(index, reach) if _closes(lines[i][0], opener)), None)
        if closing is not None:
            yield opener, lines[closing]
            index = closing + 1
        elif not opener[1]:
            yield opener, None
            return


def _closes(line: str, opener: re.Match[str]) -> bool:
    closer = _CLOSER.match(line)
    return bool(closer and closer[2].startswith(opener[2]) and len(closer[1]) <= len(opener[1]) + 3)


def _prose(text: str) -> str:
    if "<" in text or "![" in text:
        may_be_table = "|" in text and bool(_TABLE_RULE.search(text))
        text = "\n\n".join(_paragraph(part, may_be_table) for part in text.split("\n\n"))
    return _UNDERLINE.sub(lambda m: m[1] + "\\", _BLOCK_START.sub(_block_start, "\n" + text))[1:]


def _paragraph(text: str, may_be_table: bool) -> str:
    """Nothing inline crosses a blank line, so a paragraph with no tag or image is safe as it is."""
    if ("<" in text or "![" in text) and _ACTIVE.search(text):
        return "\n".join(_inline(line, may_be_table) for line in text.split("\n"))
    return text


def _block_start(start: re.Match[str]) -> str:
    if start["heading"]:
        return f"{start[1]}###"
    if start["claim"]:
        return f"{start[1]}{start['claim']}\\:"
    marks = start["escape"]
    return start[1] + "\\" + ("\\".join(marks) if marks[0] == "`" else marks)


def _inline(line: str, may_be_table: bool) -> str:
    """Escape tags and images, except in code spans that begin and end on this line."""
    pieces: list[str] = []
    done = position = 0
    last_run = {len(run[0]): run.start() for run in _BACKTICKS.finditer(line)}
    while token := _INLINE.search(line, position):
        position = token.end()
        if token.lastgroup == "code" and last_run.get(len(token[0]), 0) > token.start():
            runs = _BACKTICKS.finditer(line, position)
            end = next(run.end() for run in runs if run[0] == token[0])
            if _stays_code(line, token.start(), end, may_be_table):
                position = end
                continue
        if token.lastgroup:
            pieces += line[done : token.start()], "\\" + "\\".join(token[0])
            done = position
    return "".join(pieces) + line[done:]


def _stays_code(line: str, start: int, end: int, may_be_table: bool) -> bool:
    """A table cell's end, or a bare URL that takes the backtick, would break the span open."""
    if may_be_table and "|" in line[start:end] and _ACTIVE.search(line, start):
        return False
    is_after_word = start > 0 and not line[start - 1].isspace()
    word = line[max(0, start - 2048) : start].rpartition(" ")[2] if is_after_word else ""
    return len(word) < 2048 and not word.endswith("`") and not _ENDS_IN_URL.search(word)

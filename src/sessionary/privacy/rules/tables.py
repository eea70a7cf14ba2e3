"""Values that a heading gives away: columns of tables, and the data of Kubernetes Secrets."""

import re
from collections.abc import Iterator
from functools import lru_cache

from sessionary.privacy.patterns import lazy
from sessionary.privacy.rules import values
from sessionary.privacy.rules.literals import GUTTER
from sessionary.privacy.rules.names import Strength, category_of, strength_of, words_in
from sessionary.privacy.rules.rule import LINE_REACH, Rule, Scan
from sessionary.privacy.rules.vocabulary import DESCRIBING_SUFFIXES

_DELIMITERS = [lazy(r"\||│"), lazy(","), lazy(";"), lazy(r"\t"), lazy(r"(?<=\S) {2,}")]
_GUTTER = lazy(rf"(?!\d+\t\S+\t){GUTTER}")
_HEADING = lazy(r"(?:-?[\w#][\w #./-]{0,40})?|-")
_REST_OF_HEADINGS = lazy(r"[^\n:=(){}\[\]]{1,400}+(?<!,)(?<!,\r)\n")
_OPEN_STRING = lazy(r"""[=(:\[] ?b?(?:"(?=[^"]*$)|'(?=[^']*$))""")
_QUOTED_CELL = lazy(r' *"[^"]*"(?=[,;\t])')
_CELL_VALUE = lazy(r'(?![a-z_]+=[^=])([^\s"]+?)(?:(?:"|</).*)?')
_RULING = lazy(r"[-+=|: \t\r\x80-\xff]+")
_PADDING = b" \t\r\"'`*"
_LONGEST_ROW = 4096

_Span = tuple[int, int]

_INSERT = lazy(r"(?i)insert into [^\s(]{1,200} ?\(([^()]{1,600})\)\s*values\s*")
_TUPLE = lazy(r",?\s*\(((?:'[^'\n]*+'|\([^()\n]*+\)|[^()'\n]){1,4096}+)\)")
_SQL_VALUE = lazy(r"\s*(?:'([^'\n]*)'|(?:\([^()]*\)|[^,])*)\s*(?:,|$)")

_MANIFEST_REACH = 16_384
_DOCUMENT_BREAK = lazy(r"""\n---|\x1e|kind"?: "?[A-Z]\w+""")
_DATA = lazy(r"""\b(?:data|stringData)"?: ?\{?""")
_ENTRY = lazy(
    rf""",?(?:\r?\n{GUTTER}(?P<indent>-? *)| ?)"?(?P<name>[\w.-]+)"?: ?"""
    r"""["']?(?P<value>[^\s"',{}]*)["']?"""
)


def _column(scan: Scan, start: int) -> int:
    if not _REST_OF_HEADINGS.match(scan.data, start):
        return scan.line_end(start)
    start, end = _line(scan, scan.line_start(start))
    table = end - start <= LINE_REACH and _headings(scan.data[start:end])
    return _rows(scan, end, *table) if table else end


@lru_cache(1024)
def _headings(line: bytes) -> tuple[re.Pattern[bytes], list[bytes]] | None:
    """What parts the columns, and their names, if the line can head a table."""
    if string := _OPEN_STRING.search(line):  # The table starts in the middle of the line.
        line = line[string.end() :]
    for delimiter in (each for each in _DELIMITERS if each.search(line)):
        first, *names = (line[slice(*cell)] for cell in _cells(line, (0, len(line)), delimiter))
        is_named = all(names) if b"," in delimiter.pattern else any(names)
        if names and is_named and all(map(_HEADING.fullmatch, names)):
            return delimiter, [first[-40:], *names]
    return None


def _rows(scan: Scan, end: int, delimiter: re.Pattern[bytes], names: list[bytes]) -> int:
    data = scan.data
    secret = [i for i, name in enumerate(names) if strength_of(name) >= Strength.SECRET]
    while secret and end < len(data):
        line = _line(scan, end + 1)
        if not _RULING.fullmatch(data, *line):
            cells = list(_cells(data, line, delimiter))
            if len(cells) != len(names) and not _closes_a_string(data, cells[len(names) - 1 :]):
                break
            for index in secret:
                _cell(scan, *cells[index], names[index])
        end = line[1]
    return end


def _closes_a_string(data: bytes, last_cells: list[_Span]) -> bool:
    """A table inside a JSON or Python string shares its last line with what follows."""
    return bool(last_cells) and data.startswith((b"',", b'",'), last_cells[0][1])


def _cell(scan: Scan, start: int, end: int, name: bytes) -> None:
    word = _CELL_VALUE.fullmatch(scan.data, start, end)
    if not word or not values.is_credential(word[1], Strength.SECRET):
        return
    if not values.is_code(word[1]) or (b"pass" in name.lower() and values.is_odd_word(word[1])):
        scan.report(*word.span(1), category_of(name))


def _line(scan: Scan, start: int) -> _Span:
    gutter = _GUTTER.match(scan.data, start)
    return gutter.end() if gutter else start, scan.line_end(start, _LONGEST_ROW)


def _cells(data: bytes, line: _Span, delimiter: re.Pattern[bytes]) -> Iterator[_Span]:
    position, end = line
    while True:
        quoted = _QUOTED_CELL.match(data, position, end)
        following = delimiter.search(data, quoted.end() if quoted else position, end)
        cell_end = following.start() if following else end
        cell = data[position:cell_end].lstrip(_PADDING)
        start = cell_end - len(cell)
        is_bold = data[start - 2 : start] == b"**"
        yield start, start + len(cell.rstrip(_PADDING if is_bold else _PADDING[:-1]))
        if not following:
            return
        position = following.end()


def _insert(scan: Scan, start: int) -> int | None:
    """`INSERT INTO users (name, password) VALUES ('ann', '…')`."""
    data = scan.data
    if not (head := _INSERT.match(data, start)):
        return None
    names = [name.strip(_PADDING + b"\n") for name in head[1].split(b",")]
    end = head.end()
    while row := _TUPLE.match(data, end):
        for name, cell in zip(names, _SQL_VALUE.finditer(data, *row.span(1)), strict=False):
            if cell[1] and values.is_credential(cell[1], strength_of(name)):
                scan.report(*cell.span(1), category_of(name))
        end = row.end()
    return end


def _kubernetes_secret(scan: Scan, start: int) -> int:
    """Its `data` comes before or after its `kind`, and any key may hold a credential."""
    data, first = scan.data, max(0, start - _MANIFEST_REACH)
    first = max(first, data.rfind(b"kind", first, start), data.rfind(b"\n---", first, start))
    first = max(first, data.rfind(b"\x1e", first, start))
    following = _DOCUMENT_BREAK.search(data, start + 1, start + _MANIFEST_REACH)
    last = following.start() if following else start + _MANIFEST_REACH
    position = first
    while block := _DATA.search(data, position, last):
        position, indent = block.end(), None
        while entry := _ENTRY.match(data, position, last):
            indent = len(entry["indent"] or b"") if indent is None else indent
            if len(entry["indent"] or b"") < indent:
                break
            if _is_secret_entry(entry["name"], entry["value"]):
                scan.report(*entry.span("value"), category_of(entry["name"]))
            position = entry.end()
    return last


def _is_secret_entry(name: bytes, value: bytes) -> bool:
    describes = not DESCRIBING_SUFFIXES.isdisjoint(words_in(name)[-1:])
    if describes or name.endswith((b".crt", b"namespace")):
        return False
    decoded = values.from_base64(value).strip()
    return values.is_credential(decoded if values.is_text(decoded) else value, Strength.SECRET)


_KEYS = [
    f"{kind}{joint}key" for kind in ("api", "access", "secret", "private") for joint in ("", *" _-")
]
_COLUMNS = ["password", "passwd", "passphrase", "pwd", "secret", "token", *_KEYS]
_NEXT_COLUMN = r"""["`*]*(?: *(?:\||│|\t)|[,;]["\w]|, \w+[,\n]|  +[A-Z])"""
_LINE_END = r"""["`*]* *\r?\n"""

RULES = [
    Rule(
        rf"(?i:{'|'.join(_COLUMNS)})(?:{_NEXT_COLUMN}|{_LINE_END})|pass{_NEXT_COLUMN}",
        _column,
        words=["pass", "pw", "secret", "token", *_KEYS],
    ),
    # Alone on its line, `pass` is a Python statement.
    Rule(rf"""[\w"](?:[,;\t] ?|  +| ?\| ?)"?pass{_LINE_END}""", _column),
    Rule(["INSERT INTO ", "insert into "], _insert),
    Rule(["kind: Secret", 'kind": "Secret"', 'kind":"Secret"'], _kubernetes_secret),
]

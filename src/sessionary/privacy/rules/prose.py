"""Credentials given in a sentence."""

from collections.abc import Iterator
from functools import lru_cache

from sessionary.privacy.patterns import lazy, words
from sessionary.privacy.rules import values, vocabulary
from sessionary.privacy.rules.literals import NEXT_LINE, Literal, literal_at
from sessionary.privacy.rules.names import Strength, strength_of, words_in
from sessionary.privacy.rules.rule import Rule, Scan

_PASSWORD = r"(?i:pass(?:word|phrase|code|wd)|\bpwd?\b|pass is|\bPIN\b)"
_TOKEN = "(?i:key|token|secret)"
_LOGGING_IN = (
    "(?i:(?:log|sign|ssh)(?:ged|ed|s)? ?(?:in|on)|cred(?:ential)?s|authenticate[ds]?"
    "|unlock(?:s|ed| it)?|decrypt it)"
)
_LOGGING_IN_WORDS = [
    *(verb + rest for verb in ("log", "sign") for rest in ("in", "on", " in", " on", "s", "ed")),
    *("logged", "ssh", "cred", "auth", "unlock", "decrypt"),
]
_USER_THEN_PASS = r"(?i:user(?:name)?:?|login:?|\bu:) [\w.@-]+[,;]?(?: /| and)?\s(?i:pass:?|p:) "
_ADDRESS_THEN = r"@[a-z][a-z0-9.-]*\.[a-z]{2,}(?::| / )"
_OWNER = "(?:the|my|your|our|its|an?)"
_WORD = r"(?:[\w'’@.()/`\"-]|:(?=\S)|[\xc3-\xd1][\x80-\xbf]){1,60}+"
_VERB = "is|was|to|be|as|reads|remains|type|enter|try|use|ist|lautet|est|es|é|è|är|это"
_ADVERB = "now|just|still|simply|currently|actually|probably|literally|always|set to|this"
_BLANKS = rf"(?:(?:{NEXT_LINE}(?:```\w*)?){{1,3}}+| {{1,4}})"
_NOUNS = ("key", "token", "secret", "API", "api", "access", "auth", "bearer", "client")
_MOST_CLAUSES = 3

_PASSWORD_WORD = lazy(rf"{_PASSWORD}|(?i:{vocabulary.FOREIGN_PASSWORD})(?!\w)")
_TOKEN_WORD = lazy(_TOKEN)
_PREVIOUS_WORD = lazy(r"(?<![A-Za-z0-9])[A-Za-z]+[ _-]?$")
_ADJACENT = lazy(r" (?:of |with )?|, (?=`|\*\*)")
_STATED = lazy(
    rf"(?i)(?:`|\*\*)?(?P<subject>(?: {_WORD}){{0,8}}?)"
    rf"(?:(?:,? (?:{_VERB})|'s|’s|[,;]? it(?:'|’| i)s)"
    rf"(?: (?:{_ADVERB}))*:?{_BLANKS}|[:?]{_BLANKS}| (?:->?|–|—|=|→) "
    r"| ?(?:是|为|為|は|는|은)(?:：)? ?| \((?=\S+\)))"
)
_NAMED_AFTERWARDS = lazy(
    rf"""(?i)([^\s">=]{{6,200}}=*)"? (?:as|for|is|was) (?:{_OWNER} )?(?:[\w-]+ ){{0,2}}$"""
)
_LOGIN = lazy(
    rf"{_USER_THEN_PASS}|{_ADDRESS_THEN}(?!(?<=:)\d+\b|~|[^\s\"]{{64}})"
    rf"|(?:{_LOGGING_IN})(?:(?: {_WORD}){{0,6}}?:? +[`*]{{0,2}}[\w.@-]{{2,40}}[`*]{{0,2}}"
    rf"(?: ?/ ?|:| and | with )(?!/)|(?: {_WORD}){{0,4}}? (?:with|using) )"
)
_REMOTE = lazy(r"\b(?:scp|rsync|sftp|sshfs)\b|\bgit$")
"""After these, `user@host:` leads to a path."""
_CLAUSE_ENDS = lazy(r"""[.,;)]?[ \t]*(?:[\r\n]|$)|[.,;)] |["']| (?:and|but|so|if|for now)\b""")
_SYNTAX = lazy(r"[-#@%]|\*\*|[a-z_.-]++=|(?![A-Z][a-z]++=[^=]++$)[^=]*+=..")
"""A flag, a mention, a format or a setting. `Winter=2031` is none of these."""
_ASPECTS = vocabulary.DESCRIBING_SUFFIXES | words("hashing reset expired page form flow bug")


def _password(scan: Scan, start: int) -> None:
    if not (word := _PASSWORD_WORD.match(scan.data, start)):
        return
    end = start + len(word[0].removesuffix(b" is"))
    fewest_digits = 4 if word[0].lower() in (b"pin", b"passcode") else 6
    for literal, is_direct in _candidates(scan, start, end):
        if literal.value.isdigit():
            is_password = len(literal.value) >= fewest_digits and (is_direct or fewest_digits == 4)
        elif is_direct and literal.is_quoted and not _is_code_span(scan.data, literal):
            is_password = values.is_credential(literal.value, Strength.PASSWORD)
        else:
            is_hash = len(literal.value) in (40, 64) and values.is_hash_or_uuid(literal.value)
            is_plain = is_direct and end == word.end() and _is_plain_password(scan.data, literal)
            is_password = is_plain or (_stands_out(literal.value) and (is_direct or not is_hash))
        if is_password:
            scan.report(literal.start, literal.end, "password")
            return


def _token(scan: Scan, start: int) -> None:
    if not (word := _TOKEN_WORD.search(scan.data, start, start + 64)):
        return
    previous = _PREVIOUS_WORD.search(scan.data, max(0, word.start() - 20), word.start())
    strength = strength_of((previous[0] if previous else b"") + word[0])
    for literal, is_direct in _candidates(scan, *word.span()):
        lead = scan.data[word.end() : literal.start].rstrip(b" `'\"")
        if lead in (b"", b" to") and word[0].islower() and values.is_slug(literal.value):
            return
        needed = min(strength, Strength.SECRET if is_direct else Strength.TOKEN)
        if _stands_out(literal.value) and values.is_credential(literal.value, needed):
            scan.report(literal.start, literal.end, "api-key")
            return


def _login(scan: Scan, start: int) -> None:
    """`Log in with admin / …`, `user sam, pass …`, `sam@example.org:…`."""
    if scan.data[start] == ord("@") and _REMOTE.search(scan.data, scan.line_start(start), start):
        return
    pair = _LOGIN.match(scan.data, start)
    literal = pair and literal_at(scan.data, pair.end())
    if not pair or not literal or len(value := literal.value) < 8:
        return
    is_labelled = pair[0].lower().endswith(b"pass: ") and b"," not in pair[0]
    is_password = _stands_out(value) or (is_labelled and values.is_odd_word(value))
    if is_password and (b"/" not in value or values.is_scrambled(value)):
        scan.report(literal.start, literal.end, "password")


def _candidates(scan: Scan, start: int, end: int) -> Iterator[tuple[Literal, bool]]:
    """What the sentence may give for the word at this span, and whether it says so directly."""
    data, places = scan.data, []
    if adjacent := _ADJACENT.match(data, end):
        places.append((adjacent.end(), False))
    for clause in range(_MOST_CLAUSES):  # "The password I was told to use is …"
        stated = _STATED.match(data, end)
        if not stated or _is_about_something_else(stated["subject"]):
            break
        places.append((stated.end(), not (clause or stated["subject"])))
        end = stated.end() - 1
    line = data[scan.line_start(start, 240) : start]
    if any(verb in line[-40:] for verb in (b" as ", b" for ", b" is ", b" was ")) and (
        before := _NAMED_AFTERWARDS.search(line)
    ):
        places.append((start - len(line) + before.start(), False))
    return ((found, is_direct) for at, is_direct in places if (found := literal_at(data, at)))


def _is_code_span(data: bytes, literal: Literal) -> bool:
    """Backticks hold names and expressions more often than a password of plain letters."""
    return data[literal.start - 1] == ord("`") and not (
        literal.value.isalpha() and literal.value.islower()
    )


def _is_plain_password(data: bytes, literal: Literal) -> bool:
    """`My password is sunshine.` A word that the sentence goes on from is seldom one."""
    is_stated = data.endswith((b"s ", b" is: "), 0, literal.start)
    is_last = bool(_CLAUSE_ENDS.match(data, literal.end))
    return is_stated and is_last and len(literal.value) >= 5 and values.is_odd_word(literal.value)


@lru_cache(1024)
def _stands_out(word: bytes) -> bool:
    value = word.rstrip(b"?")
    if values.is_scrambled(value):
        return values.is_credential(value, Strength.SECRET)
    if value.isalpha() and len(value) < 16:
        return len(value) >= (14 if value[1:].islower() else 10) and values.is_odd_word(value)
    if values.is_odd_word(value):
        return True
    if values.is_code(value) or _SYNTAX.match(value):
        return False
    if value[:-1].isalpha() and value.islower() and value.endswith(b"!"):  # "… is wrong!"
        return False
    return values.is_credential(value, Strength.SECRET)


def _is_about_something_else(subject: bytes) -> bool:
    """`The password file is …`, `the key with id …`."""
    parts = words_in(subject)
    if not parts or parts[0] in (b"for", b"of", b"to", b"on", b"in", b"has", b"was", b"got"):
        return False
    return parts[0] in _ASPECTS or parts[-1] in _ASPECTS or parts[-1] in vocabulary.HARMLESS_LABELS


RULES = [
    Rule(
        rf"{_PASSWORD}(?:(?:`|\*\*)? [^=:!&|{{}}]|\.\W|[?'<\r\n\xe2-\xec]"
        r"|, (?:[a-z']+ [^:=]|[`*])|:\s*\n)",
        _password,
        words=["pass", "pw", "pin"],
    ),
    Rule(vocabulary.FOREIGN_SPELLINGS, _password),
    Rule(
        rf"{_TOKEN}[`*]*(?: [A-Za-z'.-]+)*(?::| is| was| to| with| ->?)\s+"
        r"(?:```\w*\s+)?[`\"'*]*"
        r"(?:[\w+/-]*(?:[0-9][A-Za-z!]|[A-Za-z][0-9]|[a-z][A-Z][a-z]?[A-Z])|[a-z]+-[a-z]+-)",
        _token,
        words=["key", "token", "secret"],
    ),
    Rule(
        [f" {verb} {noun}" for verb in ("as the", "as your", "is the", "is my") for noun in _NOUNS],
        _token,
    ),
    Rule(
        rf"{_LOGGING_IN}(?::| as| with| using| are| is| for| to| at) ",
        _login,
        words=_LOGGING_IN_WORDS,
    ),
    Rule(_USER_THEN_PASS, _login, words=["user ", "user:", "username", "login", "u: "]),
    Rule(rf"{_ADDRESS_THEN}[^\s/]{{8}}", _login),
]

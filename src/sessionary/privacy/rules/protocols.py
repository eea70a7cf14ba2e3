"""Credentials in URLs, headers, cookies and the dialogues of servers."""

from sessionary.privacy.patterns import lazy
from sessionary.privacy.rules import values
from sessionary.privacy.rules.conventions import (
    REACH,
    cautious,
    convention,
    followed_by,
    report,
    token,
)
from sessionary.privacy.rules.names import Strength
from sessionary.privacy.rules.rule import Rule, Scan
from sessionary.privacy.rules.vocabulary import PASSWORD_WORDS

_URL_PASSWORD = lazy(
    r"://[^\s/:\"<>]{0,128}:(?!\d+[?,]|x-oauth-basic)([^\s\"`]{1,256}?)"
    r"@(?![^\s/@\"',]{0,64}@)[\w\[$<{%]"
)
_PORT_AND_PATH = lazy(r"\d+/(?:([A-Za-z0-9+/=]{12,})$)?")
"""A password in base64 can start like this too."""
_SAMPLE_URL = lazy(
    r"(?i)://(?:(?:my|some)?(?:user|login|name|key|access|foo|test)\w*:|[^@]*@(?:[\w.-]*example|(?:my)?host)"
    r"|(\w+):\1@[\w-]+(?![\w.-]))"
)
"""It has a stand-in for its user or its host, or a local service's default login."""
_URL_TOKEN = lazy(r"://([\w.~-]{16,400})(?::x-oauth-basic|:)?@")
_BASIC = lazy(r'(?:\w+ |"auth": ?"|_auth="?)([A-Za-z0-9+/]{8,1024}={0,2})')
_COOKIES = lazy(r"""(?i)(?:cookie(?!_)["']?(?::| =|,|=)? ?| -b )["']?(?=[\w.$%-]{1,200}+=)""")
_COOKIE = lazy(r"""(?<![\w.$%-])([\w.$%-]{1,80})="?([^\s;,"'`<\x1a]{1,4096})""")
_JAR_COOKIE = lazy(r"""\t\w+\t\d{1,12}\t(\S{1,80})\t([^\s"'\x1a]{1,4096})""")
_TRACKERS = lazy(r"(?i)_g|_fbp|_hj|__utm|ajs_|path|domain|expires|.*(?:consent|theme|locale|lang)")
_SESSIONS = lazy(r"(?i)sess|sid(?!e)|auth|token|jwt|login|remember|key")


def _url(scan: Scan, start: int) -> None:
    login = _URL_PASSWORD.match(scan.data, start)
    if login and (path := _PORT_AND_PATH.match(login[1])):
        login = login if path[1] and values.looks_random(path[1]) else None
    if login and _is_weak_password(login[1]) and not _SAMPLE_URL.match(scan.data, start):
        scan.report(*login.span(1), "password")
    else:
        report(scan, login, Strength.PASSWORD, "password")
    report(scan, _URL_TOKEN.match(scan.data, start), Strength.TOKEN, "bearer-token")


def _is_weak_password(value: bytes) -> bool:
    """One word, such as `secret` or `changeme`, that does not just name its place."""
    is_word = value.isalpha() and value.islower() and len(set(value)) > 2
    return is_word and not value.endswith((*PASSWORD_WORDS, b"token", b"key", b"redacted"))


def _basic(scan: Scan, start: int) -> None:
    login = _BASIC.match(scan.data, start)
    if login and b":" in (text := values.from_base64(login[1])) and values.is_text(text):
        scan.report(*login.span(1), "bearer-token")


def _cookies(scan: Scan, start: int) -> int | None:
    if not (header := _COOKIES.match(scan.data, start)):
        return None
    line_end = scan.line_end(start, REACH)
    for cookie in _COOKIE.finditer(scan.data, header.end(), line_end):
        if _opens_a_session(cookie[1], cookie[2]):
            scan.report(*cookie.span(2), "bearer-token")
    return line_end


def _cookie_jar(scan: Scan, start: int) -> None:
    cookie = _JAR_COOKIE.match(scan.data, start)
    if cookie and _opens_a_session(cookie[1], cookie[2]):
        scan.report(*cookie.span(2), "bearer-token")


def _opens_a_session(name: bytes, value: bytes) -> bool:
    if _TRACKERS.match(name):
        return False
    if _SESSIONS.search(name):
        is_code = values.is_code(value) and not value.isalnum()
        return len(value) >= 5 and not is_code and values.is_credential(value, Strength.PASSWORD)
    is_random = len(value) >= 12 and values.looks_random(value)
    return is_random and not values.is_hash_or_uuid(value) and values.is_password_like(value)


RULES = [
    Rule(r'://[^\s/:"@]*(?::[^\s"@]*)?@', _url, words=["://"]),
    followed_by("@tcp(|@unix(", r"\w:([^\s@]{1,128})"),
    Rule(["Cookie", "cookie", "COOKIE", " -b "], _cookies),
    Rule(["\tTRUE\t", "\tFALSE\t"], _cookie_jar),
    token("sessionid=|SESSIONID=|SESSID=|.sid=|_session=", r"[\w.]+=", strength=Strength.HINT),
    token(
        "Bearer |bearer |BEARER ",
        r"\w+ +([\w.~+/=|:!-]{7,4096}[\w=/+!-])",
        strength=Strength.SECRET,
    ),
    token(
        "uthorization: Bearer ",
        r"\S+ \S+ ([\w~+/=-]+(?:\.[\w~+/=-]+)*)",
        strength=Strength.PASSWORD,
    ),
    Rule(["Basic ", "basic ", '"auth":', "_auth="], _basic),
    token(
        "uthorization",
        r"""\w{12,40}+["']?[:=,] *["']?[\w-]{2,24} ([\w.~+/=:-]{8,4096}+)(?!["'][\w/])""",
        strength=Strength.SECRET,
    ),
    token(
        "?code=|&code=|?ticket=|&ticket=|?sig=|&sig=|?key=|&key=|&appid=|Signature=",
        r".\w+=([\w%+/=.~-]{16,2048})",
    ),
    token(  # Links that let in whoever has them.
        "password/|/reset/|/invite/|/invitations/|magic-link/|/magic/|-email/|/confirm/|/webhook/",
        r".[\w-]+/([\w-]{24,200}+)(?![.]\w)",
    ),
    convention("WIFI:", r"WIFI:(?:\w:[^;\n]{0,64};){0,4}P:([^;\n]{1,64});"),
    cautious(
        "AUTH |PASS |LOGIN ",
        r"\b(?:AUTH (?:PLAIN |default )?|PASS |LOGIN \S{1,80} )(?=[^\s/:.]{1,200}\r?(?:\n|$))",
    ),
    convention("oracle:thin:", r"oracle:thin:\w{1,40}/([^\s@]{1,128})@"),
]

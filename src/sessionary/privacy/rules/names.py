"""How strongly a name says that its value is a credential."""

from enum import IntEnum
from functools import lru_cache
from string import digits, punctuation

from sessionary.privacy.patterns import lazy, words
from sessionary.privacy.rules import vocabulary


class Strength(IntEnum):
    """The stronger the name, the less its value has to look like a credential."""

    NONE = 0
    HINT = 1
    """`key`, `session`: only a long random value counts, and no hash or UUID."""
    TOKEN = 2
    """`ACME_KEY`, `auth`: any random value."""
    SECRET = 3
    """`api_key`, `client_secret`: whatever is not ordinary words."""
    PASSWORD = 4
    """Any literal that is not a placeholder."""


# `pass` alone is mostly a verb, and `PASS` a test's verdict.
PASSWORD_KEYWORD = (
    r"(?:[\w.-][Pp]ass|\wPASS|(?i:pass(?:word|wd|phrase|code)|pwd?|pswd|psk|mnemonic))"
)
KEYWORD = (
    f"(?:{PASSWORD_KEYWORD}|(?i:secret|token|key|auth(?:orization)?|cred(?:ential)?|pepper|jwt"
    "|licen[sc]e|_cookie"
    r"|(?:\b|_)(?:pat|pin|otp)))"
)
"""Every telling English name but `pass` holds one of these."""
KEYWORD_STARTS = [
    *("pass", "pw", "pswd", "psk", "mnemonic", "secret", "token", "key", "auth", "cred", "pepper"),
    *("jwt", "licen", "_cookie", "pin", "otp"),
    # Or each `path` would be tried.
    *(f"pat{after}" for after in f"{punctuation}{digits} \t\r\n：│"),
    *(f"pat{suffix.decode()}" for suffix in vocabulary.NEUTRAL_SUFFIXES),
]

_WORD = lazy(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_FOREIGN = lazy(f"(?i)(?:{vocabulary.FOREIGN_PASSWORD})$")
_FUSED = lazy(r"(.+?)(password|passwd|pwd|secret|token|key|pass|pw)")
_PASS_OWNERS = words(
    "db bind require store key src dest admin root user mysql pg smtp ftp ssh sudo"
)
_STORED_SECRETS = words("existing external pull tls")
"""Such a `secret` is given by its name, as in Kubernetes."""
_TOKEN_WORDS = words("auth authorization license licence pat jwt otp pepper")
_HINT_WORDS = words("session sessionid sid phpsessid jsessionid cookie sig")


def words_in(name: bytes) -> list[bytes]:
    return [word.lower() for word in _WORD.findall(name)]


@lru_cache(4096)
def strength_of(name: bytes) -> Strength:
    if name in (b"PWD", b"OLDPWD"):  # A shell's folder, or a connection string's password.
        return Strength.SECRET
    if _FOREIGN.search(name):
        return Strength.PASSWORD
    first, _, rest = name.partition(b" ")
    if rest and first.lower() in vocabulary.CONDITIONS:
        return strength_of(rest)
    parts = [part for word in words_in(name) for part in _unfused(word)]
    while len(parts) > 1 and parts[-1] in vocabulary.NEUTRAL_SUFFIXES:
        parts.pop()
    is_switch = len(parts) > 1 and words_in(name)[0] in vocabulary.SWITCHES
    if not parts or is_switch or name.endswith(b"signingkey"):  # Git's names a public key.
        return Strength.NONE
    if parts[-2:] == [b"secret", b"id"]:  # In Vault, this id is the password.
        return Strength.TOKEN
    if parts[-1] in vocabulary.DESCRIBING_SUFFIXES:
        return Strength.NONE
    if last := _of_ending(parts):
        return last
    inner = max(_of_ending(parts[:count]) for count in range(len(parts), 0, -1))
    return Strength.TOKEN if inner >= Strength.SECRET else Strength.NONE


def _unfused(word: bytes) -> tuple[bytes, ...]:
    """`PGPASSWORD` and `apikey` are two words; `bypass` and `monkey` are not."""
    if fused := _FUSED.fullmatch(word):
        owners = {
            b"pass": _PASS_OWNERS,
            b"pw": _PASS_OWNERS,
            b"key": vocabulary.SECRET_QUALIFIERS,
        }.get(fused[2])
        if owners is None or fused[1] in owners:
            return fused.groups()
    return (word,)


def _of_ending(parts: list[bytes]) -> Strength:
    last, before = parts[-1].removesuffix(b"s"), parts[-2] if len(parts) > 1 else b""
    is_public = before in vocabulary.PUBLIC_QUALIFIERS or before in vocabulary.CONDITIONS
    if parts[-1] in (b"pass", b"pw", b"pin"):
        if before in _PASS_OWNERS and last != b"pin":
            return Strength.PASSWORD
        return Strength.NONE if is_public else Strength.SECRET
    if last in vocabulary.PASSWORD_WORDS:
        return Strength.PASSWORD
    if last in (b"secret", b"credential", b"cred"):
        return Strength.TOKEN if before in _STORED_SECRETS else Strength.SECRET
    if last == b"key" and before in vocabulary.SECRET_QUALIFIERS:
        return Strength.TOKEN if is_public else Strength.SECRET
    if is_public or parts[-3:-1] == [b"public", b"key"]:
        return Strength.NONE
    if last == b"token":
        return Strength.SECRET
    if last == b"key":
        if b"public" in parts or b"publishable" in parts:
            return Strength.NONE
        return Strength.TOKEN if before and parts[-1] == last else Strength.HINT
    if last in _TOKEN_WORDS or (last == b"cookie" and before):
        return Strength.TOKEN
    return Strength.HINT if last in _HINT_WORDS else Strength.NONE


def category_of(name: bytes) -> str:
    lower = name.lower()
    if strength_of(name) == Strength.PASSWORD or lower.endswith((b"pass", b"pw", b"pwd", b"pin")):
        return "password"
    return "bearer-token" if lower.endswith((b"authorization", b"cookie")) else "api-key"

"""A bare value that a command printed. Only the command says what it is."""

from sessionary.privacy.patterns import lazy
from sessionary.privacy.rules import values
from sessionary.privacy.rules.headings import LINE_BELOW, is_named_secret
from sessionary.privacy.rules.names import Strength, category_of, strength_of
from sessionary.privacy.rules.rule import Rule, Scan

_MAKES_A_SECRET = lazy(
    r"openssl rand|secrets\.token_|randomBytes\(|SecureRandom\.|/dev/u?random|random_bytes\("
    r"|os\.urandom|generate_key\(|random_secret_key|\b(?:pwgen|genkey|genpsk|gen\.secret)\b"
    r"|\b(?:rails|rake) secret\b|key:generate"
)
_BETWEEN_COMMANDS = lazy(r"&&|;|\n")
_PRINTS_HASHES_OR_NAMES = lazy(r"\bgit |sum\b|\b(?:list|ls|describe)\b")
_NAME = lazy(r"(?<![\w-])[\w-]{2,64}+(?:\.key)?(?![=:]|\.(?!txt)\w|/)")
_PASTED = lazy(rf"\$ ([^\n>]{{1,200}}?){LINE_BELOW}")
_PRINTING = (
    "cat|echo|printenv|sudo cat|pass show|op read|gh auth|gcloud|kubectl|terraform output|aws|az"
    "|vault|heroku|openssl|python|python3|node|head|pwgen|wg"
)


def category_printed_by(script: bytes, value: bytes) -> str | None:
    """What kind of credential a script's whole output is, if it is one."""
    if _MAKES_A_SECRET.search(script) and values.is_credential(value, Strength.SECRET):
        return "api-key"
    command = _BETWEEN_COMMANDS.split(script)[-1]
    names = [] if _PRINTS_HASHES_OR_NAMES.search(command) else _NAME.findall(command)
    name = max(names, key=strength_of, default=b"")
    is_named = strength_of(name) > Strength.HINT and is_named_secret(name, value)
    return category_of(name) if is_named else None


def _after_prompt(scan: Scan, start: int) -> None:
    pasted = _PASTED.match(scan.data, start)
    if pasted and (category := category_printed_by(*pasted.groups())):
        scan.report(*pasted.span(2), category)


RULES = [Rule([f"$ {command} " for command in _PRINTING.split("|")], _after_prompt)]

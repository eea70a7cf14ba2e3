"""Making a rule for a place where a credential stands by convention."""

import re
from functools import partial

from sessionary.privacy.patterns import lazy
from sessionary.privacy.rules import values
from sessionary.privacy.rules.literals import literal_at
from sessionary.privacy.rules.names import Strength
from sessionary.privacy.rules.rule import Rule, Scan
from sessionary.privacy.views import GAP

REACH = 8192
"""How far a convention reads from its cue. Without a bound, repeated cues take quadratic time."""
ARGUMENTS = r"(?: +[^\s|;&]{1,200}+){0,16}? +"


def convention(
    cues: str,
    pattern: str,
    strength: Strength | None = Strength.PASSWORD,
    category: str = "password",
) -> Rule:
    """`cues` are fixed texts, parted by `|`, at which `pattern` is matched.

    The value is the pattern's group, or else the literal after it. It is judged as if it had a
    name of this `strength`. With none, the pattern is proof enough.
    """
    compiled = lazy(pattern)

    def examine(scan: Scan, start: int) -> int | None:
        if not (match := compiled.match(scan.data, start, start + REACH)):
            return None
        if match.lastindex:
            start, end = match.span(match.lastindex)
        elif (found := literal_at(scan.data, match.end())) and (
            found.is_quoted or found.value[0] not in b"-<|" or values.is_scrambled(found.value)
        ):
            start, end = found.start, found.end
        else:
            return None
        value = scan.data[start:end]
        if GAP not in value and (strength is None or values.is_credential(value, strength)):
            scan.report(start, end, category)
        return end

    return Rule(cues.split("|"), examine)


def flag(commands: str, flag: str, strength: Strength = Strength.PASSWORD) -> Rule:
    cues = f"{commands.replace('|', ' |')} "
    return convention(cues, rf"\b(?:{commands}){ARGUMENTS}(?:{flag})", strength)


def followed_by(cues: str, pattern: str, strength: Strength = Strength.PASSWORD) -> Rule:
    """The value is the group of `pattern`, which ends where one of the `cues` starts."""
    compiled = lazy(f"{pattern}$")

    def examine(scan: Scan, start: int) -> None:
        match = compiled.search(scan.data, scan.line_start(start, 200), start)
        report(scan, match, strength, "password")

    return Rule(cues.split("|"), examine)


cautious = partial(convention, strength=Strength.SECRET)
token = partial(convention, strength=Strength.TOKEN, category="bearer-token")


def report(scan: Scan, match: re.Match[bytes] | None, strength: Strength, category: str) -> None:
    """Reports the match's last group, if that is a credential under a name of this strength."""
    if not match or not (group := match.lastindex):
        return
    if GAP not in match[group] and values.is_credential(match[group], strength):
        scan.report(*match.span(group), category)

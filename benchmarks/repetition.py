"""Whether any repeated cue makes redaction slower than linear: python -m benchmarks.repetition"""

import sys
from functools import partial
from itertools import product

from benchmarks.measure import cpu_seconds
from sessionary.privacy.detector import built_in_rules
from sessionary.privacy.redactor import Redactor

_SIZES = (16_000, 64_000, 256_000)
_MOST_GROWTH = 7  # From one size to the next, linear time grows 4 times and quadratic time 16.
_CUES_OF_A_RULE = 8
_NOISE = 0.008  # Seconds.
# Texts that the disguises and the patterns among the cues start with.
_OPENINGS = [
    *("\\", '\\n",\n', "\x1b[", "\x1b]", "⟦", "&", "%", "${PASSWORD:"),
    *("api_key", "password", "secret", "token", "key", "token is aBcD"),
    *("live_", "key-", "sk_a", "api-a1", "@a.com", '{"name":"password"', "secret\n\n"),
]
_FILLERS = ["", *" a-=\n._(',/|>:", "a ", '="', ": ", "_a1b2", " -a ", "\n  ", " aB3dE5", "=&&a1B"]


def _seconds(unit: str, size: int) -> float:
    return cpu_seconds(partial(Redactor().redact, unit * (size // len(unit))))


def _grows_too_fast(unit: str) -> bool:
    before = _seconds(unit, _SIZES[0])
    for size in _SIZES[1:]:
        if before < _NOISE or (after := _seconds(unit, size)) < _MOST_GROWTH * before:
            return False
        before = after
    return True


def main() -> int:
    cues = set(_OPENINGS)
    for rule in built_in_rules():
        texts = rule.cue if isinstance(rule.cue, list) else rule.words
        cues.update(texts[:: 1 + len(texts) // _CUES_OF_A_RULE])
    units = [cue + filler for cue, filler in product(sorted(cues), _FILLERS)]
    slow = 0
    for unit in filter(_grows_too_fast, units):
        slow += 1
        print(repr(unit), flush=True)
    print(f"{slow} of {len(units):,} repeated texts take more than linear time.")
    return bool(slow)


if __name__ == "__main__":
    sys.exit(main())

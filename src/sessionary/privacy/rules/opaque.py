"""Long runs of random-looking characters, such as the tokens of unknown vendors."""

from enum import Enum, auto
from functools import lru_cache

from sessionary.privacy.patterns import lazy, words
from sessionary.privacy.rules import values, vendors, vocabulary
from sessionary.privacy.rules.encoded import search_encoded
from sessionary.privacy.rules.literals import WORD_CHARACTERS, unbroken, word_start
from sessionary.privacy.rules.names import words_in
from sessionary.privacy.rules.rule import Finding, Rule, Scan
from sessionary.privacy.views import GAP

UNKNOWN_ISSUER = "unknown-vendor"

_LONGEST_TOKEN = 256
_SHORTEST_UNEXPLAINED = 32
_LONGEST_UNEXPLAINED = 128
_LONGEST_PIECE = 40
_SHORTEST_WEAK_FORMAT = 22
_CAPITALS = bytes(range(ord("A"), ord("Z") + 1))
_LETTERS = lazy(r"[A-Za-z_/]+")
_DIGITS = lazy(r"\d.*\d")
_RUN_CHARACTERS = WORD_CHARACTERS + b"+/-"
_RUN = lazy(
    r"""(?x)(?:[+-]|(?<=\.)[a-z]{1,5}-\d{1,6}-)?  # What a diff or `grep -C` puts before a line
    (?P<run>[\w+/-]*+={0,2})(?P<name_goes_on>\.[a-z]{2,5}(?![\w-])|[(@])?"""
)
_PREFIXED = lazy(
    r"((?:(?:[a-z]{1,12}\d{0,3}|[A-Z][A-Z0-9]{1,7})[_-]){1,4})([\w-]{16,}|(?<=_)[A-Za-z0-9+/]{16,}=*)"
)
_TELLING_PREFIXES = words(
    "sk rk ak tk xk key apikey api tok token secret sec pat live priv private auth access bot"
)
_CREDENTIAL_WORDS = words("""
    key keys apikey token tokens secret secrets credential credentials password auth authenticate
    bearer login license session sid cookie fernet decrypt
""")
_CREDENTIAL_WORD = lazy(b"|".join(sorted(_CREDENTIAL_WORDS)).decode())
_TELLING_START = lazy(r"[a-z]+_(?:prod|sandbox|staging)_|(?:[b-z]sk|[a-z]{3,}(?:api|key))[_-]")
_CONSTANT = lazy(r"(?:[A-Z0-9]{1,11}_){2,}[A-Z0-9]{1,11}")
_PUBLIC_WORDS = words("public publishable id")
_PUBLIC_SHAPES = lazy(
    r"Qm\w{44}$|[13][a-km-zA-HJ-NP-Z1-9]{25,33}$|_Z|g?AAAA|MII|MFkw|MCow|iVBOR"
    r"|.*(?:ABCDEF|abcdef|01234|FormBoundary)"
)
_BLOCK_LINE = lazy(r"(?<![\w+/=])(?![0-9a-f]{40})[A-Za-z0-9+/]{40,}+(?![@_])|-----(?:BEGIN|END)")
_BASE64_LINE = lazy(r"""(?:.*[\s"':>\x80-\xff]|.*\d-|-)?[A-Za-z0-9+/]+=*""")
_SEGMENT = lazy(r"/([a-z]{2,12}_[\w-]{16,})")
_JOINTS = (b".", b":", b"|", b"~")
_PART = lazy(r"[.:|~]([\w-]{1,7}+[\r\n]{1,2}[\w-]{8,200}+|[\w-]{8,200}+)")
"""Read in either direction. A wrap may have left a few of its characters on the nearer line."""
_URL_PARAMETER = lazy(r"[?&;][\w-]+=$")
_SENTENCE_ABOVE = lazy(r"(?<![^\n])([\w' ,.:()!-]++)\s++(?:```\w*+\s++)?\Z")
_NO_LABEL = lazy(
    r"[A-Za-z0-9]*[0-9][A-Za-z][A-Za-z0-9]{5,}|[\w/-]*[./][\w./-]+[:-]\d+[:-]|\b[A-Za-z] (?![:=])"
)
"""Another token, a file and line that `grep` put first, and a flag such as that of `echo -n`."""


class _Shape(Enum):
    NONE = auto()
    POSSIBLE = auto()
    """A token only after a word such as `key`."""
    LIKELY = auto()
    """A token unless its surroundings say otherwise."""
    ANNOUNCED = auto()
    """Its prefix says so."""


def _examine(scan: Scan, cue: int) -> int:
    data = scan.data
    run = _RUN.match(data, word_start(data, cue, _RUN_CHARACTERS, _LONGEST_TOKEN))
    assert run  # It matches nothing at the least.
    start, end = run.span("run")
    is_short = end - start < (8 if data.endswith(b"\n", 0, start) else 16)
    if is_short or run["name_goes_on"] or _is_name(run["run"][:_LONGEST_TOKEN]):
        return end
    may_be_a_piece = end - start < _LONGEST_PIECE and _is_at_a_cut(data, start, end)
    if may_be_a_piece or end - start >= _SHORTEST_WEAK_FORMAT:
        vendors.examine_weak_anchors(scan, start, end)
    if scan.found and scan.found[-1].end >= end > scan.found[-1].start:
        return end
    if decoded_to := search_encoded(scan, start, end):
        return decoded_to
    if end - start > _LONGEST_TOKEN:
        return end
    # A token can be one part of a URL's path.
    if (segment := _SEGMENT.search(data, start, end)) and (
        _shape_of(segment[1])[0] == _Shape.ANNOUNCED and not segment[1].islower()
    ):
        start, end = segment.span(1)
    is_token = _is_token(scan, start, end, data[start:end])
    if is_token or may_be_a_piece:
        first, last, value = _whole(data, start, end)
        if first < start:
            vendors.examine_weak_anchors(scan, first, last)
        if is_token or _is_token(scan, first, last, value.replace(b".", b"")):
            scan.found.append(Finding(first, last, value, "api-key", UNKNOWN_ISSUER))
            return last
    return end


def _is_at_a_cut(data: bytes, start: int, end: int) -> bool:
    """A wrap or a dot can cut a token into parts that are each too short to tell."""
    return data.startswith((b"\n", b"\r", b"."), end) or data.endswith((b"\n", b"."), 0, start)


@lru_cache(4096)
def _is_name(run: bytes) -> bool:
    """Most runs are names from code, and the same ones again and again."""
    if _LETTERS.fullmatch(run) and not run.islower() and _has_few_capitals(run[-32:], 0.24):
        return True
    is_random = values.looks_random(run) or values.looks_random(run[-24:])
    return not is_random or bool(_CONSTANT.fullmatch(run))


def _is_token(scan: Scan, start: int, end: int, run: bytes) -> bool:
    data, (shape, body) = scan.data, _shape_of(run)
    if shape == _Shape.NONE:
        return False
    line = data[scan.line_start(start, 60) : start].rpartition(GAP)[2]  # A marker ends a label.
    if shape == _Shape.POSSIBLE and not line:
        line = _sentence_above(data, start)
    if shape == _Shape.POSSIBLE and not _CREDENTIAL_WORD.search(line.lower()):
        return False
    before = words_in(_NO_LABEL.sub(b" ", line))[-6:]
    if _has_harmless_label(before):
        return False
    if shape == _Shape.ANNOUNCED:
        return True
    if _is_other_data(scan, start, end, body):
        return False
    if not body[2:].isupper() and not _CREDENTIAL_WORDS.isdisjoint(before):
        return True
    return shape == _Shape.LIKELY and not (body == run and _URL_PARAMETER.search(line))


def _sentence_above(data: bytes, start: int) -> bytes:
    """People paste a key on a line of its own, below the words that say what it is."""
    above = _SENTENCE_ABOVE.search(data, max(0, start - 120), start)
    return above[1] if above else b""


@lru_cache(4096)
def _shape_of(run: bytes) -> tuple[_Shape, bytes]:
    """What a run says for itself, and the part of it that follows any prefix."""
    prefixed = _PREFIXED.fullmatch(run)
    prefix, body = (words_in(prefixed[1]), prefixed[2]) if prefixed else ([], run)
    is_announced = not _TELLING_PREFIXES.isdisjoint(prefix) or bool(_TELLING_START.match(run))
    if len(body) < 20 - 4 * is_announced or run[0] == ord("/") or _is_id_prefix(prefix):
        return _Shape.NONE, body
    if not values.looks_random(body) or values.is_placeholder(run):
        return _Shape.NONE, body
    if is_announced:
        return _Shape.ANNOUNCED, body
    if body.islower() or values.is_hex(body) or (body[2:].isupper() and not body.isalnum()):
        # Hashes look like this, so only a vendor's kind of prefix speaks for a token.
        is_token = run.endswith(b"_" + body) and body.isalnum()
        is_token = is_token and len(body) >= _SHORTEST_UNEXPLAINED
        return _Shape.ANNOUNCED if is_token else _Shape.NONE, body
    if _has_few_capitals(body, 0.24 if _DIGITS.search(body) else 0.36):
        return _Shape.NONE, body
    return _Shape.LIKELY if _has_a_tokens_length(body, len(prefix)) else _Shape.POSSIBLE, body


def _has_a_tokens_length(body: bytes, prefix_words: int) -> bool:
    if b"/" in body or b"+" in body or body.endswith(b"="):
        is_key_shaped = len(body) in (32, 40, 48) and not body.endswith(b"=")
        if not (is_key_shaped or prefix_words):  # Other lengths are those of digests.
            return False
    # Prefixed ids have up to 27 characters, and most start with a time, so with a low digit.
    is_like_an_id = prefix_words == 1 and body[0] in b"0123"
    shortest = 28 if is_like_an_id else 24 if prefix_words else _SHORTEST_UNEXPLAINED
    return shortest <= len(body) <= (_LONGEST_TOKEN if prefix_words else _LONGEST_UNEXPLAINED)


def _has_few_capitals(body: bytes, share: float) -> bool:
    """Chance makes every second letter a capital. Names in any language have far fewer."""
    capitals = len(body) - len(body.translate(None, _CAPITALS))
    lower_case = len(body) - len(body.translate(None, _CAPITALS.lower()))
    return capitals < share * (capitals + lower_case)


def _is_id_prefix(prefix: list[bytes]) -> bool:
    if prefix[:1] in ([b"pk"], [b"pub"]) or not _PUBLIC_WORDS.isdisjoint(prefix):
        return True
    is_announced = len(prefix) > 1 and not _TELLING_PREFIXES.isdisjoint(prefix)
    return bool(prefix) and prefix[0] in vocabulary.ID_PREFIXES and not is_announced


def _is_other_data(scan: Scan, start: int, end: int, body: bytes) -> bool:
    """A path, an anchor, a public format, or one of the lines of a certificate or an image."""
    data, line_start, line_end = scan.data, scan.line_start(start), scan.line_end(end)
    if _PUBLIC_SHAPES.match(body) or data[start - 1 : start] in (b"$", b"%", b"#", b"@", b"\\"):
        return True
    if body.count(b"/") > 2 + len(body) // 32 or (b"/" in body and data[start - 1] == ord(".")):
        return True
    if line_end - end >= 4 or not _BASE64_LINE.fullmatch(data, line_start, end):
        return False
    above = scan.line_start(max(0, line_start - 1)), line_start
    below = line_end, scan.line_end(line_end + 1)
    return any(_BLOCK_LINE.search(data, *line) for line in (above, below))


def _whole(data: bytes, start: int, end: int) -> tuple[int, int, bytes]:
    """The span and the text of a token, with the parts that joints and wraps set apart."""
    start, end, value = unbroken(data, *_with_other_parts(data, start, end))
    first, _ = _with_other_parts(data, start, end)
    return first, end, data[first:start] + value


def _with_other_parts(data: bytes, start: int, end: int) -> tuple[int, int]:
    """Many tokens are an id and a secret, joined by a dot or a colon."""
    while (
        data.endswith(_JOINTS, 0, start)
        and (part := _PART.match(data[max(0, start - 200) : start][::-1]))
        and values.looks_random(part[1][::-1])
        and end - start < _LONGEST_TOKEN
    ):
        start -= part.end()
    limit = end + _LONGEST_TOKEN
    while end < limit and (part := _PART.match(data, end)) and values.looks_random(part[1]):
        end = part.end()
    return start, end


def _has_harmless_label(before: list[bytes]) -> bool:
    """The nearest telling word decides, but a `public key` is public."""
    for distance, word in enumerate(reversed(before), 1):
        if word in _CREDENTIAL_WORDS:
            owners = before[:-distance]
            return b"public" in owners[-2:] or bool(vocabulary.PUBLIC_QUALIFIERS & {*owners[-1:]})
        if word in vocabulary.HARMLESS_LABELS and distance <= 3:
            return True
    return False


# Turns between cases and digits that names seldom make, and random characters often.
_TURN = "(?:[0-9][A-Z]|[a-z][A-Z][A-Z0-9]|[A-Z][a-z][A-Z0-9]|[A-Z][0-9][a-z])"
_RANDOM = rf"{_TURN}[A-Za-z0-9]*?{_TURN}[A-Za-z0-9+/]*"
_ANNOUNCING = "(?:[sraxt]k|key|api|token|pat|live)"
_PREFIXED_RANDOM = rf"{_ANNOUNCING}[_-][A-Za-z0-9]*?(?:{_TURN}|[a-z][0-9]+[a-z])"
_HEX_OF_TEXT = r"\b(?:[2-7][0-9a-fA-F]){8}"
_PREFIXED_LOWER_CASE = rf"(?:_|{_ANNOUNCING}-)[a-z]*(?:[0-9]+[a-z]+){{3}}"
_PREFIXED_UUID = r"(?:sk|key|tok|token|pat|secret)[_-][0-9a-f]{8}-"

RULES = [
    Rule(cue, _examine, takes_cue=True)
    for cue in (_RANDOM, _HEX_OF_TEXT, _PREFIXED_RANDOM, _PREFIXED_LOWER_CASE, _PREFIXED_UUID)
]

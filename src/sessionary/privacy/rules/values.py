"""Telling credentials from the placeholders, code and words that stand in the same places."""

import binascii
from functools import lru_cache
from itertools import pairwise

from sessionary.privacy.patterns import lazy
from sessionary.privacy.rules import vocabulary
from sessionary.privacy.rules.names import Strength, words_in

_TEMPLATE = lazy(
    r"""(?x)
      ^\$(?:[A-Z_][A-Z0-9_]*|[a-z_][A-Za-z_]*\d?|\d|env:\w+)        # Shell variables
        (?:$|[/:.$\[-]|@(?![a-z0-9]*[A-Z]))
    | \$\{[\w\ {!\#] | \$\([\w<] | ^%\w+%$
    | \{\{.*\}\} | ^\{\{ | ^\{.*\}$ | \{(?:[\w.\[\]'"():!\ ]{2,}|\d?)\}       # Templates
    | ^\#\{ | ^<[%?<]
    | (?:^|[=:\ ])%(?:\(\w+\))?[a-z]$ | ^(?:__|@)\w+(?:__|@)$ | ^[:@][a-z_]+$
    | <[a-zA-Z_\ -]{3,}> | ^<.*>$ | ^<[a-zA-Z_-]+$ | ^\[.*\]$ | ^\(.*\)$    # Blanks to fill
    | \[\^ | \)=> | ^%s | ^%[A-Z]+_ | ^\.[*+]                              # Patterns and code
    | ^[a-z]+(?:\|[a-z_]+(?::[\w,]+)?)+$                                    # Choices and rules
    | ^@[A-Z][\w.]+\(\w+= | ^\*+[A-Za-z_]+\*+$
    """
)
# Unlike the above, these are seldom in a generated password by chance.
_NO_SECRET = lazy(
    r"""(?x)
      \*{3} | \.{3} | … | •• | ●● | EXAMPLE                                 # Masks
    | (?i:x{5}|^x{3,4}$|[_-]x{3,}$|(?<!⟦)redacted|placeholder)
    | \\[wds][*+{] | \[[\w^ -]{0,12}(?:a-z|A-Z) | a-zA-Z | Za-z            # Patterns
    | ^[~^]?\d\d?\.\d\d?\.\d{1,3}$                                          # Versions
    | ^(?:op|vault|secret|env|file|ssm|arn|ref\+\w+): | ^ENC[\[(]           # Kept elsewhere
    """
)
_LOCATION = lazy(
    r"""(?x)
      [a-z][a-z0-9+]*://.* | (?:~|\.\.?)/.* | [A-Za-z]:[\\/].* | /[a-z._]+ | /[\w.-]+/
    | (?:/?[a-z_.][a-z0-9_.-]*|/[A-Z][a-z]+)(?:/:?[\w.@-]+)+/?
    | [\w.+-]+@[a-z-]+(?:\.[a-z-]+)*\.[a-z]{2,4}
    | [\w./-]+\.(?:pem|key|crt|p12|pfx|jks|json|ya?ml|toml|txt|env|md|[jt]sx?|py|rs|go|rb|php|java
        |sh|html|conf|ini|xml|pub|gpg|png|jpe?g|pdf|csv|zip|gz|com|org|net|io)(?::\d+)*
    | [\w./-]+\.[a-z]{1,4}(?::\d+){1,2}
    """
)
_TECHNICAL = lazy(
    r"""(?xi)
      [vr^~<>=]*\d+(?:\.[\dx*]+)+(?:[-+.]?[a-z][\w.]*)?               # Versions
    | (?:\d+:)?\d{4}-\d\d-\d\d.*                                      # Dates
    | \d+(?:[-+][a-z]{1,10}|[a-z]{1,4}|(?-i:[a-z]{5,7}))              # Amounts
    | (?:[\w.]++-){0,4}(?:linux|macos|windows|darwin|ubuntu)-[\w.-]*[0-9a-f]{16}  # Keys of caches
    | 0x[0-9a-f]{40} | 0x[0-9a-f]{1,16}u?l* | \#[0-9a-f]{3,8}        # Wallets, numbers, colours
    | (?:sha|md|aes|rsa|hs|rs|es|ed|utf|base|argon|pbkdf|oauth|x|pkcs|u?int|float|tls|ipv|https?
        |scram-sha|hmac-sha|bip|chacha|fido|rfc|iso|cve|aws|bytes)[-_]?\d+(?:id|[-_]\w+)*(?:array)?
    """
)
_CALL = lazy(r"[&*!@$(\[{]*+([A-Za-z_][\w$]*+(?:(?:[?!]?\.|::|->)[\w$]++)*+)!?[(\[<{]")
_MEMBER = lazy(r"[&*!@$]*[A-Za-z_]+(?:\d|32|64)?(?:(?:[?!]?\.|::|->)[A-Za-z_$][\w$]*)+[!?]*")
_NUMBERED_TERM = lazy(r"(?<=[a-z\d])(?:Base(?:32|58|64)|Sha(?:256|512)|Utf8|X509|OAuth2|Http2)")
_IDENTIFIER = lazy(r"[&*!$]*[A-Za-z_]+\d?[!?]?|\(_[\w$]+")
_CONSTANT = lazy(r"[A-Z][A-Z0-9]{0,11}(?:_[A-Z]+\d{0,4}|_\d{1,3})+")
_WORDS = lazy(r"[A-Za-z]+\d?(?:[-_ .:/][A-Za-z]+\d?)*[.:?]?")
_PHRASE = lazy(r"[A-Za-z]{2,}(?:[-. ][A-Za-z]{2,}){2,}|(?:[A-Z][a-z]{2,}){3,}")
_SLUG = lazy(r"(?:--)?[a-z]+(?:-[a-z]+\d?|-\d{1,4})+")
_TWO_WORDS = lazy(r"[a-z]{3,}_[a-z]{3,}\d")
_INFLECTED = lazy(
    r"[a-z]+(?:ed|ing|ly|[ai]ble|ive|[ae]nt|al|ic|ous|ful|less|[ao]ry|ions?|ity|ure|ness|[ae]nce)"
)
_FOREIGN_LABEL = lazy(rf"(?i)[^\d!@#$%]*(?:{vocabulary.FOREIGN_PASSWORD})[^\d!@#$%]*")
# The pairs of letters that make up four fifths of the words in source code.
_FOLLOWERS = b"""
    a:bcdgilmnprst b:ail c:aehiklortu d:aeios e:acdeflmnprstxy f:efio g:e h:aeio i:acdefglmnorstvz
    k:e l:aeilosty m:aeiop n:acdegiost o:cdklmnoprstuw p:aeiloprt q:u r:aceimorsty s:cehikopstuw
    t:aehiorstuy u:blmnprst v:ae w:o y:p z:e
"""
_COMMON_PAIRS = frozenset(
    (first, second)
    for entry in _FOLLOWERS.split()
    for first in entry[:1] + entry[:1].upper()
    for second in entry[2:]
)
_CAPITALS = lazy(r"[A-Z](?<![a-z].)[A-Z]{3,}(?![a-z])")
_JOLT = lazy(
    r"""(?x)[a-z](?=[A-Z]) | [A-Z](?=[A-Z][a-z]) | [A-Za-z](?=\d) | [\d)\]}](?=[A-Za-z])
    | (?<=.)(?:[!#%*+<?@^~;]|(?<![&|])[&|](?![&|])|\$(?![{(])|(?<![-=])>)(?!$)"""
)
"""A step from one character to the next that words and code seldom take."""
_ONE_WORD = lazy(r"(?=.*?[a-z])(?=.*?[A-Z])[!-~]{10,128}")
_ABOUT_KEYS = lazy(r"(?=[*&]?[\w.]+$).*(?:_key(?:_|$)|(?:Private|Public)Key|_(?:KEY|TOKEN|SECRET))")
_TOKEN = lazy(r"[\w+/=.~:|%!$*-]+")
_HASH_OR_UUID = lazy(r"(?i)(?:\w+[:_-](?:[a-z]{1,12}\d{0,2}-){0,4}|0x)?[0-9a-f-]+")
_HEX = lazy(r"(?i)(?:0x)?[0-9a-f-]+")
_LETTER = lazy(r"[A-Za-z\x80-\xff]")
_DIGIT_OR_SIGN = lazy(r"[0-9!@#$%^&*+?~=]")
_BASE64 = lazy(r"[\w+/-]{8,}={0,2}")
_TEXT = lazy(r"(?:[ -~\t\r\n]|[\xc2-\xf4](?:[\x80-\xbf]{1,3}|$)){6,}+")
_URL_SAFE = bytes.maketrans(b"-_", b"+/")


@lru_cache(1024)
def looks_random(value: bytes) -> bool:
    """Whether a machine drew these characters, rather than a person joining words."""
    size = len(value.translate(None, b"_-.:/ "))
    if size < max(8, 0.8 * len(value)) or len(set(value)) < 6 or value.isdigit():
        return False
    if is_hex(value):
        return True
    # Chance gives such a pair at 8% of places, or at 23% in one case. Names have them at 60%.
    if value.islower() or value.isupper():
        return _common_pairs(value.lower()) < 0.4 * size
    share = 0.4 if size >= 16 and _has_short_words(value) else 0.29
    return _common_pairs(_spoken(value)) < share * size and _digits_in(value) < 0.55 * size


@lru_cache(1024)
def is_scrambled(value: bytes) -> bool:
    """A generated password. Its signs can make it look like a call, a template or a flag."""
    if not _ONE_WORD.fullmatch(value) or _NO_SECRET.search(value):
        return False
    return len(_JOLT.findall(value)) - _common_pairs(_spoken(value)) >= 2


def _digits_in(value: bytes) -> int:
    return len(value) - len(value.translate(None, b"0123456789"))


def _spoken(value: bytes) -> bytes:
    return _CAPITALS.sub(lambda capitals: capitals[0].lower(), value)


def _has_short_words(value: bytes) -> bool:
    """Random letters change case too often to make words."""
    return len(value) < 3 * len(words_in(value))


def _common_pairs(value: bytes) -> int:
    return sum(map(_COMMON_PAIRS.__contains__, pairwise(value)))


def is_placeholder(value: bytes) -> bool:
    """A template, a mask, a variable's name, or words that ask for the real thing."""
    if _NO_SECRET.search(value) or _CONSTANT.fullmatch(value):
        return True
    if _TEMPLATE.search(value):
        return not is_scrambled(value)
    if (len(value) > 2 and len(set(value)) == 1) or _FOREIGN_LABEL.fullmatch(value):
        return True
    if not _WORDS.fullmatch(value) or (len(value) >= 16 and looks_random(value)):
        return False
    return not vocabulary.STAND_INS.isdisjoint(words_in(value))


def is_ordinary(value: bytes) -> bool:
    """Only words such as settings use: `true`, `postgres`, `test-token`."""
    return (
        bool(_WORDS.fullmatch(value))
        and (
            value.lower() in vocabulary.ORDINARY or vocabulary.ORDINARY.issuperset(words_in(value))
        )
        and not (value[-1:].isdigit() and value[:-1].isalpha() and len(value) > 8)
    )


@lru_cache(1024)
def is_code(value: bytes) -> bool:
    """Whether something without quotes is an expression."""
    if is_scrambled(value):
        return False
    if call := _CALL.match(value):
        is_password = call[1].isalnum() and not call[1].isalpha() and value[-1] not in b")]>}([{"
        return not is_password
    if _MEMBER.fullmatch(value):
        head, *_, tail = words_in(value) * 2
        is_familiar = b"_" in value or not vocabulary.ORDINARY.isdisjoint((head, tail))
        return (is_familiar or _digits_in(value) < 2) and not _is_token(value)
    name = _without_numbered_terms(value)
    return bool(_IDENTIFIER.fullmatch(name)) and not _is_token(value) and not _is_name_like(name)


def _without_numbered_terms(value: bytes) -> bytes:
    """`tokenBase64` is a variable in spite of its digits. `walrusBase64` may be a password."""
    name, terms = _NUMBERED_TERM.subn(b"_", value)
    is_familiar = terms and not vocabulary.ORDINARY.isdisjoint(words_in(name))
    return name if is_familiar and value[:1].islower() else value


def _is_name_like(value: bytes) -> bool:
    """`hunter2` and `Winter!` are passwords sooner than variables, unlike `password2`."""
    is_marked = value[-1:].isdigit() or value.endswith(b"!")
    parts = (part for part in words_in(value) if len(part) > 2)
    is_plain = b"_" not in value or bool(_TWO_WORDS.fullmatch(value))
    return is_marked and is_plain and vocabulary.ORDINARY.isdisjoint(parts)


def is_location(value: bytes) -> bool:
    """A path, a URL or an address. A base64 key can have slashes too."""
    if not _LOCATION.fullmatch(value):
        return False
    return b"." in value or len(value) < 12 or value.islower() or not looks_random(value)


@lru_cache(1024)
def is_password_like(value: bytes) -> bool:
    """Whether a word would stand out as a password, even in a sentence."""
    return (
        len(value) >= 6
        and (_is_mixed(value) or _is_token(value) or is_scrambled(value))
        and b" " not in value
        and not _ABOUT_KEYS.match(value)
        and not (_TECHNICAL.fullmatch(value) or is_location(value) or is_placeholder(value))
    )


def is_slug(value: bytes) -> bool:
    """What people call a resource or a style: `shop-db-v2`, `--color-primary`."""
    is_familiar = value.startswith(b"--") or not vocabulary.ORDINARY.isdisjoint(value.split(b"-"))
    return is_familiar and bool(_SLUG.fullmatch(value))


def is_phrase(value: bytes) -> bool:
    """Three or more unrelated words, as password managers make them."""
    if not _PHRASE.fullmatch(value):
        return False
    parts = words_in(value)
    unusual = sum(part not in vocabulary.ORDINARY for part in parts)
    return unusual >= max(3, len(parts) - 1) and vocabulary.SENTENCE_WORDS.isdisjoint(parts)


@lru_cache(1024)
def is_odd_word(value: bytes) -> bool:
    """Letters that describe nothing, unlike `encrypted`, `mandatory` or `getPassword`."""
    if not value.isalpha() or is_placeholder(value) or is_ordinary(value):
        return False
    if value[1:].islower():
        return not (_INFLECTED.fullmatch(value.lower()) or value.lower() in vocabulary.PREDICATES)
    return is_phrase(value) or (len(value) >= 10 and _is_jumble(value))


@lru_cache(1024)
def is_credential(value: bytes, strength: Strength) -> bool:
    """Whether a literal value, under a name of this strength, is to be removed."""
    if strength == Strength.NONE:
        return False
    if strength <= Strength.TOKEN:
        if strength == Strength.HINT and (len(value) < 20 or is_hash_or_uuid(value)):
            return False
        # Minified code has dots, and sets many a `key`.
        is_long = len(value) >= 16 and b"." not in value
        is_random = _is_token(value) or (is_long and is_scrambled(value))
        return is_random and is_password_like(value)
    if strength == Strength.SECRET:
        if len(value) >= 12 and value.isalpha() and (value.islower() or _is_jumble(value)):
            return not (is_placeholder(value) or is_ordinary(value))
        return (is_password_like(value) and not is_ordinary(value)) or is_phrase(value)
    if not (_LETTER.search(value) or _DIGIT_OR_SIGN.search(value.strip(b"*?=#"))):
        return False
    if is_placeholder(value) or is_location(value) or (len(value) > 1 and is_ordinary(value)):
        return False
    return b" " not in value or not _is_sentence(value)


def is_distinctive(value: bytes) -> bool:
    """Whether a value can be removed wherever it occurs without harm to the text around it."""
    if len(value) < 6 or is_ordinary(value):
        return False
    if value.isdigit():
        return len(value) >= 8
    if _is_mixed(value) or len(value) >= 13:
        return True
    return is_phrase(value) or looks_random(value) or is_scrambled(value)


def from_base64(value: bytes) -> bytes:
    """The bytes that a value encodes, even if it was cut short. Empty if it is not base64."""
    if not _BASE64.fullmatch(value):
        return b""
    digits = value.rstrip(b"=").translate(_URL_SAFE)
    return binascii.a2b_base64(digits[: len(digits) - (len(digits) % 4 == 1)] + b"==")


def is_hex(value: bytes) -> bool:
    return bool(_HEX.fullmatch(value))


def is_hash_or_uuid(value: bytes) -> bool:
    return bool(_HASH_OR_UUID.fullmatch(value))


def is_text(data: bytes) -> bool:
    return bool(_TEXT.fullmatch(data))


def _is_mixed(value: bytes) -> bool:
    return bool(_DIGIT_OR_SIGN.search(value) and _LETTER.search(value))


def _is_token(value: bytes) -> bool:
    return len(value) >= 16 and bool(_TOKEN.fullmatch(value)) and looks_random(value)


def _is_jumble(value: bytes) -> bool:
    return looks_random(value) and _has_short_words(value)


def _is_sentence(value: bytes) -> bool:
    """A label or a message, as under the key `password` of a translation file."""
    parts = set(value.lower().replace(b".", b" ").replace(b":", b" ").split())
    if value.islower() and not value.startswith((b"the ", b"a ")):  # Labels have capitals.
        parts -= {b"the", b"a", b"pass"}
    if not parts.isdisjoint(vocabulary.PASSWORD_WORDS) or value[0] in b" ,)+;":
        return True
    return not parts.isdisjoint(vocabulary.SENTENCE_WORDS) and not any(
        map(is_password_like, value.split())
    )

"""Whether a name and its value make a credential, given how they are written."""

from typing import NamedTuple

from sessionary.privacy.patterns import lazy
from sessionary.privacy.rules import values
from sessionary.privacy.rules.literals import LONGEST, Literal
from sessionary.privacy.rules.names import Strength, category_of, strength_of, words_in
from sessionary.privacy.rules.vocabulary import ORDINARY, PASSWORD_WORDS, SENTENCE_WORDS

_LINE_ENDS = lazy(r"""[ \t]*(?:[\r\n\x00]|$|#|</|["'](?:[,}]|$))""")
_NO_VALUE = lazy(r"""=|--[a-z]|![01]|[\w-]+=["']|[a-z]+[_-][a-z]+=$""")
_MAPPING = lazy(r"[A-Z]+(?:_[A-Z]+)*=[a-z]")
"""As in `--set-secrets=DB_PASSWORD=db-password:2`."""
_LOGIN = lazy(r"[a-z]\w{1,30}[:/]([^\s/:]{6,80})")
_REFERENCE = lazy(r"(?i)env|config|settings|pass|secret|token|[._]key")
_TAKES_VALUE_AFTER_SPACE = lazy(r"(?i)[_.]|pass|pw|shared")
_ISSUED = lazy(r"(?i)(?:api|access|auth|client|jwt|secret)[_-]?(?:key|token|secret)$")
_SCOPE = lazy(r"[a-z]+(?:\.[a-z]+)+(?:\.\d{1,4})?")
_RESOURCE = lazy(r"[a-z]+(?:-[a-z]+\d?)+")
_LOOSE_FORMS = ("cell", "row", "argument", "space", "below")
"""Prose and tables put words side by side too, so there a value must speak for itself."""


class Pair(NamedTuple):
    data: bytes
    name: bytes
    form: str
    link: bytes
    literal: Literal

    def holds_credential(self) -> bool:
        strength, value = self._strength(), self.literal.value
        if value.isdigit() and self.name.lower().endswith(b"pin"):
            return len(value) >= 4 and self.form == "assignment"
        if self.name.lower().endswith(b"auth") and (login := _LOGIN.fullmatch(value)):
            return bool(strength) and values.is_credential(login[1], Strength.SECRET)
        if strength and b"cred" in self.name.lower() and values.is_phrase(value.partition(b":")[2]):
            return True
        if self.literal.is_quoted:
            return values.is_credential(value, strength) or self._is_word_for_a_key(strength)
        if strength >= Strength.SECRET and values.is_scrambled(value):
            return values.is_credential(value, strength)
        if not strength or _NO_VALUE.match(value) or self._is_the_next_flag():
            return False
        if b" " in value:
            return strength == Strength.PASSWORD and values.is_phrase(value)
        if value.isdigit():
            return len(value) >= {Strength.PASSWORD: 4, Strength.SECRET: 14}.get(strength, LONGEST)
        if self._is_flag and strength == Strength.PASSWORD and len(value) < 4:
            return value.isalnum() and value.lower() not in SENTENCE_WORDS | PASSWORD_WORDS
        if values.is_code(value):
            return self._is_odd_password() or self._is_word_meant_literally(strength)
        if strength == Strength.PASSWORD and (len(value) < 4 or not self._is_setting()):
            return values.is_password_like(value) or values.is_phrase(value)
        return values.is_credential(value, strength)

    def _strength(self) -> Strength:
        name, strength = self.name.lower(), strength_of(self.name)
        if self._names_a_thing():
            return Strength.NONE
        if strength and self._is_shell and name.endswith(b"_auth"):
            return Strength.SECRET
        if self.form == "cell" and name.startswith(b"."):  # A template's filter follows.
            return Strength.NONE
        if self.form not in _LOOSE_FORMS or (self._is_flag and self.form != "cell"):
            return Strength.NONE if self._is_in_resource_name() else strength
        if name == b"pass" or self.literal.value.lower().startswith(name):
            return Strength.NONE  # A verb, or the next in a list of field names.
        if self.form == "row":
            return min(strength, Strength.SECRET)
        if b"," in self.link and not self._is_first_argument():
            return min(strength, Strength.TOKEN) if self.literal.value.isalnum() else Strength.NONE
        if b"," in self.link and self.name.isupper():  # It defines a constant or a variable.
            return strength
        if self.form == "cell" and b"pass" not in name and values.is_phrase(self.literal.value):
            return Strength.NONE
        if self.link.startswith(b"(") and not name.startswith((b"get", b"read")):
            return strength
        is_in_sentence = self.form == "space" and not self.literal.is_quoted
        if is_in_sentence and not _TAKES_VALUE_AFTER_SPACE.search(name):
            return min(strength, Strength.TOKEN)
        return min(strength, Strength.SECRET)

    @property
    def _is_flag(self) -> bool:
        return self.name.startswith(b"-")

    @property
    def _is_shell(self) -> bool:
        return self.link == b"=" and self.name.isupper()

    @property
    def _is_default(self) -> bool:
        """As in `${DB_PASSWORD:-word}`, unlike `${DB_PASSWORD:?message}` or a substring."""
        is_expanded = self.data.endswith(b"${%s%s" % (self.name, self.link), 0, self.literal.start)
        return is_expanded and self.literal.value[:1].isalpha()

    def _is_the_next_flag(self) -> bool:
        value = self.literal.value
        if not value.startswith(b"-") or (self.link == b"=" and len(value) >= 8):
            return False
        if len(value) > 20 and (self.form != "space" or not value.islower()):
            return False
        return len(value) < 12 or not values.looks_random(value)

    def _is_word_for_a_key(self, strength: Strength) -> bool:
        """A bare `token` or `secret` is often set to a name. A `client_secret` is not."""
        value = self.literal.value
        if strength != Strength.SECRET or self.form != "assignment" or len(value) < 6:
            return False
        is_telling = _ISSUED.search(self.name) and value not in self.name.lower()
        return bool(is_telling) and value.islower() and values.is_odd_word(value)

    def _is_odd_password(self) -> bool:
        """A long word that names nothing, where code would not have a variable."""
        value = self.literal.value
        is_variable = self.form == "assignment" and (
            value.islower() or self.link not in (b": ", b"=")
        )
        if is_variable or len(value) < 12 or self.name.lower() == b"pass":
            return False
        return category_of(self.name) == "password" and values.is_odd_word(value)

    def _names_a_thing(self) -> bool:
        """A lexer's `token: "keyword.operator"`, and Kubernetes' `secret "db-v2" deleted`."""
        is_noun = self.name in (b"secret", b"token", b"design token")
        is_in_sentence = is_noun and self.form == "space"
        if is_in_sentence and values.is_slug(self.literal.value):
            return True
        if self.name == b"token":
            return bool(_SCOPE.fullmatch(self.literal.value))
        if self.name.lower().endswith(b"secrets"):
            return bool(_MAPPING.match(self.literal.value))
        return is_in_sentence and bool(_RESOURCE.fullmatch(self.literal.value))

    def _is_in_resource_name(self) -> bool:
        """`arn:aws:…:secret:name` and `npm run test:auth:ci`."""
        colon = self.literal.start - len(self.name) - 2
        return self.link == b":" and self.data[max(0, colon) : colon + 1] == b":"

    def _is_first_argument(self) -> bool:
        """`set("name", …)` pairs a name with a value. A list of names does not."""
        start = self.data.rfind(self.name, max(0, self.literal.start - 400), self.literal.start)
        return self.data[max(0, start - 80) : start].rstrip(b" \r\n\"'`").endswith((b"(", b"{"))

    def _is_setting(self) -> bool:
        """Whether the value is all that is assigned, rather than the start of a sentence."""
        end = self.literal.end
        is_in_query = self.link == b"=" and self.data[end : end + 1] in (b"&", b";")
        is_all = is_in_query or self._is_default or bool(_LINE_ENDS.match(self.data, end))
        return is_all or self._is_flag or self._is_shell

    def _is_word_meant_literally(self, strength: Strength) -> bool:
        """A word without quotes is a password in a settings file, and a variable in code."""
        value, parts = self.literal.value, words_in(self.literal.value)
        if strength < Strength.SECRET or not self._is_setting():
            return False
        if not value.translate(None, b"_.").isalnum() or value.lower() in self.name.lower():
            return False
        if not values.is_credential(value, Strength.PASSWORD):
            return False
        if self.link == b": " and self._is_word_for_a_key(strength):
            return True
        if self._is_shell:
            is_reference = len(parts) > 1 and _REFERENCE.search(value)
            # A short word in the middle of a line is an example: "so `API_TOKEN=secret` shows".
            shortest = 6 if _LINE_ENDS.match(self.data, self.literal.end) else 8
            return not is_reference and (strength == Strength.PASSWORD or len(value) >= shortest)
        if not ORDINARY.isdisjoint(parts):
            return False
        if self.link.endswith(b" = ") or strength == Strength.SECRET:
            shortest = 8 if strength == Strength.PASSWORD or self.link == b"=" else 12
            return value.isalpha() and value.islower() and len(value) >= shortest
        return len(value) >= 6 and (value.isalpha() or values.is_phrase(value.replace(b"_", b"-")))

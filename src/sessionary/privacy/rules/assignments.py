"""A value beside a name that says what it is: in code, settings, markup, headers and flags."""

import re

from sessionary.privacy.patterns import lazy
from sessionary.privacy.rules.literals import (
    NEXT_LINE,
    WORD_CHARACTERS,
    Literal,
    continued,
    literal_at,
    word_start,
)
from sessionary.privacy.rules.names import (
    KEYWORD,
    KEYWORD_STARTS,
    PASSWORD_KEYWORD,
    Strength,
    category_of,
    strength_of,
)
from sessionary.privacy.rules.pairs import Pair
from sessionary.privacy.rules.rule import Finding, Rule, Scan
from sessionary.privacy.rules.vocabulary import FOREIGN_PASSWORD, FOREIGN_SPELLINGS

_LONG_VALUE = 200
_VARIABLE = 'variable "'
_QUOTE = "[\"'`]"
_CLOSING = rf'(?:""|{_QUOTE}|\*\*)?'
_BLANKS = rf"(?:{NEXT_LINE}|[ \t]*+)"
_OR_ELSE = r"(?:,|\|\||\?\?|or|\{|\.unwrap_or\()"
_NAME_CHARACTERS = WORD_CHARACTERS + b".-"
_NAME_REST = lazy(rf"_?(?:(?i:{FOREIGN_PASSWORD})|(?:[\w-]|\.(?!\.)){{1,64}})")

# What joins a name to its value, the commonest first. Each is compiled only if it is reached.
_LINKS = {
    # name: value, name = value, "name" => value, **Name (note):** value, name = wrap("value"),
    # name: {value: "value"}
    "assignment": lazy(
        rf"""(?x){_CLOSING}\]{{0,2}}(?:[ ](?:[(\[][\w ]{{1,24}}[)\]]|\#?\d\d?)(?=:))?
        [ \t]*+(?:\.{{3,}}+)?(?:\[\][ ]*|\{{[ ]get;[ a-z;]{{0,20}}\}}[ ]|As[ ]String[ ])?
        (?:\??:[ ]&?(?:'static[ ])?[A-Za-z][\w.\[\]<>|?]*(?:[ ]\|[ ]\w+)?[ ]=(?=[ ]{_QUOTE})
            |=>|:=|<<<|REG_SZ|\?=|\|\|=|<-|->(?=[ ])|=(?!=)|:(?!:)-?|：)
        (?:\*\*(?=[ ]))?[ \t]*+(?:(?:!!str|!unsafe|&[a-z_]+|null[ ]->)[ ](?![=,]))?
        (?:(?:\[\]byte|[\w.:]{{0,24}}(?:Secret|Str|String|Some|from|of)\w{{0,8}})?
            \({_BLANKS}(?=b?{_QUOTE})
            |(?:\{{|(?:\w+[ ]=[ ])?Field\()[^{{}}()]{{0,200}}?
                \b(?:value|default)"?[ ]?[:=][ ]?(?={_QUOTE}))?
        """
    ),
    # name="…" value="…" in markup, a `name:` above a `value:`, and Terraform's variables
    "field": lazy(
        rf"""(?x){_QUOTE}?(?:(?:[ ]type="\w+")?[,;]?{_BLANKS}(?:(?://|\#)[ ]+)?
            |\r?\n[^\n{{(=<"']{{0,100}}?\S[ ]{{2,40}}+  # Indented behind any log's prefix
            |[ ]\{{[^{{}}]{{0,200}}?(?=default))
        {_QUOTE}?(?:\w{{1,24}}:)?(?i:(?:parameter)?value|default){_QUOTE}?[ \t]*[:=][ \t]*
        """
    ),
    "element": lazy(
        rf"""(?x)</(?:key|name)>{_BLANKS}<(?:string|value)>
        | "?(?:[ ][\w:]+="[^"\n]{{0,80}}")*>{_BLANKS}(?i:<value>)?
        | :?</(?:td|th|dt|b|strong)>:?{_BLANKS}(?:<(?:td|dd|code)>)*
        """
    ),
    # set("name", "value"), setName("value"), name == "value", name || "value"
    "argument": lazy(
        rf"(?:{_QUOTE}[)\]]? ?{_OR_ELSE}{_BLANKS}|\( ?|, | (?:[=!]==?|\|\||\?\?) )"
        rf"(?={_QUOTE})"
    ),
    "cell": lazy(r"(?:`|\*\*)?(?:[ \t]+\||\|(?=[\w`][^\s|]*\|\s)| *│)[ \t]*"),
    "row": lazy(r"[,;](?=[^\s,;]++(?:[\r\n]|$))"),
    "space": lazy(rf"{_QUOTE}?[ \t]++"),
}
_NEXT_SETTING = r"[#;]?(?:[A-Z][A-Z\d_]*+|[a-z][a-z\d_.-]*+)=(?!=)|#[A-Za-z]+\s"
"""What follows an empty value in a settings file."""
_BELOW = lazy(
    rf"(?:[|>][+-]?)?{NEXT_LINE}(?:- )?(?!{_NEXT_SETTING})(?=\S++(?<!:)[ \t]*(?:\r?\n|$))"
    rf"|\[{_BLANKS}(?={_QUOTE})|{NEXT_LINE}string\(\d+\) "
)
_NEXT_ITEM = lazy(
    rf"""["'],{_BLANKS}(?=["'][^\s"']+["']\s*[,\]\n])|["']?{NEXT_LINE}- (?=\S++[ \t]*(?:\r?\n|$))"""
)
_REPLACEMENT = lazy(r"""["'] -> """)
_SCHEME = lazy(r"(?i)(?:bearer|basic|token|bot|api-?key|key|ssws|oauth|splunk|ntlm|negotiate) +")
_WORDS_TO_LINE_END = lazy(r"[a-z]+(?: [a-z]+){2,23}(?=[ \t]*(?:[\r\n]|$))")
_ELEMENT_TEXT = lazy(r"([^<\n]{1,4096}+)\s{0,80}+</")


def _examine(scan: Scan, start: int) -> int | None:
    data = scan.data
    if not (rest := _NAME_REST.match(data, start)):
        return None
    name = _whole_name(data, start, end := rest.end())
    for form, pattern in _LINKS.items() if strength_of(name) else ():
        if link := pattern.match(data, end):
            return max(end, _values_after(scan, name, form, link))
    return end


def _variable(scan: Scan, start: int) -> int | None:
    return _examine(scan, start + len(_VARIABLE))


def _whole_name(data: bytes, start: int, end: int) -> bytes:
    """A label such as `API key` is two words."""
    start = word_start(data, start, _NAME_CHARACTERS, 64)
    name = data[start:end]
    if name.lower() not in (b"key", b"token", b"pass") or not data.endswith(b" ", 0, start):
        return name
    word = data[word_start(data, start - 1, WORD_CHARACTERS, 16) : start - 1]
    label = b"%s %s" % (word, name)
    is_label = word.isalpha() and (word[:1].isupper() or strength_of(label) != Strength.TOKEN)
    return label if is_label else name


def _values_after(scan: Scan, name: bytes, form: str, link: re.Match[bytes]) -> int:
    """Reports the value, or those of a list. Returns how far it is safe to skip."""
    data = scan.data
    below = _BELOW.match(data, link.end()) if form == "assignment" else None
    literal = _literal(data, form, (below or link).end())
    form = "below" if below and literal and not literal.is_quoted else form
    while literal and Pair(data, name, form, link[0], literal).holds_credential():
        end, value = continued(data, literal.start, literal.end)
        scan.found.append(Finding(literal.start, end, value, category_of(name)))
        if not (item := (_NEXT_ITEM if below else _REPLACEMENT).match(data, end)):
            return end
        literal = literal_at(data, item.end())
    # One long word is not read again for each name in it.
    return literal.end - _LONG_VALUE if literal and not literal.is_quoted else 0


def _literal(data: bytes, form: str, position: int) -> Literal | None:
    if form == "element" and not data.startswith(b"<!", position):
        element = _ELEMENT_TEXT.match(data, position)
        text = element[1].rstrip() if element else b""
        return Literal(position, position + len(text), text, True) if text else None
    literal = literal_at(data, position)
    if literal and (scheme := _SCHEME.match(data, literal.start)):
        return literal_at(data, scheme.end())
    if literal and not literal.is_quoted and (phrase := _WORDS_TO_LINE_END.match(data, position)):
        return Literal(*phrase.span(), phrase[0], False)
    return literal


_SUFFIX = r"(?:[_-][\w-]+|\.(?:value|[0-9]+)|[A-Z0-9]\w*)"
_NAME = rf"(?:{KEYWORD}{_SUFFIX}?|(?i:(?:password|secret|key|cred(?:ential)?)s))"
_SIGN = r"(?:[:=]|<<<|REG_SZ|：|\?=|<-|->|!=|\|\||\?\?|(?:[(\[][\w ]+[)\]]| #?[0-9]+):)"
_DIGIT_OR_PHRASE = r"[\w+/.!?@#$%^&*-]*[0-9][\w+/.!?@#$%^&*-]|[A-Za-z]+(?:[0-9]|-[A-Za-z]+-)"
_DECLARATION = r"(?:\[\] *|\{ get;[ a-z;]*\} |As String )"
_ASSIGNS = rf"{_CLOSING}\]*[ \t]*(?:\.\.+ ?)?{_DECLARATION}?{_SIGN}[=>* \t]*"
_UNUSUAL = r"""(?:[0-9!]|\w[@#$%^&*+?][\w"']|[a-z]-[a-z]+-)"""
_LIKELY_STRING = rf"""{_QUOTE}+[^\s"'`]*(?:{_UNUSUAL}|[a-z]\.[a-z]+\.|[A-Za-z]{{12}})"""
# Code assigns to keys and tokens all the time, so there the cue asks for a likely value too.
_LIKELY_VALUE = (
    rf"(?:[^\s({{,]*(?:{_UNUSUAL}|\({_QUOTE})|[^\s({{,.]*[A-Za-z]{{12}}"
    rf"|-?[\r\n]|[\[|]|[A-Z]\w+ \S|{_QUOTE}[a-z]{{6}}|[a-z]{{6,}}[\r\n]"
    rf"|&?\w+ (?:=|->) {_QUOTE}|{_QUOTE}\w+ |\{{\s*\W?(?:value|sensitive)|{_LIKELY_STRING})"
)
_NEXT_ARGUMENT = rf"{_QUOTE}[)\]]? ?{_OR_ELSE}\s*"
_WHAT_FOLLOWS = (
    rf"{_ASSIGNS}{_LIKELY_VALUE}|=\w{{6}}",
    rf"(?:{_NEXT_ARGUMENT}|\( ?|, ){_LIKELY_STRING}",
    r'"?>|"? [\w:]+="|</(?:key|name|t[dh]|dt|b|strong)>',
    rf"{_QUOTE}?[,;]?(?: ?{_QUOTE}?|\r?\n[^\n]*)(?i:(?:parameter)?value)|{_QUOTE}, default=",
    rf"{_CLOSING}(?:[ \t]*(?:\||│)[ \t]*|[ \t]+)(?:{_QUOTE}[^\s$]|{_DIGIT_OR_PHRASE})",
    rf"[,;](?:{_DIGIT_OR_PHRASE})",
)
_ANY_VALUE = r'(?:[^ \t%=>*"]|"[^"]|""[^\s,]|%\S*[a-z][A-Z])'

RULES = [
    Rule(rf"{_NAME}(?:{'|'.join(_WHAT_FOLLOWS)})", _examine, words=KEYWORD_STARTS),
    Rule(
        rf"(?:{PASSWORD_KEYWORD}|[Pp]ass|(?i:secret)){_SUFFIX}?{_ASSIGNS}{_ANY_VALUE}",
        _examine,
        words=KEYWORD_STARTS,
    ),
    Rule(["PASS=", "PASS =", 'PASS"', "PASS'", "PASS_", "pass>", 'pass" value'], _examine),
    Rule(["-password ", '-password", ', "-passphrase "], _examine),
    Rule(["storepass ", "keypass ", "requirepass ", "db-pass "], _examine),
    Rule(["assword | ", 'assword("', "assword('"], _examine),
    Rule(r"""(?i:tokens)"?(?:: ?\[\s*["']|=\w*[A-Za-z])""", _examine, words=["token"]),
    Rule(FOREIGN_SPELLINGS, _examine),
    Rule([_VARIABLE], _variable),
]

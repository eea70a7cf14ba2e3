"""Places where a credential stands by the convention of a protocol, a command or a file."""

import re
from functools import partial

from sessionary.privacy.patterns import lazy
from sessionary.privacy.rules import values
from sessionary.privacy.rules.literals import literal_at
from sessionary.privacy.rules.names import Strength
from sessionary.privacy.rules.rule import Rule, Scan
from sessionary.privacy.rules.vocabulary import PASSWORD_WORDS
from sessionary.privacy.views import GAP

_REACH = 8192
"""How far a convention reads from its cue. Without a bound, repeated cues take quadratic time."""
_ARGUMENTS = r"(?: +[^\s|;&]{1,200}+){0,16}? +"
_STRING = r"""(?:"[^"\n]{0,80}"|'[^'\n]{0,80}'|\$?[\w.]{1,40})"""
_TYPING = r"\.(?:fill|type|send_?[kK]eys)\("
_BEFORE_QUOTE = r"""(?=b?["'])"""


def _convention(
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
        if not (match := compiled.match(scan.data, start, start + _REACH)):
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


def _flag(commands: str, flag: str, strength: Strength = Strength.PASSWORD) -> Rule:
    cues = f"{commands.replace('|', ' |')} "
    return _convention(cues, rf"\b(?:{commands}){_ARGUMENTS}(?:{flag})", strength)


def _followed_by(cues: str, pattern: str, strength: Strength = Strength.PASSWORD) -> Rule:
    """The value is the group of `pattern`, which ends where one of the `cues` starts."""
    compiled = lazy(f"{pattern}$")

    def examine(scan: Scan, start: int) -> None:
        match = compiled.search(scan.data, scan.line_start(start, 200), start)
        _report(scan, match, strength, "password")

    return Rule(cues.split("|"), examine)


_cautious = partial(_convention, strength=Strength.SECRET)
_token = partial(_convention, strength=Strength.TOKEN, category="bearer-token")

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
        _report(scan, login, Strength.PASSWORD, "password")
    _report(scan, _URL_TOKEN.match(scan.data, start), Strength.TOKEN, "bearer-token")


def _is_weak_password(value: bytes) -> bool:
    """One word, such as `secret` or `changeme`, that does not just name its place."""
    is_word = value.isalpha() and value.islower() and len(set(value)) > 2
    return is_word and not value.endswith((*PASSWORD_WORDS, b"token", b"key", b"redacted"))


def _basic(scan: Scan, start: int) -> None:
    login = _BASIC.match(scan.data, start)
    if login and b":" in (text := values.from_base64(login[1])) and values.is_text(text):
        scan.report(*login.span(1), "bearer-token")


def _report(scan: Scan, match: re.Match[bytes] | None, strength: Strength, category: str) -> None:
    if match and GAP not in match[1] and values.is_credential(match[1], strength):
        scan.report(*match.span(1), category)


def _cookies(scan: Scan, start: int) -> int | None:
    if not (header := _COOKIES.match(scan.data, start)):
        return None
    line_end = scan.line_end(start, _REACH)
    for cookie in _COOKIE.finditer(scan.data, header.end(), line_end):
        if not _TRACKERS.match(cookie[1]) and _opens_a_session(cookie[1], cookie[2]):
            scan.report(*cookie.span(2), "bearer-token")
    return line_end


def _cookie_jar(scan: Scan, start: int) -> None:
    cookie = _JAR_COOKIE.match(scan.data, start)
    if cookie and not _TRACKERS.match(cookie[1]) and _opens_a_session(cookie[1], cookie[2]):
        scan.report(*cookie.span(2), "bearer-token")


def _opens_a_session(name: bytes, value: bytes) -> bool:
    if _SESSIONS.search(name):
        is_code = values.is_code(value) and not value.isalnum()
        return len(value) >= 5 and not is_code and values.is_credential(value, Strength.PASSWORD)
    is_random = len(value) >= 12 and values.looks_random(value)
    return is_random and not values.is_hash_or_uuid(value) and values.is_password_like(value)


_PROTOCOLS = [
    Rule(r'://[^\s/:"@]*(?::[^\s"@]*)?@', _url, words=["://"]),
    _followed_by("@tcp(|@unix(", r"\w:([^\s@]{1,128})"),
    Rule(["Cookie", "cookie", "COOKIE", " -b "], _cookies),
    _token("sessionid=|SESSIONID=|SESSID=|.sid=|_session=", r"[\w.]+=", strength=Strength.HINT),
    _token(
        "Bearer |bearer |BEARER ",
        r"\w+ +([\w.~+/=|:!-]{7,4096}[\w=/+!-])",
        strength=Strength.SECRET,
    ),
    _token(
        "uthorization: Bearer ",
        r"\S+ \S+ ([\w~+/=-]+(?:\.[\w~+/=-]+)*)",
        strength=Strength.PASSWORD,
    ),
    Rule(["Basic ", "basic ", '"auth":', "_auth="], _basic),
    _token(
        "uthorization",
        r"""\w{12,40}+["']?[:=,] *["']?[\w-]{2,24} ([\w.~+/=:-]{8,4096}+)(?!["'][\w/])""",
        strength=Strength.SECRET,
    ),
    _token(
        "?code=|&code=|?ticket=|&ticket=|?sig=|&sig=|?key=|&key=|&appid=|Signature=",
        r".\w+=([\w%+/=.~-]{16,2048})",
    ),
    _token(  # Links that let in whoever has them.
        "password/|/reset/|/invite/|/invitations/|magic-link/|/magic/|-email/|/confirm/|/webhook/",
        r".[\w-]+/([\w-]{24,200}+)(?![.]\w)",
    ),
    _convention("WIFI:", r"WIFI:(?:\w:[^;\n]{0,64};){0,4}P:([^;\n]{1,64});"),
    _cautious(
        "AUTH |PASS |LOGIN ",
        r"\b(?:AUTH (?:PLAIN |default )?|PASS |LOGIN \S{1,80} )(?=[^\s/:.]{1,200}\r?(?:\n|$))",
    ),
    _convention("oracle:thin:", r"oracle:thin:\w{1,40}/([^\s@]{1,128})@"),
]
_COMMANDS = [
    _flag("mysql|mysqldump|mysqladmin|mysqlimport|mysqlsh|mariadb|mariadb-dump", r"-p(?=\S)"),
    _flag("7z|7za|rar|unrar", r"-p(?=\S)"),
    _flag("sshpass|mongo|mongosh|mongodump|mongorestore|mongoexport|cqlsh|cypher-shell", "-p ?"),
    _flag("login|twine upload|xfreerdp|ncftp|rdesktop|cmdkey|keychain", "-p[ =]|/p:|/pass:"),
    _flag("signtool|signtool.exe", "/p "),
    _cautious("+login |AT+CWJAP=", r'\+login \S{1,80} |AT\+CWJAP="[^"\n]{1,64}",'),
    _flag("redis-cli|valkey-cli", "-a "),
    _flag("sqlcmd|bcp|osql|zip|unzip|ipmitool|mosquitto_pub|mosquitto_sub", "-P ?"),
    _flag("ldapsearch|ldapadd|ldapmodify|ldapdelete|ldapwhoami|add-generic-password", "-w "),
    _flag("ssh-keygen", "-[NP] "),
    _flag("openssl", "-[kK] "),
    _convention("-passin |-passout |-pass ", r"""\S+ ["']?pass:"""),
    _flag("snmpwalk|snmpget|snmpset", "-[cAX] ", Strength.SECRET),
    _flag("secret set|secret put", "(?:-b|--body)[ =]"),
    _flag("keyvault secret set", "--value[ =]", Strength.SECRET),
    _cautious(
        "put-parameter ",
        rf"\S+(?=[^\n]{{0,300}}(?i:secure|pass|secret|token|key)){_ARGUMENTS}--value[ =]",
    ),
    _flag(
        "vault login|operator unseal|bw unlock", r"(?=[^\s=]{1,200}+=*(?:\s|$))", Strength.SECRET
    ),
    _flag("auth init|login|nuget push", r"-[tk] |(?<=login )(?=\w{32})", Strength.TOKEN),
    _flag("curl", r"-u[\w.@-]{1,80}:", Strength.SECRET),
    _flag("mc alias set|mc config host add", r"http\S{1,200} \S{1,80} "),
    _cautious('send "|sendline(', r"""\w+[ (]b?["']([^\s"']{1,128})(?:\r|["']\))"""),
    _flag("rabbitmqctl", r"(?:add_user|change_password) \S{1,80} "),
    _flag("htpasswd", r"-\w*b\w*(?: +\S{1,200}){1,2} +(?='|\S{1,200} *(?:$|[\r\n|;&>`\"]))"),
    _convention("sqlplus |expdp |impdp ", r"\w+ (?:-\w+ ){0,8}\w{1,40}/([^\s@]{1,128})"),
    _cautious(  # A user, and then the password.
        "net user |wpa_passphrase |basic_auth |http-basic.", r"(?:net )?\S{1,80} \S{1,80} "
    ),
    _cautious("SETUSER ", rf"\w+{_ARGUMENTS}>"),
    _cautious(  # An account and its password, as people jot them down.
        "root/|admin/|root:|admin:|root / |admin / ",
        r"(?<![\w/.:~-])\w+(?: / |[/:](?=[^\s/:]{0,60}[A-Z!#$^*+])|:(?=[a-z_]{5,40}\d{2,4}\s))"
        r"(?=[^\s/:]{8,60}(?:\s|$))",
    ),
    _flag("useradd|usermod", "-p ", Strength.SECRET),
    _cautious("/user:", r"\S{1,80} "),
    _cautious(
        " -u | -U | -a | --user | --user=| --proxy-user | --auth ",
        r""" \S+?[ =](?:"[^\s:%"]{1,80}[:%]([^"\n]{1,200})"|'[^\s:%']{1,80}[:%]([^'\n]{1,200})'"""
        r"""|[\w.@\\$-]{1,80}[:%,](?!\d+\s|//))""",
    ),
    _cautious(  # Whatever the command, but `-p` also gives ports and names.
        " -u | -U ", r""" -\w \S{1,80} -[pP] (?=["']|\S{0,60}[A-Z!#^*+])"""
    ),
    _token(" -u | --user ", r""" \S+ ["']?([\w-]{16,200}):"""),
    _convention(
        "echo |printf ",
        r"""\w+ (?=[^\n|]{1,200}+\|[^\n|]{0,120}?(?:sudo -\w*S|passwd\b|-stdin|kinit))"""
        r"""(?:-\w |["']%s\s?["'] )?(?:["']?\w+:(?=[^\n]{0,200}chpasswd))?""",
    ),
    _cautious(  # A value that is sent where secrets are kept.
        "echo |printf ",
        r"""\w+ (?:-n |["']%s\s?["'] )?(?=[^\s|>=]{6,200}+=*+["']? """
        r"(?:>>? ?\S{0,200}?(?i:token|secret|passw)|\|[^\n|]{0,80}?"
        r"(?:-token|secrets? (?:create|set|put|versions)|env add|base64(?! -[-dD]))))",
    ),
    _flag("sudo -S|kinit|passwd|login", "<<< ?"),
]
_LANGUAGES = [
    _convention(
        "IDENTIFIED |identified by |identified with ",
        r"""(?i)identified (?:with \w+ )?by (?:password )?(?='|\S{0,80}\d\S{0,80};)""",
    ),
    _convention("PASSWORD '|with password '|encrypted password '", r"(?:\w+ )??(?i:password) "),
    _convention("ConvertTo-SecureString ", rf"\S+ (?:-\w+ ){{0,8}}{_BEFORE_QUOTE}"),
    _cautious(
        "auth=(|auth = (|auth: [|auth(|Auth(|uthenticate(|uthentication(|uthenticationToken("
        "|redential(|redentials(|login(|Login(|bind(|bind_s(|algoliasearch(",
        rf"\w+(?: ?[=:] ?)?[(\[]{_STRING}, ?{_BEFORE_QUOTE}",
    ),
    _cautious(
        "onnect(|.begin(|ndPassword(|superuser(|create_user(",
        rf"[\w.]+\((?:{_STRING}, ?){{1,4}}(?={_STRING}\)){_BEFORE_QUOTE}",
    ),
    _cautious(
        "getConnection(|mysqli(|mysqli_connect(|PDO(|Sequelize(|PlainAuth(",
        rf"\w+\({_STRING}, ?{_STRING}, ?{_BEFORE_QUOTE}",
    ),
    _cautious(
        'assword\')|assword")|assword]|assword"]',
        rf"""\w+["'\])]+(?:{_TYPING}|, ){_BEFORE_QUOTE}""",
    ),
    _cautious(
        "assword' }|assword\" }|assword', {|assword/",
        rf"\w+[^\n.;]{{1,24}}{_TYPING}{_BEFORE_QUOTE}",
    ),
    _cautious('textbox "', r'textbox "[^"\n]{0,40}(?i:password)\W{0,2}"(?: \[[\w=]+\])*: '),
    _cautious("#password", rf"""#\w+["'], ?{_BEFORE_QUOTE}"""),
    _cautious(
        "jwt.sign(|jwt.verify(|jwt.encode(|jwt.decode(|createHmac(",
        rf"[\w.]+\((?:{_STRING}|\{{[^{{}}]{{0,200}}\}}), ?{_BEFORE_QUOTE}",
    ),
    _token('"Bearer", ', r'"Bearer", '),
    _token("Client(", r"""Client\(["']([A-Za-z0-9]{24,200})["'][,)]"""),
    _followed_by(  # Java takes passwords as arrays. It keeps alphabets in them too.
        '".toCharArray()', r'"(?![^"]*(?:56789|BCDEF|bcdef))([^\s"]{1,128})', Strength.SECRET
    ),
    _cautious(
        "hmac.new(|Fernet(|AES.new(|crypt.hash(|hashSync(|hashpw(|Hash::make(|bcrypt("
        "|assword_hash(|asswordEncoder.encode(|asher.hash(|argon2.hash(",
        rf"[\w.:]+\({_BEFORE_QUOTE}",
    ),
    _convention(  # A wallet's key looks like a hash.
        "Wallet(|ToAccount(|from_key(|PK=",
        r"""\w+[(=]["']?((?:0x)?[0-9a-fA-F]{64})\b""",
        Strength.TOKEN,
        "private-key",
    ),
]
_FILES = [
    _convention(  # .pgpass
        ":5432:|:5433:|:5439:|:6432:|:6543:|:*:",
        r":[\d*]+:[A-Za-z_*][\w-]{0,80}:[A-Za-z_*][\w.@-]{0,80}:(?!\*)([^\s\"`]{4,128})(?<![.,;:])",
    ),
    _convention(  # A password's hash is a guess away from the password.
        "$2a$|$2b$|$2y$|$apr1$|$1$|$5$|$6$|$y$|$argon2|$scrypt|$pbkdf2",
        r"(\$[\w-]{1,20}\$[\w$./+=,]{20,256})",
        None,
    ),
    _convention("{SHA}|{SSHA}|pbkdf2_sha256$", r"(?:\{\w+\}|\w+\$)([\w$./+=]{20,256})"),
    _cautious(
        "snmp-server community |rocommunity |rwcommunity |masterauth |enable secret ",
        r"(?:snmp-server |enable )?\w+ ",
    ),
    _convention("ENV ", r"ENV \w{0,64}PASSWORD (?=\S+ *(?:[\r\n]|$))"),
    _convention(  # Google shows an app password in groups.
        "pp password|pp Password",
        r"pp \w+[^\n]{0,40}?(?::| is) +[`\"]?((?:[a-z]{4} ){3}[a-z]{4})\b(?! [a-z])",
    ),
    _cautious("BUNDLE_", r"""BUNDLE_\w+__\w+(?:: |=)["']?([\w.-]+:[^\s"'/]+)"""),
    _cautious("Key Content ", r"Key Content +: "),  # Windows shows a Wi-Fi key so.
    _cautious("_SALT'|NONCE_KEY'|LOGGED_IN_KEY'", r"\w+', *'([^'\n]{32,64})'"),  # WordPress
    Rule(["\tTRUE\t", "\tFALSE\t"], _cookie_jar),
    _cautious(  # pytest tells where a value came from.
        " where '", r" where '([^'\n]+)' = [^\n]{0,200}(?i:password|secret|token|_key)(?=\r?\n|$)"
    ),
    _cautious("password is generated for ", r"[a-z ]+\S{1,80}: "),  # MySQL's first log.
    _token('"username":', r'"username": ?"[^"\n]{1,80}",\s*"key": ?'),
    _token(".login=|.login =|_LOGIN=", r".\w+ ?= ?"),  # A token, given in place of a user.
    _cautious(  # Alone on its line, and unlike the name of a test that passed.
        "PASS: ", r"PASS: (?!(?i:test))(?=[^\s/]{0,80}[A-Z!#$%^*+]|[a-z]{1,40}\d\d)"
    )._replace(cue=r"PASS: [^\s/]+\r?\n", words=["pass"]),
    _cautious("secret 0 |secret 5 |password 0 |password 7 |key 7 ", r"\w+ \d "),
    _convention(  # The private members of a JSON Web Key.
        '"d":|"p":|"q":|"dp":|"dq":|"qi":|"k":',
        r'"\w+": ?"([\w-]{22,4096})"',
        Strength.HINT,
        "private-key",
    ),
]

RULES = [*_PROTOCOLS, *_COMMANDS, *_LANGUAGES, *_FILES]

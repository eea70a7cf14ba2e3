"""Credentials that a file's format or a tool's output puts in a fixed place."""

from sessionary.privacy.rules.conventions import cautious, convention, token
from sessionary.privacy.rules.names import Strength

RULES = [
    convention(  # .pgpass
        ":5432:|:5433:|:5439:|:6432:|:6543:|:*:",
        r":[\d*]+:[A-Za-z_*][\w-]{0,80}:[A-Za-z_*][\w.@-]{0,80}:(?!\*)([^\s\"`]{4,128})(?<![.,;:])",
    ),
    convention(  # A password's hash is a guess away from the password.
        "$2a$|$2b$|$2y$|$apr1$|$1$|$5$|$6$|$y$|$argon2|$scrypt|$pbkdf2",
        r"(\$[\w-]{1,20}\$[\w$./+=,]{20,256})",
        None,
    ),
    convention("{SHA}|{SSHA}|pbkdf2_sha256$", r"(?:\{\w+\}|\w+\$)([\w$./+=]{20,256})"),
    cautious(
        "snmp-server community |rocommunity |rwcommunity |masterauth |enable secret ",
        r"(?:snmp-server |enable )?\w+ ",
    ),
    convention("machine ", r"machine \S{1,200}\s+login \S{1,80}\s+password "),  # .netrc
    convention("ENV ", r"ENV \w{0,64}PASSWORD (?=\S+ *(?:[\r\n]|$))"),
    convention(  # Google shows an app password in groups.
        "pp password|pp Password",
        r"pp \w+[^\n]{0,40}?(?::| is) +[`\"]?((?:[a-z]{4} ){3}[a-z]{4})\b(?! [a-z])",
    ),
    cautious("BUNDLE_", r"""BUNDLE_\w+__\w+(?:: |=)["']?([\w.-]+:[^\s"'/]+)"""),
    cautious("Key Content ", r"Key Content +: "),  # Windows shows a Wi-Fi key so.
    cautious("_SALT'|NONCE_KEY'|LOGGED_IN_KEY'", r"\w+', *'([^'\n]{32,64})'"),  # WordPress
    cautious(  # pytest tells where a value came from.
        " where '", r" where '([^'\n]+)' = [^\n]{0,200}(?i:password|secret|token|_key)(?=\r?\n|$)"
    ),
    cautious("password is generated for ", r"[a-z ]+\S{1,80}: "),  # MySQL's first log.
    token('"username":', r'"username": ?"[^"\n]{1,80}",\s*"key": ?'),
    token(".login=|.login =|_LOGIN=", r".\w+ ?= ?"),  # A token, given in place of a user.
    cautious(  # Alone on its line, and unlike the name of a test that passed.
        "PASS: ", r"PASS: (?!(?i:test))(?=[^\s/]{0,80}[A-Z!#$%^*+]|[a-z]{1,40}\d\d)"
    )._replace(cue=r"PASS: [^\s/]+\r?\n", words=["pass"]),
    cautious("secret 0 |secret 5 |password 0 |password 7 |key 7 ", r"\w+ \d "),
    convention(  # The private members of a JSON Web Key.
        '"d":|"p":|"q":|"dp":|"dq":|"qi":|"k":',
        r'"\w+": ?"([\w-]{22,4096})"',
        Strength.HINT,
        "private-key",
    ),
]
